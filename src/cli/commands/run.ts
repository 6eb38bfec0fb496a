import { Command, Option } from "clipanion";
import { codeOf, SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import type { HostTerminal } from "../../host/terminal/terminal.js";
import { runRemarks } from "../../report/run.js";
import { markThisProcess } from "../../sandbox/marker.js";
import { type Context, RUN_FAILED } from "../context.js";
import { Interruption } from "../interruption.js";
import { outlet } from "../outlet.js";
import { progressOn, promptOf } from "../prompt.js";
import { fail } from "../report-command.js";

/** As a shell reports a program whose reader has gone. */
const BROKEN_PIPE = 141;

export class RunCommand extends Command<Context> {
  static override paths = [["run"]];
  static override usage = Command.Usage({
    description: "Run a command or a coding agent in a sandbox, and save its changes as a patch",
    details: `
      It tests the sandbox's limits first, and then runs the command on a copy of your last commit.
      Your checkout is not changed unless you pass \`--merge\`. Use \`sandpact review\` to read and
      apply the patch.

      Put \`--\` before COMMAND. It exits with the command's code, 124 on a timeout, 125 if sandpact
      refuses or fails, and 128+n on signal n.
    `,
    examples: [
      ["Run a script, and keep what it changes", "$0 run local-default -- ./format.sh --all"],
      ["Give the template's agent a task", '$0 run fixer --prompt "Fix the failing test"'],
      ["Continue that run", '$0 run fixer --continue 3dae --prompt "Add a test for it"'],
      ["Use the agent interactively", "$0 run fixer --tty"],
      ["Run a shell line", "$0 run local-default --shell -- 'sort -u words >sorted'"],
    ],
  });

  config = Option.String("--config", {
    description: "Use this file instead of the project's sandpact.yaml",
  });
  prompt = Option.String("--prompt", {
    description: "Give the template's agent this task; COMMAND adds arguments",
  });
  promptFile = Option.String("--prompt-file", {
    description: "Read the prompt from this file, or from stdin for -",
  });
  tty = Option.Boolean("--tty", {
    description: "Attach a terminal; with no COMMAND, start the agent or a shell",
  });
  continue = Option.String("--continue", {
    description: "Start from the files and conversation of this saved run",
  });
  name = Option.String("--name", { description: "Name the run, to find it in sandpact review" });
  keep = Option.Array("--keep", {
    description: "Bring this path back, even if git ignores it (repeatable)",
  });
  history = Option.Boolean("--history", {
    description: "Copy the git history and tags into the sandbox too",
  });
  shell = Option.Boolean("--shell", { description: "Run COMMAND as one quoted line in sh" });
  set = Option.Array("--set", {
    description: "Tighten a compute or trustEnvelope field: path=value (repeatable)",
  });
  envFile = Option.String("--secrets-file,--env-file", {
    description: "Read the values of the template's secrets from this file",
  });
  base = Option.String("--base", {
    description: "Copy this commit into the sandbox (default: HEAD)",
  });
  copy = Option.Array("--copy", {
    description: "Copy this path in too, even if uncommitted (repeatable)",
  });
  workspace = Option.Boolean("--workspace", {
    description: "Use --no-workspace to run in an empty folder, with no patch",
  });
  branch = Option.String("--branch", { description: "Also save the changes on this new branch" });
  merge = Option.Boolean("--merge", {
    description: "Merge the changes if the run succeeds and none is flagged",
  });
  caFile = Option.String("--ca-file", {
    description: "Also trust these CA certificates (default: $SANDPACT_CA_FILE)",
  });
  canary = Option.String("--canary", {
    description: "Test blocked egress with this URL, which must not be allowed",
  });
  allowUnproven = Option.Boolean("--allow-unproven", {
    description: "Run even if blocked egress, mounts or secrets are unproven",
  });
  template = Option.String({ name: "TEMPLATE" });
  argv = Option.Rest({ name: "COMMAND" });

  async execute(): Promise<number> {
    const { cwd, env, stdin, stdout, stderr } = this.context;
    let terminal: HostTerminal | undefined;
    const write = (text: string) =>
      terminal ? terminal.whenFree(() => stderr.write(text)) : stderr.write(text);
    const say = (line: string) => write(`sandpact: ${printable(line)}\n`);
    const interruption = new Interruption({ write });
    // Its reason is the exit code.
    const unread = new AbortController();
    const lose = (error: Error) =>
      unread.abort(codeOf(error) === "EPIPE" ? BROKEN_PIPE : RUN_FAILED);
    for (const stream of [stdout, stderr]) stream.on("error", lose);
    try {
      const { run } = await import("../../operations/run/index.js");
      markThisProcess();
      terminal = this.tty ? await this.#terminal() : undefined;
      const stop = AbortSignal.any([...(terminal ? [terminal.signal] : []), unread.signal]);
      const { config, set, envFile, base, copy, workspace, branch, merge, canary } = this;
      const { name, keep, history } = this;
      const prompt = await promptOf(this, this.context);
      const result = await interruption.during((signal) =>
        run(this.template, this.#command(), {
          ...{ cwd, config, set, envFile, base, copy, workspace, branch, merge, canary },
          ...{ name, keep, history, prompt },
          continue: this.continue,
          caFile: this.caFile,
          allowUnproven: this.allowUnproven,
          machine: { env },
          signal: AbortSignal.any([signal, stop]),
          abortCode: () => interruption.exitCode ?? terminal?.signal.reason ?? unread.signal.reason,
          terminal,
          stdin: terminal?.keys ?? stdin,
          onStdout: terminal?.show ?? outlet(stdout),
          onStderr: outlet(stderr),
          onNote: say,
          onEvent: terminal ? undefined : progressOn(this.context),
        }),
      );
      for (const line of runRemarks(result, prompt !== undefined)) say(line);
      return interruption.exitCode ?? result.exitCode;
    } catch (error) {
      const isOnlyInterrupted = interruption.exitCode && !(error instanceof SandpactError);
      if (!isOnlyInterrupted) fail(error, this.context);
      return interruption.exitCode ?? RUN_FAILED;
    }
  }

  async #terminal(): Promise<HostTerminal> {
    const { stdin, stdout, env } = this.context;
    if (this.promptFile === "-")
      throw new SandpactError(
        "usage",
        "--tty needs stdin for keyboard input; give --prompt-file a file",
      );
    const { HostTerminal } = await import("../../host/terminal/terminal.js");
    const terminal = HostTerminal.of(stdin, stdout, env);
    if (terminal) return terminal;
    throw new SandpactError(
      "usage",
      "--tty needs a terminal on both stdin and stdout; in a pipe or a script, leave it out",
    );
  }

  #command(): string[] {
    const hasPrompt = (this.prompt ?? this.promptFile) !== undefined;
    if (hasPrompt && this.argv.length > (this.context.afterDashes?.length ?? 0))
      throw new SandpactError(
        "usage",
        "there are more words after the prompt: put it in quotes, and put -- before the agent's own arguments",
      );
    if (!this.shell) return this.argv;
    if (this.argv.length !== 1)
      throw new SandpactError("usage", "--shell takes one argument: put the line in quotes");
    return ["/bin/sh", "-c", ...this.argv];
  }
}
