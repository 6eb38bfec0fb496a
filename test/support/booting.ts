import { spawn } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { findProgram } from "../../src/host/child.js";
import { BIN, type Outcome } from "./cli.js";
import { type Changes, type Files, folderWith, templateFiles } from "./files.js";
import { needsPosix } from "./posix.js";

export function localTemplate(id: string, changes: Changes = {}): Files {
  return templateFiles(id, { runtime: "bubblewrap", ...changes });
}

/** A tool that answers late, which keeps a boot in its probes. */
export const slowTool = (seconds: string) => ({
  name: "sleep",
  version: "1",
  versionArgs: [seconds],
});

/** A root, with a temporary folder and a state folder of its own for the boots that are run in it. */
export function bootRoot(files: Files = {}) {
  const [root, tmp, state] = [folderWith(files), folderWith(), folderWith()];
  for (const folder of [root, tmp]) chmodSync(folder, 0o755);
  const env: NodeJS.ProcessEnv = {
    ...process.env,
    TMPDIR: tmp,
    XDG_STATE_HOME: state,
    FORCE_COLOR: undefined,
  };
  const logPath = join(state, "sandpact/runs.jsonl");

  /** Starts the built command in a process group of its own, as a shell would. */
  function start(args: readonly string[], more: NodeJS.ProcessEnv = {}) {
    const child = spawn(process.execPath, [BIN, ...args], {
      cwd: root,
      env: { ...env, ...more },
      detached: true,
    });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].on("data", (chunk) => {
        output[name] += chunk;
      });
    }
    const ended = new Promise<Outcome>((resolve) => {
      child.on("close", (code, signal) =>
        resolve({ code: code ?? 128 + constants.signals[signal ?? "SIGKILL"], ...output }),
      );
    });
    const isRunning = () => child.exitCode === null && child.signalCode === null;
    const signal = (name: NodeJS.Signals) =>
      isRunning() && child.pid && process.kill(-child.pid, name);
    return { ended, signal, isRunning };
  }

  return {
    root,
    tmp,
    env,
    start,
    run: (args: readonly string[], more?: NodeJS.ProcessEnv) => start(args, more).ended,
    leftInTmp: () => readdirSync(tmp),
    log: () => (existsSync(logPath) ? readFileSync(logPath, "utf8") : ""),
  };
}

/** A PATH on which `program` is a script. `$REAL` in it is the real program. */
export function wrapped(program: string, script: string): { PATH: string } {
  needsPosix("sh");
  const real = findProgram(program, { env: process.env });
  const folder = folderWith({
    [program]: `#!/bin/sh\nPATH=/usr/bin:/bin REAL='${real}'\n${script}\n`,
  });
  for (const path of [folder, join(folder, program)]) chmodSync(path, 0o755);
  return { PATH: `${folder}:${process.env.PATH}` };
}

/** The command lines of the processes that have this text in one of some files of theirs. */
export function processesWith(text: string, files = ["cmdline", "cgroup"]): string[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const read = (file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8");
        // A process that has ended and waits to be collected has no command line.
        return files.some((file) => read(file).includes(text)) ? read("cmdline") || [] : [];
      } catch {
        return [];
      }
    });
}

/** With a host name of its own, a test's `reap` and those of others cannot see each other's sandboxes. */
export function ownMachine(): { NODE_OPTIONS: string } {
  const folder = folderWith({
    "host.cjs":
      'require("os").hostname = () => __dirname; require("module").syncBuiltinESMExports();',
  });
  return { NODE_OPTIONS: `--require=${folder}/host.cjs` };
}
