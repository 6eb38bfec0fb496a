import { readFileSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { decode } from "../document/decode.js";
import { parseEnvFile } from "../document/env-file.js";
import { whyUnreadable } from "../document/read.js";
import { SandpactError } from "../finding/error.js";
import { listed } from "../finding/words.js";
import type { Machine } from "../runtimes/driver.js";
import { isWithin } from "../source/tree.js";

/** The value of each declared slot, and of nothing else. The file comes before the environment. */
export function slotValues(
  slots: readonly string[],
  { machine, envFile, cwd = "." }: { machine: Machine; envFile?: string; cwd?: string },
): Record<string, string> {
  const inFile = envFile === undefined ? new Map() : readEnvFile(cwd, envFile);
  const given = new Map<string, string | undefined>([...Object.entries(machine.env), ...inFile]);
  // CI systems give a secret that a job may not have as an empty string, as does a failed export.
  const missing = slots.filter((name) => !given.get(name));
  if (missing.length > 0) {
    const places = envFile === undefined ? [] : [envFile];
    if (missing.some((name) => !inFile.has(name))) places.push("the environment");
    const where = listed(places, "or");
    const cure = envFile === undefined ? "; export one, or pass --secrets-file" : "";
    throw new SandpactError(
      "refused",
      `there is no value for ${listed(missing)} in ${where}${cure}`,
    );
  }
  return Object.fromEntries(slots.map((name) => [name, given.get(name) ?? ""]));
}

/** Refuses to show the very file that a value is read from, to a sandbox or a set-up that may not have it. */
export function requireHidden(
  { brokered, fromSetup }: Record<"brokered" | "fromSetup", readonly string[]>,
  shown: readonly string[],
  { envFile, cwd = "." }: { envFile?: string; cwd?: string },
): void {
  if (envFile === undefined) return;
  // It may be a pipe, which has no place and cannot be read twice.
  const file = realPathOf(resolve(cwd, envFile));
  const holder = shown.find((path) => isWithin(file, realPathOf(resolve(cwd, path))));
  if (holder === undefined) return;
  const inFile = readEnvFile(cwd, envFile);
  const heldOf = (names: readonly string[]) => names.filter((name) => inFile.get(name));
  const [keys, slots] = [heldOf(brokered), heldOf(fromSetup)];
  if (keys.length + slots.length === 0) return;
  const reading =
    keys.length > 0
      ? `could read the brokered ${listed(keys)}`
      : `its set-up, which gets no secret, could read ${listed(slots)}`;
  throw new SandpactError(
    "refused",
    `the sandbox would get ${holder}, and ${reading} in ${envFile}; keep that file outside the mounts and --copy`,
  );
}

function realPathOf(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}

function readEnvFile(cwd: string, path: string): Map<string, string | undefined> {
  const { text, fault: undecoded } = decode(bytesIn(cwd, path));
  const { variables, fault: unparsed } = parseEnvFile(text, "sandpact");
  const fault = undecoded ?? unparsed;
  if (!fault) return new Map(variables.map(({ name, value }) => [name, value]));
  const line = text.slice(0, fault.offset).split("\n").length;
  throw new SandpactError("usage", `${path}:${line}: ${fault.message}`);
}

function bytesIn(cwd: string, path: string): Buffer {
  try {
    return readFileSync(resolve(cwd, path));
  } catch (error) {
    throw new SandpactError("usage", `${path} cannot be read: ${whyUnreadable(error)}`);
  }
}
