import { randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Labels } from "../../labels.js";
import { readRunRecord, runFolder } from "../run-folder.js";

const RESERVE_BYTES = 2 * 2 ** 20;
const reserveOf = ({ run }: Labels) => join(runFolder(run), "reserve");

/** On a full disk an engine can neither exec nor remove, so a little of it is kept back until then. */
export function keepReserve(labels: Labels): void {
  writeFileSync(reserveOf(labels), randomBytes(RESERVE_BYTES));
}

export function freeReserve(labels: Labels): void {
  if (readRunRecord(labels.run)) rmSync(reserveOf(labels), { force: true });
}
