import { SandpactError } from "../finding/error.js";
import type { ResolvedTemplate } from "../resolved-template.js";
import type { RunOptions } from "../work.js";
import type { Earlier } from "../workspace/earlier.js";
import { commandJob, type Job } from "../workspace/job.js";

interface Request extends Pick<RunOptions, "prompt" | "terminal"> {
  readonly argv: readonly string[];
  readonly earlier?: Earlier;
}

const SHELL = ["/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"];

/** A prompt, or a terminal with no command, starts the template's agent. */
export function jobFor({ id }: ResolvedTemplate, { argv, prompt }: Request): Job {
  if (prompt !== undefined) throw new SandpactError("usage", `${id} names no agent`);
  return commandJob(argv.length > 0 ? argv : SHELL);
}
