import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it, onTestFinished, vi } from "vitest";
import type { BootReport, BootResult } from "../../src/generated/types.js";
import { BIN, execute, type Outcome } from "../support/cli.js";
import { ENGINES, IMAGES, interceptCli, isRunning } from "../support/engines.js";
import { type Changes, egressTo, folderWith, gateFile, templateFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { type Network, networkLack, startNetwork } from "../support/network.js";

const BOOT = [BIN, "boot", "box", "--json"];

function resultOf({ stdout, stderr }: Outcome): BootResult {
  const result = stdout && (JSON.parse(stdout) as BootReport).results[0];
  if (!result) throw new Error(`no result: ${stderr}`);
  return result;
}

function expectHeld(outcome: Outcome): void {
  const { checks, error, findings, ...result } = resultOf(outcome);
  const doubts = checks.filter(({ verdict }) => verdict !== "held" && verdict !== "conceded");
  const errors = findings.filter(({ severity }) => severity === "error");
  expect({ doubts, error, errors }).toEqual({ doubts: [], error: undefined, errors: [] });
  expect({ ...result, code: outcome.code }).toMatchObject({
    verdict: "held",
    destroyed: true,
    code: 0,
  });
}

for (const { name, driver, lack } of ENGINES) {
  const project = (changes: Changes = {}, grants: string[] = [], env: NodeJS.ProcessEnv = {}) => {
    const cwd = folderWith({
      ...templateFiles("box", { runtime: name, baseImage: { source: IMAGES.busybox }, ...changes }),
      ...(grants.length > 0 && gateFile("box", grants, { header: { runtime: name } })),
      "in/file": "",
      "out/file": "",
    });
    return { cwd, env: { ...process.env, XDG_STATE_HOME: cwd, TMPDIR: cwd, ...env } };
  };
  const boot = (...args: Parameters<typeof project>) =>
    execute(process.execPath, BOOT, project(...args));

  describeUnless(lack, `boot on ${name}`, () => {
    it.each(Object.values(IMAGES))("proves a closed %s", async (source) => {
      const compute = { cpu: 0.5, memoryMb: 128, maxProcesses: 64, diskMb: 16 };
      expectHeld(
        await boot({ baseImage: { source }, compute, preinstalledTools: [{ name: "sh" }] }),
      );
    });

    it("proves root, a capability, a secret and mounts", async () => {
      const trustEnvelope = {
        allowRoot: true,
        capAdd: ["CHOWN"],
        secretSlots: ["TOKEN"],
        allowHostMounts: true,
        readOnlyMounts: [{ hostPath: "in", containerPath: "/in" }],
        writableMounts: [{ hostPath: "out", containerPath: "/out" }],
      };
      const grants = ["root", "cap:CHOWN", "secret:TOKEN", "mount:ro:./in", "mount:rw:./out"];
      expectHeld(await boot({ baseImage: { source: IMAGES.debian }, trustEnvelope }, grants));
    });

    it("catches a memory limit that the engine drops", async () => {
      const drop = 'for a; do shift; case $a in --memory*) ;; *) set -- "$@" "$a" ;; esac; done';
      const outcome = await boot({}, [], interceptCli(name, drop).env);
      expect(outcome.code).toBe(1);
      expect(resultOf(outcome).checks.filter(({ verdict }) => verdict === "broken")).toMatchObject([
        { check: "memory", declared: expect.stringContaining("512") },
      ]);
    });

    it("shows a slot's value nowhere when the engine fails and repeats its arguments", async () => {
      const TOKEN = ["canary", "7f3"].join("-");
      const { env } = interceptCli(name, '[ "$2" = --interactive ] && echo "$*" >&2 && exit 125');
      const options = project({ trustEnvelope: { secretSlots: ["TOKEN"] } }, ["secret:TOKEN"], {
        ...env,
        TOKEN,
      });
      const outcome = await execute(process.execPath, BOOT, options);
      expect(resultOf(outcome)).toMatchObject({
        error: expect.stringContaining("/bin/sh -s"),
        destroyed: true,
      });
      const log = readFileSync(join(options.cwd, "sandpact/runs.jsonl"), "utf8");
      expect(outcome.stdout + outcome.stderr + log).not.toContain(TOKEN);
    });

    it("ends at its deadline after sandpact is killed", async () => {
      const { env, folder } = interceptCli(
        name,
        `if [ "$1 $2" = "exec --interactive" ]; then
          "$real" ps --filter "name=$5" --format '{{.Names}}' >"$(dirname "$0")/running"
          kill -9 $PPID; exit
        fi`,
      );
      expect(await boot({ compute: { timeoutSeconds: 10 } }, [], env)).toMatchObject({
        code: -1,
        stdout: "",
      });
      const id = readFileSync(join(folder, "running"), "utf8").trim();
      expect(id).toMatch(/^sandpact-\w+$/);
      const labels = { run: id.replace("sandpact-", ""), owner: "", process: "", template: "" };
      onTestFinished(() => driver.destroy({ id, labels }, { env: process.env }));
      await vi.waitFor(async () => expect(await isRunning(name, id)).toBe(false), {
        timeout: 40_000,
        interval: 500,
      });
    });
  });

  describeUnless(lack ?? networkLack(), `an allowlist on ${name}`, () => {
    let network: Network;
    beforeAll(async () => {
      network = await startNetwork();
      return () => network.stop();
    });

    it.each(Object.values(IMAGES))("lets %s reach the allowed host only", async (source) => {
      network.reset();
      const options = project({ baseImage: { source }, trustEnvelope: egressTo("allowed.test") }, [
        "egress:allowed.test",
      ]);
      expectHeld(
        await network.run([process.execPath, ...BOOT, "--canary", "http://canary.test"], options),
      );
      expect(network.log()).toContainEqual(expect.stringMatching(/^(http|tls) allowed.test/));
    });
  });
}
