import { Command, Option } from "clipanion";
import { isError } from "../../finding/finding.js";
import type { ImportReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { importText } from "../../report/import.js";
import { EXIT } from "../context.js";
import { ReportCommand } from "../report-command.js";

export class ImportCommand extends ReportCommand<ImportReport> {
  static override paths = [["import"]];
  static override usage = Command.Usage({
    description: "Create a template from a dev container, compose, Fly, E2B or Kubernetes file",
    details: `
      The new template grants what the file allows, and the file is not changed. It exits 1 if the
      template has an error, or if the file allows something that no template can grant.
    `,
    examples: [
      ["Import a dev container", "$0 import .devcontainer/devcontainer.json"],
      ["Import one service", "$0 import compose.yaml --sandbox agent --id pr-agent"],
    ],
  });

  file = Option.String({ name: "FILE" });
  id = Option.String("--id", { description: "Give the new template this id" });
  sandbox = Option.String("--sandbox", {
    description: "Import this service or pod, if the file has several",
  });

  protected readonly formats = { text: importText };

  protected async report(options: Options) {
    const { importFile } = await import("../../operations/import/index.js");
    return importFile(this.file, { ...options, id: this.id, sandbox: this.sandbox });
  }

  protected override exitCode({ leftOver, findings }: ImportReport): number {
    return leftOver.length > 0 || findings.some(isError) ? EXIT.failed : EXIT.passed;
  }
}
