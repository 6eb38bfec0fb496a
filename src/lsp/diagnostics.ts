import type { Diagnostic } from "vscode-languageserver";
import { SandpactError } from "../finding/error.js";
import { isError } from "../finding/finding.js";
import { printable } from "../finding/printable.js";
import type { Finding, RelatedPlace } from "../generated/types.js";
import { failureMessage } from "../report/failure.js";
import { DiagnosticSeverity } from "./lsp-sdk.js";
import type { OpenFile, OpenFiles } from "./open-files.js";

const FIRST_LINE = { start: { line: 0, character: 0 }, end: { line: 1, character: 0 } };

export async function diagnosticsOf(files: OpenFiles, file: OpenFile): Promise<Diagnostic[]> {
  const { findings, elsewhere, failures } = await files.verdictOn(file);
  // `validate` and `audit` may fail for one reason.
  const distinct = new Map(failures.map((error) => [failureMessage(error), error]));
  return [
    ...Array.from(distinct.values(), (error) => notChecked(files, error)),
    ...elsewhere.map((finding) => ({
      ...diagnosticOf(files, finding),
      range: FIRST_LINE,
      message: `${printable(finding.file)}:${finding.line}: ${textOf(finding)}`,
      relatedInformation: related(files, [finding]),
    })),
    ...findings.map((finding) => diagnosticOf(files, finding)),
  ];
}

export function diagnosticOf(files: OpenFiles, finding: Finding): Diagnostic {
  return {
    range: files.rangeOf(finding),
    severity: isError(finding) ? DiagnosticSeverity.Error : DiagnosticSeverity.Warning,
    source: "sandpact",
    code: finding.rule,
    message: textOf(finding),
    relatedInformation: related(files, finding.related),
  };
}

function notChecked(files: OpenFiles, error: unknown): Diagnostic {
  return {
    range: FIRST_LINE,
    severity: DiagnosticSeverity.Error,
    source: "sandpact",
    message: `this file was not checked: ${printable(failureMessage(error))}`,
    relatedInformation: related(files, error instanceof SandpactError ? error.findings : []),
  };
}

const textOf = ({ message, help }: Finding) => `${printable(message)}\n${printable(help)}`;

function related(files: OpenFiles, places: readonly RelatedPlace[]) {
  return places.map((place) => ({
    location: { uri: files.uriOf(place), range: files.rangeOf(place) },
    message: printable(place.message),
  }));
}
