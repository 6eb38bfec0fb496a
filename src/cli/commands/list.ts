import { Command, Option } from "clipanion";
import type { ListReport } from "../../generated/types.js";
import { list } from "../../operations/list.js";
import type { Options } from "../../options.js";
import { listText } from "../../report/templates.js";
import { ReportCommand } from "../report-command.js";

export class ListCommand extends ReportCommand<ListReport> {
  static override paths = [["list"]];
  static override usage = Command.Usage({
    description: "List your templates and the built-in ones",
    examples: [["List every template that you can use here", "$0 list"]],
  });

  targets = Option.Rest({ name: "PATH" });

  protected readonly formats = { text: listText };

  protected report(options: Options) {
    return list(this.targets, options);
  }
}
