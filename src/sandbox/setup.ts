import type { Refusal } from "../egress/policy.js";
import { messageOf, SandpactError } from "../finding/error.js";
import { maskSecrets } from "../finding/secrets.js";
import { listed } from "../finding/words.js";
import type { Check } from "../generated/types.js";
import type { ExecRequest, ExecResult } from "../runtimes/driver.js";
import type { Setup } from "../runtimes/spec.js";
import type { Life } from "./life.js";
import { entryFor } from "./refused.js";

export interface SetupStage {
  /** In epoch milliseconds. */
  readonly deadline: number;
  execPlain(request: ExecRequest): Promise<ExecResult>;
  readonly setup: Setup;
  /** Differs whenever the system that the sandbox starts from does. Undefined if that cannot be told. */
  imageId(): Promise<string | undefined>;
  /**
   * Lets `work` reach set-up's hosts and no others. Then it ends every process, closes those hosts,
   * and throws unless egress is proven again.
   */
  withHosts<T>(work: () => Promise<T>): Promise<T>;
}

interface Parts extends Pick<SetupStage, "setup" | "deadline"> {
  readonly life: Life;
  /** What the proxy has refused in set-up, less what the template expects. */
  refusals(): readonly Refusal[];
  /** Throws unless the checks admit real work, and gives the doubts that it let pass. */
  admit(checks: readonly Check[]): Check[];
}

/** Lends an admitted sandbox to set-up. If this returns, it is still fit to be given secrets. */
export async function setUp(parts: Parts, onSetup: (stage: SetupStage) => Promise<void>) {
  const { setup, deadline, life, refusals, admit } = parts;
  const doubts: Check[] = [];
  let unfit: { error: unknown } | undefined;

  async function guarded(step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (error) {
      unfit ??= { error };
      throw error;
    }
  }
  const enter = () => guarded(async () => void doubts.push(...admit(await life.enterSetup())));
  const leave = () =>
    guarded(async () => {
      doubts.push(...admit(await life.leaveSetup()));
      // The probes ran among set-up's files, and so may have started a program of its making.
      await life.endProcesses();
    });

  async function withHosts<T>(work: () => Promise<T>): Promise<T> {
    await enter();
    let result: T;
    try {
      result = await work();
    } catch (error) {
      // Set-up's own failure is the one to tell.
      await leave().catch(() => {});
      throw withAdvice(error, adviceOn(refusals()));
    }
    await leave();
    return result;
  }

  await onSetup({ setup, deadline, execPlain: life.exec, imageId: life.imageId, withHosts });
  if (unfit) throw unfit.error;
  const advice = adviceOn(refusals());
  return { doubts, notes: advice ? [advice] : [] };
}

function adviceOn(all: readonly Refusal[]): string | undefined {
  const hosts = new Set(all.map((each) => entryFor(each) ?? `${each.host}:${each.port}`));
  if (hosts.size === 0) return undefined;
  const hidden = all.some(({ reason }) => reason === "non-public-address")
    ? ", and for a name with a non-public address, that address too"
    : "";
  return maskSecrets(
    `set-up was refused ${listed([...hosts], "and")}; list what it needs in setup.allowedEgressDomains${hidden}, which needs a gate`,
  );
}

/** An interruption, or a fault of ours, is passed on as it is. */
function withAdvice(error: unknown, advice: string | undefined): unknown {
  if (advice && error instanceof SandpactError) error.message = `${messageOf(error)}\n${advice}`;
  return error;
}
