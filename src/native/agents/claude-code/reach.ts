import { ANYWHERE } from "../../../envelope/target.js";
import { holdsSecret } from "../../../finding/secrets.js";
import { type Setting, secretNamed } from "../../setting.js";
import { entriesOf, grantHosts, named } from "../sandbox-runtime/hosts.js";
import { grantPaths } from "../sandbox-runtime/paths.js";
import { WHOLE_DISK, wayOut } from "../sandbox-runtime/ways-out.js";
import type { AgentTally } from "../tally.js";
import type { Layers } from "./layers.js";
import { approvals, hostsIn, pathsIn, rulesOf } from "./rules.js";

const ANY_HOST = { kind: "egress", target: ANYWHERE } as const;
const NOT_HELD = ", since the sandbox holds only shell commands";
const NARROWING = ["access", "path", "when", "unless"];

/** The mode in which nobody is asked, which a project cannot choose. */
export function unaskedMode(layers: Layers): Setting | undefined {
  const mode = layers.value("permissions.defaultMode");
  const isBarred = layers.value("permissions.disableBypassPermissionsMode").isGiven;
  const isUnasked = mode.written === "auto" || (mode.written === "bypassPermissions" && !isBarred);
  return layers.isManaged && isUnasked ? mode : undefined;
}

export const isWholeHost = (rule: Setting): boolean =>
  rule.node?.kind !== "map" || NARROWING.every((key) => !rule.get(key).isGiven);

export function grantNetwork(tally: AgentTally, layers: Layers, enabled: Setting): void {
  const { items, value } = layers.sandbox;
  const allowed = [
    ...entriesOf(items("network.allowedDomains")),
    ...named(items("network.allow"), "domain", ", on macOS"),
    ...hostsIn(rulesOf(layers, "allow", "WebFetch")),
  ];
  const denied = [
    ...entriesOf(items("network.deniedDomains")),
    ...named(items("network.deny").filter(isWholeHost), "domain"),
    ...hostsIn(rulesOf(layers, "deny", "WebFetch")),
  ];
  const isClosed = grantHosts(tally, allowed, denied);
  for (const { text, setting, cause } of approvals(layers, "WebFetch"))
    if (!text) tally.grant(ANY_HOST, setting.place, cause + NOT_HELD);

  const locks = ["network.strictAllowlist", "network.allowManagedDomainsOnly"];
  if (isClosed || locks.some((lock) => value(lock).flag())) return;
  const mode = unaskedMode(layers);
  const cause = "by default, since Claude Code asks about a host that is not listed";
  if (mode) tally.grant(ANY_HOST, mode.place, `since nobody is asked in ${mode.written} mode`);
  else tally.ask(ANY_HOST, enabled.place, cause, { byDefault: true });
}

/** Closed by default, and a project cannot open them again. */
const STORES = /^~\/\.(?:ssh|aws|azure|gnupg|config\/gcloud)(?:\/|\/\*\*)?$/;

const KEPT_READ_ONLY = [
  ...[".claude/settings.json", ".claude/settings.local.json", ".claude/commands", ".claude/agents"],
  ...[".claude/skills", ".claude/hooks", ".mcp.json", ".git/hooks", ".git/config"],
];

export function grantFiles(tally: AgentTally, layers: Layers, enabled: Setting): void {
  const { items, value } = layers.sandbox;
  const usual = (text: string, cause: string) => ({
    text,
    setting: enabled,
    cause,
    byDefault: true,
  });
  const denies = items("filesystem.deny");
  const isDenied = (file: Setting) => file.get("mode").written === "deny";
  const leavesReads = (deny: Setting) => deny.node?.kind === "map" && deny.get("access").isGiven;

  const writable = [
    usual(".", "by default, since commands may write the project"),
    ...entriesOf(items("filesystem.allowWrite")),
    ...named(items("filesystem.allow"), "path"),
    ...pathsIn(rulesOf(layers, "allow", "Edit")),
    ...entriesOf(layers.items("permissions.additionalDirectories")),
  ];
  grantPaths(tally, "rw", writable, [
    ...entriesOf(items("filesystem.denyWrite")),
    ...named(denies, "path"),
    ...pathsIn(rulesOf(layers, "deny", "Edit")),
  ]);

  for (const path of KEPT_READ_ONLY)
    tally.denyPath("rw", path, enabled.place, "by default", { byDefault: true });

  const disk = usual("/", "by default, except denied paths and the usual stores of credentials");
  grantPaths(
    tally,
    "ro",
    [disk],
    [
      ...entriesOf(items("filesystem.denyRead")),
      ...named(items("credentials.files").filter(isDenied), "path"),
      ...named(
        denies.filter((deny) => !leavesReads(deny)),
        "path",
      ),
      ...pathsIn(rulesOf(layers, "deny", "Read")),
    ],
  );
  const reopened = entriesOf(items("filesystem.allowRead"));
  grantPaths(
    tally,
    "ro",
    reopened.filter(({ text }) => layers.isManaged || !STORES.test(text)),
    [],
  );

  const limits = value("limits");
  if (limits.written === "network")
    wayOut(tally, limits, WHOLE_DISK, "leaves files open, on macOS");
  if (layers.value("permissions.blockWritesOutsideWorkingDirectories").flag()) return;
  for (const { text, setting, cause } of ["Edit", "Write"].flatMap((tool) =>
    approvals(layers, tool),
  ))
    if (!text) tally.grant(WHOLE_DISK, setting.place, cause + NOT_HELD);
}

export function grantEnvironment(tally: AgentTally, layers: Layers, isSandboxed: boolean): void {
  const guards = isSandboxed ? layers.items("sandbox.credentials.envVars") : [];
  const names = guards
    .filter((guard) => layers.isManaged || guard.get("mode").written === "deny")
    .map((guard) => guard.get("name"));
  for (const { written = "", place, name } of names)
    tally.deny(secretNamed(written), place, `through ${name}`);
  const hidden = new Set(names.map(({ written }) => written));
  const enabled = layers.value("sandbox.enabled");
  const cause = "by default, since commands get the user's environment";
  if (isSandboxed)
    tally.grant({ kind: "secret", name: "*" }, enabled.place, cause, { byDefault: true });
  for (const [name, { key, written }] of layers.entries("env")) {
    if (written && holdsSecret(name, written) && !hidden.has(name))
      tally.grant(secretNamed(name), key, "through env");
  }
}
