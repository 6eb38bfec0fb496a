import { invalidConfig } from "../registry/config.js";
import { sharedCopy } from "../registry/shared/read.js";
import type { Rule } from "./rule.js";

export const setWidens: Rule = {
  id: "set-widens",
  category: "access",
  severity: "error",
  summary: "`--set` asks for nothing beyond the template.",
  why: "A caller's settings get no review, so they may only take away.",
  help: "--set can only narrow. To widen, change the template and have its gate reviewed.",
};

export const templateArchived: Rule = {
  id: "template-archived",
  category: "form",
  severity: "error",
  summary: "No sandbox is created from an archived template.",
  why: "An archived template needs no gate and is not held to the policy.",
  help: "Use an active template.",
};

export const gateUntracked: Rule = {
  id: "gate-untracked",
  category: "gate",
  severity: "error",
  summary:
    "A template that widens, and a new gate, are files that git tracks in this repository. Only `diff --base` can see this.",
  why: "CODEOWNERS never sees a gate in a submodule, in an ignored folder, or behind a link to a file that the change leaves alone.",
  help: "Keep the template and its gate in this repository, as files of their own, and have the gate reviewed.",
};

/** What a command reports by itself, with no linter. No config can lower or waive these. */
export const REFUSALS: readonly Rule[] = [
  { ...invalidConfig, category: "form" as const },
  { ...sharedCopy, category: "form" as const },
  setWidens,
  templateArchived,
  gateUntracked,
].map((rule) => ({ ...rule, locked: true }));
