import { on } from "node:events";
import { PassThrough } from "node:stream";
import type { ExecEvent, SandboxBuilder, SandboxHandle, Sandbox as Vm } from "microsandbox";
import { onTestFinished, vi } from "vitest";
import { driver as bubblewrap } from "../../src/runtimes/bubblewrap/launch.js";
import type { Sandbox } from "../../src/runtimes/driver.js";
import type { Sdk } from "../../src/runtimes/microsandbox/sdk.js";
import { createSandbox } from "../support/contract.js";

type Config = { name: string; env: { key: string; value: string }[] };

/** Puts bubblewrap in the place of the VM for one test. The SDK's builders stay real. */
export function standInForVms(sdk: Sdk): void {
  const handles = new Map<string, SandboxHandle>();
  const create = async (builder: SandboxBuilder) => {
    const config = await builder.build();
    const { name, env } = config as Config;
    const guest = await createSandbox(
      { runtime: "bubblewrap", driver: bubblewrap, machine: { env: process.env } },
      { env: Object.fromEntries(env.map(({ key, value }) => [key, value])) },
    );
    const destroy = async () => {
      handles.delete(name);
      await guest.destroy();
    };
    handles.set(name, { name, config: () => config, destroy } as SandboxHandle);
    const execStreamWith = async (...[program, configure]: Parameters<Vm["execStreamWith"]>) => {
      const { args, env } = (
        configure(new sdk.ExecOptionsBuilder()) as unknown as {
          build(): { args: string[]; env: Record<string, string> };
        }
      ).build();
      return start(guest, [program, ...args], env);
    };
    return { name, execStreamWith } as unknown as Vm;
  };

  const realBuilder = sdk.Sandbox.builder;
  vi.spyOn(sdk.Sandbox, "builder").mockImplementation((name) => {
    const builder = realBuilder(name);
    return Object.assign(builder, { create: () => create(builder) });
  });
  vi.spyOn(sdk.Sandbox, "get").mockImplementation(async (name) => {
    const handle = handles.get(name);
    if (!handle) throw new sdk.SandboxNotFoundError(name);
    return handle;
  });
  // One to a page, and unfiltered, so that neither is taken on trust.
  vi.spyOn(sdk.Sandbox, "listWith").mockImplementation(async (configure) => {
    const at = Number(configure(new sdk.SandboxListBuilder()).toNapi().cursor ?? 0);
    const nextCursor = at + 1 < handles.size ? String(at + 1) : undefined;
    return { sandboxes: [...handles.values()].slice(at, at + 1), nextCursor };
  });
  onTestFinished(() => void vi.restoreAllMocks());
}

function start(guest: Sandbox, argv: string[], env: Record<string, string>) {
  const [stdin, killing] = [new PassThrough(), new AbortController()];
  const events = on(stdin, "event");
  const send = (event: ExecEvent | null) => void stdin.emit("event", event);
  const onStdout = (data: Uint8Array) => send({ kind: "stdout", data });
  const onStderr = (data: Uint8Array) => send({ kind: "stderr", data });
  guest
    .exec({ argv, env, stdin, onStdout, onStderr, timeoutMs: 60_000, signal: killing.signal })
    .then(
      ({ exitCode }) => send({ kind: "exited", code: exitCode > 128 ? -1 : exitCode }),
      () => send(null),
    );
  return {
    recv: async () => (await events.next()).value[0],
    takeStdin: async () => ({
      write: async (data: Uint8Array) => stdin.write(data),
      close: async () => stdin.end(),
    }),
    kill: async () => killing.abort(),
  };
}
