import type { Compute, TrustEnvelope } from "../generated/types.js";

/** An entry of `brokeredSecrets`, whose one host is the model's. */
export type Key = Omit<NonNullable<TrustEnvelope["brokeredSecrets"]>[number], "hosts">;

/** What a template needs to run an agent. It is only ever written into one, and grants nothing. */
export interface Preset {
  readonly title: string;
  /** The agent's program, and the npm package that has it. */
  readonly tool: string;
  readonly npmPackage: string;
  /** Other programs that it cannot work without. */
  readonly otherTools: readonly string[];
  /** The maker's own address. A gateway's is given in `env`, by the variable `urlVariable`. */
  readonly modelUrl: string;
  readonly urlVariable: string;
  readonly key: Key;
  /** In place of `key`, with the command that prints a value for it. */
  readonly subscription?: { readonly key: Key; readonly command: string };
  readonly compute: Pick<Compute, "cpu" | "memoryMb" | "timeoutSeconds">;
  /** These stop all traffic but the model's. */
  readonly env: Readonly<Record<string, string>>;
  /** Hosts that it asks for all the same, and works without. */
  readonly expectedRefusals?: readonly string[];
  /** How people name it, in lower case. */
  readonly words: readonly string[];
}
