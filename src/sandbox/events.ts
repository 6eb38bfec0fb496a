import type { Use } from "../egress/exit.js";
import type { Connection } from "../egress/policy.js";
import type { Check } from "../generated/types.js";
import type { HitLimit } from "../runtimes/driver.js";

export type SandboxEvent =
  /** What its mounts leave open, or this machine does not keep. */
  | { readonly type: "note"; readonly note: string }
  | { readonly type: "created"; readonly id: string; readonly readyMs: number }
  | { readonly type: "check"; readonly check: Check }
  /** The workload's, and not the probes'. It was refused if it has a reason. */
  | ({ readonly type: "connection" } & Connection)
  | ({ readonly type: "use" } & Use)
  /** Set-up is about to run. A cache hit skips it. */
  | { readonly type: "setup" }
  | { readonly type: "limit"; readonly limit: HitLimit }
  /** After every attempt to create. `leak` says what is left, unless it is confirmed that nothing is. */
  | {
      readonly type: "closed";
      readonly run: string;
      readonly livedMs: number;
      readonly leak?: string;
    };
