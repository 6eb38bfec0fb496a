import { duringSetup } from "../egress/brokered.js";
import type { Check } from "../generated/types.js";
import type { Sandbox } from "../runtimes/driver.js";
import { allOf, known } from "./egress/evidence.js";
import { probeEgress } from "./egress/index.js";
import { reachable } from "./egress/list.js";
import { fitToShow, type ProbeContext, probeAgain } from "./index.js";
import { hasOwnPhase, type Listed, SETUP_CHECKS } from "./list.js";
import { conceded, isOfClosure } from "./probe.js";
import { probeRequests } from "./requests/index.js";

export async function probeInSetup(sandbox: Sandbox, context: ProbeContext): Promise<Check[]> {
  const closed = reachable(context.spec);
  const parts = await probeEgress(sandbox, { ...context, spec: duringSetup(context.spec), closed });
  const open = parts.filter(({ check }) => check.startsWith("egress:allow:"));
  const others = parts.filter((part) => !open.includes(part));
  return [
    ...(open.length > 0 ? [folded(SETUP_CHECKS.open, open)] : []),
    closure(SETUP_CHECKS.only, others, sandbox),
  ];
}

export async function probeAfterSetup(sandbox: Sandbox, context: ProbeContext): Promise<Check[]> {
  const parts = [
    // Ending its processes may have started the sandbox anew, over paths that set-up could change.
    ...(context.spec.mounts.length > 0 ? await probeAgain(sandbox, context, "mounts") : []),
    ...(await probeEgress(sandbox, { ...context, closed: context.spec.setup?.egress })),
    ...(await probeRequests(sandbox, context)),
  ];
  const check = closure(SETUP_CHECKS.closed, parts, sandbox);
  if (check.verdict !== "held" || hasOwnPhase(context)) return [check];
  return [{ ...check, ...conceded("set-up's hosts stay open, by the accepted gap") }];
}

/** As at admission, it does not count that an allowed host is down. What holds is told by the hosts. */
function closure(listed: Listed, parts: readonly Check[], { proxy }: Sandbox): Check {
  const counted = parts.filter(
    ({ check, verdict }) => verdict === "broken" || isOfClosure(check, proxy !== undefined),
  );
  const all = folded(listed, counted);
  const hosts = counted.filter(({ check }) => check === "egress:closed");
  return all.verdict === "held" ? folded(listed, hosts) : all;
}

function folded(listed: Listed, parts: readonly Check[]): Check {
  const { verdict, observed } = allOf(parts.map(known))();
  return { ...listed, verdict, observed: fitToShow(observed) };
}
