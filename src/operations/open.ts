import { resolve } from "node:path";
import { execStreaming, requireCommand, requireExecOptions } from "../sandbox/command.js";
import { type OpenSandboxOptions, openSandbox } from "../sandbox/open.js";
import { refusedHost } from "../sandbox/refused.js";
import type { SandboxHandle } from "../work.js";
import { copyIn, copyOut } from "../workspace/copy.js";
import { Secrets } from "../workspace/runs/secrets.js";

/** The guest is not trusted to stop printing. */
const MOST_KEPT_MIB = 64;

export async function openHandle(
  reference: string,
  options: OpenSandboxOptions,
): Promise<SandboxHandle> {
  const cwd = resolve(options.cwd ?? ".");
  const opened = await openSandbox(reference, options);
  const { template, runtime, deadline, execPlain, close } = opened;
  const { mask } = Secrets.of(opened.secrets);
  return {
    template,
    runtime,
    deadline,
    notes: opened.notes,
    ports: opened.ports,
    async exec(argv, options = {}) {
      requireCommand(argv);
      requireExecOptions(options, Object.keys(opened.secrets));
      const { cwd, env, signal } = options;
      const timeoutMs = Math.min(options.timeoutMs ?? Infinity, deadline - Date.now());
      const [out, err] = [collector("onStdout"), collector("onStderr")];
      const { stdin, onStdout = out.add, onStderr = err.add } = options;
      const request = { argv, cwd, env, timeoutMs, signal };
      const result = await execStreaming(opened.exec, request, { stdin, onStdout, onStderr });
      return { ...result, stdout: out.text(), stderr: err.text() };
    },
    copyIn: (hostPath, guestPath) => copyIn(execPlain, resolve(cwd, hostPath), guestPath),
    copyOut: (guestPath, hostPath) => copyOut(execPlain, guestPath, resolve(cwd, hostPath)),
    refused: () => opened.refusals().map((each) => refusedHost(each, mask)),
    close,
    [Symbol.asyncDispose]: close,
  };
}

function collector(listener: string) {
  const chunks: Uint8Array[] = [];
  let size = 0;
  return {
    add(chunk: Uint8Array) {
      size += chunk.length;
      if (size > MOST_KEPT_MIB * 2 ** 20)
        throw new RangeError(`the command printed over ${MOST_KEPT_MIB} MiB; pass ${listener}`);
      chunks.push(chunk);
    },
    text: () => Buffer.concat(chunks).toString(),
  };
}
