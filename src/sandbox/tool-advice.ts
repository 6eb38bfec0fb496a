import { printable } from "../finding/printable.js";
import type { Check } from "../generated/types.js";
import type { Prepared } from "../project/prepare.js";
import type { Machine } from "../runtimes/driver.js";
import type { Spec } from "../runtimes/spec.js";
import { rootFileSystem } from "../runtimes/support/bubblewrap/plan.js";
import { hostOf } from "./guard-checkout.js";
import { statOf } from "./host-tools/disk.js";
import { isOfSystem, Unusable } from "./host-tools/host.js";
import { Needs } from "./host-tools/needs.js";
import { Missing } from "./host-tools/search.js";

/** Adds to the check of a missing tool where this machine has it, and what the template needs. */
export function withToolAdvice(check: Check, prepared: Prepared, machine: Machine): Check {
  const { spec, runtime } = prepared;
  const name = spec.tools.find((tool) => check.check === `tool:${tool.name}`)?.name;
  if (!name || check.verdict !== "broken") return check;
  const fault = {
    name,
    isMissing: check.observed === "not found",
    isGranted: spec.hostTools?.includes(name) ?? false,
  };
  const place = runtime === "ssh" ? "the remote machine" : "the image";
  const advice =
    runtime === "bubblewrap"
      ? adviceFromHost(fault, prepared, machine)
      : fault.isGranted && `fromHost mounts nothing on ${runtime}, so ${place} must have it`;
  return advice ? { ...check, observed: `${check.observed}; ${printable(advice)}` } : check;
}

interface Fault {
  readonly name: string;
  /** Otherwise it does not start, or its version is wrong. */
  readonly isMissing: boolean;
  readonly isGranted: boolean;
}

function adviceFromHost(fault: Fault, prepared: Prepared, machine: Machine): string | false {
  try {
    return adviceOn(new Needs(fault.name, hostOf(prepared, machine)), fault, prepared.spec);
  } catch (error) {
    if (!(error instanceof Unusable)) throw error;
    const isWorthSaying = fault.isMissing && !(error instanceof Missing);
    return isWorthSaying && `it cannot come from this machine: ${error.message}`;
  }
}

function adviceOn(
  { tool, paths }: Needs,
  { name, isMissing, isGranted }: Fault,
  spec: Spec,
): string | false {
  const where = `this machine has it at ${tool.path}`;
  const isInSystem = paths.size === 0 && isOfSystem(tool.path);
  if (isInSystem && rootFileSystem(spec))
    return isMissing && `${where}, in a folder that baseImage replaces, so the image must have it`;
  if (!isGranted)
    return (
      (!isInSystem || isMissing) &&
      `${where}: add \`fromHost: true\` to its entry in preinstalledTools, and tool:${name} to the gate`
    );
  const closed = [...paths].find((path) => ((statOf(path)?.mode ?? 0) & 0o004) === 0);
  return process.getuid?.() === 0 && closed !== undefined
    ? `${where}, but a sandbox never runs as root: let other users read ${closed}, with chmod -R o+rX`
    : `it comes from ${tool.path} on this machine`;
}
