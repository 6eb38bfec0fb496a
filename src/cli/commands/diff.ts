import { Command, Option } from "clipanion";
import { SandpactError } from "../../finding/error.js";
import type { DiffReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { diffMarkdown, diffText } from "../../report/diff.js";
import { CheckingCommand } from "../checking-command.js";

export class DiffCommand extends CheckingCommand<DiffReport> {
  static override paths = [["diff"]];
  static override usage = Command.Usage({
    description: "Show the access that a change adds or removes, and fail if it is not approved",
    details: `
      \`--base\` compares your working tree with its merge base, and needs the git history. The
      policy and rules come from the old side, so a change cannot loosen its own check. Use
      \`--format markdown\` for a pull request comment.
    `,
    examples: [
      ["Compare the working tree with its merge base", "$0 diff --base origin/main"],
      ["Compare two templates", "$0 diff e2b-default e2b-github"],
    ],
  });

  base = Option.String("--base", {
    description: "Compare with the branch or commit that you will merge into",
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
