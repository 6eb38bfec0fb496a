import { createHash } from "node:crypto";
import { lstatSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { codeOf, messageOf, SandpactError } from "../../finding/error.js";
import { validate } from "../../generated/run-record.js";
import type { RunRecord } from "../../generated/types.js";
import { replaceFile } from "../../host/write.js";

const FORMAT_VERSION = 1;
const RECORD_FILE = "run.json";
/** What is known of a run before it has a record. */
export const BEGUN_FILE = "begun.json";

/** `patch` is the path of a file directly in the run's folder. */
export type NewRun = Omit<RunRecord, "formatVersion" | "savedAt">;

export type Details = Partial<NewRun>;

/** How a record names a set-up script. */
export const digestOf = (script: string) => createHash("sha256").update(script).digest("hex");

export const hasRecord = (folder: string) =>
  lstatSync(join(folder, RECORD_FILE), { throwIfNoEntry: false }) !== undefined;

export function writeRecord(folder: string, run: NewRun): void {
  const patch = run.patch && basename(run.patch);
  const record = {
    formatVersion: FORMAT_VERSION,
    ...run,
    patch,
    savedAt: new Date().toISOString(),
  };
  if (!validate(record)) throw new Error(`the record of run ${run.id} is invalid: ${firstFault()}`);
  const path = join(folder, RECORD_FILE);
  replaceFile(path, `${JSON.stringify(record, null, 2)}\n`);
  rmSync(join(folder, BEGUN_FILE), { force: true });
}

/** The record, with `patch` as a whole path. */
export function readRecord(folder: string): RunRecord {
  const id = basename(folder);
  const unusable = (why: string) => new SandpactError("usage", `run ${id} ${why}`);
  const damaged = (why: string) => unusable(`is damaged: ${why}`);
  const fileNamed = (name: string) => {
    const path = join(folder, name);
    if (lstatSync(path, { throwIfNoEntry: false })?.isFile()) return path;
    throw damaged(`${path} is missing, or is no plain file`);
  };

  if (!lstatSync(folder).isDirectory()) throw damaged(`${folder} is no plain folder`);
  if (!hasRecord(folder)) throw unusable("has no record: it is still going, or was killed");
  const path = fileNamed(RECORD_FILE);
  let record: unknown;
  try {
    record = JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    throw damaged(`${path} cannot be read: ${codeOf(error) ?? messageOf(error)}`);
  }
  const { formatVersion } = Object(record);
  if (typeof formatVersion === "number" && formatVersion > FORMAT_VERSION)
    throw unusable(`was saved in format ${formatVersion} by a newer sandpact; upgrade to read it`);
  if (!validate(record)) throw damaged(`in ${path}, ${firstFault()}`);
  if (record.id !== id) throw damaged(`${path} is the record of another run`);
  return { ...record, patch: record.patch && fileNamed(record.patch) };
}

function firstFault(): string {
  const fault = validate.errors?.[0];
  return `${fault?.instancePath.slice(1) || "the record"} ${fault?.message}`;
}
