import { SandpactError } from "../../finding/error.js";
import type { PlanField } from "../../generated/types.js";
import type { Planned } from "../planned.js";
import type { E2bOptions } from "./egress.js";

/** A value that the code reads from its own environment, so that it is never printed. */
export class FromEnvironment {
  constructor(readonly name: string) {}
}

/** What application code does in place of the driver, by the names of the JavaScript SDK. */
export interface SdkCall {
  readonly create: { readonly timeoutMs?: number; readonly [option: string]: unknown };
  /** The options of every command. */
  readonly command: { readonly user: string; readonly envs?: Record<string, FromEnvironment> };
  readonly readsEnvironment: boolean;
  /** Where it does less than the driver, or than the template says. */
  readonly caveats: readonly string[];
}

/** The rows whose reasons tell of the driver's work. `undone` speaks for them. */
const OF_THE_DRIVER: readonly PlanField[] = ["setup", "secrets"];

/** `masked` names the variables of `env` whose values no report may show. */
export function e2bCall(planned: Planned, masked: readonly string[]): SdkCall {
  const { spec, plan, promises } = planned;
  if (spec.brokered.length > 0) {
    throw new SandpactError(
      "usage",
      `${spec.id} has brokeredSecrets, which a single SDK call cannot set up: each sandbox needs secrets of its own in E2B's store, removed when it ends; use \`sandpact run\`, or \`open\` from the library`,
    );
  }
  const { setupNetwork: _, ...options } = plan.options as E2bOptions;
  const { dnsServers, ...network } = options.network;
  const envs = { ...options.envs, ...fromEnvironment(masked) };
  const hasSlots = spec.secretSlots.length > 0;
  return {
    // With a stray E2B_DEBUG, the SDK would create nothing, and send commands to this machine.
    create: { ...options, network, envs, debug: false },
    command: {
      user: spec.root ? "root" : "user",
      ...(hasSlots && { envs: fromEnvironment(spec.secretSlots) }),
    },
    readsEnvironment: hasSlots || masked.length > 0,
    caveats: [
      ...undone(planned, dnsServers !== undefined),
      ...promises
        .filter(({ field, status }) => status !== "enforced" && !OF_THE_DRIVER.includes(field))
        .map(({ field, status, reason }) => `${field} is ${status}: ${reason}`),
    ],
  };
}

const fromEnvironment = (names: readonly string[]) =>
  Object.fromEntries(names.map((name) => [name, new FromEnvironment(name)]));

function* undone({ spec }: Planned, closesDns: boolean): Generator<string> {
  yield "Nothing probes this sandbox. `sandpact boot` proves the template.";
  if (closesDns)
    yield "DNS stays open with any SDK, and can carry data out: closing it takes more than this call.";
  if (spec.secretSlots.length > 0)
    yield "E2B logs a command's envs for your whole team to read. `sandpact run` avoids that log.";
  if (spec.setup) yield "Set-up is not run, and no host is opened for it alone.";
  if (spec.env.PATH !== undefined) yield "A command's login shell may overwrite PATH.";
}
