import { Command, Option } from "clipanion";
import type { UpdateReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { updateText } from "../../report/update.js";
import { EXIT } from "../context.js";
import { Interruption } from "../interruption.js";
import { ReportCommand } from "../report-command.js";

export class UpdateCommand extends ReportCommand<UpdateReport> {
  static override paths = [["update"]];
  static override usage = Command.Usage({
    description: "Fetch the shared policy and templates that your config extends",
    details: `
      It copies them to \`sandpact.shared/\`, which you then commit. It fetches with your own git
      credentials, and runs no code from that repository.
    `,
    examples: [
      ["Bring sandpact.shared/ up to date", "$0 update"],
      ["Fail if it was edited or is out of date", "$0 update --check"],
    ],
  });

  check = Option.Boolean("--check", {
    description: "Write nothing, and exit 1 if the copy is edited or out of date",
  });

  protected readonly formats = { text: updateText };

  protected async report(options: Options) {
    const { update } = await import("../../operations/update/index.js");
    return new Interruption(this.context.stderr, "cleaning up").during((signal) =>
      update({ ...options, check: this.check, signal }),
    );
  }

  protected override exitCode({ problems }: UpdateReport) {
    return problems.length > 0 ? EXIT.failed : EXIT.passed;
  }
}
