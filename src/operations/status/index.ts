import { formatGrants } from "../../envelope/grant.js";
import { SandpactError } from "../../finding/error.js";
import { isError } from "../../finding/finding.js";
import type { Finding, StatusReport, TemplateStatus } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import type { StatusOptions } from "../../options.js";
import { homeProject, locatorFor } from "../../project/select.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Template } from "../../registry/template.js";
import { planOf } from "../../runtimes/planned.js";
import { approverOf, faultsGate } from "../../sandbox/proof/approver.js";
import { EvidenceFolder } from "../../sandbox/proof/evidence-folder.js";
import { repositoryOf, versionOf } from "../../sandbox/proof/subject.js";
import { runLogPath } from "../../sandbox/run-log.js";
import { History } from "./history.js";
import { readEvidence } from "./read-evidence.js";
import { readLog } from "./read-log.js";

const DAY_MS = 86_400_000;

/** The root's active templates: what each may do, who approved that, and whether it is proven. */
export async function status(options: StatusOptions): Promise<StatusReport> {
  const { maxAgeDays, env = process.env } = options;
  if (maxAgeDays !== undefined && !(maxAgeDays >= 0))
    throw new SandpactError("usage", "maxAgeDays takes a number from 0 up");
  const evidence =
    options.evidence === undefined ? undefined : new EvidenceFolder(options.evidence, options.cwd);
  evidence?.requireExisting();
  const project = homeProject(locatorFor(options));
  const linter = await Linter.for(project);
  const active = project.folders.filter(({ archived }) => !archived);
  if (active.length === 0)
    throw new SandpactError(
      "usage",
      "there is nothing to show: this project has no active template; create one with `sandpact new ID`",
    );

  const now = Date.now();
  const rows = active.map((folder) => {
    const template = project.load(folder);
    const history = new History(versionOf(template), now);
    return { declared: describe(template, linter.template(template)), history };
  });
  const histories = new Map(rows.map(({ declared, history }) => [declared.id, history]));
  const repository = repositoryOf(project.config.root);
  const problems = [
    ...(await readLog(runLogPath({ env }), repository, histories)),
    ...(evidence ? readEvidence(evidence, repository, histories) : []),
  ];

  const earliest = now - (maxAgeDays ?? Infinity) * DAY_MS;
  const templates = rows.map(({ declared, history: { proof } }): TemplateStatus => {
    const isOverdue = proof.proof === "held" && Date.parse(proof.provenAt ?? "") < earliest;
    return { ...declared, ...proof, ...(isOverdue && { overdue: true }) };
  });
  const passed = templates.every(({ proof, overdue }) => proof === "held" && !overdue);
  return {
    formatVersion: 1,
    repository,
    time: new Date(now).toISOString(),
    ...(maxAgeDays !== undefined && { maxAgeDays, passed }),
    templates,
    problems,
  };
}

function describe(template: Template, findings: readonly Finding[]) {
  const { folder, fields, granted, gate } = template;
  const approvedBy = approverOf(template, findings);
  return {
    id: folder.id,
    runtime: fields.get("runtime").value ?? null,
    description: fields.get("description").value,
    grants: formatGrants(grantsOf(granted)),
    approval: approvedBy === null ? whyNoApprover(template, findings) : ("approved" as const),
    approvedBy,
    expires: gate?.header.get("expires").value ?? null,
    hourlyCost: planOf(template)?.plan.price.hourly ?? null,
    errors: findings
      .filter(isError)
      .sort((a, b) => Number(faultsGate(b)) - Number(faultsGate(a)))
      .map(({ message }) => message),
  };
}

function whyNoApprover(
  { fields, granted }: Template,
  findings: readonly Finding[],
): TemplateStatus["approval"] {
  if (!fields.isGiven()) return "unknown";
  return granted.length > 0 || findings.some(faultsGate) ? "missing" : "unneeded";
}
