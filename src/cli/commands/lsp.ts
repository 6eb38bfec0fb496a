import { Command, Option } from "clipanion";
import type { Context } from "../context.js";

export class LspCommand extends Command<Context> {
  static override paths = [["lsp"]];
  static override usage = Command.Usage({
    description: "Show findings in your editor as you type",
    details:
      "It is a language server, which your editor starts. It checks unsaved text as `validate` and `audit` would, changes no file, and runs nothing from your repository.",
    examples: [["The command to give your editor", "$0 lsp"]],
  });

  stdio = Option.Boolean("--stdio", {
    description: "Talk over stdin and stdout, which is also the default",
  });
  // The library reads this from the process's arguments.
  clientProcessId = Option.String("--clientProcessId", {
    description: "Exit when the process with this id is gone",
  });

  async execute(): Promise<number> {
    const { serve } = await import("../../lsp/server.js");
    return serve(this.context);
  }
}
