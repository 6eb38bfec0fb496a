import { duringSetup } from "../egress/brokered.js";
import type { Check } from "../generated/types.js";
import type { Sandbox } from "../runtimes/driver.js";
import { allOf, known } from "./egress/evidence.js";
import { probeEgress } from "./egress/index.js";
import { reachable } from "./egress/list.js";
import { fitToShow, type ProbeContext } from "./index.js";
import { type Listed, SETUP_CHECKS } from "./list.js";
import { isOfClosure } from "./probe.js";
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
    ...(await probeEgress(sandbox, { ...context, closed: context.spec.setup?.egress })),
    ...(await probeRequests(sandbox, context)),
  ];
  return [closure(SETUP_CHECKS.closed, parts, sandbox)];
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
