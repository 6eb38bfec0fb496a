import { resolve } from "node:path";
import { jobFor } from "../agents/job.js";
import { whyUnreadable } from "../document/read.js";
import { SandpactError } from "../finding/error.js";
import type { HitLimit } from "../runtimes/driver.js";
import { requireCommand } from "../sandbox/command.js";
import { type Opened, type OpenSandboxOptions, openSandbox } from "../sandbox/open.js";
import { refusedHost } from "../sandbox/refused.js";
import { logRun, runLogPath } from "../sandbox/run-log.js";
import { type Checkout, findCheckout } from "../source/checkout.js";
import type { RunOptions, RunResult } from "../work.js";
import { checkBranchName } from "../workspace/branch.js";
import { requireNoRepository, resolveBase } from "../workspace/checkout.js";
import { notesOnCopies, readEarlier } from "../workspace/earlier.js";
import { sendHistory } from "../workspace/history.js";
import { type Job, sceneIn } from "../workspace/job.js";
import { Journal } from "../workspace/journal.js";
import { keepPaths, keptIn, requireKeepable } from "../workspace/keep.js";
import { resume } from "../workspace/resume.js";
import { Account } from "../workspace/runs/account.js";
import { Secrets } from "../workspace/runs/secrets.js";
import { saveRun } from "../workspace/save.js";
import type { Workspace } from "../workspace/send.js";
import { Start } from "../workspace/start.js";
import { type Exec, until } from "../workspace/transport.js";

interface Options extends OpenSandboxOptions, Omit<RunOptions, "signal"> {
  /** The code to record in place of the command's, once `signal` has stopped it. */
  readonly abortCode?: () => number | undefined;
}

const TIMED_OUT = 124;
const OUR_FAILURE = 125;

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
  if (argv.length > 0 || (options.prompt === undefined && !options.terminal)) requireCommand(argv);
  const cwd = resolve(options.cwd ?? ".");
  const found = findCheckout(cwd);
  const checkout = options.workspace === false ? undefined : found;
  if (!found && options.workspace !== false) requireNoRepository(cwd);
  await requireUsable(checkout, options);
  const journal = new Journal(options.onNote);
  const { note, attempt, notes, errors } = journal;
  const earlier = await readEarlier(checkout, options);
  const base = earlier?.record.base ?? options.base;
  const history = options.history ?? earlier?.record.history;
  const start = new Start({ ...options, cwd, base, journal, repository: found });
  const account = new Account(journal, options);
  let job!: Job;
  const { opened, workspace } = await openWith(start, reference, journal, {
    ...options,
    onSandboxEvent: account.hear,
    onPlanned(planned) {
      job = jobFor(planned.resolved, { ...options, argv, earlier });
      start.begin(planned);
      account.begin(planned, start.folder, job.command);
    },
    async furnish(exec, sent) {
      if (history) await sendHistory(exec, sent, start.folder);
      if (!earlier) return;
      note(...(await resume(exec, sent, start.folder, earlier)));
      note(...notesOnCopies(earlier, options.copy));
      start.unfinished?.start(sent);
    },
  });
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
      async () => ({ continues: earlier?.record.id, history, copied: options.copy?.slice() }),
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

const limitNote = (limit: HitLimit, template: string) =>
  `the sandbox ran out of ${RAN_OUT_OF[limit]}; to allow more, raise compute.${limit} of ${template}`;

/** What can be refused before a sandbox is paid for. */
async function requireUsable(checkout: Checkout | undefined, options: Options): Promise<void> {
  const { base, branch, merge } = options;
  if (checkout) {
    requireKeepable(options.keep ?? [], checkout);
    if (branch !== undefined) await checkBranchName(checkout, branch);
    if (base !== undefined) await resolveBase(checkout, base);
    return;
  }
  const needing = { base, branch, merge, history: options.history, continue: options.continue };
  const [name] =
    Object.entries({ ...needing, keep: options.keep?.[0] }).find(
      ([, value]) => value || value === "",
    ) ?? [];
  if (name) throw new SandpactError("usage", `--${name} needs a workspace, from a git repository`);
}

interface Opening extends Options {
  /** Adds to the workspace what is not in its base. */
  furnish(exec: Exec, workspace: Workspace): Promise<void>;
}

/** Opens the sandbox and uploads the workspace. If either fails, neither is left. */
async function openWith(start: Start, reference: string, journal: Journal, options: Opening) {
  const { note, attempt } = journal;
  const { signal, workspace: isWanted = true } = options;
  let opened: Opened | undefined;
  try {
    opened = await openSandbox(reference, { ...options, onSetup: start.setUp });
    journal.secrets = Secrets.of(opened.secrets);
    const doubts = opened.doubts.map(({ check, observed }) => `${check} is unproven: ${observed}`);
    note(...opened.notes, ...doubts);
    if (isWanted && !start.store)
      note("this is no git repository, so the command starts in an empty folder that is not kept");
    const exec = until(signal, opened.execPlain);
    const workspace = await start.send(exec);
    await options.furnish(exec, workspace);
    note(...workspace.notes);
    for (const published of opened.ports) {
      note(`port ${published.port} is at ${published.address}`);
      options.onPort?.(published);
    }
    signal.throwIfAborted();
    return { opened, workspace };
  } catch (error) {
    await attempt(() => start.discard());
    await opened?.close();
    throw error;
  }
}
