import { readFileSync, rmSync } from "node:fs";
import { assert, describe, expect, it, onTestFinished, vi } from "vitest";
import { parseTarget, type Target } from "../../src/envelope/target.js";
import { ConnectionLost, type Sandbox } from "../../src/runtimes/driver.js";
import { RUNTIMES } from "../../src/runtimes/index.js";
import type { Spec } from "../../src/runtimes/spec.js";
import { runFolder } from "../../src/runtimes/support/run-folder.js";
import { launch, openAbandoned } from "../../src/sandbox/launch.js";
import { execute } from "../support/cli.js";
import { capture, closedSpec, createSandbox, requestFor } from "../support/contract.js";
import { ENGINES, IMAGES, interceptCli, isRunning } from "../support/engines.js";
import { describeUnless } from "../support/needs.js";

const sized = (changes: Partial<Spec["compute"]>) => ({
  compute: { ...closedSpec().compute, timeoutSeconds: 600, ...changes },
});
const shell = (sandbox: Sandbox, script: string) => capture(sandbox, ["sh", "-c", script]);
const WORK = "echo work >~/work; echo note >/tmp/note";
const SLEEPERS = "cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -o 'sleep 70[0-9]'";
/** Keeps as many workers as it may. */
const POOL = `perl -e 'while (1) { $p = fork; defined $p ? $p || sleep 700 : select undef, undef, undef, 0.05 }'`;

for (const { name, driver, lack } of ENGINES) {
  const machine = { env: process.env };
  const create = (changes: Partial<Spec>, env: NodeJS.ProcessEnv = {}) =>
    createSandbox(
      { runtime: name, driver, machine: { env: { ...machine.env, ...env } } },
      { image: { source: IMAGES.debian }, ...sized({}), ...changes },
    );
  const expectWorkAfterStop = async (sandbox: Sandbox) => {
    await sandbox.stopAll?.();
    const needsRoom = `perl -e '$x = "a" x (8 << 20)' && cat ~/work /tmp/note | cat; ${SLEEPERS}`;
    expect((await shell(sandbox, needsRoom)).stdout).toBe("work\nnote\n");
  };
  const remains = async (run: string) => {
    const containers = await execute(name, ["ps", "--all", "--format={{.Names}}"]);
    const volumes = await execute(name, ["volume", "ls", "--quiet"]);
    return `${containers.stdout}${volumes.stdout}`.split("\n").filter((row) => row.includes(run));
  };

  describeUnless(lack, `work on ${name}`, () => {
    it("does not count files as memory, and stops what is left without a new container", async () => {
      const sandbox = await create(sized({ memoryMb: 48 }));
      const fill = "head -c 100M /dev/zero >~/big && head -c 60M /dev/zero >/tmp/big && hostname";
      const before = await shell(sandbox, `${WORK}; setsid sleep 700 & ${fill}`);
      expect(before.exitCode).toBe(0);
      await expectWorkAfterStop(sandbox);
      expect((await shell(sandbox, "hostname")).stdout).toBe(before.stdout);
      expect((await shell(sandbox, "kill -9 -1; sleep 700")).exitCode).toBe(137);
      expect(await sandbox.limitsHit?.()).toEqual([]);
    });

    it("frees memory that files hold, and remembers that it ran out", async () => {
      const sandbox = await create(sized({ memoryMb: 32, diskMb: 256 }));
      const { exitCode } = await shell(sandbox, `${WORK}; head -c 100M /dev/zero >~/big`);
      expect(exitCode).toBe(137);
      await expectWorkAfterStop(sandbox);
      expect(await sandbox.limitsHit?.()).toEqual(["memoryMb"]);
      await sandbox.destroy();
      expect(await remains(sandbox.labels.run)).toEqual([]);
    });

    it("frees shared memory, and names the user in the new container too", async () => {
      const egress = [parseTarget("allowed.test") as Target];
      const sandbox = await create({ ...sized({ memoryMb: 48 }), egress });
      await shell(sandbox, `${WORK}; head -c 30M /dev/zero >/dev/shm/big`);
      await expectWorkAfterStop(sandbox);
      expect((await shell(sandbox, "ls /dev/shm; id -un")).stdout).toBe("sandbox\n");
      expect((await sandbox.inspect()).lifetimeSeconds).toBeLessThan(600);
    });

    it("names a full disk", async () => {
      const sandbox = await create(sized({ diskMb: 8 }));
      await shell(sandbox, `${WORK}; head -c 5M /dev/zero >~/big`);
      expect(await sandbox.limitsHit?.()).toEqual(["diskMb"]);
    });

    it("kills, reads its limits and stops with no free process id", async () => {
      const sandbox = await create(sized({ maxProcesses: 24 }));
      const stop = new AbortController();
      const untilFull = `perl -e '$| = 1; 1 while defined($p = fork) && ($p || sleep 700); print "full"; sleep 700'`;
      const killed = await capture(sandbox, ["sh", "-c", `${WORK}; ${untilFull}`], {
        signal: stop.signal,
        onStdout: () => stop.abort(),
      });
      expect(killed).toMatchObject({ exitCode: 137, timedOut: false });
      await shell(sandbox, `${POOL} >/dev/null 2>&1 & exec sleep 1`);
      await expect(shell(sandbox, "true")).rejects.toThrow(ConnectionLost);
      expect(await sandbox.limitsHit?.()).toEqual(["maxProcesses"]);
      await expectWorkAfterStop(sandbox);
    });

    it("knows of a kill for memory once the first process is gone too", async () => {
      const sandbox = await create(sized({ memoryMb: 32 }));
      await shell(sandbox, `${WORK}; perl -e '$n = 99 << 20; $x = "a" x $n'`);
      await execute(name, ["kill", sandbox.id]);
      expect(await sandbox.limitsHit?.()).toEqual(["memoryMb"]);
      await expectWorkAfterStop(sandbox);
    });

    it.each([undefined, 16])(
      "opens the files past the deadline, with diskMb %s",
      async (diskMb) => {
        const sandbox = await create(sized({ timeoutSeconds: 12, diskMb }));
        const { id, labels } = sandbox;
        await shell(sandbox, `umask 077; ${WORK}; sleep 700 &`);
        await vi.waitFor(async () => expect(await isRunning(name, id)).toBe(false), {
          timeout: 40_000,
          interval: 2000,
        });
        expect(await sandbox.limitsHit?.()).toEqual([]);
        rmSync(runFolder(labels.run), { recursive: true });
        expect(await driver.list({ owner: labels.owner }, machine)).toEqual([{ id, labels }]);

        expect(await isRunning(name, id)).toBe(false);
        const abandoned = await openAbandoned(driver, { id, labels }, machine);
        assert(abandoned);
        const read = await shell({ ...sandbox, exec: abandoned.execPlain }, "cat ~/work /tmp/note");
        expect(read.stdout).toBe("work\nnote\n");
        await abandoned.destroy();
        expect(await remains(labels.run)).toEqual([]);
        expect(await driver.list(labels, machine)).toEqual([]);
        expect(await openAbandoned(driver, { id, labels }, machine)).toBeUndefined();
      },
    );

    it("finds a volume that is all that is left of a start", async () => {
      const request = requestFor(name, closedSpec({ image: { source: IMAGES.busybox } }));
      const listed = { id: `sandpact-${request.labels.run}`, labels: request.labels };
      onTestFinished(() => driver.destroy(listed, machine));
      const { env } = interceptCli(
        name,
        `[ -e "$0.dead" ] && exit 1; [ "$1" = volume ] && touch "$0.dead"`,
      );
      await expect(launch(driver, request, { env: { ...process.env, ...env } })).rejects.toThrow();
      rmSync(runFolder(request.labels.run), { recursive: true });
      expect(await remains(request.labels.run)).not.toEqual([]);
      expect(await driver.list({ owner: request.labels.owner }, machine)).toEqual([listed]);
      await driver.destroy(listed, machine);
      expect(await remains(request.labels.run)).toEqual([]);
    });

    describe("a command", () => {
      it("leaves a background process that can still print, and is killed with its descendants", async () => {
        const sandbox = await create({});
        const talker = "(sleep 4; echo late && echo late >&2 && touch /tmp/alive) & exit 3";
        expect(await shell(sandbox, talker)).toMatchObject({ exitCode: 3, stdout: "" });
        const stop = new AbortController();
        const tree =
          "setsid sh -c 'sleep 701 & (sleep 702 &); echo up; wait' & (sleep 703 &); wait";
        await capture(sandbox, ["sh", "-c", tree], {
          signal: stop.signal,
          onStdout: () => stop.abort(),
        });
        const wait = `until [ -e /tmp/alive ]; do sleep 0.2; done; ${SLEEPERS}`;
        expect(await shell(sandbox, wait)).toMatchObject({ timedOut: false, stdout: "" });
      });

      it("gets its secrets apart from its input, and its bytes out whole", async () => {
        const { env, folder } = interceptCli(
          name,
          `case "$*" in *printenv*) tee "$0.input" | "$real" "$@"; exit ;; esac`,
        );
        const sandbox = await create({}, env);
        const script = "printenv SLOT; pwd; cat; printf '\\036'; printf 'x\\036' >&2";
        const request = { env: { SLOT: "canary-value" }, cwd: "/usr", stdin: "typed\n" };
        expect(await capture(sandbox, ["sh", "-c", script], request)).toMatchObject({
          stdout: "canary-value\n/usr\ntyped\n\x1e",
          stderr: "x\x1e",
        });
        const input = readFileSync(`${folder}/${name}.input`, "utf8");
        expect(input).toContain("typed");
        expect(input).not.toContain("canary-value");
        const nowhere = await capture(sandbox, ["echo", "began"], { cwd: "/absent" });
        expect(nowhere).toMatchObject({ exitCode: 125, stdout: "" });
      });

      it("is lost, and has not failed, when the CLI ends before it", async () => {
        const { env } = interceptCli(
          name,
          `case "$*" in *cut-off*) echo "sandpact 9999"; read -r _; exit 1 ;; esac`,
        );
        await expect(capture(await create({}, env), ["echo", "cut-off"])).rejects.toThrow(
          ConnectionLost,
        );
      });

      it.each([undefined, { userNamespaces: false }])(
        "nests as planned with %j",
        async (options) => {
          const isAllowed = name === "podman" && !options;
          const plan = RUNTIMES[name].plan(closedSpec({ options }));
          expect(plan.enforcement.capabilities).toMatchObject({
            status: "enforced",
            reason: expect.stringContaining(
              isAllowed ? "every capability" : "refuses user namespaces",
            ),
          });
          const call = { x64: 56, arm64: 220 }[process.arch as string];
          const clone = `perl -e '$p = syscall ${call}, 0x10000011, 0, 0, 0, 0; print $p < 0 ? $! : "cloned" if $p'`;
          const script = `unshare -Ur grep CapEff /proc/self/status; ${clone}`;
          expect((await shell(await create({ options }), script)).stdout).toMatch(
            isAllowed ? /^CapEff:\t0+[1-9a-f]f{9,}\ncloned$/ : /^Operation not permitted$/,
          );
        },
      );
    });
  });
}

describeUnless(ENGINES[0].lack, "a Docker daemon with another seccomp profile", () => {
  it("cannot promise to refuse user namespaces", async () => {
    const { env } = interceptCli(
      "docker",
      `[ "$1" = info ] && echo '{"SecurityOptions":["name=seccomp,profile=unconfined"]}' && exit`,
    );
    const subject = {
      ...ENGINES[0],
      runtime: ENGINES[0].name,
      machine: { env: { ...process.env, ...env } },
    };
    const spec = { image: { source: IMAGES.busybox }, options: { userNamespaces: false } };
    await expect(createSandbox(subject, spec)).rejects.toThrow("default seccomp profile");
  });
});
