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
    description: "boot the real sandbox, probe its envelope from inside, and destroy it",
    details: "It exits 1 if a promise is broken, and 3 if none is but one could not be proven.",
    examples: [
      ["Prove a sandbox on this machine", "$0 boot local-default"],
      ["Try every template's envelope on Docker", "$0 boot --all --runtime docker --concurrency 2"],
      ["Keep evidence for an auditor", "$0 boot --all --evidence evidence"],
    ],
  });

  override format = Option.String("--format", { description: "text (the default), json or junit" });
  all = Option.Boolean("--all", { description: "Boot every active template of the root" });
  concurrency = Option.String("--concurrency", {
    description: "The most sandboxes at one time (4)",
  });
  runtime = Option.String("--runtime", { description: "Try the same envelope on another runtime" });
  caFile = Option.String("--ca-file", {
    description: "More roots to trust, in the sandbox and at the proxy",
  });
  canary = Option.String("--canary", {
    description: "A URL outside, which the sandbox must not reach",
  });
  evidence = Option.String("--evidence", {
    description: "Write an in-toto Statement for each template in this folder",
  });
  set = Option.Array("--set", {
    description: "Narrow a compute or trustEnvelope field: path=value",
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
    if (result.verdict === "error")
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
