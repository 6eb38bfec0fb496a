import { basename, dirname } from "node:path";
import { readText } from "../../document/read.js";
import { formatGrant } from "../../envelope/grant.js";
import { maskAssignments, maskSecrets } from "../../finding/secrets.js";
import { listed, shellWord } from "../../finding/words.js";
import type { OwnFirewall } from "../../generated/types.js";
import type { NativeBuild, ReadContext } from "../../native/sandbox.js";
import { filesUnder } from "../../native/walk.js";
import { isWithin, labelOf } from "../../source/tree.js";
import { carry } from "./carry.js";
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
  // Only the dev container's own tool can add its features to an image.
  const build = /"features"\s*:\s*\{\s*[^\s}]/.test(config.text) ? undefined : sandbox.build;
  const image = fromDockerfile(build, context) ?? fromName(`${id}-agent`, sandbox, original);
  return {
    hosts: [...hosts.values()],
    steps: stepsFor(id, isCodex ? "codex" : "claude-code", image),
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

/** How the new template gets its image. */
interface ImageSteps {
  /** Before the template is written. */
  readonly first?: string;
  /** What to do in it. */
  readonly setting: string;
  readonly isBuilt?: boolean;
}

function fromDockerfile(
  build: NativeBuild | undefined,
  context: ReadContext,
): ImageSteps | undefined {
  const carried = build && build.options.length === 0 && carry(build, context);
  if (!carried || carried.missing.length > 0 || !isWithin(build.dockerfile, build.context))
    return undefined;
  const names = listed(
    [...new Set(carried.files.map(({ path }) => path.split("/")[0] ?? path))].sort(),
  );
  const from = labelOf(context.tree, build.context);
  const setting = `put a copy of ${names} from ${from}/, set baseImage to { dockerfile: ${carried.dockerfile} }`;
  return { setting, isBuilt: true };
}

function fromName(id: string, { image, runtime }: Importable, original: string): ImageSteps {
  if (image && runtime !== "devcontainer") return { setting: `name ${image} in baseImage` };
  const built = `localhost/${id}`;
  const first =
    runtime === "devcontainer"
      ? `Build its image: devcontainer build --workspace-folder . --config ${shellWord(original)} --image-name ${built}`
      : `Build its image, and tag it ${built}.`;
  return { first, setting: `name ${built} in baseImage` };
}

function stepsFor(imported: string, agent: string, { first, setting, isBuilt }: ImageSteps) {
  const id = `${imported}-agent`;
  return [
    ...(first ? [first] : []),
    `Write a template: sandpact new ${id} --agent ${agent} --runtime docker`,
    `There, ${setting}, and add the hosts that the work needs to allowedEgressDomains.`,
    `Delete the folder of the imported template, ${imported}, which the new one replaces.`,
    `Draft the new gate again, and have it approved: sandpact gate ${id}`,
    ...(isBuilt ? [`Build its image: sandpact build ${id}`] : []),
    `Run it: sandpact run ${id} --prompt "Fix the failing test"`,
  ];
}
