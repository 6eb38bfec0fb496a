import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { FAR } from "../support/network.js";

/** TCP that is let out, to a name or a range. No ports means all of them. */
export interface Opening {
  readonly name?: string;
  readonly cidr?: string;
  readonly ports: readonly number[];
}

/** Closes all but these openings in the namespace that `enter` leads into. It gives what stops it. */
export async function startFilter(enter: readonly string[], openings: readonly Opening[]) {
  const program = join(import.meta.dirname, "name-filter.mjs");
  const [command = "", ...args] = [...enter, process.execPath, program, FAR.ipv4];
  const filter = spawn(command, [...args, JSON.stringify(openings)], {
    env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const [said] = await Promise.race([once(filter.stdout, "data"), once(filter, "exit")]);
  if (!Buffer.isBuffer(said)) throw new Error("the filter did not start");
  return () => void filter.stdin.end();
}
