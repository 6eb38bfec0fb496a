import { Command, Option } from "clipanion";
import { SandpactError } from "../../finding/error.js";
import type { AuditReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { auditHtml } from "../../report/audit/html.js";
import { auditMarkdown } from "../../report/audit/markdown.js";
import { auditText } from "../../report/audit/text.js";
import type { Style } from "../../report/style.js";
import { CheckingCommand } from "../checking-command.js";

export class AuditCommand extends CheckingCommand<AuditReport> {
  static override paths = [["audit"]];
  static override usage = Command.Usage({
    description: "show what your containers' configs and coding agents' settings grant",
    details:
      "It reads dev container, compose, Fly, E2B and Kubernetes files, and the settings of Claude Code, Codex, Cursor, Gemini CLI and sandbox-runtime. It needs no config and no network, and runs nothing. It also takes `--format markdown` and `--format html`.",
    examples: [
      ["Audit this folder", "$0 audit"],
      ["Leave nothing out", "$0 audit --verbose"],
      ["Audit a rendered chart from stdin", "helm template ./chart | $0 audit -"],
      ["Rank many repositories on one page", "$0 audit ~/src --format html > audit.html"],
      ["Fail only on new findings", '$0 audit --waive "Known at adoption." --until 2030-06-30'],
    ],
  });

  verbose = Option.Boolean("--verbose", false, {
    description: "Show every grant and every repeat of a finding",
  });
  waive = Option.String("--waive", {
    description: "Record today's findings in sandpact.yaml as waivers, with this reason",
  });
  until = Option.String("--until", { description: "The last day of those waivers, as YYYY-MM-DD" });
  waivers = Option.Boolean("--waivers", true, {
    description: "--no-waivers also shows what waivers hide",
  });
  targets = Option.Rest({ name: "PATH" });

  protected readonly formats = {
    text: (report: AuditReport, style: Style) => auditText(report, style, this.verbose),
    markdown: (report: AuditReport) => auditMarkdown(report, this.verbose),
    html: (report: AuditReport) => auditHtml(report, this.verbose),
  };

  protected async check(options: Options) {
    const { waive: reason, until: expires, targets, waivers } = this;
    const readsStdin = targets.includes("-");
    if (readsStdin && targets.length > 1)
      throw new SandpactError("usage", "- reads stdin, and goes with no other PATH");
    if (reason === undefined && expires === undefined) {
      const { audit, auditStdin } = await import("../../operations/audit/index.js");
      if (!readsStdin) return audit(targets, { ...options, waivers });
      const { readStdin } = await import("../../document/stdin.js");
      return auditStdin(await readStdin(this.context.stdin), { ...options, waivers });
    }
    if (readsStdin)
      throw new SandpactError(
        "usage",
        "--waive names files, so it cannot take stdin: save the text in a file, and audit that",
      );
    if (reason === undefined || expires === undefined)
      throw new SandpactError("usage", "--waive REASON and --until DATE go together");
    if (!waivers) throw new SandpactError("usage", "--waive contradicts --no-waivers");
    const { waive } = await import("../../operations/audit/waive.js");
    return waive(targets, { reason, expires }, options);
  }
}
