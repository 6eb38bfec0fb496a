import { Command, Option } from "clipanion";
import type { ReapReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { reapText } from "../../report/machine.js";
import { EXIT } from "../context.js";
import { ReportCommand } from "../report-command.js";

export class ReapCommand extends ReportCommand<ReapReport> {
  static override paths = [["reap"]];
  static override usage = Command.Usage({
    description: "Find and remove the sandboxes that a killed sandpact left behind",
    details: `
      It looks on every runtime that works here, or on those that you name. Without \`--yes\` it
      only lists the sandboxes. It never touches a sandbox that is still in use, or that belongs to
      another user or machine.
    `,
    examples: [
      ["List leftovers on every runtime that works here", "$0 reap"],
      ["Remove those on Docker", "$0 reap docker --yes"],
    ],
  });

  yes = Option.Boolean("--yes", false, {
    description: "Save each sandbox's work, then remove the sandbox",
  });
  force = Option.Boolean("--force", false, {
    description: "With --yes, remove a sandbox even if its work cannot be saved",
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
