import { resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { listed, quote } from "../../finding/words.js";
import type { AuditReport, Finding } from "../../generated/types.js";
import { findingsIn, Linter, type LintOptions } from "../../lint/linter.js";
import { withoutRepeats } from "../../native/compose/overlay.js";
import { type FoundFile, findNativeFiles, readNativeFiles } from "../../native/discover.js";
import { findUnread, type Unread, unreadNote } from "../../native/unread.js";
import type { CheckOptions } from "../../options.js";
import { collated, summarize } from "../../project/findings.js";
import { locatorFor } from "../../project/select.js";
import type { Config } from "../../registry/config.js";
import { isCopied } from "../../registry/layout.js";
import type { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { STDIN, withStdin } from "../../source/stdin.js";
import { isWithin, labelOf, type Tree } from "../../source/tree.js";
import { describeSandboxes, notesOn, rankRepositories } from "./describe.js";

/** What was found under one config. */
export interface Audited {
  readonly config: Config;
  readonly files: readonly FoundFile[];
  readonly findings: readonly Finding[];
  readonly waived: number;
  /** The findings that no shared config keeps the root from waiving. */
  readonly waivable: readonly Finding[];
}

export async function audit(paths: readonly string[], options: CheckOptions): Promise<AuditReport> {
  const locator = locatorFor(options);
  const audited = await auditPaths(locator, paths, options);
  return reportOn(locator, audited, findUnread(locator.tree, pathsOf(locator.tree, paths)));
}

/** The bytes are read as one file in the working directory, and so under its config. */
export async function auditStdin(bytes: Uint8Array, options: CheckOptions): Promise<AuditReport> {
  const disk = locatorFor(options);
  const locator = disk.over(withStdin(disk.tree, bytes));
  return reportOn(locator, await auditPaths(locator, [STDIN], options), {
    files: [],
    unsearched: 0,
  });
}

const pathsOf = ({ cwd }: Tree, given: readonly string[]) =>
  given.length > 0 ? given.map((path) => resolve(cwd, path)) : [cwd];

export async function auditPaths(
  locator: Locator,
  given: readonly string[],
  options: LintOptions & Pick<CheckOptions, "config"> & { readonly mayBeEmpty?: boolean } = {},
): Promise<Audited[]> {
  const { tree } = locator;
  const missing = given.find((path) => !tree.kind(resolve(tree.cwd, path)));
  if (missing !== undefined)
    throw new SandpactError("usage", `there is nothing to audit: ${quote(missing)} does not exist`);
  const paths = pathsOf(tree, given);

  const byConfig = new Map<Config, FoundFile[]>();
  // What a copy holds is audited at its source, or here when it is named.
  const isWanted = (file: string) =>
    !locator.isShared(file) || paths.some((path) => isCopied(path) && isWithin(file, path));
  const candidates = findNativeFiles(tree, paths).filter(({ path }) => isWanted(path));
  for (const each of withoutRepeats(readNativeFiles(tree, candidates))) {
    const config = locator.configOver(each.file.path, each.root);
    if (!byConfig.has(config)) byConfig.set(config, []);
    byConfig.get(config)?.push(each);
  }
  const isEmpty = ({ sandboxes, problems }: FoundFile) => sandboxes.length + problems.length === 0;
  if ([...byConfig.values()].flat().every(isEmpty)) {
    if (options.mayBeEmpty) return [];
    const where = listed(paths.map((path) => quote(labelOf(tree, path))));
    const what =
      "dev container, compose file, fly.toml, e2b.toml, Kubernetes pod or coding agent's settings file";
    const message = `there is nothing to audit: no ${what} is in ${where}`;
    throw new SandpactError("usage", [message, ...unreadNote(findUnread(tree, paths))].join(". "));
  }

  const audited: Audited[] = [];
  // A waiver in a config that many roots share may be meant for another of them.
  const isShared = options.config !== undefined && byConfig.size > 1;
  for (const [config, files] of byConfig) {
    if (config.copyFindings) {
      audited.push({ config, files, findings: config.copyFindings, waived: 0, waivable: [] });
      continue;
    }
    const linter = await Linter.for(new Project(tree, config), options);
    const findings = findingsOn(files, linter);
    const checkedEverything = !isShared && paths.some((path) => isWithin(config.root, path));
    if (config.file) findings.push(...linter.config({ checkedEverything, audit: true }));
    const waivable = findings.filter((finding) => linter.mayWaive(finding));
    audited.push({ config, files, findings, waived: linter.waived, waivable });
  }
  return [...audited, ...(await underInnerCopies(locator, byConfig, options))];
}

function findingsOn(files: readonly FoundFile[], linter: Linter): Finding[] {
  const ofEach = files.flatMap((file) => [
    ...linter.nativeFile(file),
    ...file.sandboxes.flatMap((sandbox) => findingsIn(linter.native(sandbox))),
  ]);
  return [...ofEach, ...linter.agents(files.flatMap((file) => file.sandboxes))];
}

/** The outermost config rules a native file, but what a root below extends binds its files too. */
async function underInnerCopies(
  locator: Locator,
  byConfig: ReadonlyMap<Config, readonly FoundFile[]>,
  options: LintOptions,
): Promise<Audited[]> {
  const byInner = new Map<Config, FoundFile[]>();
  for (const [outer, files] of byConfig) {
    for (const each of files) {
      const inner = locator.binderOver(each.file.path);
      if (!inner || inner.root === outer.root || !isWithin(inner.root, outer.root)) continue;
      if (!byInner.has(inner)) byInner.set(inner, []);
      byInner.get(inner)?.push(each);
    }
  }
  const held = async (config: Config, files: readonly FoundFile[]) => {
    const linter = await Linter.for(new Project(locator.tree, config), options);
    return findingsOn(files, linter).filter((finding) => !linter.mayWaive(finding));
  };
  return Promise.all(
    Array.from(byInner, async ([config, files]) => {
      const findings = config.copyFindings ?? (await held(config, files));
      return { config, files: [], findings, waived: 0, waivable: [] };
    }),
  );
}

function reportOn({ tree }: Locator, audited: readonly Audited[], unread: Unread): AuditReport {
  const files = audited.flatMap((each) => each.files);
  const findings = collated(audited.flatMap((each) => each.findings));
  const sandboxes = files.flatMap((file) => describeSandboxes(tree, file));
  const waived = audited.reduce((sum, each) => sum + each.waived, 0);
  return {
    formatVersion: 1,
    sandboxes,
    repositories: rankRepositories(tree, files),
    notes: [...notesOn(files), ...unreadNote(unread)],
    unread: unread.files,
    findings,
    summary: summarize(findings, sandboxes.length, waived),
  };
}
