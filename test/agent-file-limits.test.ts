import { describe, expect, it } from "vitest";
import { readingOf } from "./support/agent-reading.js";
import { CLAUDE, claude, hosts, SRT, srt } from "./support/agent-settings.js";

const SERVERS = JSON.stringify({ mcpServers: { a: { command: "é" } } }, null, 2);
const HOOKS = JSON.stringify({ hooks: { stop: [{ command: "é" }] } }, null, 2);

describe.each([
  [CLAUDE, `${claude(hosts("a.test"))[CLAUDE]}`],
  [".mcp.json", SERVERS],
  [SRT, srt(hosts("a.test"))],
  [".cursor/hooks.json", HOOKS],
  [".cursor/mcp.json", SERVERS],
])("%s", (path, clean) => {
  it("gives the same grants as Windows saves it", () => {
    const { asked } = readingOf({ [path]: clean });
    const marked = `\ufeff${clean.replaceAll("\n", "\r\n")}`;
    expect(asked).toHaveLength(1);
    for (const saved of [marked, Buffer.from(marked, "utf16le")])
      expect(readingOf({ [path]: saved }).asked).toEqual(asked);
  });

  it.each([
    ["too large", clean + " ".repeat(2 ** 20), /larger than 1 MiB/],
    ["too deep", `{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`, /deep/],
    ["cut short", clean.slice(0, -1), /./],
  ])("is refused when it is %s", (_, text, message) => {
    const { problems, asked } = readingOf({ [path]: text });
    expect(problems).toEqual([expect.stringMatching(message)]);
    expect(asked).toEqual([]);
  });
});
