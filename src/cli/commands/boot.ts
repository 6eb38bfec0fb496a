import { Command, Option } from "clipanion";
import { printable } from "../../finding/printable.js";
import type { BootReport, BootResult } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { bootText, headline } from "../../report/boot.js";
import { bootJunit } from "../../report/ci/boot-junit.js";
import { lines, styleFor } from "../../report/style.js";
import { markThisProcess } from "../../sandbox/marker.js";
import { EXIT, wantsColor } from "../context.js";
import { Interruption } from "../interruption.js";
import { wholeNumber } from "../numbers.js";
import { ReportCommand } from "../report-command.js";

export class BootCommand extends ReportCommand<BootReport> {
  static override paths = [["boot"]];
  static override usage = Command.Usage({
    description: "Start a real sandbox, test its limits from inside, and destroy it",
    details: `
      Name one or more templates, or pass \`--all\`. It runs small tests, called probes, such as
      trying to reach a host that should be blocked. Only the probes run, and secrets have dummy
      values. A cloud runtime needs its API key, and bills you for the time.

      It exits 1 if a probe fails or the template may not run, 2 if the runtime fails, and 3 if
      nothing failed but a probe was inconclusive.
    `,
    examples: [
      ["Test a built-in template on this machine", "$0 boot local-default"],
      ["Try every template on Docker", "$0 boot --all --runtime docker --concurrency 2"],
      ["Keep evidence for an auditor", "$0 boot --all --evidence evidence"],
    ],
  });

  all = Option.Boolean("--all", { description: "Boot every active template of the project" });
  concurrency = Option.String("--concurrency", {
    description: "Boot at most this many sandboxes at once (default: 4)",
  });
  runtime = Option.String("--runtime", {
    description: "Try the template on this runtime instead of its own",
  });
  caFile = Option.String("--ca-file", {
    description: "Also trust these CA certificates (default: $SANDPACT_CA_FILE)",
  });
  canary = Option.String("--canary", {
    description: "Test blocked egress with this URL, which must not be allowed",
  });
  evidence = Option.String("--evidence", {
    description: "Save each result in this folder, as an in-toto attestation",
  });
  set = Option.Array("--set", {
    description: "Tighten a compute or trustEnvelope field: path=value (repeatable)",
  });
  templates = Option.Rest({ name: "TEMPLATE" });

  protected readonly formats = { text: bootText, junit: bootJunit };
  #interruption: Interruption | undefined;

  protected async report(options: Options) {
    const { boot } = await import("../../operations/boot.js");
    markThisProcess();
    const { all, runtime, canary, caFile, evidence, set, context } = this;
    const concurrency = wholeNumber("--concurrency", this.concurrency, 1);
    const settings = {
      ...options,
      all,
      runtime,
      canary,
      caFile,
      evidence,
      set,
      concurrency,
      machine: { env: context.env },
    };
    this.#interruption = new Interruption(context.stderr);
    return this.#interruption.during((signal) =>
      boot(this.templates, { ...settings, signal, onResult: this.#progress }),
    );
  }

  readonly #progress = (result: BootResult, done: number, total: number) => {
    const { stderr } = this.context;
    const style = styleFor(wantsColor(this.context, stderr, this.color));
    if (this.all || total > 1) stderr.write(lines(`[${done}/${total}] ${headline(result, style)}`));
    // A report may go to a file that nobody reads, and a leak must be seen.
    if (result.verdict === "error" && !this.sharesTerminal)
      stderr.write(
        lines(`${style.red("sandpact")}: ${printable(`${result.template}: ${result.error}`)}`),
      );
  };

  protected override exitCode(report: BootReport) {
    return this.#interruption?.exitCode ?? exitCodeOfBoot(report);
  }
}

export function exitCodeOfBoot({ results }: BootReport): number {
  const has = (...verdicts: BootResult["verdict"][]) =>
    results.some(({ verdict }) => verdicts.includes(verdict));
  if (has("error")) return EXIT.unusable;
  if (has("broken", "refused")) return EXIT.failed;
  return has("unproven") ? EXIT.unproven : EXIT.passed;
}
