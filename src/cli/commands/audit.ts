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
    description: "Show what your existing container configs and coding agents are allowed to do",
    details: `
      It reads dev container, compose, Fly, E2B and Kubernetes files, and the settings of Claude
      Code, Codex, Cursor, Gemini CLI and sandbox-runtime. It lists each permission as a grant, such
      as \`egress:*\` for open internet access, and reports the dangerous ones.

      Name files or folders, or \`-\` for stdin. The default is the working directory. It needs no
      config and no network, and runs nothing. It exits 1 if it finds an error.
    `,
    examples: [
      ["Audit this folder", "$0 audit"],
      ["Show every detail", "$0 audit --verbose"],
      ["Audit a rendered chart from stdin", "helm template ./chart | $0 audit -"],
      ["Rank many repositories on one page", "$0 audit ~/src --format html > audit.html"],
      ["Fail only on new findings", '$0 audit --waive "Known at adoption." --until 2030-06-30'],
    ],
  });

  verbose = Option.Boolean("--verbose", false, {
    description: "Show every grant, and do not group repeated findings",
  });
  waive = Option.String("--waive", {
    description: "Accept the current findings in sandpact.yaml, with this reason",
  });
  until = Option.String("--until", {
    description: "Set the last day of those waivers, as YYYY-MM-DD",
  });
  rule = Option.String("--rule", { description: "Waive only the findings of this rule" });
  subject = Option.String("--subject", {
    description: "Waive only the findings with this subject, such as cap:SYS_PTRACE",
  });
  sandbox = Option.String("--sandbox", {
    description: "Waive only the findings of this service, pod or agent",
  });
  waivers = Option.Boolean("--waivers", true, {
    description: "Use --no-waivers to show waived findings too",
  });
  targets = Option.Rest({ name: "PATH" });

  protected readonly formats = {
    text: (report: AuditReport, style: Style) => auditText(report, style, this.verbose),
    markdown: (report: AuditReport) => auditMarkdown(report, this.verbose),
    html: (report: AuditReport) => auditHtml(report, this.verbose),
  };

  protected async check(options: Options) {
    const { waive: reason, until: expires, targets, waivers } = this;
    const only = { rule: this.rule, subject: this.subject, sandbox: this.sandbox };
    const [picker] = Object.entries(only).find(([, value]) => value !== undefined) ?? [];
    if (picker && reason === undefined)
      throw new SandpactError("usage", `--${picker} chooses what to waive, so it needs --waive`);
    const readsStdin = targets.includes("-");
    if (readsStdin && targets.length > 1)
      throw new SandpactError("usage", "- reads stdin, and cannot be combined with another PATH");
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
      throw new SandpactError("usage", "--waive REASON and --until DATE go together; give both");
    if (!waivers) throw new SandpactError("usage", "--waive contradicts --no-waivers");
    const { waive } = await import("../../operations/audit/waive.js");
    return waive(targets, { reason, expires }, only, options);
  }
}
