import { readFileSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { withItemsAppended } from "../../document/edit.js";
import { whyUnreadable } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import { listed, quote } from "../../finding/words.js";
import type { AuditReport, Finding, WaiverSettings } from "../../generated/types.js";
import { replaceFile } from "../../host/write.js";
import { isAuditRule } from "../../lint/rule.js";
import { RULES } from "../../lint/rules/index.js";
import type { Options } from "../../options.js";
import { locatorFor } from "../../project/select.js";
import type { Config } from "../../registry/config.js";
import { hasExpired, todayInUtc } from "../../registry/gate.js";
import { CONFIG_FILES } from "../../registry/layout.js";
import { labelOf, type Tree } from "../../source/tree.js";
import { audit, auditPaths } from "./index.js";

type Terms = Required<Pick<WaiverSettings, "reason" | "expires">>;

const CHOICE_KEYS = ["rule", "subject", "sandbox"] as const;

/** What a finding must have in order to be waived. */
type Choice = Partial<Pick<Finding, (typeof CHOICE_KEYS)[number]>>;

/** Records a waiver for each chosen finding in its root's config, and audits again. */
export async function waive(
  paths: readonly string[],
  terms: Terms,
  choice: Choice,
  options: Options,
): Promise<AuditReport> {
  requireSound(terms);
  const locator = locatorFor(options);
  const { tree } = locator;
  const audited = await auditPaths(locator, paths, options);
  if (options.config !== undefined && audited.filter(({ files }) => files.length > 0).length > 1) {
    const why = "a waiver in a shared config would hold in every repository";
    throw new SandpactError("usage", `--waive with --config takes one repository: ${why}`);
  }
  // Every text is made before any is written, so that a refusal changes nothing.
  const chosen = chosenAmong(
    audited.flatMap((each) => each.waivable),
    choice,
  );
  const edits = audited.flatMap(({ config, waivable }) => {
    const findings = waivable.filter((finding) => chosen.has(finding));
    return editFor(tree, config, findings, terms) ?? [];
  });
  for (const { file, write } of edits) attempt(file, write);
  const recorded = edits.map(({ file, waivers }) => ({ file, waivers }));
  return { ...(await audit(paths, options)), recorded };
}

function requireSound({ reason, expires }: Terms): void {
  if (reason.trim() === "") throw new SandpactError("usage", "--waive needs a reason");
  if (!/^\d{4}-/.test(expires) || new Date(expires).toJSON()?.slice(0, 10) !== expires)
    throw new SandpactError("usage", `--until takes a date as YYYY-MM-DD, not ${quote(expires)}`);
  if (hasExpired(expires, todayInUtc()))
    throw new SandpactError("usage", `--until ${expires} is in the past`);
}

function chosenAmong(waivable: readonly Finding[], choice: Choice): Set<Finding> {
  const auditRules = new Set(RULES.filter(isAuditRule).map(({ id }) => id));
  let left = waivable.filter(({ rule }) => auditRules.has(rule));
  for (const key of CHOICE_KEYS) {
    const wanted = choice[key];
    if (wanted === undefined) continue;
    const known = [...new Set(left.flatMap((finding) => finding[key] ?? []))];
    if (!known.includes(wanted)) {
      const others = known.length > 0 ? `; choose ${listed(known.map(quote), "or")}` : "";
      const message = `no finding that is left to waive has the ${key} ${quote(wanted)}${others}`;
      throw new SandpactError("usage", message);
    }
    left = left.filter((finding) => finding[key] === wanted);
  }
  return new Set(left);
}

function editFor(tree: Tree, config: Config, findings: readonly Finding[], terms: Terms) {
  const all = findings.map(({ rule, file, sandbox, subject }): WaiverSettings => {
    const fromRoot = labelOf({ cwd: config.root }, resolve(tree.cwd, file));
    return { rule, file: fromRoot, sandbox, subject, ...terms };
  });
  const waivers = [...new Map(all.map((waiver) => [JSON.stringify(waiver), waiver])).values()];
  if (waivers.length === 0) return undefined;

  const path = config.file ? realpathSync(config.file.path) : join(config.root, CONFIG_FILES[0]);
  const file = config.file?.label ?? labelOf(tree, path);
  // The config's own text has its secrets masked, and its line ends changed.
  const bytes = attempt(file, () =>
    withItemsAppended(config.file ? readFileSync(path) : Buffer.of(), "waivers", waivers),
  );
  return { file, waivers: waivers.length, write: () => replaceFile(path, bytes) };
}

function attempt<Result>(file: string, step: () => Result): Result {
  try {
    return step();
  } catch (error) {
    throw new SandpactError("usage", `${file} cannot be written: ${whyUnreadable(error)}`);
  }
}
