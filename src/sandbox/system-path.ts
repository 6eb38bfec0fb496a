import script from "../../guest/system-path.sh?raw";
import { GUEST_HOME } from "../registry/access.js";
import type { Spec } from "../runtimes/spec.js";

const SCRATCH = [GUEST_HOME, "/tmp", "/var/tmp", "/dev/shm"];

/** One of sandpact's own commands, such that it does not start a program that set-up left on the PATH. */
export function onSystemPath({ setup, mounts }: Spec, argv: readonly string[]): readonly string[] {
  if (!setup) return argv;
  const writable = mounts.flatMap(({ mode, guestPath }) => (mode === "rw" ? guestPath : []));
  return ["/bin/sh", "-c", script, "sh", ...SCRATCH, ...writable, "--", ...argv];
}
