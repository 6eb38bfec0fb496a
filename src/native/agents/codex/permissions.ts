import { listed, quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import { exactChoice, exactFlag } from "../exact.js";
import type { SettingsFolder } from "../settings-folder.js";
import type { AgentTally } from "../tally.js";
import { Disk } from "./disk.js";
import { type Layer, mergeTables } from "./layers.js";
import { readNetwork } from "./network.js";

const MODES = ["read-only", "workspace-write", "danger-full-access"] as const;
const BUILT_IN = [":read-only", ":workspace"];
const NO_SANDBOX = ":danger-full-access";

/** Reads whichever of the two forms holds. False if there is no sandbox, or Codex cannot start. */
export function readPermissions(
  top: Setting,
  layers: readonly Layer[],
  folder: SettingsFolder,
): boolean {
  const { tally } = folder;
  const [mode, chosen] = [top.get("sandbox_mode"), top.get("default_permissions")];
  // The nearest file that has either key decides. If it has both, the profile wins.
  const nearest = layers.findLast(({ config }) =>
    [mode, chosen].some(({ name }) => config?.get(name).isGiven),
  )?.config;
  if (!nearest?.get(chosen.name).isGiven) return readMode(top, layers, folder);
  const idle = [mode, top.get("sandbox_workspace_write")].filter(({ name }) =>
    [nearest, layers.at(-1)?.config].some((config) => config?.get(name).isGiven),
  );
  for (const setting of idle) {
    const message = `${setting.name} does nothing beside default_permissions`;
    tally.remark("false-limit", setting, message, "Keep only one of the two forms.");
  }
  if (chosen.written === NO_SANDBOX) return switchOff(chosen, top, tally);
  const profile = profileOf(chosen, top.get("permissions"), tally);
  if (!profile) return false;
  const disk = new Disk(folder);
  if (profile.base) disk.builtIn(profile.base.written === ":workspace", profile.base);
  disk.profile(profile.settings);
  disk.grant();
  const network = profile.settings.get("network");
  readNetwork(network.get("enabled"), network, { top, layers }, tally);
  return true;
}

function readMode(top: Setting, layers: readonly Layer[], folder: SettingsFolder): boolean {
  const { tally } = folder;
  const [mode, options] = [top.get("sandbox_mode"), top.get("sandbox_workspace_write")];
  const name = exactChoice(mode, MODES);
  if (name === "danger-full-access") return switchOff(mode, top, tally);
  const profiles = top.get("permissions");
  if (profiles.entries().length > 0 && !top.get("default_permissions").isGiven) {
    const message = mode.isGiven
      ? "these profiles limit nothing, since sandbox_mode holds"
      : "no profile is chosen, so Codex does not start unless the user's own config chooses one";
    tally.remark("false-limit", profiles, message, "Choose one with default_permissions.");
  }
  const disk = new Disk(folder);
  disk.builtIn(name !== "read-only", mode);
  if (name !== "read-only") {
    disk.workspaceWrite(options);
    readNetwork(options.get("network_access"), undefined, { top, layers }, tally);
  } else if (
    options.get("writable_roots").items().length > 0 ||
    exactFlag(options.get("network_access"))
  ) {
    const message = 'sandbox_workspace_write does nothing while sandbox_mode is "read-only"';
    tally.remark("conflict", options, message, "Remove one of the two.");
  }
  disk.grant();
  return true;
}

function switchOff(choice: Setting, top: Setting, tally: AgentTally): false {
  const cause = `${choice.name} ${quote(choice.written ?? "")}`;
  tally.unsandboxed(choice.place, `through ${cause}`);
  const names = choice.name === "sandbox_mode" ? ["sandbox_workspace_write"] : [];
  const idle = [...names, "permissions"].filter(
    // What a folder above sets still limits Codex there.
    (name) => top.get(name).isGiven && top.get(name).key.file === choice.key.file,
  );
  if (idle[0] !== undefined) {
    const message = `${cause} switches the sandbox off, so nothing is limited by ${listed(idle)}`;
    tally.remark("false-limit", top.get(idle[0]), message, `Change ${choice.name}.`);
  }
  return false;
}

/** The chosen profile laid over all that it extends, and the key that names its built-in base. */
function profileOf(chosen: Setting, profiles: Setting, tally: AgentTally) {
  const chain = new Map<string, Setting>();
  let link = chosen;
  while (link.isGiven && !BUILT_IN.includes(link.written ?? "")) {
    const name = link.written;
    if (name === undefined) return link.doubt("a profile's name");
    const profile = profiles.get(name);
    if (chain.has(name) || profile.node?.kind !== "map") {
      const why = chain.has(name) ? "extends itself" : "is not defined in the repository";
      tally.unresolved(`permissions:${name}`, link.place, `since that profile ${why}`);
      return undefined;
    }
    chain.set(name, profile);
    link = profile.get("extends");
  }
  const tables = [...chain.values()].reverse().map(({ node }) => node);
  const settings = tally.read(
    mergeTables(tables, chosen.key),
    `permissions.${chosen.written?.slice(0, 200)}`,
  );
  return { settings, base: link.isGiven ? link : undefined };
}
