import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { CreateRequest } from "../driver.js";
import { findProgram } from "../support/child.js";
import type { Cli } from "../support/engine/cli.js";
import { runFolder } from "../support/run-folder.js";
import { projectFilter } from "./leftovers.js";
import { UP_WITHIN_MS } from "./tool.js";

const NOTED_WITHIN_MS = 15_000;
const PAUSE_MS = 100;

/**
 * The CLI owns the container's command, so the deadline is kept outside, by a process that outlives
 * sandpact. It counts from the dev container's start, and ends once the run's folder is gone.
 */
const WATCHER = `
const { execFileSync } = require("node:child_process");
const { existsSync, writeFileSync } = require("node:fs");
const { docker, filters, folder, note, lifetimeMs, giveUpAt } = JSON.parse(process.argv[1]);
const ask = (...args) => execFileSync(docker, args).toString().split("\\n").filter(Boolean);
let [deadline, hasStarted] = [giveUpAt, false];
setInterval(() => {
  if (!existsSync(folder)) process.exit();
  try {
    if (Date.now() >= deadline) {
      const ids = new Set(filters.flatMap((filter) => ask("ps", "--quiet", filter)));
      if (ids.size === 0) process.exit();
      ask("kill", ...ids);
    } else if (!hasStarted) {
      const [id] = ask("ps", "--all", "--quiet", filters[0]);
      const startedAt = id && Date.parse(ask("inspect", "--format={{.State.StartedAt}}", id)[0]);
      if (!(startedAt > 0)) return;
      [deadline, hasStarted] = [startedAt + lifetimeMs, true];
      writeFileSync(note, String(deadline));
    }
  } catch {
    // The engine may answer next time.
  }
}, 500);`;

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
  const watcher = spawn(process.execPath, ["-e", WATCHER, JSON.stringify(orders)], {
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
