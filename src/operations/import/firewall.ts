import { basename, dirname } from "node:path";
import { readText } from "../../document/read.js";
import { formatGrant } from "../../envelope/grant.js";
import { maskAssignments, maskSecrets } from "../../finding/secrets.js";
import { shellWord } from "../../finding/words.js";
import type { OwnFirewall } from "../../generated/types.js";
import type { ReadContext } from "../../native/sandbox.js";
import { filesUnder } from "../../native/walk.js";
import { labelOf } from "../../source/tree.js";
import type { Importable } from "./source.js";

const FILTERS = /\b(?:ip6?tables|ipset|nft|ufw)\b/;
const HOST_LIST = /(?:allow|whitelist)[\w-]*(?:\.(?:txt|conf|list))?$/i;
const SCRIPT = /\.(?:ba)?sh$|firewall[\w-]*$/i;
const MOST_FILES = 200;
const MOST_HOSTS = 200;

/** Where scripts list hosts. A URL does not count, since they also try one that must be refused. */
const LISTS = new RegExp(
  [
    String.raw`\bfor (\w{1,80}) in((?:[^\n;\\]|\\\n){1,9000})`,
    String.raw`\b(\w{1,80})\+?=\(([^()]{1,9000})\)`,
    String.raw`\b(\w{0,40}(?:domain|host|allow)\w{0,40})"?(?:=|: ?)("[^"]{1,9000}"|'[^']{1,9000}'|.{1,9000})`,
    String.raw`\b(ip6?tables) .{0,200}?-d (\S{1,260})(?=.{0,200}ACCEPT)`,
  ].join("|"),
  "gi",
);
const HOST =
  /(?<=^|[\s"',]|:-)(?:\*\.)?(?:[a-z0-9][a-z0-9-]{0,62}\.){1,9}[a-z]{2,24}(?=$|[\s"',}])/gi;
const FILE_NAME = /\.(?:sh|txt|conf|json|log|ya?ml|list)$/;

/** For a sandbox that fences itself with NET_ADMIN: the hosts that it names, and how to go on. */
export function ownFirewallOf(
  path: string,
  { id, sandbox }: { id: string; sandbox: Importable },
  context: ReadContext,
): OwnFirewall | undefined {
  const grants = sandbox.granted.map(({ grant }) => formatGrant(grant));
  if (!grants.includes("cap:NET_ADMIN") || !grants.includes("egress:*")) return undefined;
  const { file: config } = readText(context.tree, path);
  const scripts = scriptsFor(path, context);
  // Elsewhere NET_ADMIN is as often for a VPN or a service mesh.
  if (sandbox.runtime !== "devcontainer" && !scripts[0] && !/firewall|iptables/i.test(config.text))
    return undefined;

  const hosts = new Map<string, OwnFirewall["hosts"][number]>();
  for (const { path: each, text } of [config, ...scripts]) {
    const file = labelOf({ cwd: context.root }, each);
    for (const host of hostsIn(text, HOST_LIST.test(basename(each))))
      if (!hosts.has(host) && hosts.size < MOST_HOSTS) hosts.set(host, { host, file });
  }
  const isCodex = [config.text, [...hosts.keys()].join()]
    .map((text) => /claude|anthropic|(codex|openai)/i.exec(text))
    .find(Boolean)?.[1];
  const original = labelOf(context.tree, path);
  return {
    hosts: [...hosts.values()],
    steps: stepsFor(id, isCodex ? "codex" : "claude-code", sandbox, original),
  };
}

/** Those beside the config, or else any in the root that is named for a firewall. */
function scriptsFor(path: string, { tree, root }: ReadContext) {
  const under = (folder: string, isWanted: (name: string) => boolean) =>
    filesUnder(tree, folder, { isWanted, allTracked: false, staysInRepository: true })
      .slice(0, MOST_FILES)
      .map((each) => readText(tree, each.path).file)
      .filter(({ path, text }) => HOST_LIST.test(basename(path)) || FILTERS.test(text));
  const near = under(dirname(path), (name) => SCRIPT.test(name) || HOST_LIST.test(name));
  return near[0] ? near : under(root, (name) => SCRIPT.test(name) && /firewall/i.test(name));
}

function hostsIn(text: string, isPlainList: boolean): string[] {
  const code = maskAssignments(maskSecrets(text)).replace(/(?<!\S)(?:#|\/\/ ).*/g, "");
  const lists = Array.from(code.matchAll(LISTS), (match) => match.slice(1).filter(Boolean))
    .filter(
      ([name = "", list = ""]) => !/block|deny|denied|forbid/i.test(name) && !list.includes("$("),
    )
    .map(([, list = ""]) => list);
  return (isPlainList ? [code] : lists)
    .flatMap((list) => list.match(HOST) ?? [])
    .map((host) => host.toLowerCase())
    .filter((host) => !FILE_NAME.test(host));
}

function stepsFor(
  imported: string,
  agent: string,
  { image, runtime }: Importable,
  original: string,
) {
  const id = `${imported}-agent`;
  const built = `localhost/${id}`;
  const isBuilt = runtime === "devcontainer" || !image;
  const build =
    runtime === "devcontainer"
      ? `Build its image: devcontainer build --workspace-folder . --config ${shellWord(original)} --image-name ${built}`
      : `Build its image, and tag it ${built}.`;
  return [
    ...(isBuilt ? [build] : []),
    `Write a template: sandpact new ${id} --agent ${agent} --runtime docker`,
    `There, name ${isBuilt ? built : image} in baseImage, and add the hosts that the work needs to allowedEgressDomains.`,
    `Delete the folder of the imported template, ${imported}, which the new one replaces.`,
    `Draft the new gate again, and have it approved: sandpact gate ${id}`,
    `Run it: sandpact run ${id} --prompt "Fix the failing test"`,
  ];
}
