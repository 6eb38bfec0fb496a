import { Command, Option } from "clipanion";
import type { ShowReport } from "../../generated/types.js";
import { show } from "../../operations/show.js";
import type { Options } from "../../options.js";
import type { Style } from "../../report/style.js";
import { showText } from "../../report/templates.js";
import { ReportCommand } from "../report-command.js";

export class ShowCommand extends ReportCommand<ShowReport> {
  static override paths = [["show"]];
  static override usage = Command.Usage({
    description: "Print a template with its inherited values and its grants",
    details: `
      A grant is one permission, such as \`egress:api.github.com\` or \`secret:GH_TOKEN\`. TEMPLATE
      is a path, the id of one of your templates, or a built-in id.
    `,
    examples: [["Show a built-in template", "$0 show e2b-github"]],
  });

  template = Option.String({ name: "TEMPLATE" });

  protected readonly formats = {
    text: (report: ShowReport, style: Style) => showText(report, style, this.template),
  };

  protected report(options: Options) {
    return show(this.template, options);
  }
}
