import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExecHandle, ExecSink, Sandbox as Vm } from "microsandbox";
import type { Command, Spawned } from "../driver.js";
import { type Pipes, spawnRemote } from "../support/cloud/spawn.js";
import { withSdk } from "./sdk.js";

/** How long a killed command's last output may take. */
const GRACE_MS = 5000;
/** The shell also gives a missing program its usual 127. */
const IN_FOLDER = 'cd "$1" || exit 125; shift; exec "$@"';

export function spawnIn(vm: Vm, { argv, env = {}, cwd = "." }: Command): Spawned {
  async function follow(pipes: Pipes): Spawned["exited"] {
    const command = await vm.execStreamWith("/bin/sh", (options) =>
      options
        .args(["-c", IN_FOLDER, "sh", cwd, ...argv])
        .envs(env)
        .stdinPipe(),
    );
    pipes.stdin.pipe(writableTo(await command.takeStdin()));
    const ended = exitOf(command, pipes);
    const exit = await Promise.race([ended, pipes.killed]);
    if (exit !== undefined) return exit;
    await command.kill();
    await Promise.race([ended.catch(() => {}), sleep(GRACE_MS, undefined, { ref: false })]);
    return "SIGKILL";
  }
  return spawnRemote((pipes) =>
    withSdk(`run a command in ${vm.name}`, () => follow(pipes), Object.values(env)),
  );
}

function writableTo(sink: ExecSink | null): Writable {
  if (!sink) throw new Error("the command has no input");
  const writable = new Writable({
    write: (chunk, _encoding, done) => void sink.write(chunk).then(() => done(), done),
    final: (done) => void sink.close().then(() => done(), done),
  });
  // A command is free to end without reading its input.
  return writable.on("error", () => {});
}

async function exitOf(command: ExecHandle, pipes: Pipes): Spawned["exited"] {
  for (let event = await command.recv(); event; event = await command.recv()) {
    // The SDK does not say which signal ended a command.
    if (event.kind === "exited") return event.code < 0 ? "SIGKILL" : event.code;
    if ((event.kind === "stdout" || event.kind === "stderr") && pipes[event.kind].writable)
      pipes[event.kind].write(event.data);
  }
  throw new Error("the VM stopped before the command ended");
}
