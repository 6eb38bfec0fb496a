import { Option } from "clipanion";
import type { ValidateReport } from "../generated/types.js";
import type { Options } from "../options.js";
import type { CheckReport } from "../report/ci/check-run.js";
import { leftOutLines } from "../report/findings.js";
import { EXIT } from "./context.js";
import { wholeNumber } from "./numbers.js";
import { type Formatter, ReportCommand } from "./report-command.js";

const CI_FORMATS = ["sarif", "github", "gitlab", "junit"] as const;

/** A command that fails on an error finding, or on too many warnings. */
export abstract class CheckingCommand<Report extends CheckReport> extends ReportCommand<Report> {
  maxWarnings = Option.String("--max-warnings", {
    description: "Fail if there are more warnings than this",
  });
  #mostWarnings = Infinity;

  protected abstract check(options: Options): Promise<Report>;

  protected report(options: Options): Promise<Report> {
    this.#mostWarnings = wholeNumber("--max-warnings", this.maxWarnings, 0) ?? Infinity;
    return this.check(options);
  }

  protected override sharedFormats(): Record<string, Formatter<Report>> {
    const formats = super.sharedFormats();
    for (const name of CI_FORMATS) {
      formats[name] = async (report) => {
        const { formatForCi } = await import("./ci-formats.js");
        // These formats have no place for it.
        const { leftOut }: Pick<ValidateReport, "leftOut" | "summary"> = report;
        for (const line of leftOutLines(leftOut)) this.context.stderr.write(`sandpact: ${line}\n`);
        return formatForCi(name, report, { command: this.path.join(" "), cwd: this.context.cwd });
      };
    }
    return formats;
  }

  protected override exitCode({ summary: { errors, warnings } }: Report): number {
    const tooManyWarnings = warnings > this.#mostWarnings;
    if (tooManyWarnings)
      this.context.stderr.write(
        `sandpact: there are more warnings than --max-warnings ${this.maxWarnings} allows\n`,
      );
    return errors > 0 || tooManyWarnings ? EXIT.failed : EXIT.passed;
  }
}
