import { readFileSync, readlinkSync } from "node:fs";
import { codeOf } from "../finding/error.js";

/** Empty where this system has no such file. */
export function orEmpty(read: () => string | undefined): string {
  try {
    return read() ?? "";
  } catch {
    return "";
  }
}

const pidNamespace = () => orEmpty(() => /\d+/.exec(readlinkSync("/proc/self/ns/pid"))?.[0]) || "0";

/** A process's state and start time, where /proc tells them. The start time unmasks a reused id. */
function processStatus(pid: number): { state?: string; started: string } {
  const fields = orEmpty(() => readFileSync(`/proc/${pid}/stat`, "utf8"))
    .replace(/^.*\) /s, "")
    .split(" ");
  return { state: fields[0], started: fields[19] ?? "0" };
}

/** Names this process, for `isGone`. */
export function thisProcess(): string {
  return [pidNamespace(), process.pid, processStatus(process.pid).started].join("-");
}

/** Whether a named process is certainly gone. In doubt, it counts as live. */
export function isGone(name: string): boolean {
  const [, namespace, pid, started] = /^(\d+)-([1-9]\d*)-(\d+)$/.exec(name) ?? [];
  if (namespace !== pidNamespace()) return false;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (codeOf(error) === "ESRCH") return true;
  }
  const now = processStatus(Number(pid));
  return now.state === "Z" || (now.started !== "0" && now.started !== started);
}
