import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { expect, it, onTestFinished } from "vitest";
import type { RuntimeName } from "../../src/generated/types.js";
import type {
  CreateRequest,
  Driver,
  ExecRequest,
  Machine,
  Sandbox,
} from "../../src/runtimes/driver.js";
import { RUNTIMES } from "../../src/runtimes/index.js";
import type { Spec } from "../../src/runtimes/spec.js";
import { launch } from "../../src/sandbox/launch.js";

export interface Subject {
  readonly runtime: RuntimeName;
  readonly driver: Driver;
  readonly machine: Machine;
  /** What the runtime needs beyond a closed sandbox, such as an image. */
  readonly spec?: Partial<Spec>;
}

export function closedSpec(changes: Partial<Spec> = {}): Spec {
  const compute = { cpu: 2, memoryMb: 512, timeoutSeconds: 120, estimatedHourlyCost: 0 };
  const nothing = {
    egress: [],
    requests: [],
    brokered: [],
    ingressPorts: [],
    mounts: [],
    secretSlots: [],
    capabilities: [],
    tools: [],
  };
  return { id: "contract", compute, root: false, env: {}, ...nothing, ...changes };
}

/** The part of a spec that changes some limits. */
export const sized = (changes: Partial<Spec["compute"]>) => ({
  compute: { ...closedSpec().compute, ...changes },
});

/** The same subject, on a machine with some variables changed. */
export const withVariables = (subject: Subject, env: NodeJS.ProcessEnv): Subject => ({
  ...subject,
  machine: { env: { ...subject.machine.env, ...env } },
});

/** A request for a sandbox with an owner of its own. */
export function requestFor(
  runtime: RuntimeName,
  spec: Spec,
  changes: Partial<CreateRequest> = {},
): CreateRequest {
  const unique = () => randomBytes(8).toString("hex");
  return {
    plan: RUNTIMES[runtime].plan(spec),
    spec,
    labels: { run: unique(), owner: unique(), process: "0", template: "contract" },
    mounts: [],
    hidden: [],
    root: "/",
    signal: new AbortController().signal,
    ...changes,
  };
}

/** Creates a sandbox, and destroys it when the test ends. */
export async function createSandbox(
  { runtime, driver, machine, spec }: Subject,
  changes: Partial<Spec> = {},
  request: Partial<CreateRequest> = {},
): Promise<Sandbox> {
  const asked = requestFor(runtime, closedSpec({ ...spec, ...changes }), request);
  const sandbox = await launch(driver, asked, machine);
  onTestFinished(() => sandbox.destroy());
  return sandbox;
}

export async function capture(
  sandbox: Sandbox,
  argv: string[],
  request: Partial<ExecRequest> = {},
) {
  const [out, err]: [Uint8Array[], Uint8Array[]] = [[], []];
  const streams = {
    onStdout: (chunk: Uint8Array) => out.push(chunk),
    onStderr: (chunk: Uint8Array) => err.push(chunk),
  };
  const result = await sandbox.exec({ argv, timeoutMs: 30_000, ...streams, ...request });
  return {
    ...result,
    stdout: Buffer.concat(out).toString(),
    stderr: Buffer.concat(err).toString(),
  };
}

/** A kill must not wait behind input, where both take one connection. */
export async function expectKilledWithInputUnread(sandbox: Sandbox): Promise<void> {
  const stop = new AbortController();
  const script = "echo $$ >/tmp/pid; head -c 100 >/dev/null; echo ready; exec sleep 200";
  const request = { stdin: "x".repeat(4 << 20), signal: stop.signal, onStdout: () => stop.abort() };
  expect((await capture(sandbox, ["sh", "-c", script], request)).exitCode).toBe(137);
  const state = await capture(sandbox, ["sh", "-c", 'cat "/proc/$(cat /tmp/pid)/cmdline"']);
  expect(state.stdout).toBe("");
}

/** What every runtime must do. Call it inside a `describe`, naming what the provider lacks. */
export function runtimeContract(subject: () => Subject, lacks: readonly "lifetime"[] = []): void {
  it("passes arguments as they are, and keeps the streams and the exit code apart", async () => {
    const sandbox = await createSandbox(subject());
    const awkward = ["a b", "$(id)", "'\"", "-n", "", "é\n;"];
    const result = await capture(sandbox, [
      "sh",
      "-c",
      'printf "[%s]" "$@"; echo oops >&2; exit 7',
      "sh",
      ...awkward,
    ]);
    expect(result).toEqual({
      exitCode: 7,
      timedOut: false,
      stdout: awkward.map((word) => `[${word}]`).join(""),
      stderr: "oops\n",
    });
    expect((await capture(sandbox, ["no-such-program"])).exitCode).toBe(127);
    expect((await capture(sandbox, ["sh", "-c", "kill -9 $$"])).exitCode).toBe(137);
  });

  it("feeds stdin, and streams output before the command ends", async () => {
    const sandbox = await createSandbox(subject());
    expect((await capture(sandbox, ["cat"], { stdin: "text\n" })).stdout).toBe("text\n");
    // The command ends only once its first output has come back and been answered.
    const stdin = new Readable({ read() {} });
    const onStdout = () => stdin.readable && stdin.push("5\n");
    const result = await capture(sandbox, ["sh", "-c", "echo ready; read code; exit $code"], {
      stdin,
      onStdout,
    });
    expect(result.exitCode).toBe(5);
  });

  it("gives a command the template's variables and its own, and none of the host's", async () => {
    const { machine, ...rest } = subject();
    const sandbox = await createSandbox(
      { ...rest, machine: { env: { ...machine.env, OF_THE_HOST: "1" } } },
      { env: { PLAIN: "a b" } },
    );
    const script = 'printf "%s|%s|%s" "$PLAIN" "$SLOT" "$OF_THE_HOST"';
    expect((await capture(sandbox, ["sh", "-c", script], { env: { SLOT: "x\n'y" } })).stdout).toBe(
      "a b|x\n'y|",
    );
    expect((await capture(sandbox, ["sh", "-c", script])).stdout).toBe("a b||");
  });

  it("passes on a variable with a name that no shell takes", async () => {
    const sandbox = await createSandbox(subject(), { env: { "app.log-level": "1" } });
    expect((await capture(sandbox, ["env"])).stdout).toMatch(/^app\.log-level=1$/m);
  });

  it("keeps files between commands, and kills a command at its deadline or on request", async () => {
    const sandbox = await createSandbox(subject());
    const ticking = ["sh", "-c", "while :; do echo >>/tmp/ticks; echo tick; sleep 0.1; done"];
    expect(await capture(sandbox, ticking, { timeoutMs: 3000 })).toMatchObject({
      timedOut: true,
      exitCode: 137,
    });
    const stop = new AbortController();
    const aborted = await capture(sandbox, ticking, {
      signal: stop.signal,
      onStdout: () => stop.abort(),
    });
    expect(aborted).toMatchObject({ timedOut: false, exitCode: 137 });
    const isStill =
      'a=$(wc -l </tmp/ticks); sleep 1; [ "$a" -gt 0 ] && [ "$a" = "$(wc -l </tmp/ticks)" ]';
    expect((await capture(sandbox, ["sh", "-c", isStill])).exitCode).toBe(0);
  });

  it("starts a command in a folder, with variables that the next one does not get", async () => {
    const sandbox = await createSandbox(subject(), { env: { PLAIN: "template" } });
    const cwd = "/tmp/a b'$c";
    await capture(sandbox, ["mkdir", cwd]);
    const argv = ["sh", "-c", 'printf "%s|%s|%s" "$(pwd -P)" "$PLAIN" "$MORE"'];
    const env = { PLAIN: "own", MORE: "1" };
    expect((await capture(sandbox, argv, { cwd, env })).stdout).toBe(`${cwd}|own|1`);
    expect((await capture(sandbox, argv)).stdout).toMatch(/^\/[^$]*\|template\|$/);
    const missing = await capture(sandbox, argv, { cwd: "/tmp/missing" });
    expect([missing.exitCode === 0, missing.stdout]).toEqual([false, ""]);
  });

  it("lets a background process outlive its command, and print on", async () => {
    const sandbox = await createSandbox(subject());
    const server =
      "read -r word </tmp/ask; echo late; sleep 0.3; echo late; echo $word >/tmp/answer";
    const start = `mkfifo /tmp/ask /tmp/answer; (${server}) & echo started; exit 3`;
    expect(await capture(sandbox, ["sh", "-c", start])).toMatchObject({
      exitCode: 3,
      timedOut: false,
      stdout: "started\n",
    });
    const client = "echo hello >/tmp/ask; cat /tmp/answer";
    expect((await capture(sandbox, ["sh", "-c", client])).stdout).toBe("hello\n");
  });

  const hasLifetime = !lacks.includes("lifetime");
  it(hasLifetime ? "reads its lifetime back" : "claims no lifetime", async () => {
    const sandbox = await createSandbox(subject());
    expect((await sandbox.inspect()).lifetimeSeconds).toBe(hasLifetime ? 120 : undefined);
  });

  it("lists by label, and destroys only what it is given, however often", async () => {
    const { driver, machine } = subject();
    const [first, second] = [await createSandbox(subject()), await createSandbox(subject())];
    const listed = await driver.list({ owner: first.labels.owner }, machine);
    expect(listed).toEqual([{ id: first.id, labels: first.labels }]);
    expect(
      await driver.list({ owner: first.labels.owner, run: second.labels.run }, machine),
    ).toEqual([]);

    for (const each of [...listed, ...listed]) await driver.destroy(each, machine);
    expect(await driver.list(first.labels, machine)).toEqual([]);
    await expect(capture(first, ["true"])).rejects.toThrow();
    expect((await capture(second, ["true"])).exitCode).toBe(0);
    await second.destroy();
    expect(await driver.list(second.labels, machine)).toEqual([]);
  });
}
