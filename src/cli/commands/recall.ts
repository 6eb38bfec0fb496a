import { Command, Option } from "clipanion";
import type { RecallReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { recallText } from "../../report/recall.js";
import { wholeNumber } from "../numbers.js";
import { ReportCommand } from "../report-command.js";

export class RecallCommand extends ReportCommand<RecallReport> {
  static override paths = [["recall"]];
  static override usage = Command.Usage({
    description: "Search templates, READMEs, approvals and rules",
    examples: [["Find why a host was allowed", '$0 recall "why may it call api.github.com"']],
  });

  limit = Option.String("--limit", { description: "Show at most this many results (default: 5)" });
  query = Option.Rest({ name: "QUERY", required: 1 });

  protected readonly formats = { text: recallText };

  protected async report(options: Options) {
    const { recall } = await import("../../operations/recall/index.js");
    const limit = wholeNumber("--limit", this.limit, 1);
    return recall(this.query.join(" "), { ...options, limit });
  }
}
