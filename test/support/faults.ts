import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import { cgroupFolders } from "../../src/runtimes/support/cgroup.js";
import { bootRoot, ownMachine, processesWith, slowTool, wrapped } from "./booting.js";
import { BUBBLEWRAP_LACK } from "./bubblewrap.js";
import { execute } from "./cli.js";
import { ENGINES, IMAGES } from "./engines.js";
import { egressTo, gateFile, templateFiles } from "./files.js";

export const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGKILL"] as const;
export const FAULTS = ["none", "start-fails", "answer-lost", "deadline", ...SIGNALS] as const;
const SLOW = "77.25";

export interface Subject {
  readonly runtime: string;
  readonly program: string;
  /** A shell pattern for the arguments with which that program creates a sandbox. */
  readonly creates: string;
  readonly lack?: string;
  readonly image?: string;
}

export const SUBJECTS: readonly Subject[] = [
  {
    runtime: "bubblewrap",
    program: "bwrap",
    creates: "*--args*",
    lack: BUBBLEWRAP_LACK,
  },
  ...ENGINES.map(({ name, lack }) => ({
    runtime: name,
    program: name,
    creates: "*--label*",
    lack,
    image: IMAGES.debian,
  })),
];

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
  await clientsEnded(run);
  expect((await root.run(["reap", subject.runtime, "--yes"])).code).toBe(0);
  return run;
}

/** An engine's client that was started before a kill may still be creating the sandbox. */
const clientsEnded = (run: string) =>
  expect.poll(() => processesWith(`sandpact.run=${run}`), { timeout: 30_000 }).toEqual([]);

/** No process, cgroup, container or volume of these runs is left. */
export async function expectGone({ runtime, image }: Subject, runs: readonly string[]) {
  const isOurs = (text: string) => runs.some((run) => text.includes(run));
  const living = () => processesWith("sandpact-").filter(isOurs);
  await expect.poll(living, { timeout: 15_000 }).toEqual([]);
  const cgroups = runs.flatMap((run) => cgroupFolders(`sandpact-${run}`));
  expect(cgroups.filter(({ path }) => existsSync(path))).toEqual([]);
  const lists = [
    ["ps", "--all", "--format", "{{.Names}}"],
    ["volume", "ls", "--quiet"],
  ];
  for (const args of image ? lists : []) {
    const { code, stdout } = await execute(runtime, args);
    expect([code, ...stdout.split("\n").filter(isOurs)]).toEqual([0]);
  }
}

/** Boots once for each fault, which comes at a random moment, and expects nothing to be left. */
export async function expectNoLeaks(subject: Subject, faults: readonly Fault[], seed: number) {
  const root = bootRoot(templatesFor(subject));
  Object.assign(root.env, ownMachine());
  const moment = fc.integer({ min: 0, max: subject.image ? 1500 : 120 });
  const waits = fc.sample(moment, { seed, numRuns: faults.length });
  const runs = new Set<string>();
  for (const [index, fault] of faults.entries()) {
    runs.add(await bootWith(fault, waits[index] ?? 0, subject, root));
    expect(root.leftInTmp(), `after boot ${index}, ${fault}`).toEqual([]);
  }
  expect(runs.size).toBe(faults.length);
  await expectGone(subject, [...runs]);
  await expect.poll(() => processesWith(root.tmp, ["mountinfo"]), { timeout: 15_000 }).toEqual([]);
}
