import { chmodSync, chownSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { driver } from "../../../src/runtimes/bubblewrap/launch.js";
import { launch } from "../../../src/sandbox/launch.js";
import { BUBBLEWRAP_LACK, CGROUP_LACK, ROOT_LACK } from "../../support/bubblewrap.js";
import {
  capture,
  closedSpec,
  createSandbox,
  requestFor,
  runtimeContract,
} from "../../support/contract.js";
import { folderWith } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";

const subject = { runtime: "bubblewrap" as const, driver, machine: { env: process.env } };

describeUnless(BUBBLEWRAP_LACK, "bubblewrap", () => {
  describe("contract", () => runtimeContract(() => subject));

  it("shows no home files or host config, and keeps a command's variables off PID 1", async () => {
    const sandbox = await createSandbox(subject);
    const script =
      'ls -d "$1" /etc/shadow /etc/ssh; touch /usr/file /file; cat /proc/1/environ /proc/1/cmdline';
    const { stdout, stderr } = await capture(sandbox, ["sh", "-c", script, "sh", homedir()], {
      env: { SLOT: "canary-7f3" },
    });
    expect(stderr.match(/No such file/g)).toHaveLength(3);
    expect(stderr.match(/Read-only/g)).toHaveLength(2);
    expect(stdout).toMatch(/^sandpact-init-\w+\0$/);
    expect(stdout).not.toContain("canary-7f3");
  });

  it("removes files that the workload has locked", async () => {
    const sandbox = await createSandbox(subject);
    expect(
      (await capture(sandbox, ["sh", "-c", "mkdir -p a/b && touch a/b/c && chmod 0 a/b a"]))
        .exitCode,
    ).toBe(0);
    await sandbox.destroy();
    expect(await driver.list(sandbox.labels, subject.machine)).toEqual([]);
  });
});

describeUnless(CGROUP_LACK, "bubblewrap in a cgroup", () => {
  it("really stops a workload at its memory and process limits", async () => {
    const sandbox = await createSandbox(subject, {
      compute: { ...closedSpec().compute, memoryMb: 64, maxProcesses: 10 },
    });
    expect(
      (await capture(sandbox, ["dd", "if=/dev/zero", "of=/dev/null", "bs=200M", "count=1"]))
        .exitCode,
    ).toBe(137);
    expect(
      (
        await capture(sandbox, ["sh", "-c", "for i in $(seq 20); do sleep 1 & done; wait"], {
          timeoutMs: 5000,
        })
      ).stderr,
    ).toMatch(/fork/i);
  });
});

describeUnless(ROOT_LACK, "bubblewrap started by root", () => {
  async function withMount(realPath: string) {
    const mounts = [
      { realPath, guestPath: "/data", mode: "rw", path: { base: ".", up: 0, segments: [] } },
    ] as const;
    const request = requestFor("bubblewrap", closedSpec({ mounts }), { mounts, root: realPath });
    const sandbox = await launch(driver, request, subject.machine);
    onTestFinished(() => sandbox.destroy());
    return sandbox;
  }

  it("cannot read root's files in a mount", async () => {
    const folder = folderWith({ "data/open": "open", "data/closed": "closed" });
    chmodSync(join(folder, "data/closed"), 0o600);
    const result = await capture(await withMount(join(folder, "data")), [
      "cat",
      "/data/open",
      "/data/closed",
    ]);
    expect(result).toMatchObject({
      stdout: "open",
      stderr: expect.stringContaining("Permission denied"),
    });
  });

  it("writes as the user who owns the mount", async () => {
    const folder = folderWith();
    chownSync(folder, 4321, 4321);
    await capture(await withMount(folder), ["touch", "/data/made"]);
    expect(statSync(join(folder, "made")).uid).toBe(4321);
  });
});
