import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Bound } from "../../envelope/bound.js";
import { formatGrant, formatGrants } from "../../envelope/grant.js";
import { SandpactError } from "../../finding/error.js";
import { isError } from "../../finding/finding.js";
import { quote } from "../../finding/words.js";
import type { Finding, ImportReport } from "../../generated/types.js";
import { findingsIn, type Judged, Linter } from "../../lint/linter.js";
import { auditConflict } from "../../lint/rules/audit-conflict.js";
import { auditFalseLimit } from "../../lint/rules/audit-false-limit.js";
import { devcontainerDrift } from "../../lint/rules/devcontainer-drift.js";
import { isIn } from "../../lint/rules/index.js";
import type { NativeGrant, NativeSandbox } from "../../native/sandbox.js";
import { grantsTo } from "../../native/template-devcontainer.js";
import type { Options } from "../../options.js";
import { collated } from "../../project/findings.js";
import { homeProject, locatorFor, selectTemplate } from "../../project/select.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { RUNTIMES } from "../../runtimes/index.js";
import { planOf } from "../../runtimes/planned.js";
import { isWithin, labelOf } from "../../source/tree.js";
import { draftGate, isUngateable, needsGate } from "../gate.js";
import { filesIn, inNewFolder, newFolderFor } from "../setup/new-folder.js";
import { Schemas } from "../setup/schemas.js";
import { writeContext } from "../setup/write-context.js";
import { Writer } from "../setup/writer.js";
import { ownFirewallOf } from "./firewall.js";
import { lossesOf } from "./losses-of.js";
import { readmeText } from "./readme-text.js";
import { defaultId, readSource } from "./source.js";
import { type Draft, OPEN_EGRESS, templateText } from "./template-text.js";

export interface ImportOptions extends Options {
  readonly id?: string;
  /** The service or pod, where the file holds several. */
  readonly sandbox?: string;
}

/** These explain why the template differs from what the original seems to say. */
const MISLEADING = [auditConflict.id, auditFalseLimit.id];
/** The report gives these in its own words, as the draft gate and the left-over grants. */
const isExpected = (finding: Finding) =>
  isIn(finding, "gate") || finding.rule === devcontainerDrift.id;

/** Writes a new template folder from a native file. If it fails, it leaves no folder behind. */
export async function importFile(file: string, options: ImportOptions): Promise<ImportReport> {
  const locator = locatorFor(options);
  const { tree } = locator;
  const project = homeProject(locator);
  const { root } = project.config;
  const path = resolve(tree.cwd, file);
  const { sandbox, sandboxes } = readSource(path, { tree, root }, options.sandbox);
  const staysInUse = RUNTIMES[sandbox.runtime].needsDevcontainerFile === true;
  if (staysInUse && !isWithin(path, root)) {
    const message = `${quote(file)} is outside the project, so no template here can point at it; run import from its repository`;
    throw new SandpactError("usage", message);
  }
  const id = options.id ?? defaultId(path, sandbox, staysInUse);
  const folder = newFolderFor(project, id, "choose another --id");
  const schemas = new Schemas(project);
  const granted = grantsOfAll(staysInUse ? sandboxes : [{ ...sandbox, isSidecar: false }]);
  const draft: Draft = {
    id,
    schemaPointer: schemas.pointer(folder, "template"),
    source: labelOf({ cwd: root }, path),
    devcontainerJson: staysInUse ? labelOf({ cwd: folder }, path) : undefined,
    sandbox,
    granted,
    gaps: [],
    losses: lossesOf(sandbox, granted, { tree, root }),
    firewall: ownFirewallOf(path, { id, sandbox }, { tree, root }),
  };
  return inNewFolder(project, folder, async () => {
    writeContext(folder, draft.losses.carried?.files ?? []);
    const report = await fill(folder, draft, options);
    schemas.provide(new Writer(tree));
    return { ...report, files: filesIn(project, folder) };
  });
}

/** Each grant once, as the first container has it: a mount's place inside is probed only there. */
function grantsOfAll(sandboxes: readonly NativeSandbox[]): NativeGrant[] {
  const byName = new Map<string, NativeGrant>();
  for (const each of sandboxes.flatMap(grantsTo))
    if (!byName.has(formatGrant(each.grant))) byName.set(formatGrant(each.grant), each);
  return [...byName.values()];
}

async function fill(
  folder: string,
  whole: Draft,
  options: Options,
): Promise<Omit<ImportReport, "files">> {
  const { template, errors, defaults, project, linter } = await settle(folder, whole, options);
  const stated = new Bound(grantsOf(template.granted));
  const { losses, firewall } = whole;
  const leftOver = [
    ...whole.granted.filter(({ grant }) => !stated.covers(grant)),
    ...losses.lost.map(({ name, ...rest }) => ({
      grant: { kind: "unresolved" as const, name },
      ...rest,
    })),
  ].map((each) => ({ grant: formatGrant(each.grant), ...explained(each) }));
  const notCarried = losses.omitted.map((each) => ({ setting: each.name, ...explained(each) }));
  const ignored = [...new Set(losses.ignored)];
  const summary = { template: whole.id, defaults, leftOver, notCarried, ignored, firewall };
  writeFileSync(join(folder, "README.md"), readmeText(whole.source, summary));
  if (needsGate({ project, template })) await draftGate(folder, options);
  const remarks = findingsIn(linter.native(whole.sandbox)).filter(({ rule }) =>
    MISLEADING.includes(rule),
  );
  return {
    formatVersion: 1,
    ...summary,
    folder: labelOf(project.tree, folder),
    grants: formatGrants(grantsOf(template.granted)),
    findings: collated([...remarks, ...findingsIn(errors).filter((error) => !isExpected(error))]),
  };
}

function explained({ cause, at }: Pick<NativeGrant, "cause" | "at">) {
  return { cause, file: at.file.label, ...at.file.position(at.start) };
}

/** Writes the template, and lets the rules and the runtime's plan say what must change in it. */
async function settle(folder: string, whole: Draft, options: Options) {
  writeFileSync(join(folder, "README.md"), "Imported.\n");
  const write = async (draft: Draft) => {
    const { text, defaults } = templateText(draft);
    writeFileSync(join(folder, "template.yaml"), text);
    const { template, project } = selectTemplate(locatorFor(options), folder);
    const linter = await Linter.for(project, { waivers: false });
    return {
      template,
      defaults,
      linter,
      project,
      errors: linter.judge(template).filter(({ finding }) => isError(finding)),
    };
  };
  const granted = permitted(whole.granted, (await write(whole)).errors);
  const { template } = await write({ ...whole, granted });
  const isOpen = granted.some(({ grant }) => formatGrant(grant) === OPEN_EGRESS);
  const gaps = (planOf(template)?.promises ?? [])
    // An accepted gap in egress would open it, which is more than the original grants.
    .filter(({ status, field }) => status === "unsupported" && (field !== "egress" || isOpen))
    .map(({ field, reason }) => ({ field, reason }));
  return write({ ...whole, granted, gaps });
}

function permitted(granted: readonly NativeGrant[], errors: readonly Judged[]): NativeGrant[] {
  const forbidden = new Set(
    errors.flatMap(({ finding, grants }) => (isUngateable(finding) ? grants.map(formatGrant) : [])),
  );
  return granted.filter(({ grant }) => !forbidden.has(formatGrant(grant)));
}
