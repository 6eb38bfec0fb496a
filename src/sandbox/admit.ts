import { formatGrants } from "../envelope/grant.js";
import { SandpactError } from "../finding/error.js";
import { isError } from "../finding/finding.js";
import { listed } from "../finding/words.js";
import type { Check } from "../generated/types.js";
import { isOfClosure } from "../probe/probe.js";
import { WRITABLE } from "../probe/probes/writable.js";
import { refusal } from "../project/findings.js";
import type { Prepared } from "../project/prepare.js";
import type { Selected } from "../project/select.js";
import { grantsOf } from "../registry/listed-grants.js";
import { RUNTIMES } from "../runtimes/index.js";

const refused = (message: string) => new SandpactError("refused", message);

/** Real work needs more than a boot does: a gate of the user's own, for this very runtime. */
export function requireApproval(prepared: Prepared, asWritten: Selected): void {
  const { template, runtime, findings } = prepared;
  if (findings.some(isError)) throw refusal(template.folder.id, findings);
  const { lacksForWork = "a tested way to carry a workspace and secrets" } = RUNTIMES[runtime];
  if (!RUNTIMES[runtime].takesWork)
    throw refused(`${runtime} can boot but not run real work: it lacks ${lacksForWork}`);
  const ungated = whyUngated(prepared, asWritten);
  if (ungated) throw refused(ungated);
}

/** Why a gate that is enough for a plan or a boot is not enough for real work. */
export function whyUngated(
  { template, runtime }: Prepared,
  asWritten: Selected,
): string | undefined {
  const { id, builtIn } = template.folder;
  const grants = listed(formatGrants(grantsOf(template.granted)));
  if (!grants) return undefined;
  if (builtIn)
    return `the gate of the built-in ${id} is only an example, so nobody has approved ${grants}; extend it in your own templates folder, and gate that`;
  return runtime === asWritten.template.fields.get("runtime").value
    ? undefined
    : `the gate of ${id} does not approve ${grants} on ${runtime}`;
}

/** Throws unless the checks admit real work. It gives the doubts that the caller chose to allow. */
export function requireProof(
  id: string,
  checks: readonly Check[],
  hasProxy: boolean,
  allowUnproven = false,
): Check[] {
  const show = (some: readonly Check[]) =>
    some.map(({ check, observed }) => `${check}: ${observed}`).join("; ");
  const broken = checks.filter(({ verdict, optional }) => verdict === "broken" && !optional);
  if (broken.length > 0) throw refused(`the sandbox of ${id} breaks its template: ${show(broken)}`);

  const doubts = checks.filter(
    ({ check, verdict }) => verdict === "unproven" && isOfClosure(check, hasProxy),
  );
  if (doubts.length === 0 || allowUnproven) return doubts;
  throw refused(
    `the sandbox of ${id} is not proven to enforce its limits (--allow-unproven accepts that): ${show(doubts)}`,
  );
}

/** What the checks found that admits the work, but may fail it or lose its output. */
export function warningsOf(checks: readonly Check[]): string[] {
  return checks.flatMap(({ check, verdict, observed }) => {
    // An allowed host that is down widens nothing.
    if (check.startsWith("egress:allow:") && verdict === "unproven")
      return `${check} is unproven, so the command may not reach that host: ${observed}`;
    const isWarning =
      check === "requests"
        ? verdict === "conceded"
        : check.startsWith(WRITABLE) && verdict === "broken";
    return isWarning ? observed : [];
  });
}
