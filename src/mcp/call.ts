import { SandpactError } from "../finding/error.js";
import { printable } from "../finding/printable.js";
import { didYouMean, quote } from "../finding/words.js";
import { logCall, type Surroundings } from "../operations/log.js";
import { refusalReport } from "../project/findings.js";
import { failureText } from "../report/failure.js";
import { styleFor } from "../report/style.js";
import type { CallToolResult } from "./mcp-sdk.js";
import type { Served } from "./tool.js";
import { TOOLS } from "./tools.js";

interface Request {
  readonly name: string;
  readonly arguments?: Readonly<Record<string, unknown>>;
}

interface Outcome {
  readonly result: CallToolResult;
  /** As the command would have exited. */
  readonly exitCode: number;
}

/** Answers one call, and logs it. Whatever goes wrong is a tool error, which the model can read. */
export async function callTool(
  { name, arguments: input = {} }: Request,
  options: Served,
  surroundings: Surroundings,
): Promise<CallToolResult> {
  const startedAt = performance.now();
  const tool = TOOLS.find(({ listing }) => listing.name === name);
  const { result, exitCode } = tool
    ? await tool.call(input, options).then(reported, failed)
    : failed(noSuchTool(name));

  const given = Object.keys(tool?.listing.inputSchema.properties ?? {}).filter(
    (key) => key in input,
  );
  const words = given.flatMap((key) => input[key]).filter((word) => typeof word === "string");
  const call = { command: tool ? name : null, options: given, words, exitCode, startedAt };
  logCall({ ...call, via: "mcp" }, options, surroundings);
  return result;
}

function reported({ report, passed }: { report: object; passed: boolean }): Outcome {
  // The text is for clients that do not read structured content.
  const content = [{ type: "text" as const, text: printable(JSON.stringify(report)) }];
  return { result: { content, structuredContent: { ...report } }, exitCode: passed ? 0 : 1 };
}

function failed(error: unknown): Outcome {
  const text = failureText(error, styleFor(false));
  const result = { isError: true, content: [{ type: "text" as const, text }] };
  return error instanceof SandpactError && error.code === "refused"
    ? { result: { ...result, structuredContent: { ...refusalReport(error) } }, exitCode: 1 }
    : { result, exitCode: 2 };
}

function noSuchTool(name: string): SandpactError {
  const names = TOOLS.map(({ listing }) => listing.name);
  return new SandpactError("usage", `there is no tool ${quote(name)}${didYouMean(name, names)}`);
}
