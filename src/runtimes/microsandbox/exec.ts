import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExecHandle, ExecSink, Sandbox as Vm } from "microsandbox";
import type { ExecRequest, ExecResult } from "../driver.js";
import { LONGEST_TIMER_MS } from "../support/child.js";

const KILLED = 137;
/** How long a killed command's last output may take. */
const GRACE_MS = 5000;

export async function execIn(vm: Vm, request: ExecRequest): Promise<ExecResult> {
  const { argv, env, stdin = "", signal } = request;
  if (signal?.aborted) return { exitCode: KILLED, timedOut: false };
  // The shell gives a missing program its usual 127.
  const command = await vm.execStreamWith("/bin/sh", (options) =>
    options
      .args(["-c", 'exec "$@"', "sh", ...argv])
      .envs({ ...env })
      .stdinPipe(),
  );
  const source = typeof stdin === "string" ? Readable.from(stdin) : stdin;
  const sink = writableTo(await command.takeStdin());
  source.pipe(sink);

  let stop: (why: "deadline" | "abort") => void = () => {};
  const stopped = new Promise<"deadline" | "abort">((resolve) => {
    stop = resolve;
  });
  const onAbort = () => stop("abort");
  const timer = setTimeout(stop, Math.min(request.timeoutMs, LONGEST_TIMER_MS), "deadline");
  signal?.addEventListener("abort", onAbort);
  if (signal?.aborted) onAbort();
  try {
    const ended = exitCodeOf(command, request);
    const first = await Promise.race([ended, stopped]);
    if (typeof first === "number") return { exitCode: first, timedOut: false };
    await command.kill();
    await Promise.race([ended.catch(() => {}), sleep(GRACE_MS, undefined, { ref: false })]);
    return { exitCode: KILLED, timedOut: first === "deadline" };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", onAbort);
    source.unpipe(sink);
  }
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

async function exitCodeOf(
  command: ExecHandle,
  { onStdout, onStderr }: ExecRequest,
): Promise<number> {
  for (let event = await command.recv(); event; event = await command.recv()) {
    if (event.kind === "stdout") onStdout?.(event.data);
    if (event.kind === "stderr") onStderr?.(event.data);
    if (event.kind === "exited") return event.code < 0 ? KILLED : event.code;
  }
  throw new Error("the VM stopped before the command ended");
}
