import { quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import { homesOf, remarkMisplaced, remarkUnknownKeys } from "../sandbox-runtime/unknown-keys.js";
import type { AgentTally } from "../tally.js";
import type { Layers } from "./layers.js";
import { isWholeHost } from "./reach.js";
import { rulesOf } from "./rules.js";
import { NOT_IN_A_PROJECT, ONLY_UNDER_COVERS, SANDBOX } from "./schema.js";

const HOMES = homesOf(SANDBOX, "sandbox.");
/** Keys that mean the sandbox wherever they stand. */
const TELLING = [
  ...["network", "filesystem", "allowedDomains", "deniedDomains", "allowWrite", "denyWrite"],
  ...["denyRead", "excludedCommands", "allowUnsandboxedCommands", "failIfUnavailable"],
];
const LOOKS_ABSOLUTE = /^\/(?:etc|home|Users|root)\//;

/** Remarks on the keys that stand where Claude Code does not look. True if one is outside `sandbox`. */
export function remarkStrayKeys(tally: AgentTally, layers: Layers): boolean {
  for (const section of layers.written("sandbox"))
    remarkUnknownKeys(tally, section, SANDBOX, HOMES);
  const before = tally.remarks.length;
  for (const key of TELLING) {
    for (const stray of [key, `permissions.${key}`].flatMap(layers.written))
      remarkMisplaced(tally, stray, HOMES.get(key) ?? key);
  }
  for (const stray of layers.written("permissions.sandbox"))
    remarkMisplaced(tally, stray, "the top of the file");
  return tally.remarks.length > before;
}

/** One remark for all that is written for a sandbox that is off. */
export function remarkIdle(tally: AgentTally, layers: Layers): void {
  const paths = ["network", "filesystem", "credentials"].map((key) => `sandbox.${key}`);
  const [section] = paths.flatMap(layers.written).filter((each) => each.entries().length > 0);
  const isAsked = (key: string, value: boolean) =>
    layers.written(`sandbox.${key}`).find((each) => each.flag() === value);
  const idle =
    section ?? isAsked("allowUnsandboxedCommands", false) ?? isAsked("failIfUnavailable", true);
  const message = `${idle?.name} limits nothing, since the sandbox is off`;
  if (idle) tally.remark("false-limit", idle, message, "Set sandbox.enabled to true.");
}

export function remarkFalseLimits(tally: AgentTally, layers: Layers, enabled: Setting): void {
  const fails = layers.value("sandbox.failIfUnavailable");
  if (!fails.flag()) {
    tally.remarks.push({
      kind: "false-limit",
      isFallback: true,
      at: fails.or(enabled).key,
      subject: "sandbox.failIfUnavailable",
      message: "where the sandbox cannot start, Claude Code runs commands without one",
      help: "Set sandbox.failIfUnavailable to true.",
    });
  }
  remarkIgnored(tally, layers);
  remarkMisreadDenies(tally, layers);
}

function remarkIgnored(tally: AgentTally, layers: Layers): void {
  const remark = tally.remark.bind(tally, "false-limit");
  const ignored = (paths: readonly string[]) =>
    paths
      .filter((path) => layers.ignores(path))
      .flatMap(layers.written)
      .filter(({ written }) => written !== "false");
  const elsewhere = "Set it in managed settings, or pass it with --settings.";
  for (const each of ignored(NOT_IN_A_PROJECT))
    remark(each, `Claude Code ignores ${each.name} in a project's settings`, elsewhere);
  for (const each of ignored(ONLY_UNDER_COVERS)) {
    const when = 'only on macOS, and only if sandbox.network.covers is "everything"';
    remark(each, `in a project, ${each.name} counts ${when}`, elsewhere);
  }

  const onMacOnly = [
    ...layers.all("sandbox.network.covers").filter(({ written }) => written !== "commands"),
    ...layers.all("sandbox.network.ask").filter((list) => list.items().length > 0),
    ...layers.all("sandbox.network.deny").filter((list) => !list.items().every(isWholeHost)),
  ];
  for (const each of onMacOnly) {
    const help = "Waive this if all of you use macOS. Elsewhere, deny whole hosts.";
    remark(each, `${each.name} limits nothing on Linux or Windows, as it is written`, help);
  }
  if (layers.isManaged) return;
  for (const list of ["files", "envVars"]) {
    for (const guard of layers.items(`sandbox.credentials.${list}`)) {
      const mode = guard.get("mode");
      const message = "Claude Code masks no credential for a project's settings";
      if (mode.written === "mask")
        remark(mode, message, 'Use "deny", or mask it in your own settings.');
    }
  }
}

function remarkMisreadDenies(tally: AgentTally, layers: Layers): void {
  for (const tool of ["Read", "Edit"]) {
    for (const { text, setting } of rulesOf(layers, "deny", tool)) {
      if (!LOOKS_ABSOLUTE.test(text)) continue;
      const message = `in a rule, ${quote(text)} is a path inside the project`;
      tally.remarkOnItem("false-limit", setting, message, "Start an absolute path with //.");
    }
  }
}
