import { Command, Option } from "clipanion";
import type { DoctorReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { doctorText } from "../../report/machine.js";
import { EXIT } from "../context.js";
import { ReportCommand } from "../report-command.js";

export class DoctorCommand extends ReportCommand<DoctorReport> {
  static override paths = [["doctor"]];
  static override usage = Command.Usage({
    description: "Check which runtimes work on this machine, and how to fix the others",
    details: `
      A runtime is what runs a sandbox, such as bubblewrap, Docker or E2B. It contacts no cloud, and
      exits 1 only if a runtime that you name does not work.
    `,
    examples: [
      ["Check every runtime", "$0 doctor"],
      ["Fail unless Docker works", "$0 doctor docker"],
    ],
  });

  runtimes = Option.Rest({ name: "RUNTIME" });

  protected readonly formats = { text: doctorText };

  protected async report(options: Options) {
    const { doctor } = await import("../../operations/doctor.js");
    return doctor({ ...options, runtimes: this.runtimes, machine: { env: this.context.env } });
  }

  protected override exitCode({ runtimes }: DoctorReport) {
    return this.runtimes.length > 0 && runtimes.some(({ works }) => !works)
      ? EXIT.failed
      : EXIT.passed;
  }
}
