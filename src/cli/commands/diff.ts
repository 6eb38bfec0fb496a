import { Command, Option } from "clipanion";
import { SandpactError } from "../../finding/error.js";
import type { DiffReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { diffMarkdown, diffText } from "../../report/diff.js";
import { CheckingCommand } from "../checking-command.js";

export class DiffCommand extends CheckingCommand<DiffReport> {
  static override paths = [["diff"]];
  static override usage = Command.Usage({
    description: "show what a change widens and narrows, judged by the old side's rules",
    details: "It also takes `--format markdown`, for a pull request.",
    examples: [
      ["Compare the working tree with its merge base", "$0 diff --base origin/main"],
      ["Compare two templates", "$0 diff e2b-default e2b-github"],
    ],
  });

  base = Option.String("--base", {
    description: "The branch or commit that the change is to be merged into",
  });
  changed = Option.Boolean("--changed", false, {
    description: "With --base, skip the templates that the change does not affect",
  });
  sides = Option.Rest({ name: "OLD NEW" });

  protected readonly formats = { text: diffText, markdown: diffMarkdown };

  protected async check(options: Options) {
    const { diffAgainst, diffPaths } = await import("../../operations/diff/index.js");
    const [before, after, ...extra] = this.sides;
    if (this.base !== undefined && before === undefined)
      return diffAgainst(this.base, { ...options, changed: this.changed });
    if (this.changed) throw new SandpactError("usage", "--changed needs --base REF, and no paths");
    if (this.base === undefined && before && after && extra.length === 0)
      return diffPaths(before, after, options);
    throw new SandpactError("usage", "diff takes either --base REF, or two paths: OLD NEW");
  }
}
