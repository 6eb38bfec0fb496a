import { Command, Option } from "clipanion";
import type { Options } from "../../options.js";
import { SetupCommand } from "../setup-command.js";

export class ArchiveCommand extends SetupCommand {
  static override paths = [["archive"]];
  static override usage = Command.Usage({
    description: "Retire a template",
    details: `
      It moves the template to \`archive/\`, where it is still validated but cannot run. It refuses
      while an active template extends it.
    `,
    examples: [["Retire a template", "$0 archive pr-agent"]],
  });

  template = Option.String({ name: "TEMPLATE" });

  protected async report(options: Options) {
    const { archive } = await import("../../operations/setup/archive.js");
    return archive(this.template, options);
  }
}
