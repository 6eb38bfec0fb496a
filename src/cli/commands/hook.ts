import { Command } from "clipanion";
import { SandpactError } from "../../finding/error.js";
import { objectionText } from "../../report/objection.js";
import { type Context, EXIT } from "../context.js";
import { fail } from "../report-command.js";

/** The one code on which Claude Code stops a tool and shows stderr to the model. A failure has it too. */
const BLOCKS = EXIT.unusable;

export class HookCommand extends Command<Context> {
  static override paths = [["hook", "claude-code"]];
  static override usage = Command.Usage({
    description: "Check Claude Code's template edits, and block its commits while one fails",
    details: `
      Claude Code runs this as a hook, and passes one event on stdin. It exits 2 with the reason on
      stderr if a check fails, and otherwise exits 0 and prints nothing.
    `,
    examples: [["Try it on a saved event", "$0 hook claude-code < event.json"]],
  });

  async execute(): Promise<number> {
    const { cwd, stdin, stderr } = this.context;
    try {
      if ("isTTY" in stdin && stdin.isTTY)
        throw new SandpactError(
          "usage",
          "hook reads an event from stdin, which is a terminal here; it is meant to be run by a coding agent",
        );
      const { answerEvent } = await import("../../operations/hook/claude-code.js");
      const objection = await answerEvent(Buffer.concat(await stdin.toArray()), cwd);
      if (!objection) return EXIT.passed;
      stderr.write(objectionText(objection));
      return BLOCKS;
    } catch (error) {
      return fail(error, this.context, false);
    }
  }
}
