import { Command, Option } from "clipanion";
import { SandpactError } from "../finding/error.js";
import { listed, quote } from "../finding/words.js";
import type { Options } from "../options.js";
import { refusalReport } from "../project/findings.js";
import { failureText } from "../report/failure.js";
import { validateText } from "../report/findings.js";
import { json } from "../report/json.js";
import { lines, type Style, styleFor } from "../report/style.js";
import { type Context, EXIT, isTerminal, wantsColor } from "./context.js";
import { OutputFile } from "./output-file.js";

export type Formatter<Report> = (report: Report, style: Style) => string | Promise<string>;

/** Formats that a program applies or runs, so that all else goes to stderr. */
const FOR_APPLYING = new Set<string | undefined>(["yaml", "python", "typescript"]);

/** Its help is read only once the command is constructed, and so has a subclass's formats. */
function formatOption(names: () => string[]): string | undefined {
  const shown = (name: string) => (name === "text" ? "text (the default)" : name);
  return Option.String("--format", {
    get description() {
      return `Print ${listed(names().map(shown), "or")}`;
    },
  });
}

/** A command that makes one report, and prints it on stdout in the format that is asked for. */
export abstract class ReportCommand<Report extends object> extends Command<Context> {
  format = formatOption(() => [...this.#formatters().keys()]);
  json = Option.Boolean("--json", { description: "Print JSON, like --format json" });
  output = Option.String("--output", {
    description: "Save the report in this file, and print it as text",
  });
  color = Option.Boolean("--color", { description: "Force colour on, or off with --no-color" });
  config = Option.String("--config", {
    description: "Use this file instead of the project's sandpact.yaml",
  });

  /** Every report has the json format too. */
  protected abstract readonly formats: Readonly<
    Record<string, Formatter<Report>> & { text: Formatter<Report> }
  >;

  protected abstract report(options: Options): Promise<Report>;

  protected exitCode(_report: Report): number {
    return EXIT.passed;
  }

  /** What a person must know of a report that is printed for a program to apply. */
  protected aside(_report: Report, _style: Style): string {
    return "";
  }

  /** Whether the report is printed as text on the terminal that also shows stderr. */
  protected get sharesTerminal(): boolean {
    const { stdout, stderr } = this.context;
    const isText = this.output !== undefined || (!this.json && (this.format ?? "text") === "text");
    return isText && isTerminal(stdout) && isTerminal(stderr);
  }

  /** The report without what its progress on stderr has already shown. */
  protected unseen(report: Report): Report {
    return report;
  }

  /** The formats that it shares with other commands. */
  protected sharedFormats(): Record<string, Formatter<Report>> {
    return { json };
  }

  async execute(): Promise<number> {
    try {
      const formatter = this.#formatter();
      const file =
        this.output === undefined ? undefined : new OutputFile(this.context, this.output);
      return await this.#deliver(formatter, file).catch((error) => this.#refuse(error, file));
    } catch (error) {
      return fail(error, this.context, this.color);
    }
  }

  async #deliver(formatter: Formatter<Report>, file?: OutputFile): Promise<number> {
    const { stdout, stderr, cwd } = this.context;
    const report = await this.report({ cwd, config: this.config });
    // First the terminal, so that a file that fails does not cost the whole report.
    const shown = this.sharesTerminal ? this.unseen(report) : report;
    stdout.write(await (file ? this.formats.text : formatter)(shown, this.#styleOf(stdout)));
    if (file) file.save(await formatter(report, styleFor(false)));
    else if (FOR_APPLYING.has(this.format)) stderr.write(this.aside(report, this.#styleOf(stderr)));
    return this.exitCode(report);
  }

  /** A template that is too faulty to work on gets the report of `validate`. */
  #refuse(error: unknown, file?: OutputFile): number {
    if (!(error instanceof SandpactError) || error.code !== "refused") throw error;
    const { stdout, stderr } = this.context;
    const report = refusalReport(error);
    const formatter = this.json || this.format === "json" ? json : validateText;
    // What a program is to apply must stay empty.
    const isForApplying = FOR_APPLYING.has(this.format);
    const stream = isForApplying ? stderr : stdout;
    stream.write((file ? validateText : formatter)(report, this.#styleOf(stream)));
    file?.save(isForApplying ? "" : formatter(report, styleFor(false)));
    return EXIT.failed;
  }

  #styleOf(stream: object): Style {
    return styleFor(wantsColor(this.context, stream, this.color));
  }

  #formatters(): Map<string, Formatter<Report>> {
    return new Map(Object.entries({ ...this.formats, ...this.sharedFormats() }));
  }

  #formatter(): Formatter<Report> {
    const formats = this.#formatters();
    const name = this.format ?? (this.json ? "json" : "text");
    if (this.json && name !== "json")
      throw new SandpactError("usage", `--json contradicts --format ${name}`);
    const formatter = formats.get(name);
    if (!formatter)
      throw new SandpactError(
        "usage",
        `--format takes ${listed([...formats.keys()], "or")}, not ${quote(name)}`,
      );
    return formatter;
  }
}

/** Says on stderr why there is no report. A stack trace is for us, and shown only on request. */
export function fail(error: unknown, context: Context, color?: boolean): number {
  const style = styleFor(wantsColor(context, context.stderr, color));
  if (context.env.SANDPACT_DEBUG && error instanceof Error && !(error instanceof SandpactError))
    context.stderr.write(lines(error.stack ?? ""));
  context.stderr.write(failureText(error, style));
  return EXIT.unusable;
}
