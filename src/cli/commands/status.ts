import { Command, Option } from "clipanion";
import type { StatusReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import type { Style } from "../../report/style.js";
import { EXIT } from "../context.js";
import { wholeNumber } from "../numbers.js";
import { ReportCommand } from "../report-command.js";

export class StatusCommand extends ReportCommand<StatusReport> {
  static override paths = [["status"]];
  static override usage = Command.Usage({
    description: "Show each template's grants, approver, cost and latest boot result",
    details: `
      It reads this machine's log of boots and any saved evidence. It starts no sandbox.
    `,
    examples: [
      ["See what needs attention", "$0 status"],
      ["Fail unless every template passed a boot this week", "$0 status --max-age 7"],
      ["Write a page for a security lead", "$0 status --format html --output status.html"],
    ],
  });

  evidence = Option.String("--evidence", {
    description: "Also read the results that `boot --evidence` saved here",
  });
  maxAge = Option.String("--max-age", {
    description: "Exit 1 unless each template passed a boot within this many days",
  });

  protected readonly formats = {
    text: async (report: StatusReport, style: Style) =>
      (await import("../../report/status/text.js")).statusText(report, style),
    markdown: async (report: StatusReport) =>
      (await import("../../report/status/markdown.js")).statusMarkdown(report),
    html: async (report: StatusReport) =>
      (await import("../../report/status/html.js")).statusHtml(report),
  };

  protected async report(options: Options) {
    const maxAgeDays = wholeNumber("--max-age", this.maxAge, 0);
    const { status } = await import("../../operations/status/index.js");
    return status({ ...options, evidence: this.evidence, maxAgeDays, env: this.context.env });
  }

  protected override exitCode({ passed }: StatusReport) {
    return passed === false ? EXIT.failed : EXIT.passed;
  }
}
