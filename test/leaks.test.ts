import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { expect, it } from "vitest";
import { cgroupFolders } from "../src/runtimes/support/cgroup.js";
import { bootRoot, processesWith, slowTool, wrapped } from "./support/booting.js";
import { BUBBLEWRAP_LACK } from "./support/bubblewrap.js";
import { execute } from "./support/cli.js";
import { ENGINES, IMAGES } from "./support/engines.js";
import { egressTo, gateFile, templateFiles } from "./support/files.js";
import { describeUnless } from "./support/needs.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"] as const;
const FAULTS = ["none", "start-fails", "answer-lost", "deadline", ...SIGNALS] as const;
const SLOW = "77.25";

const SUBJECTS = [
  {
    runtime: "bubblewrap",
    program: "bwrap",
    creates: "*--args*",
    boots: 80,
    lack: BUBBLEWRAP_LACK,
    image: undefined,
  },
  ...ENGINES.map(({ name, lack }) => ({
    runtime: name,
    program: name,
    creates: "*--label*",
    boots: 10,
    lack,
    image: IMAGES.debian,
  })),
];

type Subject = (typeof SUBJECTS)[number];
type Fault = (typeof FAULTS)[number];

function templatesFor({ runtime, image }: Subject) {
  const common = { runtime, baseImage: image && { source: image } };
  const slow = { ...common, preinstalledTools: [slowTool(SLOW)] };
  return {
    ...templateFiles("leak-plain", common),
    ...templateFiles("leak-brief", { ...slow, compute: { timeoutSeconds: 1 } }),
    // It gets a proxy too. A wildcard names no host to dial.
    ...templateFiles("leak-slow", { ...slow, trustEnvelope: egressTo("*.allowed.test") }),
    ...gateFile("leak-slow", ["egress:*.allowed.test"], { header: { runtime } }),
  };
}

/** A PATH on which the runtime's program fails to create, or creates and then reports a failure. */
function environmentFor({ program, creates }: Subject, fault: Fault) {
  if (fault !== "start-fails" && fault !== "answer-lost") return {};
  const action = fault === "answer-lost" ? '"$REAL" "$@" </dev/null >/dev/null' : ":";
  return wrapped(program, `case "$*" in ${creates}) ${action}; exit 1;; esac; exec "$REAL" "$@"`);
}

/** Boots once with a fault, reaps if sandpact was killed, and gives the run's id. */
async function bootWith(
  fault: Fault,
  waitMs: number,
  subject: Subject,
  root: ReturnType<typeof bootRoot>,
): Promise<string> {
  const signal = SIGNALS.find((name) => name === fault);
  const template = signal ? "slow" : ({ deadline: "brief" }[fault as string] ?? "plain");
  const boot = root.start(
    ["boot", `leak-${template}`, "--json", "--canary", "http://127.0.0.1:1/"],
    environmentFor(subject, fault),
  );
  const findRun = () =>
    root
      .leftInTmp()
      .join()
      .match(/(?<=sandpact-run-)\w+/)?.[0];
  while (signal && boot.isRunning() && !findRun()) await delay(2);
  const run = findRun() ?? "";
  if (signal) await delay(waitMs).then(() => boot.signal(signal));

  const { code, stdout } = await boot.ended;
  expect(code === 0, `${fault} exits ${code}`).toBe(fault === "none");
  if (signal !== "SIGKILL") {
    const [result] = JSON.parse(stdout).results;
    expect(result, fault).toMatchObject({ destroyed: true });
    return result.run;
  }
  // An engine's client that was started before the kill may still be creating the sandbox.
  await expect.poll(() => processesWith(`sandpact.run=${run}`), { timeout: 30_000 }).toEqual([]);
  expect((await root.run(["reap", subject.runtime, "--yes"])).code).toBe(0);
  return run;
}

for (const subject of SUBJECTS) {
  const { runtime, boots, lack, image } = subject;

  describeUnless(lack, `${boots} boots on ${runtime}, with faults and signals`, () => {
    it("leave no sandbox, process, socket or folder", { timeout: 600_000 }, async () => {
      const root = bootRoot(templatesFor(subject));
      const waits = fc.sample(fc.integer({ min: 0, max: image ? 1500 : 120 }), {
        seed: 4,
        numRuns: boots,
      });
      const runs = new Set<string>();
      for (const [index, wait] of waits.entries()) {
        const fault = FAULTS[index % FAULTS.length] ?? "none";
        runs.add(await bootWith(fault, wait, subject, root));
        expect(root.leftInTmp(), `after boot ${index}, ${fault}`).toEqual([]);
      }

      expect(runs.size).toBe(boots);
      await expect
        .poll(() => [SLOW, ...runs].flatMap((text) => processesWith(text)), { timeout: 15_000 })
        .toEqual([]);
      const cgroups = [...runs].flatMap((run) => cgroupFolders(`sandpact-${run}`));
      expect(cgroups.filter(({ path }) => existsSync(path))).toEqual([]);
      const containers = image
        ? await execute(runtime, ["ps", "--all", "--format", "{{.Names}}"])
        : { code: 0, stdout: "" };
      expect([
        containers.code,
        ...[...runs].filter((run) => containers.stdout.includes(run)),
      ]).toEqual([0]);
    });
  });
}
