import { Command, Option } from "clipanion";
import { SandpactError } from "../../finding/error.js";
import type { CompareReport, PlanReport } from "../../generated/types.js";
import type { CodePlan } from "../../operations/plan.js";
import type { Options } from "../../options.js";
import { compareText } from "../../report/compare.js";
import { planRemarks, planText, planYaml } from "../../report/plan.js";
import { planPython, planTypescript } from "../../report/plan-code.js";
import type { Style } from "../../report/style.js";
import { EXIT } from "../context.js";
import { ReportCommand } from "../report-command.js";

export class PlanCommand extends ReportCommand<PlanReport | CompareReport> {
  static override paths = [["plan"]];
  static override usage = Command.Usage({
    description: "Show how a sandbox would be created, what is enforced and what it costs",
    details: `
      It creates nothing and needs no API key. It exits 1 if the template may not run, or with
      \`--compare\`, if it may run on no runtime.

      \`--format yaml\` prints only the create options. \`python\` and \`typescript\` print a call
      to E2B's SDK, which reads its secrets from your environment. These three print nothing unless
      the plan is approved.
    `,
    examples: [
      ["Plan a built-in template", "$0 plan e2b-default"],
      ["See which runtimes can enforce it, and at what price", "$0 plan e2b-github --compare"],
      ["Plan it with a shorter lifetime", "$0 plan e2b-default --set compute.timeoutSeconds=60"],
      ["Print manifests for kubectl", "$0 plan kubernetes-default --format yaml"],
      ["Create it from your own code", "$0 plan e2b-default --format python"],
    ],
  });

  set = Option.Array("--set", {
    description: "Tighten a compute or trustEnvelope field: path=value (repeatable)",
  });
  runtime = Option.String("--runtime", {
    description: "Try the template on this runtime instead of its own",
  });
  compare = Option.Boolean("--compare", {
    description: "Compare enforcement and price on every runtime",
  });
  template = Option.String({ name: "TEMPLATE" });

  protected readonly formats = {
    text: (report: PlanReport | CompareReport, style: Style) =>
      "runtimes" in report ? compareText(report, style) : planText(report, style),
    // `report` gives each of these the kind of plan that it takes.
    yaml: (report: object) => planYaml(report as PlanReport),
    python: (report: object) => planPython(report as CodePlan),
    typescript: (report: object) => planTypescript(report as CodePlan),
  };

  protected override aside(report: PlanReport | CompareReport, style: Style) {
    return "runtimes" in report ? "" : planRemarks(report, style);
  }

  protected async report(options: Options) {
    const { template, set, runtime, format } = this;
    const isCode = format === "python" || format === "typescript";
    if (this.compare && (isCode || format === "yaml"))
      throw new SandpactError("usage", `--compare has no ${format} format`);
    if (this.compare && runtime !== undefined)
      throw new SandpactError("usage", "--compare covers every runtime, so it takes no --runtime");
    if (this.compare) {
      const { compare } = await import("../../operations/compare.js");
      return compare(template, { ...options, set });
    }
    const { plan, planForCode } = await import("../../operations/plan.js");
    return (isCode ? planForCode : plan)(template, { ...options, set, runtime });
  }

  protected override exitCode(report: PlanReport | CompareReport) {
    const plans = "runtimes" in report ? report.runtimes : [report];
    return plans.some(({ approved }) => approved) ? EXIT.passed : EXIT.failed;
  }
}
