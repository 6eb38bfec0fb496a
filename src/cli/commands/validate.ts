import { Command, Option } from "clipanion";
import type { ValidateReport } from "../../generated/types.js";
import { validate } from "../../operations/validate.js";
import type { Options } from "../../options.js";
import { fixedLines, validateText } from "../../report/findings.js";
import { validateMarkdown } from "../../report/markdown.js";
import { lines, styleFor } from "../../report/style.js";
import { CheckingCommand } from "../checking-command.js";
import { EXIT } from "../context.js";

export class ValidateCommand extends CheckingCommand<ValidateReport> {
  static override paths = [["validate"]];
  static override usage = Command.Usage({
    description: "Check templates against the rules, their approvals and your policy",
    details: `
      A PATH is a project (a folder with a sandpact.yaml), a templates folder, a template's folder
      or file, or a quoted glob. The default is the current project. Naming a template also checks
      those that extend it.

      It exits 1 if it finds an error, and 2 if the config is invalid or there is nothing to check.
      \`sandpact explain RULE\` says more about a finding.

      \`--fix\` edits only the templates that are checked, and then reports what is left. It cannot
      be combined with \`--staged\`.
    `,
    examples: [
      ["Check the whole project", "$0 validate"],
      ["Check one template and those that extend it", "$0 validate templates/pr-agent"],
      ["Check what the next commit will hold", "$0 validate --staged"],
      ["Remove repeated hosts and the like", "$0 validate --fix"],
    ],
  });

  waivers = Option.Boolean("--waivers", true, {
    description: "Use --no-waivers to show waived findings too",
  });
  staged = Option.Boolean("--staged", false, {
    description: "Check the staged files instead of the working tree",
  });
  changed = Option.Boolean("--changed", false, {
    description: "Skip the templates that the changes since HEAD do not affect",
  });
  fix = Option.Boolean("--fix", false, {
    description: "Fix what can be fixed without adding any access",
  });
  targets = Option.Rest({ name: "PATH" });

  protected readonly formats = { text: validateText, markdown: validateMarkdown };

  protected async check(options: Options) {
    const { waivers, staged, changed, fix } = this;
    const report = await validate(this.targets, { ...options, waivers, staged, changed, fix });
    // The other formats have no place for what was changed.
    const isTold = this.output !== undefined || ["text", "json"].includes(this.format ?? "text");
    if (report.fixed && !isTold)
      this.context.stderr.write(lines(fixedLines(report.fixed, styleFor(false))));
    return report;
  }

  protected override exitCode(report: ValidateReport): number {
    const code = super.exitCode(report);
    if (this.staged && code !== EXIT.passed)
      this.context.stderr.write(
        "sandpact: this is the git index; correct the files, then `git add` them\n",
      );
    return code;
  }
}
