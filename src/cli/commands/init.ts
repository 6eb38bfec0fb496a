import { Command, Option } from "clipanion";
import type { Options } from "../../options.js";
import { SetupCommand } from "../setup-command.js";

export class InitCommand extends SetupCommand {
  static override paths = [["init"]];
  static override usage = Command.Usage({
    description: "set up a repository with a config and a first template",
    examples: [
      ["Start", "$0 init"],
      ["Also guard every change", "$0 init --workflow --hook --codeowners @acme/security"],
    ],
  });

  runtime = Option.String("--runtime", {
    description: "The first template's runtime; by default, one that works here",
  });
  workflow = Option.Boolean("--workflow", { description: "Add a GitHub workflow" });
  hook = Option.Boolean("--hook", { description: "Add a git hook that checks each commit" });
  codeowners = Option.String("--codeowners", {
    description: "Add CODEOWNERS lines that make this user or team review gates and config",
  });

  protected async report(options: Options) {
    const { init } = await import("../../operations/setup/init.js");
    const { runtime, workflow, hook, codeowners } = this;
    const machine = { env: this.context.env };
    return init({ ...options, runtime, workflow, hook, codeowners, machine });
  }
}
