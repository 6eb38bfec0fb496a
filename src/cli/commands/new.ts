import { Command, Option } from "clipanion";
import type { Options } from "../../options.js";
import { SetupCommand } from "../setup-command.js";

export class NewCommand extends SetupCommand {
  static override paths = [["new"]];
  static override usage = Command.Usage({
    description: "write a new, closed template",
    examples: [
      ["Write one for E2B", "$0 new pr-agent --runtime e2b"],
      ["Copy one, without its approvals", "$0 new issue-agent --from e2b-github"],
    ],
  });

  id = Option.String({ name: "ID" });
  runtime = Option.String("--runtime", {
    description: "Its runtime; by default, one that works here",
  });
  from = Option.String("--from", { description: "The template to copy" });

  protected async report(options: Options) {
    const { newTemplate } = await import("../../operations/setup/new.js");
    const { id, runtime, from } = this;
    return newTemplate(id, { ...options, runtime, from, machine: { env: this.context.env } });
  }
}
