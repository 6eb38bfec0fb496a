import { Command, Option } from "clipanion";
import type { ReapReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { reapText } from "../../report/machine.js";
import { EXIT } from "../context.js";
import { ReportCommand } from "../report-command.js";

export class ReapCommand extends ReportCommand<ReapReport> {
  static override paths = [["reap"]];
  static override usage = Command.Usage({
    description:
      "list the sandboxes that a killed sandpact left behind; save their work and remove them",
    details: "It never touches a live run's sandbox, or one of another user or machine.",
    examples: [
      ["List leftovers on every runtime that works here", "$0 reap"],
      ["Remove those on Docker", "$0 reap docker --yes"],
    ],
  });

  yes = Option.Boolean("--yes", false, { description: "Save each run's work, and remove them" });
  force = Option.Boolean("--force", false, {
    description: "With --yes, also remove one whose work could not be saved",
  });
  runtimes = Option.Rest({ name: "RUNTIME" });

  protected readonly formats = { text: reapText };

  protected async report(options: Options) {
    const { reap } = await import("../../operations/reap.js");
    return reap({
      ...options,
      runtimes: this.runtimes,
      remove: this.yes,
      force: this.force,
      machine: { env: this.context.env },
    });
  }

  protected override exitCode({ leftovers, skipped }: ReapReport) {
    return leftovers.some(({ error }) => error) || skipped.some(({ failed }) => failed)
      ? EXIT.unusable
      : EXIT.passed;
  }
}
