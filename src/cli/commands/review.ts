import { pipeline } from "node:stream/promises";
import { Command, Option } from "clipanion";
import { codeOf } from "../../finding/error.js";
import type { ReviewReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import {
  appliedText,
  droppedText,
  logText,
  patchText,
  runsText,
  runText,
} from "../../report/review.js";
import { styleFor } from "../../report/style.js";
import { EXIT, wantsColor } from "../context.js";
import { Interruption } from "../interruption.js";
import { fail, ReportCommand } from "../report-command.js";

const operations = () => import("../../operations/review.js");

class ListRunsCommand extends ReportCommand<ReviewReport> {
  static override paths = [["review"]];
  static override usage = Command.Usage({
    description: "List saved runs, to read, apply or drop their changes",
    details: `
      An ID is a run's name, or any prefix of its id that only one run has.
    `,
    examples: [
      ["Read a run's patch; a prefix of its id is enough", "$0 review show ID"],
      ["Read what its agent or command said", "$0 review log ID"],
      ["Apply its patch", "$0 review apply ID"],
      ["Remove the run", "$0 review drop ID"],
    ],
  });

  protected readonly formats = { text: runsText };

  protected async report(options: Options) {
    return (await operations()).listRuns(options);
  }

  protected override exitCode({ unreadable = [] }: ReviewReport) {
    return unreadable.length > 0 ? EXIT.unusable : EXIT.passed;
  }
}

class ShowRunCommand extends ReportCommand<ReviewReport> {
  static override paths = [["review", "show"]];
  static override usage = Command.Usage({
    description: "Print a run's warnings, details and patch",
    examples: [["A prefix of the run's id is enough", "$0 review show 3dae"]],
  });

  id = Option.String({ name: "ID" });
  #hasPatch = false;

  protected readonly formats = {
    text: (...[report, style]: Parameters<typeof runText>) => {
      this.#hasPatch = Boolean(report.runs[0]?.patch);
      return runText(report, style);
    },
  };

  protected async report(options: Options) {
    return (await operations()).showRun(this.id, options);
  }

  /** The patch follows the text report as a stream, since it may be large. */
  override async execute() {
    const code = await super.execute();
    if (!this.#hasPatch) return code;
    const { stdout, cwd } = this.context;
    const lines = (await operations()).patchLines(this.id, { cwd });
    const style = styleFor(wantsColor(this.context, stdout, this.color));
    return pipeline(patchText(lines, style), stdout, { end: false }).then(
      () => code,
      (error) => (codeOf(error) === "EPIPE" ? code : fail(error, this.context, this.color)),
    );
  }
}

class LogOfRunCommand extends ReportCommand<ReviewReport> {
  static override paths = [["review", "log"]];
  static override usage = Command.Usage({
    description: "Print a run's prompt, messages, tool calls and output",
    examples: [["A prefix of the run's id is enough", "$0 review log 3dae"]],
  });

  id = Option.String({ name: "ID" });

  protected readonly formats = { text: logText };

  protected async report(options: Options) {
    return (await operations()).logOfRun(this.id, options);
  }
}

class ApplyRunCommand extends ReportCommand<ReviewReport> {
  static override paths = [["review", "apply"]];
  static override usage = Command.Usage({
    description: "Apply a run's patch to your working tree",
    details: `
      It applies the whole patch or nothing, and stages nothing. It exits 1 if the patch does not
      apply.
    `,
    examples: [["A prefix of the run's id is enough", "$0 review apply 3dae"]],
  });

  id = Option.String({ name: "ID" });

  protected readonly formats = { text: appliedText };

  protected async report(options: Options) {
    const { applyRun } = await operations();
    const interruption = new Interruption(this.context.stderr, "finishing the apply");
    return interruption.during(() => applyRun(this.id, options));
  }

  protected override exitCode({ applied }: ReviewReport) {
    return applied ? EXIT.passed : EXIT.failed;
  }
}

class DropRunCommand extends ReportCommand<ReviewReport> {
  static override paths = [["review", "drop"]];
  static override usage = Command.Usage({
    description: "Delete a saved run",
    examples: [["A prefix of the run's id is enough", "$0 review drop 3dae"]],
  });

  id = Option.String({ name: "ID" });

  protected readonly formats = { text: droppedText };

  protected async report(options: Options) {
    return (await operations()).dropRun(this.id, options);
  }
}

export const REVIEW_COMMANDS = [
  ListRunsCommand,
  ShowRunCommand,
  LogOfRunCommand,
  ApplyRunCommand,
  DropRunCommand,
];
