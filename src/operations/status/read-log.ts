import { createReadStream } from "node:fs";
import { whyUnreadable } from "../../document/read.js";
import { codeOf } from "../../finding/error.js";
import { count } from "../../finding/words.js";
import type { History, PastBoot } from "./history.js";

/** Far more than any boot's line. What is past it is dropped, so the line counts as damaged. */
const LONGEST_LINE = 16 * 1024 * 1024;

/** Adds the log's boots of this repository to the histories, and gives what could not be used. */
export async function readLog(
  path: string,
  repository: string,
  histories: ReadonlyMap<string, History>,
): Promise<string[]> {
  const damaged = { lines: 0, first: 0 };
  let number = 0;
  try {
    for await (const line of linesOf(path)) {
      number++;
      try {
        const boot = bootIn(line);
        if (boot?.subject.repository === repository) histories.get(boot.template)?.add("log", boot);
      } catch {
        damaged.lines++;
        damaged.first ||= number;
        for (const [, id = ""] of line.matchAll(/"template":"([^"]*)"/g))
          histories.get(id)?.doubt("log", `line ${number} of the run log names it, and is damaged`);
      }
    }
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    for (const history of histories.values()) history.doubt("log", "the run log cannot be read");
    return [`${path} cannot be read: ${whyUnreadable(error)}.`];
  }
  if (damaged.lines === 0) return [];
  return [`${path} has ${count(damaged.lines, "damaged line")}, from line ${damaged.first} on.`];
}

async function* linesOf(path: string): AsyncGenerator<string> {
  let line = "";
  for await (const piece of createReadStream(path, "utf8")) {
    for (const [index, part] of (piece as string).split("\n").entries()) {
      if (index > 0) {
        yield line;
        line = "";
      }
      if (line.length < LONGEST_LINE) line += part;
    }
  }
  yield line;
}

/** Undefined for another command, and for a boot of a release that did not log its subject. */
function bootIn(line: string): (PastBoot & { template: string }) | undefined {
  // This drops a byte order mark too.
  const text = line.trim();
  if (text === "") return undefined;
  const entry = JSON.parse(text);
  if (entry.formatVersion !== 1) throw new Error("not an entry");
  if (entry.command !== "boot" || entry.subject === undefined) return undefined;
  const { template, time, verdict, subject, checks } = entry;
  const isWhole =
    [template, time, verdict, subject.repository].every((each) => typeof each === "string") &&
    Array.isArray(checks) &&
    !Number.isNaN(Date.parse(time));
  if (!isWhole) throw new Error("not a boot");
  return { ...entry, time: Date.parse(time) };
}
