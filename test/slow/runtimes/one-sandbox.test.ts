import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { driver as local } from "../../../src/runtimes/bubblewrap/launch.js";
import { ConnectionLost, type Instance } from "../../../src/runtimes/driver.js";
import type { Spec } from "../../../src/runtimes/spec.js";
import { driver as remote } from "../../../src/runtimes/ssh/launch.js";
import { REFUSED } from "../../../src/runtimes/support/bubblewrap/seccomp.js";
import { exec } from "../../../src/sandbox/exec.js";
import { processesWith, wrapped } from "../../support/booting.js";
import { BUBBLEWRAP_LACK, CGROUP_LACK } from "../../support/bubblewrap.js";
import { closedSpec, requestFor, type Subject, sized } from "../../support/contract.js";
import { folderWith } from "../../support/files.js";
import { busyboxRoot, LACKS_BUSYBOX } from "../../support/loose-sandbox.js";
import { describeUnless } from "../../support/needs.js";
import { SSHD_LACK, startSshd } from "../../support/sshd.js";

const LOCAL: Subject = { runtime: "bubblewrap", driver: local, machine: { env: process.env } };
const uniqueSeconds = () => `600.${randomBytes(4).readUInt32BE()}`;
const sleepers = (seconds: string) => processesWith(`sleep\0${seconds}`, ["cmdline"]);
const eventually = (check: () => void) => vi.waitFor(check, 20_000);

async function create(
  { runtime, driver, machine }: Subject,
  changes: Partial<Spec> = {},
  request: Parameters<typeof requestFor>[2] = {},
) {
  const asked = requestFor(runtime, closedSpec(changes), request);
  const sandbox = (await driver.create(asked, machine)) as Instance;
  onTestFinished(() => sandbox.destroy());
  return sandbox;
}

/** Gives both streams as one text. */
async function sh(sandbox: Pick<Instance, "spawn">, script: string, cwd?: string) {
  let output = "";
  const add = (chunk: Uint8Array) => (output += chunk);
  const request = { argv: ["sh", "-c", script], cwd, onStdout: add, onStderr: add };
  const { exitCode } = await exec(sandbox, { ...request, timeoutMs: 60_000 });
  return { exitCode, output };
}

function oneSandbox(subject: () => Subject) {
  it("keeps a background process, which may go on writing, until it is closed", async () => {
    const [sandbox, seconds] = [await create(subject()), uniqueSeconds()];
    const server = "read word <in; head -c 5000000 /dev/zero && echo $word back >out";
    await sh(sandbox, `mkfifo in out; (${server}; sleep ${seconds}) &`);
    expect((await sh(sandbox, "echo there >in; cat out")).output).toBe("there back\n");
    await eventually(() => expect(sleepers(seconds)).toHaveLength(1));
    await sandbox.destroy();
    expect(sleepers(seconds)).toEqual([]);
  });

  it("kills a command with its daemons, and spares those of another", async () => {
    const [sandbox, spared, doomed] = [await create(subject()), uniqueSeconds(), uniqueSeconds()];
    await sh(sandbox, `sleep ${spared} &`);
    const command = sandbox.spawn({
      argv: ["sh", "-c", `(env -i setsid sleep ${doomed} &); sleep ${doomed}`],
    });
    await eventually(() => expect(sleepers(doomed)).toHaveLength(2));
    command.kill();
    expect(await command.exited).toBe("SIGKILL");
    await eventually(() => expect(sleepers(doomed)).toEqual([]));
    expect(sleepers(spared)).toHaveLength(1);
  });

  it("starts in the folder that it is given, or not at all", async () => {
    const sandbox = await create(subject());
    expect((await sh(sandbox, "pwd", "/tmp")).output).toBe("/tmp\n");
    expect(await sh(sandbox, "echo started", "/nowhere")).toEqual({
      exitCode: 126,
      output: expect.stringMatching(/^sandpact: cannot enter \/nowhere: .*\n$/),
    });
  });

  it("carries large streams whole, and holds a command back for a slow reader", async () => {
    const sandbox = await create(subject());
    const bytes = randomBytes(8 << 20);
    const { stdin, stdout, exited } = sandbox.spawn({ argv: ["sh", "-c", "cat; touch done"] });
    Readable.from([bytes.subarray(0, 5), bytes.subarray(5)]).pipe(stdin);
    await once(stdout, "readable");
    expect((await sh(sandbox, "sleep 0.5; ls")).output).toBe("");
    expect(stdout.readableLength).toBeLessThan(2 << 20);
    const digest = (data: Buffer) => createHash("sha256").update(data).digest("hex");
    expect(digest(Buffer.concat(await stdout.toArray()))).toBe(digest(bytes));
    expect(await exited).toBe(0);
  });

  it("keeps its first process from the workload's signals and eyes", async () => {
    const sandbox = await create(subject());
    const script = `sleep 60 & kill -9 -1; for name in KILL STOP TERM; do kill -$name 1; done
      cat /proc/1/mem; echo >/proc/1/fd/1; exit 7`;
    const { exitCode, output } = await sh(sandbox, script);
    expect([exitCode, output.match(/Permission denied/g)?.length]).toEqual([7, 2]);
  });

  it("stops everything and keeps the files, even in a locked home", async () => {
    const [sandbox, seconds] = [await create(subject()), uniqueSeconds()];
    await sh(sandbox, `echo work >file; chmod 0 ~; setsid sleep ${seconds} &`);
    const running = sandbox.spawn({ argv: ["sleep", seconds], cwd: "/" });
    await eventually(() => expect(sleepers(seconds)).toHaveLength(2));
    await sandbox.stopAll?.();
    expect([await running.exited, sleepers(seconds)]).toEqual(["SIGKILL", []]);
    expect((await sh(sandbox, "cat file")).output).toBe("work\n");
  });

  it("can be attached to after its deadline, until it is destroyed", async () => {
    const { driver, machine } = subject();
    const sandbox = await create(subject(), sized({ timeoutSeconds: 5 }));
    expect((await sh(sandbox, "echo work >file; sleep 60")).exitCode).toBe(137);
    const attached = await driver.attach?.(sandbox, machine);
    expect(attached && (await sh(attached, "cat file")).output).toBe("work\n");
    await attached?.destroy();
    expect(await driver.list(sandbox.labels, machine)).toEqual([]);
    expect(await driver.attach?.(sandbox, machine)).toBeUndefined();
  });

  it("covers hidden folders of the system, by each of their names", async () => {
    const hidden = ["/usr/lib/apt", "/usr/lib/apt/methods", "/usr/share", "/srv"];
    const sandbox = await create(subject(), {}, { hidden });
    const script =
      "find /usr/lib/apt /lib/apt /usr/share -mindepth 1 2>/dev/null; touch /usr/share/a";
    expect((await sh(sandbox, script)).output).toMatch(/^touch: .*Read-only.*\n$/);
    await expect(create(subject(), {}, { hidden: ["/usr"] })).rejects.toThrow(/holds \/usr/);
  });

  it("refuses the filter's system calls, unless a capability lifts the rule", async () => {
    const abi = process.arch === "x64" ? 0 : 2;
    const errnoOf = async (sandbox: Instance, name: string, args: string) => {
      const call = `syscall(${REFUSED[name]?.numbers[abi]}, ${args}); print $! + 0`;
      return Number((await sh(sandbox, `perl -e '${call}'`)).output);
    };
    const [closed, nice] = [
      await create(subject()),
      await create(subject(), { capabilities: ["SYS_NICE"] }),
    ];
    // Each has an argument that the kernel itself would answer with another error.
    expect([
      await errnoOf(closed, "keyctl", "9999"),
      await errnoOf(closed, "io_uring_setup", "0, 0"),
      await errnoOf(closed, "socket", "40, 9999, 0"),
      await errnoOf(closed, "ioctl", "999, 0x100005412, 0"),
      await errnoOf(closed, "move_pages", "0, 0, 0, 0, 0, 9999"),
    ]).toEqual([1, 1, 1, 1, 1]);
    expect(await errnoOf(closed, "ioctl", "999, 0x5413, 0")).toBe(9);
    expect(await errnoOf(nice, "move_pages", "0, 0, 0, 0, 0, 9999")).not.toBe(1);
  });

  it("runs a nested sandbox, unless userNamespaces is false", async () => {
    const nested = `bwrap --unshare-all --cap-add ALL --ro-bind / / --proc /proc --dev /dev \
      grep -c '^CapEff:.*ffff' /proc/self/status`;
    expect(await sh(await create(subject()), nested)).toEqual({ exitCode: 0, output: "1\n" });
    const strict = await create(subject(), { options: { userNamespaces: false } });
    expect(await sh(strict, nested)).toEqual({
      exitCode: 1,
      output: expect.stringContaining("namespace"),
    });
  });
}

describeUnless(BUBBLEWRAP_LACK, "one bubblewrap sandbox", () => {
  oneSandbox(() => LOCAL);

  it("passes on no descriptor that it was started with", async () => {
    const env = wrapped("bwrap", 'exec "$REAL" "$@" 8</ 9>/dev/null');
    const sandbox = await create({ ...LOCAL, machine: { env } });
    expect((await sh(sandbox, "ls /proc/$$/fd; :")).output).toBe("0\n1\n2\n");
  });

  it("gives up its mounts for the capture if the workload has wrecked their place", async () => {
    const realPath = folderWith({ rc: "" });
    chmodSync(realPath, 0o755);
    const path = { base: ".", up: 0, segments: [] } as const;
    const mounts = [{ realPath, guestPath: "/home/sandbox/conf/tool", mode: "ro", path }] as const;
    const sandbox = await create(LOCAL, {}, { mounts });
    await sandbox.stopAll?.();
    expect((await sh(sandbox, "ls conf/tool; mv conf old; echo work >conf")).output).toBe("rc\n");
    await sandbox.stopAll?.();
    expect((await sh(sandbox, "cat conf")).output).toBe("work\n");
  });

  describeUnless(LACKS_BUSYBOX, "with an image that has no perl", () => {
    it("runs all the same", async () => {
      const source = busyboxRoot();
      chmodSync(source, 0o755);
      const sandbox = await create(LOCAL, { image: { source } });
      expect(await sh(sandbox, "command -v perl || echo none")).toEqual({
        exitCode: 0,
        output: "none\n",
      });
    });
  });
});

describeUnless(CGROUP_LACK, "one bubblewrap sandbox at its limits", () => {
  it("does not count files on disk as memory, nor blame a limit for another kill", async () => {
    const sandbox = await create(LOCAL, sized({ memoryMb: 64 }));
    expect(await sh(sandbox, "head -c 100M /dev/zero >big && echo written && kill -9 $$")).toEqual({
      exitCode: 137,
      output: "written\n",
    });
    expect(await sandbox.limitsHit?.()).toEqual([]);
  });

  it.each([
    ["memoryMb", "dd if=/dev/zero of=/dev/null bs=200M count=1"],
    ["memoryMb", "exec head -c 200M /dev/zero >/dev/shm/big"],
    ["maxProcesses", "perl -e 'fork && exit; 1 while fork; sleep 60' & exec sleep 1"],
  ])("names %s, and runs a command again after: %s", async (limit, script) => {
    const sandbox = await create(LOCAL, sized({ memoryMb: 64, maxProcesses: 20 }));
    await sh(sandbox, `echo work >file; ${script}`);
    await sandbox.stopAll?.();
    expect(await sandbox.limitsHit?.()).toEqual([limit]);
    const capture =
      "dd if=/dev/zero of=/dev/null bs=30M count=1 status=none && cat file | cat | cat";
    expect((await sh(sandbox, capture)).output).toBe("work\n");
  });
});

describeUnless(SSHD_LACK, "one ssh sandbox", () => {
  let sshd: Awaited<ReturnType<typeof startSshd>>;
  beforeAll(async () => {
    sshd = await startSshd();
    return sshd.stop;
  });
  const subject = (more = {}): Subject => ({
    runtime: "ssh",
    driver: remote,
    machine: { env: { PATH: process.env.PATH, ...sshd.env, ...more } },
  });

  oneSandbox(subject);

  it("says that the connection was lost, and makes it again for the next command", async () => {
    const [pidFile, seconds] = [join(folderWith(), "master"), uniqueSeconds()];
    const noting = `case " $* " in *" -M "*) echo $$ >${pidFile} ;; esac; exec "$REAL" "$@"`;
    const sandbox = await create(subject(wrapped("ssh", noting)));
    const running = sh(sandbox, `echo work >file; sleep ${seconds}`);
    await eventually(() => expect(sleepers(seconds)).toHaveLength(1));
    process.kill(Number(readFileSync(pidFile, "utf8")), "SIGKILL");
    await expect(running).rejects.toThrow(ConnectionLost);
    expect((await sh(sandbox, "cat file")).output).toBe("work\n");
    expect(sleepers(seconds)).toEqual([]);
  });
});
