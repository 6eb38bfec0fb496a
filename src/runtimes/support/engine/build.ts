import type { ChildProcess } from "node:child_process";
import { join } from "node:path";
import { findProgram, LONGEST_TIMER_MS, runChild } from "../../../host/child.js";
import type { BuildRequest } from "../../driver.js";
import { withContextCopy } from "../build.js";
import { Cli } from "./cli.js";
import type { Engine } from "./engine.js";
import { hostOf } from "./host.js";
import { inspectImage } from "./image.js";

const HANGUP_EVERY_MS = 200;
const CLEANS_UP_WITHIN_MS = 30_000;

export async function buildImage(engine: Engine, cli: Cli, request: BuildRequest): Promise<void> {
  const { image, context, rebuild, signal } = request;
  if (!rebuild && (await inspectImage(cli, image))) return;
  const host = await hostOf(engine, cli);
  const flags = [...engine.buildFlags(host, context), ...(rebuild ? ["--no-cache"] : [])];
  signal.throwIfAborted();
  request.onStart([]);

  const { exitCode } = await withContextCopy(engine.name, request, (folder) => {
    const file = `--file=${join(folder, context.dockerfile.path)}`;
    const args = ["build", "--force-rm", `--tag=${image}`, file, ...flags, folder];
    const watch = {
      signal,
      timeoutMs: LONGEST_TIMER_MS,
      onStdout: asText(request.onOutput),
      onStderr: asText(request.onOutput),
    };
    if (engine.buildsInCli(host)) {
      const program = findProgram(cli.name, cli.machine) ?? cli.name;
      const child = new Cli("nohup", cli.machine).spawn([program, ...args], "pipe", folder);
      return runChild(child, watch, () => hangUp(child));
    }
    // A daemon gives a build up when its client goes.
    const child = cli.spawn(args, "pipe", folder);
    return runChild(child, watch, () => killGroup(child));
  });
  signal.throwIfAborted();
  if (exitCode !== 0)
    throw cli.failure(["build"], `exit code ${exitCode}; its output tells which step failed`);
  if (!(await inspectImage(cli, image))) {
    const cure = "choose a builder that keeps its images in this engine";
    throw cli.failure(["build"], `it succeeded, but there is no image ${image}; ${cure}`);
  }
}

function asText(listener: (text: string) => void) {
  const decoder = new TextDecoder();
  return (chunk: Uint8Array) => listener(decoder.decode(chunk, { stream: true }));
}

/**
 * On SIGTERM Podman exits at once, and its step runs on in a container that stays. SIGHUP fails the
 * step, so that it cleans up. Between steps that would end Podman too, but for nohup.
 */
function hangUp(child: ChildProcess): void {
  const again = setInterval(() => child.kill("SIGHUP"), HANGUP_EVERY_MS);
  const last = setTimeout(killGroup, CLEANS_UP_WITHIN_MS, child);
  child.once("close", () => {
    clearInterval(again);
    clearTimeout(last);
  });
}

/** The client may be a plugin that the CLI started. */
function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // It has ended by itself.
  }
}
