import { Command, Option } from "clipanion";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import type { BuildReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { buildText } from "../../report/build.js";
import { lines } from "../../report/style.js";
import { markThisProcess } from "../../sandbox/marker.js";
import { Interruption } from "../interruption.js";
import { ReportCommand } from "../report-command.js";
import { exitCodeOfBoot } from "./boot.js";

export class BuildCommand extends ReportCommand<BuildReport> {
  static override paths = [["build"]];
  static override usage = Command.Usage({
    description: "Build a template's Dockerfile, then test the image",
    details: `
      It builds with Docker, Podman or E2B, and then boots the image. The template's limits do not
      apply to the build, whose steps have root and the builder's network, but no secrets.

      It exits 2 if the build fails, and otherwise as \`boot\` does.
    `,
    examples: [["Build the image if it does not exist yet", "$0 build node-tests"]],
  });

  rebuild = Option.Boolean("--rebuild", {
    description: "Build the image again, without the layer cache",
  });
  runtime = Option.String("--runtime", {
    description: "Build for this runtime instead of the template's own",
  });
  caFile = Option.String("--ca-file", {
    description: "Also trust these CA certificates when the image boots",
  });
  canary = Option.String("--canary", {
    description: "Test blocked egress with this URL, which must not be allowed",
  });
  set = Option.Array("--set", {
    description: "Tighten a compute or trustEnvelope field: path=value (repeatable)",
  });
  template = Option.String({ name: "TEMPLATE" });

  protected readonly formats = { text: buildText };
  #interruption: Interruption | undefined;

  override async execute(): Promise<number> {
    const exitCode = await super.execute();
    return this.#interruption?.exitCode ?? exitCode;
  }

  protected async report(options: Options) {
    const { build } = await import("../../operations/build.js");
    markThisProcess();
    const { rebuild, runtime, caFile, canary, set } = this;
    const { env, stderr } = this.context;
    const settings = { ...options, rebuild, runtime, caFile, canary, set, machine: { env } };
    const onProgress = (line: string) => stderr.write(lines(line));
    this.#interruption = new Interruption(stderr, "cleaning up");
    const report = await this.#interruption.during((signal) =>
      build(this.template, { ...settings, signal, onProgress }).catch((error) => {
        const isAbort = signal.aborted && error === signal.reason;
        throw isAbort ? new SandpactError("provider", "the build was interrupted") : error;
      }),
    );
    // A report may go to a file that nobody reads, and a leak must be seen.
    for (const { verdict, error } of report.boot.results)
      if (verdict === "error" && !this.sharesTerminal)
        stderr.write(lines(`sandpact: ${printable(String(error))}`));
    return report;
  }

  protected override unseen(report: BuildReport) {
    return { ...report, notes: [] };
  }

  protected override exitCode({ boot }: BuildReport) {
    return exitCodeOfBoot(boot);
  }
}
