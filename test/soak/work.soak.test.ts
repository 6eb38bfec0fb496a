import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { expect, it } from "vitest";
import { processesWith } from "../support/booting.js";
import {
  expectGone,
  expectNoLeaks,
  FAULTS,
  SIGNALS,
  SUBJECTS,
  type Subject,
} from "../support/faults.js";
import { describeUnless } from "../support/needs.js";
import { EXHAUST, ROOT_LACK, workOn } from "../support/working.js";

const setting = (name: string, usual: number) =>
  Number(process.env[`SANDPACT_SOAK_${name}`] || usual);
const [SEED, BOOTS, RUNS] = [setting("SEED", 1), setting("BOOTS", 1000), setting("RUNS", 200)];
const LANES = [0, 1];
const EDITS = 8;

/** Each engine takes a small part, since it is several times slower. */
function shareOf({ image }: Subject, total: number, enginePart: number): number {
  const ofEngine = Math.ceil(total * enginePart);
  return image ? ofEngine : Math.max(total - ofEngine * (SUBJECTS.length - 1), 0);
}

/** Two at a time. A lane that fails lets the other end, so that its sandbox is not left running. */
async function inLanes<T>(items: readonly T[], work: (items: T[], lane: number) => Promise<void>) {
  const lanes = LANES.map((lane) => items.filter((_, index) => index % LANES.length === lane));
  const working = lanes.flatMap((each, lane) => (each.length > 0 ? work(each, lane) : []));
  await Promise.allSettled(working);
  await Promise.all(working);
}

const ordeal = fc.record({
  exhausts: fc.constantFrom("true", ...Object.values(EXHAUST)),
  afterEdit: fc.nat(EDITS),
  signal: fc.constantFrom(undefined, ...SIGNALS, "SIGKILL" as const),
  /** What the signal's delay counts from, which spreads it over the opening, the command and the capture. */
  from: fc.constantFrom("start", "first edit", "last edit"),
  delayPercent: fc.noBias(fc.nat(100)),
  keepsBranch: fc.boolean(),
  reapIsKilled: fc.boolean(),
});

type Ordeal = typeof ordeal extends fc.Arbitrary<infer T> ? T : never;
type Repository = ReturnType<typeof workOn>;

/** It prints an edit's name once that edit is finished. */
function commandOf({ exhausts, afterEdit }: Ordeal): string {
  const steps = Array.from(
    { length: EDITS },
    (_, n) => `echo edit-${n}. >e${n} && echo edit-${n}.; sleep 0.02`,
  );
  return steps.toSpliced(afterEdit, 0, `{ ${exhausts}; } >/dev/null 2>&1 & sleep 0.1`).join("\n");
}

/** Gives the ids of the runs that it saw. */
async function undergo(repo: Repository, subject: Subject, trial: Ordeal, name: string) {
  const { signal, from, delayPercent, keepsBranch, reapIsKilled } = trial;
  const waitMs = delayPercent * (subject.image ? 25 : 4);
  const before = new Set((await repo.runs()).map(({ id }) => id));
  const { child, ended, printed } = repo.shell(
    commandOf(trial),
    keepsBranch ? ["--branch", name] : [],
  );
  const lastEdit = () =>
    new Promise((resolve) =>
      child.stdout.on("data", (text) => String(text).includes(`edit-${EDITS - 1}.`) && resolve(0)),
    );
  if (from !== "start") await Promise.race([ended, from === "first edit" ? printed() : lastEdit()]);
  await Promise.race([ended, delay(waitMs)]);
  if (signal) child.kill(signal);
  const { stdout, stderr } = await ended;
  const context = `${name} of seed ${SEED}, ${JSON.stringify(trial)}\n${stderr}`;

  const ids = repo.leftInTmp().flatMap((folder) => /^sandpact-run-(\w+)/.exec(folder)?.[1] ?? []);
  if (child.signalCode === "SIGKILL") {
    // The gits and the engine's clients that it had started go on to their ends.
    const helpers = () => [
      ...processesWith(`GIT_DIR=${repo.root}`, ["environ"]),
      ...ids.flatMap((id) => processesWith(`sandpact.run=${id}`)),
    ];
    await expect.poll(helpers, { timeout: 30_000 }).toEqual([]);
    if (reapIsKilled) await killReap(repo, subject, waitMs);
    const { code, leftovers } = await repo.reap();
    expect(code, `${context}${JSON.stringify(leftovers)}`).toBe(0);
  }

  const runs = await repo.runs();
  const isNew = runs[0] && !before.has(runs[0].id);
  const patch = (isNew && (await repo.patches())[0]) || "";
  const missing = stdout.match(/edit-\d+\./g)?.filter((edit) => !patch.includes(`+${edit}\n`));
  expect([missing ?? [], repo.litter()], context).toEqual([[], []]);
  const named = runs.flatMap(({ branch }) => branch ?? []);
  const branches = repo.git("for-each-ref", "--format=%(refname:short)").split("\n");
  expect(branches.sort(), context).toEqual(["main", ...named].sort());
  return [...ids, ...runs.map(({ id }) => id)];
}

async function killReap(repo: Repository, { runtime }: Subject, waitMs: number) {
  const reaping = repo.startAny(["reap", runtime, "--yes"]);
  await Promise.race([reaping.ended, delay(100 + waitMs)]);
  reaping.signal("SIGKILL");
  await reaping.ended;
  const gits = () => processesWith(`GIT_DIR=${repo.root}`, ["environ"]);
  await expect.poll(gits, { timeout: 30_000 }).toEqual([]);
}

for (const [index, subject] of SUBJECTS.entries()) {
  const seed = SEED * 10 + index;
  const [boots, runs] = [shareOf(subject, BOOTS, 0.02), shareOf(subject, RUNS, 0.07)];

  describeUnless(subject.lack ?? ROOT_LACK, `${subject.runtime}, with seed ${SEED}`, () => {
    it.runIf(boots > 0)(`leaves nothing behind in ${boots} boots`, () => {
      const faults = fc.sample(fc.constantFrom(...FAULTS), {
        seed,
        numRuns: boots,
        unbiased: true,
      });
      return inLanes(faults, (each, lane) => expectNoLeaks(subject, each, seed + lane));
    });

    it.runIf(runs > 0)(`loses no edit and leaves nothing behind in ${runs} runs`, () =>
      inLanes(fc.sample(ordeal, { seed, numRuns: runs, unbiased: true }), async (trials, lane) => {
        const repo = workOn(subject, { hasSmallDisk: true });
        const ids = new Set<string>();
        for (const [count, trial] of trials.entries())
          for (const id of await undergo(repo, subject, trial, `trial-${lane}-${count}`))
            ids.add(id);
        await expectGone(subject, [...ids]);
      }),
    );
  });
}
