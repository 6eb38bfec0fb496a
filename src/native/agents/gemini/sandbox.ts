import { ANYWHERE } from "../../../envelope/target.js";
import type { Place } from "../../../finding/place.js";
import { maskAssignments } from "../../../finding/secrets.js";
import { listed } from "../../../finding/words.js";
import type { NativeSandbox } from "../../sandbox.js";
import type { Setting } from "../../setting.js";
import type { SettingsFolder } from "../settings-folder.js";
import type { AgentTally } from "../tally.js";
import { readContainer } from "./container.js";
import type { Variables } from "./variables.js";

const ENGINES = ["docker", "podman", "runsc", "lxc", "sandbox-exec", "windows-native"];
const BY_DEFAULT = { byDefault: true };
const ANY_HOST = { kind: "egress", target: ANYWHERE } as const;

/** The sandbox around the whole CLI. */
interface Choice {
  /** `any` is Seatbelt on macOS, and Docker or Podman elsewhere. Undefined means none. */
  readonly engine?: string;
  readonly at: Place;
  /** The key or variable that decides. */
  readonly by?: string;
}

export function readSandbox(
  top: Setting,
  variables: Variables,
  folder: SettingsFolder,
): Partial<NativeSandbox> {
  const { tally } = folder;
  const choice = chosen(top.get("tools", "sandbox"), variables, tally);
  const { engine, at, by } = choice;
  if (engine === undefined) {
    readWithoutEngine(top, choice, variables, tally);
    return {};
  }
  const [hasContainer, hasSeatbelt] = [
    engine !== "sandbox-exec",
    /^(?:any|sandbox-exec)$/.test(engine),
  ];
  tally.mount("rw", ".", at, `through ${by}`);
  const paths = [optionOf(top, "allowedPaths"), top.get("tools", "sandboxAllowedPaths")];
  for (const list of paths) grantPaths(hasSeatbelt ? "rw" : "ro", list, tally);
  const proxy = variables.GEMINI_SANDBOX_PROXY_COMMAND;
  if (proxy) tally.hostCommand(maskAssignments(proxy.value), proxy.at, `through ${proxy.name}`);
  if (hasSeatbelt) readSeatbelt(top, at, variables, tally);
  const container = hasContainer ? readContainer(engine, at, variables, folder) : undefined;
  if (hasSeatbelt || !container?.hasNoNetwork) readNetwork(top, at, hasSeatbelt, variables, tally);
  return container?.traits ?? {};
}

/** A key of `tools.sandbox`, which has some only in its long form. */
function optionOf(top: Setting, name: string): Setting {
  const sandbox = top.get("tools", "sandbox");
  return (sandbox.node?.kind === "map" ? sandbox : top.get("tools", `sandbox.${name}`)).get(name);
}

function chosen(setting: Setting, variables: Variables, tally: AgentTally): Choice {
  // Gemini sets SANDBOX inside, and so takes any value of it for a sandbox that already runs.
  if (variables.SANDBOX) return { at: variables.SANDBOX.at, by: "SANDBOX" };
  const { at = setting.place, name: by = setting.name, value } = variables.GEMINI_SANDBOX ?? {};
  if (value === undefined && !setting.isGiven) return { at };
  const text = value?.trim().toLowerCase() ?? engineIn(setting);
  if (["0", "false", ""].includes(text)) return { at, by };
  if (ENGINES.includes(text)) return { engine: text, at, by };
  if (text !== "1" && text !== "true")
    tally.unresolved(by, at, `since ${by} is not true, false, ${listed(ENGINES, "or")}`);
  return { engine: "any", at, by };
}

function engineIn(setting: Setting): string {
  if (setting.node?.kind !== "map") return setting.written ?? "a list";
  return setting.get("enabled").flag() ? (setting.get("command").text() ?? "true") : "false";
}

function grantPaths(mode: "ro" | "rw", list: Setting, tally: AgentTally): void {
  for (const { written, place } of list.items().filter((item) => item.written || item.text()))
    tally.mount(mode, written ?? "", place, `through ${list.name}`);
}

function readWithoutEngine(
  top: Setting,
  { at, by }: Choice,
  variables: Variables,
  tally: AgentTally,
) {
  const perTool = top.get("security", "toolSandboxing");
  const redacts = top.get("security", "environmentVariableRedaction", "enabled").flag();
  const isOn = perTool.flag();
  if (isOn) {
    const cause = `through ${perTool.name}`;
    tally.mount("rw", ".", perTool.place, cause);
    tally.mount("ro", "/", perTool.place, cause, BY_DEFAULT);
    tally.denyPath("rw", ".git", perTool.place, "by default", BY_DEFAULT);
    grantPaths("rw", top.get("context", "includeDirectories"), tally);
    tally.ask(ANY_HOST, perTool.place, "when a command needs the network", BY_DEFAULT);
    if (!redacts) grantEnvironment(perTool.place, tally);
  } else if (by) tally.unsandboxed(at, `through ${by}`);
  else if (perTool.isGiven) tally.unsandboxed(perTool.place, `through ${perTool.name}`);
  else tally.unsandboxed(at, "by default, since no sandbox is switched on", BY_DEFAULT);

  const sandbox = top.get("tools", "sandbox");
  const isOverruled = by !== sandbox.name && sandbox.isGiven && engineIn(sandbox) !== "false";
  if (isOverruled) {
    const file = (variables.SANDBOX ?? variables.GEMINI_SANDBOX)?.at.file.label;
    const message = `tools.sandbox does nothing, since ${by} in ${file} switches it off`;
    tally.remark("false-limit", sandbox, message, `Remove ${by}.`);
    return;
  }
  if (sandbox.node?.kind === "map" && !sandbox.get("enabled").isGiven) {
    const message = "tools.sandbox does nothing, since it lacks enabled: true";
    tally.remark("false-limit", sandbox, message, 'Add "enabled": true.');
    return;
  }
  const network = [top.get("tools", "sandboxNetworkAccess"), optionOf(top, "networkAccess")];
  const paths = [top.get("tools", "sandboxAllowedPaths"), optionOf(top, "allowedPaths")];
  const idle = [
    ...network.filter((each) => each.flag() === false && !isOn),
    ...paths.filter((each) => each.items().length > 0 && !isOn),
  ];
  if (!idle[0]) return;
  const message = `the sandbox is off, so nothing is limited by ${listed(idle.map(({ name }) => name))}`;
  tally.remark("false-limit", idle[0], message, "Switch it on in tools.sandbox.");
}

function grantEnvironment(at: Place, tally: AgentTally): void {
  const cause = "since environmentVariableRedaction is off";
  tally.grant({ kind: "secret", name: "*" }, at, cause, BY_DEFAULT);
}

function readSeatbelt(top: Setting, at: Place, variables: Variables, tally: AgentTally): void {
  const profile = variables.SEATBELT_PROFILE;
  if (profile && !/^(?:permissive|restrictive|strict)-(?:open|closed|proxied)$/.test(profile.value))
    tally.unresolved(profile.name, profile.at, "since a profile of the project's own is not read");
  if (!/^strict-|-closed$/.test(profile?.value ?? ""))
    tally.mount("ro", "/", at, "by Seatbelt's profile, on macOS", BY_DEFAULT);
  grantPaths("rw", top.get("context", "includeDirectories"), tally);
  if (!top.get("security", "environmentVariableRedaction", "enabled").flag())
    grantEnvironment(at, tally);
}

function readNetwork(
  top: Setting,
  at: Place,
  hasSeatbelt: boolean,
  { GEMINI_SANDBOX_PROXY_COMMAND: proxy, SEATBELT_PROFILE: profile }: Variables,
  tally: AgentTally,
): void {
  const [inner, outer] = [optionOf(top, "networkAccess"), top.get("tools", "sandboxNetworkAccess")];
  const isOpen = inner.flag() !== false || outer.flag() === true;
  const isOpenOnMac = hasSeatbelt && !/-proxied$|^restrictive-closed$/.test(profile?.value ?? "");
  const opener = [outer, inner].find((each) => each.flag());
  if (proxy) tally.grant(ANY_HOST, proxy.at, "as far as its proxy allows, which is not read");
  else if (opener) tally.grant(ANY_HOST, opener.place, `through ${opener.name}`);
  else if (isOpen || isOpenOnMac)
    tally.grant(ANY_HOST, at, isOpen ? "by default" : "on macOS", BY_DEFAULT);

  if (outer.flag() === false && isOpen) {
    const message =
      "sandboxNetworkAccess: false cannot close the network, which tools.sandbox opens";
    const help =
      'Write tools.sandbox as { "enabled": true, "command": "docker", "networkAccess": false }.';
    tally.remark("false-limit", outer, message, help);
  } else if (inner.flag() === false && isOpen) {
    const message =
      "networkAccess: false does nothing, since sandboxNetworkAccess opens the network";
    tally.remark("false-limit", inner, message, "Remove sandboxNetworkAccess.");
  } else if (inner.flag() === false && isOpenOnMac) {
    const message =
      "networkAccess: false does not close the network on macOS, where Seatbelt is used";
    tally.remark("false-limit", inner, message, 'Set command to "docker" or "podman".');
  }
}
