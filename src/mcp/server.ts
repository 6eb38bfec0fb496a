import { realpathSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { SandpactError } from "../finding/error.js";
import { printable } from "../finding/printable.js";
import { didYouMean, quote } from "../finding/words.js";
import { logCall, type Surroundings } from "../operations/log.js";
import { packageVersion } from "../package.js";
import { refusalReport } from "../project/findings.js";
import { failureText } from "../report/failure.js";
import { styleFor } from "../report/style.js";
import { DiskTree } from "../source/disk.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ListToolsRequestSchema,
  Server,
  StdioServerTransport,
} from "./mcp-sdk.js";
import type { Served } from "./tool.js";
import { TOOLS } from "./tools.js";

interface Process extends Surroundings {
  readonly stdin: Readable;
  readonly stdout: Writable;
}

/** Serves the tools until stdin ends. Nothing is kept between calls, so each reads the files afresh. */
export async function serve(root: string, config: string | undefined, io: Process): Promise<void> {
  if (new DiskTree(root).kind(root) !== "folder")
    throw new SandpactError(
      "usage",
      `${quote(root)} is not a folder; give --root the folder that holds sandpact.yaml`,
    );
  const options = { cwd: realpathSync.native(root), config, confined: true } as const;

  // The SDK's McpServer would refuse a misused call itself, and it would go unlogged.
  const server = new Server(
    { name: "sandpact", version: packageVersion() },
    { capabilities: { tools: {} }, instructions: instructionsFor(options.cwd) },
  );
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: TOOLS.map(({ listing }) => listing),
  }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }) => callTool(params, options, io));
  // The SDK's own message may quote the line, and so a secret.
  server.onerror = () => io.stderr.write("sandpact: ignored a message that is not valid MCP\n");

  // With a limit, one long message would end the server.
  await server.connect(new StdioServerTransport(io.stdin, io.stdout, { maxBufferSize: Infinity }));
  // It is not closed, so that calls under way are still answered.
  await finished(io.stdin, { writable: false });
}

function instructionsFor(root: string): string {
  return [
    `These tools read the sandbox templates and container configs under ${root}, and paths are relative to that folder.`,
    "They write nothing and create no sandbox.",
    "Only a person approves a trust gate: never fill in approvedBy.",
  ].join(" ");
}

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
async function callTool(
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
