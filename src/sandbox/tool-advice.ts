import { printable } from "../finding/printable.js";
import type { Check } from "../generated/types.js";
import type { Prepared } from "../project/prepare.js";
import type { Machine } from "../runtimes/driver.js";
import { rootFileSystem } from "../runtimes/support/bubblewrap/plan.js";
import { hostOf } from "./guard-checkout.js";
import { statOf } from "./host-tools/disk.js";
import { isOfSystem, Unusable } from "./host-tools/host.js";
import { Needs } from "./host-tools/needs.js";
import { Missing } from "./host-tools/search.js";

/** Adds to the check of a missing tool where this machine has it, and what the template needs. */
export function withToolAdvice(check: Check, prepared: Prepared, machine: Machine): Check {
  const tool = prepared.spec.tools.find(({ name }) => check.check === `tool:${name}`);
  if (!tool || check.verdict !== "broken") return check;
  const advice = adviceOn(tool.name, check.observed === "not found", prepared, machine);
  return advice ? { ...check, observed: `${check.observed}; ${printable(advice)}` } : check;
}

function adviceOn(name: string, isMissing: boolean, prepared: Prepared, machine: Machine): string | false {
  const { spec, runtime } = prepared;
  const isGranted = spec.hostTools?.includes(name) ?? false;
  if (runtime !== "bubblewrap") {
    const place = runtime === "ssh" ? "the remote machine" : "the image";
    return isGranted && `fromHost mounts nothing on ${runtime}, so ${place} must have it`;
  }
  let needs: Needs;
  try {
    needs = new Needs(name, hostOf(prepared, machine));
  } catch (error) {
    if (!(error instanceof Unusable)) throw error;
    return isMissing && !(error instanceof Missing) && `it cannot come from this machine: ${error.message}`;
  }
  const { path } = needs.tool;
  const where = `this machine has it at ${path}`;
  const isInSystem = needs.paths.size === 0 && isOfSystem(path);
  if (isInSystem && rootFileSystem(spec))
    return isMissing && `${where}, in a folder that baseImage replaces, so the image must have it`;
  if (!isGranted)
    return (
      (!isInSystem || isMissing) &&
      `${where}: add \`fromHost: true\` to its entry in preinstalledTools, and tool:${name} to the gate`
    );
  const closed = [...needs.paths].find((each) => ((statOf(each)?.mode ?? 0) & 0o004) === 0);
  return process.getuid?.() === 0 && closed !== undefined
    ? `${where}, but a sandbox never runs as root: let other users read ${closed}, with chmod -R o+rX`
    : `it comes from ${path} on this machine`;
}
