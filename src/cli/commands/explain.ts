import { Command, Option } from "clipanion";
import type { ExplainReport } from "../../generated/types.js";
import { explain } from "../../operations/explain.js";
import type { Options } from "../../options.js";
import { rulesMarkdown, rulesText } from "../../report/rules.js";
import { ReportCommand } from "../report-command.js";

export class ExplainCommand extends ReportCommand<ExplainReport> {
  static override paths = [["explain"]];
  static override usage = Command.Usage({
    description: "Explain a rule with examples, or list all rules",
    examples: [["Explain one rule", "$0 explain mount-forbidden"]],
  });

  rule = Option.String({ name: "RULE", required: false });

  protected readonly formats = { text: rulesText, markdown: rulesMarkdown };

  protected report(options: Options) {
    return explain(this.rule, options);
  }
}
