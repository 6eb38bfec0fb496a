import type { Finding } from "../generated/types.js";
import { printable } from "./printable.js";

/** A failure that sandpact can explain. Anything else that is thrown is a bug. */
export class SandpactError extends Error {
  override readonly name: string = "SandpactError";

  constructor(
    /**
     * `usage`: bad arguments or config. `refused`: the template has errors, given in `findings`.
     * `provider`: a runtime is not set up, or failed.
     */
    readonly code: "usage" | "refused" | "provider",
    message: string,
    readonly findings: readonly Finding[] = [],
  ) {
    super(message);
  }
}

/** Its message has a program's output on the lines after the first. */
export class FailureWithOutput extends SandpactError {
  constructor(cause: string, output: readonly string[]) {
    super("usage", [cause, ...output.map((line) => `  | ${printable(line)}`)].join("\n"));
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}
