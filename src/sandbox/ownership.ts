import { createHash, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { isGone, orEmpty, thisProcess } from "../host/process.js";
import type { Labels } from "../runtimes/labels.js";

/** One user on one machine. It is a hash, since a provider's labels are seen by the whole team. */
export function ownerId(): string {
  const machineId = orEmpty(() => readFileSync("/etc/machine-id", "utf8"));
  const user = process.getuid?.() ?? userInfo().username;
  return createHash("sha256")
    .update(`sandpact\0${machineId}\0${hostname()}\0${user}`)
    .digest("hex")
    .slice(0, 16);
}

export function newLabels(template: string): Labels {
  return {
    run: randomBytes(8).toString("hex"),
    owner: ownerId(),
    process: thisProcess(),
    template: template.replace(/[^\w.-]|^\W/g, "_").slice(0, 63),
  };
}

export const isAbandoned = (labels: Pick<Labels, "process">): boolean => isGone(labels.process);
