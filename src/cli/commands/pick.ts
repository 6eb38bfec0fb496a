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
    description: "Suggest a template and a runtime for a task",
    details: `
      It offers only active templates that pass \`validate\`, and prefers yours to the built-in
      ones.

      Without flags, it matches the task's words against each template's keywords and runtime. A tie
      goes to the stronger isolation, and the word "untrusted" always gets a VM. A task that names
      Claude, Codex or a coding agent gets only a template of yours that can run that agent.

      With flags, it picks the narrowest template that meets every need. A tie goes to the fewest
      grants, then the lowest price. An accepted gap in egress does not count as access to a host.
      If no template fits, it names the nearest and exits 1.
    `,
    examples: [
      ["Choose by the task's words", '$0 pick "run an untrusted eval script"'],
      ["Find one for a coding agent", '$0 pick "run claude code on my repo"'],
      [
        "Find the narrowest template with a tool and a host",
        '$0 pick "review a change" --tool git --egress api.github.com',
      ],
    ],
  });

  tools = Option.Array("--tool", {
    description: "Require a program, as NAME or NAME@RANGE (repeatable)",
  });
  egress = Option.Array("--egress", {
    description: "Require access to this whole host (repeatable)",
  });
  requests = Option.Array("--request", {
    description: "Require one request, as METHOD:HOST/PATH (repeatable)",
  });
  secrets = Option.Array("--secret", {
    description: "Require a secret to read (NAME) or send (NAME@HOST[/HEADER])",
  });
  timeout = Option.String("--timeout", {
    description: "Require a lifetime of at least this many seconds",
  });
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
