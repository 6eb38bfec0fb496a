import { resolve } from "node:path";
import { whyUnreadable } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import type { ExecResult } from "../../runtimes/driver.js";
import { execStreaming, requireCommand } from "../../sandbox/command.js";
import { type Opened, type OpenSandboxOptions, openSandbox } from "../../sandbox/open.js";
import { refusedHost } from "../../sandbox/refused.js";
import { logRun, runLogPath } from "../../sandbox/run-log.js";
import type { RunResult, Streams, WorkspaceOptions } from "../../work.js";
import { requireNoRepository, resolveBase } from "../../workspace/checkout.js";
import {
  type Checkout,
  captureWorkspace,
  checkBranchName,
  type Exec,
  findCheckout,
  sendWorkspace,
  tidyWorkspace,
  type Workspace,
} from "../../workspace/index.js";
import { Journal } from "../../workspace/journal.js";
import { keepCommits } from "../../workspace/keep-commits.js";
import { RESULT_REF } from "../../workspace/result-tree.js";
import { screenPatch } from "../../workspace/runs/screen.js";
import { Secrets } from "../../workspace/runs/secrets.js";
import { createRunStore, type RunStore } from "../../workspace/runs/store.js";
import { storeIn } from "../../workspace/store.js";

interface Options extends OpenSandboxOptions, WorkspaceOptions, Streams {
  /** The code to record in place of the command's, once `signal` has stopped it. */
  readonly abortCode?: () => number | undefined;
}

interface Surroundings {
  readonly checkout?: Checkout;
  /** None outside a repository, where there is nothing to save. */
  readonly store?: RunStore;
  readonly cwd: string;
  readonly journal: Journal;
}

const TIMED_OUT = 124;
const OUR_FAILURE = 125;
const IN_FOLDER = `cd "$1" || exit ${OUR_FAILURE}; shift; exec "$@"`;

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
  const opened = await openSandbox(reference, options);
  const { run: id, template, runtime } = opened;
  const secrets = Secrets.of(opened.secrets);
  journal.secrets = secrets;
  const store = found && createRunStore(found.top);
  const { workspace, folder } = await furnish(opened, { checkout, store, cwd, journal }, options);

  const ended = await attempt(() => runCommand(opened, workspace, argv, options));
  const refused = opened
    .refusals()
    .map((each) => refusedHost({ ...each, host: secrets.mask(each.host) }));
  await attempt(() => store?.resume(id));
  const captured = await attempt(() => captureWorkspace(opened.execPlain, workspace, folder));
  const destroyed = (await attempt(() => opened.close().then(() => true))) ?? false;
  const patch = captured?.patch ?? null;
  const changed = captured?.changed.map(secrets.mask) ?? [];
  const change = { store: storeIn(folder), base: workspace.base, result: RESULT_REF };
  const screen = () => screenPatch({ ...change, top: checkout?.top, patch }, secrets, options);
  const { flagged = [], secretsAt, notes: doubts = [] } = (await attempt(screen)) ?? {};
  await attempt(() => note(...(captured?.notes ?? []), ...doubts));

  const timedOut = ended?.timedOut ?? false;
  const exitCode = () => {
    if (!ended || errors.length > 0) return OUR_FAILURE;
    return options.abortCode?.() ?? (timedOut ? TIMED_OUT : ended.exitCode);
  };
  const failed = exitCode() !== 0 || options.signal.aborted;
  const request = { ...options, id, workspace, store, folder, failed, flagged, journal };
  const { branch, merged = false } =
    (captured && (await attempt(() => keepCommits(request)))) ?? {};
  if (folder) await attempt(() => tidyWorkspace(folder));

  const record = { id, template, runtime, base: workspace.base, patch, flagged, branch };
  const unsaved = captured ? undefined : true;
  await attempt(() =>
    store?.save({
      ...record,
      exitCode: exitCode(),
      unsaved,
      secretsAt,
      notes: [...notes, ...errors],
    }),
  );
  try {
    logRun({ run: id, template, runtime, exitCode: exitCode(), destroyed }, options.machine);
  } catch (error) {
    note(`the run was not logged to ${runLogPath(options.machine)}: ${whyUnreadable(error)}`);
  }
  return { ...record, exitCode: exitCode(), timedOut, changed, merged, refused, notes, errors };
}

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

/** Puts the workspace in. If that fails, neither the sandbox nor the run's folder is left. */
async function furnish(
  opened: Opened,
  { checkout, store, cwd, journal }: Surroundings,
  { base, copy = [], signal, workspace: isWanted = true }: Options,
): Promise<{ workspace: Workspace; folder: string }> {
  const { note, attempt } = journal;
  let folder = "";
  try {
    note(
      ...opened.notes,
      ...opened.doubts.map(({ check, observed }) => `${check} is unproven: ${observed}`),
    );
    if (isWanted && !checkout)
      note("this is no git repository, so the command starts in an empty folder that is not kept");
    folder = store?.begin(opened.run) ?? "";
    const request = { checkout, base, copy, cwd, folder };
    const workspace = await sendWorkspace(until(signal, opened.execPlain), request);
    note(...workspace.notes);
    signal.throwIfAborted();
    return { workspace, folder };
  } catch (error) {
    if (folder) await attempt(() => store?.drop(opened.run));
    await opened.close();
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
