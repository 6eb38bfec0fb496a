import { count } from "../../finding/words.js";
import type { StatusReport, TemplateStatus } from "../../generated/types.js";
import { money } from "../plan.js";

export type Tone = "bad" | "warn" | "good";

export interface Concern {
  readonly title: string;
  readonly tone: Tone;
  readonly advice: string;
  /** `why` is left out where the title says it all. */
  readonly items: readonly { readonly id: string; readonly why?: string }[];
}

interface Kind extends Omit<Concern, "items"> {
  readonly applies: (template: TemplateStatus, report: StatusReport) => boolean;
  readonly why?: (template: TemplateStatus) => string | undefined;
}

const DAY_MS = 86_400_000;
const SOON_DAYS = 30;
const BOOT = "Run sandpact boot TEMPLATE, or boot --all.";

const dayOf = (time: string | null) => time?.slice(0, 10);
const firstError = ({ errors }: TemplateStatus) =>
  errors.length > 1 ? `${errors[0]} (and ${errors.length - 1} more)` : errors[0];

/** The gravest first. */
const KINDS: readonly Kind[] = [
  {
    title: "Broken",
    tone: "bad",
    advice: "The sandbox contradicted its template.",
    applies: ({ proof }) => proof === "broken",
    why: ({ reason }) => reason,
  },
  {
    title: "Not approved",
    tone: "bad",
    advice: "Draft a gate with sandpact gate, and have it reviewed.",
    applies: ({ approval }) => approval === "missing",
    why: firstError,
  },
  {
    title: "Invalid",
    tone: "bad",
    advice: "Run sandpact validate.",
    applies: ({ approval, errors }) => approval !== "missing" && errors.length > 0,
    why: firstError,
  },
  {
    title: "Unproven",
    tone: "warn",
    advice: "The last boot gave no proof.",
    applies: ({ proof }) => proof === "unproven",
    why: ({ reason }) => reason,
  },
  {
    title: "Changed since booted",
    tone: "warn",
    advice: BOOT,
    applies: ({ proof }) => proof === "stale",
  },
  { title: "Never proven", tone: "warn", advice: BOOT, applies: ({ proof }) => proof === "none" },
  {
    title: "Proven too long ago",
    tone: "warn",
    advice: BOOT,
    applies: ({ overdue }) => overdue === true,
  },
  {
    title: "Approval ends soon",
    tone: "warn",
    advice: "Have the next gate reviewed.",
    applies: ({ approval, expires }, { time }) =>
      approval === "approved" && Date.parse(expires ?? "") < Date.parse(time) + SOON_DAYS * DAY_MS,
    why: ({ expires }) => `until ${expires}`,
  },
];

export function concernsOf(report: StatusReport): Concern[] {
  return KINDS.map(({ applies, why, ...kind }) => ({
    ...kind,
    items: report.templates
      .filter((template) => applies(template, report))
      .map((template) => ({ id: template.id, why: why?.(template) })),
  })).filter(({ items }) => items.length > 0);
}

export function byUrgency(report: StatusReport): TemplateStatus[] {
  const rank = (template: TemplateStatus) =>
    [...KINDS.map(({ applies }) => applies(template, report)), true].indexOf(true);
  return report.templates.toSorted((a, b) => rank(a) - rank(b));
}

export function headline({ templates, maxAgeDays }: StatusReport): string {
  const proven = templates.filter((each) => proofTone(each) === "good").length;
  const within = maxAgeDays === undefined ? "" : ` in the last ${count(maxAgeDays, "day")}`;
  return `${proven} of ${count(templates.length, "template")} proven${within}`;
}

export function proofTone({ proof, overdue }: TemplateStatus): Tone {
  if (proof === "broken") return "bad";
  return proof === "held" && !overdue ? "good" : "warn";
}

const NO_APPROVER = { approved: "", unneeded: "not needed", missing: "nobody", unknown: "unknown" };

/** A template's fields, in the words of every format. */
export function wordsOf(template: TemplateStatus) {
  const { approval, grants, hourlyCost } = template;
  const nothing = grants.length === 0 ? "none" : undefined;
  return {
    runtime: template.runtime ?? "unknown",
    proof: template.overdue ? "overdue" : template.proof,
    proven: dayOf(template.provenAt) ?? "-",
    approver: template.approvedBy ?? NO_APPROVER[approval],
    expires: template.expires ?? "-",
    cost: hourlyCost === null ? "unknown" : money(hourlyCost),
    /** Stands after its grants, or in their place. */
    grantsNote: approval === "unknown" ? "not read in full" : nothing,
  };
}
