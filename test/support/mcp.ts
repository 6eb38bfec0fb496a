import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import {
  StdioClientTransport,
  type StdioServerParameters,
} from "@modelcontextprotocol/sdk/client/stdio.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";
import { BIN } from "./cli.js";

/** The SDK's own client, connected to a server that ends with the test. */
export async function connect(server: Partial<StdioServerParameters>) {
  const client = new Client({ name: "test", version: "1.0.0" });
  const { command, args = ["mcp"] } = server;
  const start = command ? { command } : { command: process.execPath, args: [BIN, ...args] };
  await client.connect(new StdioClientTransport({ ...server, ...start }));
  onTestFinished(() => client.close());

  async function call(name: string, input: Record<string, unknown> = {}) {
    const result = (await client.callTool({ name, arguments: input })) as CallToolResult;
    const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("");
    return { isError: result.isError === true, report: result.structuredContent, text };
  }
  return { client, call };
}
