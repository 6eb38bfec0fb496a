import { relative, resolve } from "node:path";
import { jobFor } from "../../agents/job.js";
import { SandpactError } from "../../finding/error.js";
import { requireCommand } from "../../sandbox/command.js";
import { type Opened, type OpenSandboxOptions, openSandbox } from "../../sandbox/open.js";
import { type Checkout, findCheckout } from "../../source/checkout.js";
import type { RunOptions } from "../../work.js";
import { checkBranchName } from "../../workspace/branch.js";
import { requireNoRepository, resolveBase } from "../../workspace/checkout.js";
import { type Earlier, notesOnCopies, readEarlier } from "../../workspace/earlier.js";
import { sendHistory } from "../../workspace/history.js";
import type { Job } from "../../workspace/job.js";
import { Journal } from "../../workspace/journal.js";
import { requireKeepable } from "../../workspace/keep.js";
import { resume } from "../../workspace/resume.js";
import { Account } from "../../workspace/runs/account.js";
import type { Details } from "../../workspace/runs/record.js";
import { Secrets } from "../../workspace/runs/secrets.js";
import { Start } from "../../workspace/start.js";
import { type Exec, until } from "../../workspace/transport.js";

export type Options = OpenSandboxOptions & Omit<RunOptions, "signal">;

/** Opens the sandbox and fills its workspace. If either fails, neither is left. */
export async function begin(reference: string, argv: readonly string[], options: Options) {
  const { signal } = options;
  // With no command, the template's agent or a shell may still start.
  if (argv?.length !== 0) requireCommand(argv);
  const cwd = resolve(options.cwd ?? ".");
  const repository = findCheckout(cwd);
  const checkout = options.workspace === false ? undefined : repository;
  if (!repository && options.workspace !== false) requireNoRepository(cwd);
  await requireUsable(checkout, options);
  const earlier = await readEarlier(checkout, options);
  const origin = {
    continues: earlier?.record.id,
    history: options.history ?? earlier?.record.history,
    copied: checkout && options.copy?.map((path) => relative(checkout.top, resolve(cwd, path))),
  };

  const journal = new Journal(options.onNote);
  const base = earlier?.record.base ?? options.base;
  const start = new Start({ ...options, cwd, base, journal, repository, earlier });
  const account = new Account(journal, options);
  let job!: Job;
  let opened: Opened | undefined;
  try {
    opened = await openSandbox(reference, {
      ...options,
      onPlanned(planned) {
        job = jobFor(planned.resolved, { ...options, argv, earlier });
        start.begin(planned);
        account.begin(planned, start.folder, job.command);
      },
      onSetup: start.setUp,
      onSandboxEvent: account.hear,
    });
    journal.secrets = Secrets.of(opened.secrets);
    const doubts = opened.doubts.map(({ check, observed }) => `${check} is unproven: ${observed}`);
    journal.note(...opened.notes, ...doubts);
    if (!repository && options.workspace !== false) journal.note(NO_REPOSITORY);
    const workspace = await fill(until(signal, opened.execPlain), start, origin, earlier);
    journal.note(...workspace.notes);
    for (const published of opened.ports) {
      journal.note(`port ${published.port} is at ${published.address}`);
      options.onPort?.(published);
    }
    signal.throwIfAborted();
    return { opened, workspace, job, start, journal, account, origin };
  } catch (error) {
    await journal.attempt(() => start.discard());
    await opened?.close();
    throw error;
  }
}

const NO_REPOSITORY =
  "this is no git repository, so the command starts in an empty folder that is not kept";

/** What can be refused before a sandbox is paid for. */
async function requireUsable(checkout: Checkout | undefined, options: Options): Promise<void> {
  const { base, branch, merge, history, keep = [] } = options;
  if (checkout) {
    requireKeepable(keep, checkout);
    if (branch !== undefined) await checkBranchName(checkout, branch);
    if (base !== undefined) await resolveBase(checkout, base);
    return;
  }
  const given = { base, branch, merge, history, continue: options.continue, keep: keep[0] };
  const [name] = Object.entries(given).find(([, value]) => value || value === "") ?? [];
  if (name)
    throw new SandpactError(
      "usage",
      `--${name} needs a workspace; run this inside a git repository`,
    );
}

async function fill(exec: Exec, start: Start, { history, copied }: Details, earlier?: Earlier) {
  const workspace = await start.send(exec);
  if (history) await sendHistory(exec, workspace, start.folder);
  if (earlier) {
    const notes = await resume(exec, workspace, start.folder, earlier);
    workspace.notes.push(...notes, ...notesOnCopies(earlier, copied));
    // `reap` must know which files now count as the command's.
    start.unfinished?.start(workspace);
  }
  return workspace;
}
