import { Command, Option } from "clipanion";
import type { Options } from "../../options.js";
import { SetupCommand } from "../setup-command.js";

export class InitCommand extends SetupCommand {
  static override paths = [["init"]];
  static override usage = Command.Usage({
    description: "Set up a repository with a config and a first template",
    details: `
      It keeps the files that you already have, so it is safe to run again. \`--workflow\` needs
      sandpact in your package-lock.json.
    `,
    examples: [
      ["Write a config and a first template", "$0 init"],
      [
        "Also check every commit and pull request",
        "$0 init --workflow --hook --codeowners @acme/security",
      ],
    ],
  });

  runtime = Option.String("--runtime", {
    description: "Use this runtime (default: one that works on this machine)",
  });
  workflow = Option.Boolean("--workflow", {
    description: "Add a GitHub workflow that checks each pull request",
  });
  hook = Option.Boolean("--hook", { description: "Add a git hook that checks each commit" });
  codeowners = Option.String("--codeowners", {
    description: "Make this user or team the code owner of approvals and config",
  });

  protected async report(options: Options) {
    const { init } = await import("../../operations/setup/init.js");
    const { runtime, workflow, hook, codeowners } = this;
    const machine = { env: this.context.env };
    return init({ ...options, runtime, workflow, hook, codeowners, machine });
  }
}
