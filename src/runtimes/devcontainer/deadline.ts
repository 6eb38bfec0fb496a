import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import watcherScript from "../../../guest/devcontainer-deadline.cjs?raw";
import { findProgram } from "../../host/child.js";
import type { CreateRequest } from "../driver.js";
import type { Cli } from "../support/engine/cli.js";
import { runFolder } from "../support/run-folder.js";
import { projectFilter } from "./leftovers.js";
import { UP_WITHIN_MS } from "./tool.js";

const NOTED_WITHIN_MS = 15_000;
const PAUSE_MS = 100;

export interface Deadline {
  /** When the watcher will end the sandbox. Undefined if it is not watching. */
  read(): Promise<number | undefined>;
  stop(): Promise<unknown>;
  /** Lets sandpact end while the watcher goes on, for a sandbox that could not be removed. */
  leave(): void;
}

export function watchDeadline(cli: Cli, { labels: { run }, spec }: CreateRequest): Deadline {
  const folder = runFolder(run);
  const orders = {
    docker: findProgram(cli.name, cli.machine),
    filters: [`--filter=label=sandpact.run=${run}`, projectFilter(run)],
    folder,
    note: join(folder, "deadline"),
    lifetimeMs: spec.compute.timeoutSeconds * 1000,
    giveUpAt: Date.now() + UP_WITHIN_MS,
  };
  const watcher = spawn(process.execPath, ["-e", watcherScript, JSON.stringify(orders)], {
    env: cli.machine.env,
    cwd: "/",
    stdio: "ignore",
    detached: true,
  });
  let isWatching = true;
  const ended = new Promise((resolve) => watcher.on("error", resolve).on("exit", resolve)).then(
    () => {
      isWatching = false;
    },
  );
  return {
    async read() {
      for (let waited = 0; isWatching && waited < NOTED_WITHIN_MS; waited += PAUSE_MS) {
        const noted = Number(await readFile(orders.note, "utf8").catch(() => ""));
        if (noted) return noted;
        await sleep(PAUSE_MS);
      }
      return undefined;
    },
    leave: () => watcher.unref(),
    stop() {
      watcher.ref();
      watcher.kill("SIGKILL");
      return ended;
    },
  };
}
