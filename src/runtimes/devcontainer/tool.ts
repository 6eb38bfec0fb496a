import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import { findProgram, runChild } from "../../host/child.js";
import type { CreateRequest, Machine } from "../driver.js";
import { dummySlots } from "../dummy-slots.js";
import { containerName } from "../support/engine/containers.js";

export const NO_TOOL =
  "the dev container CLI is not installed: run `npm install --global @devcontainers/cli@0.91.0`";

/** It may have to build an image. */
export const UP_WITHIN_MS = 30 * 60_000;
const LONGEST_COMPLAINT = 1000;

/** A file can read any variable that the CLI has, so it gets only what it needs to find the engine. */
const PASSED_ON = [
  ...["PATH", "HOME", "USER", "TMPDIR", "XDG_RUNTIME_DIR"],
  ...["DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG"],
];

/** The command that starts the CLI: the one on PATH, or else the package beside sandpact. */
export function findTool(machine: Machine): [string, ...string[]] | undefined {
  const program = findProgram("devcontainer", machine);
  if (program) return [program];
  try {
    const { resolve } = createRequire(`${import.meta.dirname}/`);
    return [process.execPath, resolve("@devcontainers/cli/devcontainer.js")];
  } catch {
    return undefined;
  }
}

/** Runs one command of the CLI, and gives the JSON that it prints. */
export async function callTool<Result>(
  args: readonly string[],
  cwd: string,
  { spec, labels, signal }: CreateRequest,
  machine: Machine,
): Promise<Result> {
  const tool = findTool(machine);
  if (!tool) throw new SandpactError("provider", NO_TOOL);
  const [program, ...first] = tool;
  const env = {
    ...dummySlots(spec),
    ...Object.fromEntries(PASSED_ON.map((name) => [name, machine.env[name]])),
    // Compose labels all that it makes with this, and otherwise would adopt the user's own project.
    COMPOSE_PROJECT_NAME: containerName(labels.run),
  };
  const child = spawn(program, [...first, ...args], { cwd, env, detached: true });
  let [stdout, log] = ["", ""];
  const request = {
    signal,
    timeoutMs: UP_WITHIN_MS,
    onStdout: (chunk: Uint8Array) => {
      stdout += chunk;
    },
    onStderr: (chunk: Uint8Array) => {
      log = (log + chunk).slice(-20 * LONGEST_COMPLAINT);
    },
  };
  child.stdout.setEncoding("utf8");
  // It leaves a `docker run` and a `docker events` behind it.
  const killGroup = () => {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // All of them have ended.
    }
  };
  child.on("exit", killGroup);
  const { exitCode, timedOut } = await runChild(child, request, killGroup);
  signal.throwIfAborted();
  if (exitCode === 0) return JSON.parse(stdout.trim().split("\n").at(-1) ?? "");
  const cause = timedOut ? `no end in ${UP_WITHIN_MS / 1000} s` : complaint(log);
  throw new SandpactError("provider", `devcontainer ${args[0]} failed: ${printable(cause)}`);
}

/** The end of its log, less stack traces, time stamps and the long commands that it echoes. */
function complaint(log: string): string {
  return log
    .replace(/^(?:[ \t]+at .*|\[.*?\] (?:Start|Stop).*)$|^\[\S+Z\]/gm, "")
    .replace(/(Command failed: \S+ \S+) [\s\S]*/, "$1")
    .replace(/\s+/g, " ")
    .trim()
    .slice(-LONGEST_COMPLAINT);
}
