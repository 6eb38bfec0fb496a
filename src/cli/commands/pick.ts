import { Command, Option } from "clipanion";
import type { PickReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { pickText } from "../../report/pick.js";
import { EXIT } from "../context.js";
import { wholeNumber } from "../numbers.js";
import { ReportCommand } from "../report-command.js";

export class PickCommand extends ReportCommand<PickReport> {
  static override paths = [["pick"]];
  static override usage = Command.Usage({
    description: "choose a runtime and a template for a task",
    details: "If no template covers the stated needs, it names the nearest and exits 1.",
    examples: [
      ["Choose by the task's words", '$0 pick "run an untrusted eval script"'],
      ["Find one for a coding agent", '$0 pick "run claude code on my repo"'],
      [
        "Choose the narrowest that covers some needs",
        '$0 pick "review a change" --tool git --egress api.github.com',
      ],
    ],
  });

  tools = Option.Array("--tool", {
    description: "A program that the task needs: NAME or NAME@RANGE",
  });
  egress = Option.Array("--egress", { description: "A host that it must reach" });
  requests = Option.Array("--request", {
    description: "A request that it must make: METHOD:HOST/PATH",
  });
  secrets = Option.Array("--secret", {
    description: "A secret that it must read, NAME, or only use, NAME@HOST[/HEADER]",
  });
  timeout = Option.String("--timeout", { description: "The seconds that it needs" });
  task = Option.String({ name: "TASK" });

  protected readonly formats = { text: pickText };

  protected async report(options: Options) {
    const { pick } = await import("../../operations/pick/index.js");
    const { tools, egress, requests, secrets } = this;
    return pick(this.task, {
      ...options,
      tools,
      egress,
      requests,
      secrets,
      timeoutSeconds: wholeNumber("--timeout", this.timeout, 1),
    });
  }

  protected override exitCode({ lacks }: PickReport) {
    return lacks.length > 0 ? EXIT.failed : EXIT.passed;
  }
}
