import type { BootResult, Check } from "../../generated/types.js";

export function worstOf(checks: readonly Check[]): BootResult["verdict"] {
  const verdicts = checks.filter(({ optional }) => !optional).map(({ verdict }) => verdict);
  if (verdicts.includes("broken")) return "broken";
  return verdicts.includes("unproven") || verdicts.length === 0 ? "unproven" : "held";
}
