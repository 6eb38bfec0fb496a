import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import type { Loopback } from "../../../egress/relay.js";
import { asRelay } from "../../../egress/relay.js";
import { findProgram } from "../../../host/child.js";
import type { Cli } from "./cli.js";
import { inspectContainer } from "./containers.js";
import { KEEPER } from "./plan.js";

export function loopbackOf(cli: Cli, id: string, folder: string): Loopback {
  return {
    // Run as another user, the relay is out of the workload's reach.
    spawn: (argv) =>
      asRelay(
        cli.spawn(["exec", "--interactive", `--user=${KEEPER}`, id, ...argv], "pipe", folder),
      ),

    async spawnOutside(argv) {
      const nsenter = findProgram("nsenter", cli.machine);
      const { Id, State } = await inspectContainer(cli, id);
      // A daemon elsewhere gives a number that means some other process here.
      const cgroup = await readFile(`/proc/${State.Pid}/cgroup`, "utf8").catch(() => "");
      if (!nsenter || !cgroup.includes(Id)) return undefined;
      const args = [`--net=/proc/${State.Pid}/ns/net`, "--", ...argv];
      return asRelay(spawn(nsenter, args, { env: {}, detached: true }));
    },
  };
}
