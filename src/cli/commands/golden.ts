import { Command, Option } from "clipanion";
import type { GoldenReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { goldenText } from "../../report/golden.js";
import { EXIT } from "../context.js";
import { ReportCommand } from "../report-command.js";

export class GoldenCommand extends ReportCommand<GoldenReport> {
  static override paths = [["golden"]];
  static override usage = Command.Usage({
    description: "Test your policy and checks against example cases",
    details: `
      A golden case is a file with a valid template, one change, and exactly the findings that must
      follow. DIR is a folder of cases or one file. The default is the project's \`golden/\`, or
      else the built-in cases, which run under the default config.

      It exits 1 if a case fails, and 2 if there is none.
    `,
    examples: [["Run your own cases against your config", "$0 golden golden"]],
  });

  folder = Option.String({ name: "DIR", required: false });

  protected readonly formats = { text: goldenText };

  protected async report(options: Options) {
    const { golden } = await import("../../operations/golden/index.js");
    return golden(this.folder, options);
  }

  protected override exitCode({ summary }: GoldenReport) {
    return summary.failed > 0 ? EXIT.failed : EXIT.passed;
  }
}
