import { resolve } from "node:path";
import { whyUnreadable } from "../document/read.js";
import { SandpactError } from "../finding/error.js";
import type { ExecResult, HitLimit } from "../runtimes/driver.js";
import { execStreaming, requireCommand } from "../sandbox/command.js";
import { type Opened, type OpenSandboxOptions, openSandbox } from "../sandbox/open.js";
import { refusedHost } from "../sandbox/refused.js";
import { logRun, runLogPath } from "../sandbox/run-log.js";
import { type Checkout, findCheckout } from "../source/checkout.js";
import type { RunOptions, RunResult, Streams, WorkspaceOptions } from "../work.js";
import { checkBranchName } from "../workspace/branch.js";
import { requireNoRepository, resolveBase } from "../workspace/checkout.js";
import { Journal } from "../workspace/journal.js";
import { Secrets } from "../workspace/runs/secrets.js";
import { saveRun } from "../workspace/save.js";
import type { Workspace } from "../workspace/send.js";
import { Start } from "../workspace/start.js";
import type { Exec } from "../workspace/transport.js";

interface Options
  extends OpenSandboxOptions,
    WorkspaceOptions,
    Streams,
    Pick<RunOptions, "onPort"> {
  /** The code to record in place of the command's, once `signal` has stopped it. */
  readonly abortCode?: () => number | undefined;
}

const TIMED_OUT = 124;
const OUR_FAILURE = 125;
const IN_FOLDER = `cd "$1" || exit ${OUR_FAILURE}; shift; exec "$@"`;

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
  requireCommand(argv);
  const cwd = resolve(options.cwd ?? ".");
  const found = findCheckout(cwd);
  const checkout = options.workspace === false ? undefined : found;
  if (!found && options.workspace !== false) requireNoRepository(cwd);
  await requireUsable(checkout, options);
  const journal = new Journal(options.onNote);
  const { note, attempt, notes, errors } = journal;
  const start = new Start({ ...options, cwd, repository: found });
  const { opened, workspace } = await openWith(start, reference, journal, options);
  const { run: id, template, runtime } = opened;
  const { store, folder, unfinished } = start;
  const identity = { id, template, runtime, branch: options.branch, merge: options.merge };

  const notesTold = opened.notes.length;
  const ended = await attempt(() => runCommand(opened, workspace, argv, options));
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
  const { isWhole, isRecorded, ...saved } = await saveRun({
    ...{ ...identity, workspace, store, folder, journal, options, exitCode, unfinished },
    sandbox: opened,
    signal: options.signal,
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
  return { ...saved, exitCode: exitCode(), timedOut, refused, notes, errors };
}

const limitNote = (limit: HitLimit, template: string) =>
  `the sandbox ran out of ${RAN_OUT_OF[limit]}; to allow more, raise compute.${limit} of ${template}`;

/** What can be refused before a sandbox is paid for. */
async function requireUsable(checkout: Checkout | undefined, options: Options): Promise<void> {
  const { base, branch, merge } = options;
  if (checkout) {
    if (branch !== undefined) await checkBranchName(checkout, branch);
    if (base !== undefined) await resolveBase(checkout, base);
    return;
  }
  const [name] =
    Object.entries({ base, branch, merge }).find(([, value]) => value || value === "") ?? [];
  if (name) throw new SandpactError("usage", `--${name} needs a workspace, from a git repository`);
}

/** Opens the sandbox and uploads the workspace. If either fails, neither is left. */
async function openWith(start: Start, reference: string, journal: Journal, options: Options) {
  const { note, attempt } = journal;
  const { signal, workspace: isWanted = true } = options;
  let opened: Opened | undefined;
  try {
    opened = await openSandbox(reference, { ...options, onPlanned: start.begin });
    journal.secrets = Secrets.of(opened.secrets);
    const doubts = opened.doubts.map(({ check, observed }) => `${check} is unproven: ${observed}`);
    note(...opened.notes, ...doubts);
    if (isWanted && !start.store)
      note("this is no git repository, so the command starts in an empty folder that is not kept");
    const workspace = await start.send(until(signal, opened.execPlain));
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

function until(signal: AbortSignal, exec: Exec): Exec {
  return async (request) => {
    const both = AbortSignal.any([signal, ...(request.signal ? [request.signal] : [])]);
    const result = await exec({ ...request, signal: both });
    signal.throwIfAborted();
    return result;
  };
}

function runCommand(
  { exec, deadline }: Opened,
  { guestPath }: Workspace,
  argv: readonly string[],
  options: Options,
): Promise<ExecResult> {
  const left = deadline - Date.now();
  // The sandbox's end is hard, so the patch must be out by then.
  const forSaving = Math.min(Math.max(left / 10, 10_000), 120_000, left / 2);
  const request = {
    argv: ["/bin/sh", "-c", IN_FOLDER, "sh", guestPath, ...argv],
    timeoutMs: Math.max(left - forSaving, 1),
    signal: options.signal,
  };
  return execStreaming(exec, request, options);
}
