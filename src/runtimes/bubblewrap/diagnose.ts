import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import { findProgram } from "../../host/child.js";
import { orEmpty } from "../../host/process.js";
import type { Diagnosis, Machine } from "../driver.js";
import { START_TIMEOUT_MS } from "../support/bubblewrap/init.js";
import { isolationFlags } from "../support/bubblewrap/plan.js";
import { hasSeccomp } from "./bwrap.js";
import { namespaceCures, otherSystemCure, withCommand } from "./cures.js";
import { findPerl, NO_PERL } from "./file-system.js";
import { hostUser } from "./host-user.js";
import { isInContainer, limitCaveats } from "./limits.js";

const TRIAL = "--ro-bind / / --proc /proc /bin/sh -c :".split(" ");

const read = (path: string) => orEmpty(() => readFileSync(path, "utf8")).trim();
const osRelease = () => read("/etc/os-release");
const packageCure = (verb: "install" | "upgrade") =>
  `${verb} the bubblewrap package${withCommand(verb, "bubblewrap", osRelease())}`;
const notInstalled = () => `bwrap is not on the PATH; ${packageCure("install")}`;

export function bwrapOf(machine: Machine): string {
  const bwrap = findProgram("bwrap", machine);
  if (!bwrap) throw new SandpactError("provider", notInstalled());
  return bwrap;
}

export async function diagnose(machine: Machine): Promise<Diagnosis> {
  if (process.platform !== "linux")
    return { lacks: [otherSystemCure(process.platform)], caveats: [] };
  const bwrap = findProgram("bwrap", machine);
  if (!bwrap) return { lacks: [notInstalled()], caveats: [] };
  const lacks = tryBwrap(bwrap, machine);
  if (!findPerl(machine)) lacks.push(NO_PERL + withCommand("install", "perl", osRelease()));
  const caveats = limitCaveats();
  if (!hasSeccomp()) caveats.push("there is no seccomp filter for this kind of processor");
  return { lacks, caveats };
}

/** A switch of the kernel's is blamed only after a failure, since a profile may exempt bwrap. */
function tryBwrap(bwrap: string, { options }: Machine): string[] {
  const flags = isolationFlags({ root: false, capabilities: [], options });
  const { status, stderr, error } = spawnSync(bwrap, [...flags, ...TRIAL], {
    env: {},
    cwd: "/",
    encoding: "utf8",
    timeout: START_TIMEOUT_MS,
    ...hostUser([]),
  });
  if (status === 0) return [];
  if (error) return [`${bwrap} does not run (${error.message}); ${packageCure("install")}`];
  const unknown = /Unknown option (--[\w-]+)/.exec(stderr)?.[1];
  if (unknown) {
    const needed = options?.userNamespaces === false ? "0.8" : "0.5";
    return [
      `bwrap is too old to know ${unknown}, and ${needed} or later is needed; ${packageCure("upgrade")}, or where there is none so new give the template \`runtime: podman\``,
    ];
  }
  const cures = namespaceCures({
    bwrap: realpathSync(bwrap),
    isInContainer: isInContainer(),
    sysctl: (name) => read(`/proc/sys/${name.replaceAll(".", "/")}`),
  });
  return [`bwrap cannot make its namespaces (${printable(stderr.trim())}); ${cures.join("; ")}`];
}
