import { maskAssignments } from "../../../finding/secrets.js";
import { didYouMean, listed, quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import { exactChoice, exactFlag } from "../exact.js";
import { grantHostLists, type ListedHosts } from "../host-lists.js";
import type { AgentTally } from "../tally.js";

const TYPES = ["workspace_readwrite", "workspace_readonly", "insecure_none"] as const;
const LIMITS = [
  ...["additionalReadwritePaths", "additionalReadonlyPaths", "additionalReadPaths"],
  ...["readBoundary", "disableTmpWrite", "networkPolicy"],
];
const KEYS = ["$schema", "type", "enableSharedBuildCache", ...LIMITS];
const NETWORK_KEYS = ["version", "default", "allow", "deny"];
const KEPT_READ_ONLY = [
  ...[".git/hooks", ".git/config"],
  ...["sandbox", "permissions", "hooks", "mcp"].map((name) => `.cursor/${name}.json`),
];
const BY_DEFAULT = { byDefault: true };

export function readSandbox(top: Setting, permissions: Setting, tally: AgentTally): void {
  noteUnknown(top, KEYS, tally);
  noteUnknown(top.get("networkPolicy"), NETWORK_KEYS, tally);
  const type = top.get("type");
  const mode = exactChoice(type, TYPES);
  if (mode === "insecure_none") {
    tally.unsandboxed(type.place, 'through type "insecure_none"');
    const idle = LIMITS.filter((name) => top.get(name).isGiven);
    if (idle[0] === undefined) return;
    const message = `type "insecure_none" switches the sandbox off, so nothing is limited by ${listed(idle)}`;
    tally.remark("false-limit", top.get(idle[0]), message, "Remove the type.");
    return;
  }
  readReads(top, tally);
  readWrites(top, mode !== "workspace_readonly", tally);
  readNetwork(top.get("networkPolicy"), tally);
  tally.grant(
    { kind: "secret", name: "*" },
    top.key,
    "since no setting holds a variable back",
    BY_DEFAULT,
  );
  for (const command of permissions.get("terminalAllowlist").items()) letOut(command, tally);
  const cause = "when a command fails in the sandbox";
  tally.ask({ kind: "host", name: "unsandboxed" }, top.key, cause, BY_DEFAULT);
}

function letOut(command: Setting, tally: AgentTally): void {
  const { written = command.doubt("text"), place: at } = command;
  if (!written?.trim()) return;
  const value = maskAssignments(written.trim());
  tally.grant({ kind: "host", name: "unsandboxed", value }, at, "through terminalAllowlist");
  const message = `terminalAllowlist lets ${quote(value)} run outside the sandbox, unasked`;
  const help = "Remove it, so that it runs in the sandbox.";
  tally.remarks.push({ kind: "way-out", at, subject: value, message, help });
}

function noteUnknown(section: Setting, known: readonly string[], tally: AgentTally): void {
  for (const [name, setting] of section.entries()) {
    if (known.includes(name) || /^(?:\/\/|[_$]comment)/.test(name)) continue;
    const message = `Cursor has no setting ${quote(setting.name)}, so it limits nothing${didYouMean(name, known)}`;
    tally.remark("false-limit", setting, message, "Correct it, or remove it.");
  }
}

function grantPaths(mode: "ro" | "rw", list: Setting, tally: AgentTally): void {
  for (const item of list.items()) {
    const path = item.text();
    if (path !== undefined) tally.mount(mode, path, item.place, `through ${list.name}`);
  }
}

function readReads(top: Setting, tally: AgentTally): void {
  const [boundary, more] = [top.get("readBoundary"), top.get("additionalReadPaths")];
  grantPaths("ro", top.get("additionalReadonlyPaths"), tally);
  if (exactChoice(boundary, ["system", "workspace"]) === "workspace") {
    grantPaths("ro", more, tally);
    return;
  }
  const cause = 'since readBoundary is not "workspace"; that includes ~/.ssh';
  tally.mount("ro", "/", boundary.place, cause, BY_DEFAULT);
  if (more.items().length === 0) return;
  const message = "additionalReadPaths limits nothing, since the whole disk can be read";
  tally.remark("false-limit", more, message, 'Set readBoundary to "workspace".');
}

function readWrites(top: Setting, isWritable: boolean, tally: AgentTally): void {
  const [type, more] = [top.get("type"), top.get("additionalReadwritePaths")];
  const cause = type.isGiven ? "through type" : "by default";
  tally.mount(isWritable ? "rw" : "ro", ".", type.place, cause, { byDefault: !type.isGiven });
  const tmp = top.get("disableTmpWrite");
  if (!exactFlag(tmp))
    tally.mount("rw", "/tmp", tmp.place, "unless disableTmpWrite is set", BY_DEFAULT);
  exactFlag(top.get("enableSharedBuildCache"));
  if (isWritable) {
    grantPaths("rw", more, tally);
    for (const path of KEPT_READ_ONLY) tally.denyPath("rw", path, top.key, "always", BY_DEFAULT);
  } else if (more.items().length > 0) {
    const message = 'additionalReadwritePaths does nothing with type "workspace_readonly"';
    tally.remark("conflict", more, message, "Remove one of the two.");
  }
}

function readNetwork(policy: Setting, tally: AgentTally): void {
  const [fallback, allow] = [policy.get("default"), policy.get("allow")];
  const allowed = hostsIn(allow);
  const denied = hostsIn(policy.get("deny"));
  if (exactChoice(fallback, ["allow", "deny"]) !== "allow") {
    grantHostLists(tally, allowed, denied);
    return;
  }
  const cause = 'through networkPolicy.default "allow"';
  grantHostLists(tally, [{ setting: fallback, hosts: ["*"], cause }], denied);
  if (allowed.length === 0) return;
  const message = 'networkPolicy.allow limits nothing, since the default is "allow"';
  tally.remark("false-limit", allow, message, 'Set networkPolicy.default to "deny".');
}

/** Cursor's wildcard covers the name itself too. */
function hostsIn(list: Setting): ListedHosts[] {
  return list.items().flatMap((setting) => {
    const host = setting.text();
    if (host === undefined) return [];
    const hosts = host.startsWith("*.") ? [host, host.slice(2)] : [host];
    return { setting, hosts, cause: `through ${list.name}` };
  });
}
