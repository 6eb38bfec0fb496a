import { whyUnreadable } from "../../document/read.js";
import { findProgram } from "../../host/child.js";
import type { HitLimit } from "../../runtimes/driver.js";
import { isOfSystem } from "../../sandbox/host-tools/host.js";
import { refusedHost } from "../../sandbox/refused.js";
import { logRun, runLogPath } from "../../sandbox/run-log.js";
import type { RunResult } from "../../work.js";
import { sceneIn } from "../../workspace/job.js";
import { keepPaths, keptIn } from "../../workspace/keep.js";
import { saveRun } from "../../workspace/save.js";
import { type Options as BeginOptions, begin } from "./begin.js";

interface Options extends BeginOptions {
  /** The code to record in place of the command's, once `signal` has stopped it. */
  readonly abortCode?: () => number | undefined;
}

const TIMED_OUT = 124;
const OUR_FAILURE = 125;
const NOT_FOUND = 127;

const RAN_OUT_OF: Record<HitLimit, string> = {
  memoryMb: "memory",
  diskMb: "disk space",
  maxProcesses: "processes",
};

/**
 * Throws only if the command never started. From then on each step is tried whatever became of the
 * last, so that no failure loses work or a sandbox, and what failed is in the result.
 */
export async function run(
  reference: string,
  argv: readonly string[],
  options: Options,
): Promise<RunResult> {
  const begun = await begin(reference, argv, options);
  const { opened, workspace, job, start, journal, account, origin } = begun;
  const { note, attempt, notes, errors } = journal;
  const { run: id, template, runtime } = opened;
  const { store, folder, unfinished } = start;
  const identity = { id, template, runtime, branch: options.branch, merge: options.merge };

  const notesTold = opened.notes.length;
  const scene = sceneIn(opened, { workspace, folder, journal, account, options });
  const ended = await attempt(() => job.perform(scene));
  await attempt(() => note(...opened.notes.slice(notesTold)));
  const refused = opened.refusals().map((each) => refusedHost(each, journal.secrets.mask));
  // A limit that cannot be read costs no work, so that is no failure.
  const limits = await opened.limitsHit().catch(() => []);
  await attempt(() => note(...limits.map((limit) => limitNote(limit, template))));
  if (ended?.exitCode === NOT_FOUND && runtime === "bubblewrap")
    await attempt(() => note(...hostToolNote(argv[0], template, options)));

  const timedOut = ended?.timedOut ?? false;
  const exitCode = () => {
    if (!ended || errors.length > 0) return OUR_FAILURE;
    return options.abortCode?.() ?? (timedOut ? TIMED_OUT : ended.exitCode);
  };
  let destroyed = false;
  const { isWhole, isRecorded, details, ...saved } = await saveRun({
    ...{ ...identity, workspace, store, folder, journal, options, exitCode, unfinished },
    sandbox: opened,
    signal: options.signal,
    gatherers: [
      async () => origin,
      async () => (await job.collect?.(scene)) ?? {},
      () => keepPaths(scene, options.keep ?? []),
      () => account.finish(),
    ],
    async release() {
      await opened.close();
      destroyed = true;
    },
  });
  if (isRecorded && (isWhole || destroyed)) await attempt(() => unfinished?.forget());
  try {
    logRun({ run: id, template, runtime, exitCode: exitCode(), destroyed }, options.machine);
  } catch (error) {
    note(`the run was not logged to ${runLogPath(options.machine)}: ${whyUnreadable(error)}`);
  }
  const told = { kept: keptIn(folder, details), usage: details.usage, refused, notes, errors };
  return { ...saved, ...told, exitCode: exitCode(), timedOut };
}

function hostToolNote(name = "", template: string, { machine }: Options): string[] {
  const path = /^\w[\w.+-]*$/.test(name) && findProgram(name, machine);
  if (!path || isOfSystem(path)) return [];
  return [
    `this machine has ${name} at ${path}; if the sandbox lacks it, add { name: ${name}, fromHost: true } to preinstalledTools of ${template}, and have its gate reviewed`,
  ];
}

const limitNote = (limit: HitLimit, template: string) =>
  `the sandbox ran out of ${RAN_OUT_OF[limit]}; to allow more, raise compute.${limit} of ${template}`;
