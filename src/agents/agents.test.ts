import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Turn } from "./agent.js";
import { claudeCode } from "./claude-code.js";
import { codex } from "./codex.js";
import { addedTo } from "./transcript.js";

const turn = { args: [] } as unknown as Turn;
const fileOf = (...lines: object[]) => lines.map((line) => `${JSON.stringify(line)}\n`).join("");
const usage = (inputTokens: number, cacheReadInputTokens: number, outputTokens: number) => ({
  ...{ inputTokens, cacheReadInputTokens, outputTokens },
  cacheCreationInputTokens: 0,
});

describe("Claude Code", () => {
  const answer = (uuid: string, id: string, text: string, more = {}) => ({
    ...{ type: "assistant", uuid, sessionId: "s1", timestamp: "2026-01-01", ...more },
    message: {
      id,
      content: [{ type: "text", text }],
      usage: { input_tokens: 10, output_tokens: 1 },
    },
  });

  it("counts each new answer once, a subagent's too, and resumes the latest conversation", () => {
    const old = answer("1", "a", "old");
    const now = new Map([
      ["later", fileOf(answer("5", "d", "anew", { sessionId: "s2", timestamp: "2026-01-02" }))],
      ["first", fileOf(old, answer("2", "b", "one"), answer("3", "b", "two"))],
      ["aside", fileOf(answer("4", "c", "aside", { isSidechain: true, timestamp: "2026-01-03" }))],
    ]);
    expect(addedTo(new Map([["first", fileOf(old)]]), now, claudeCode)).toEqual({
      sessions: ["s1", "s2"],
      events: ["one", "two", "anew"].map((text) => ({ type: "message", text })),
      usage: usage(30, 0, 3),
    });
  });

  it("resumes no session that would be read as a flag", () => {
    const now = new Map([["a", fileOf(answer("1", "a", "", { sessionId: "--settings" }))]]);
    expect(addedTo(new Map(), now, claudeCode).sessions).toEqual([]);
  });

  it("fails if its last word is an error, whatever its result says", () => {
    const message = { model: "<synthetic>", content: [{ type: "text", text: "API Error" }] };
    const error = { type: "assistant", error: "server_error", message };
    const failureOf = (before: object[], more = {}) => {
      const hear = claudeCode.listener(turn);
      const result = { type: "result", subtype: "success", ...more };
      return [...before, result].map((line) => hear({ ...line })).at(-1)?.failure;
    };
    expect(failureOf([error], { result: "ok" })).toBe("API Error");
    expect(failureOf([error, answer("1", "a", "done")])).toBeUndefined();
    expect(failureOf([{ ...error, parent_tool_use_id: "of-subagent" }])).toBeUndefined();
    expect(failureOf([], { is_error: true })).toBe("its result is an error");
  });

  it("is stopped for a refused key or a model that never answered, and not for a busy one", () => {
    const givesUp = (status: number | null, before: object[] = []) => {
      const retry = { type: "system", subtype: "api_retry", attempt: 4, error_status: status };
      const hear = claudeCode.listener(turn);
      return [...before, retry].map((line) => hear({ ...line })).at(-1)?.isHopeless ?? false;
    };
    expect([401, 403, null, 502, 429, 529].filter((status) => givesUp(status))).toEqual([
      401,
      403,
      null,
      502,
    ]);
    expect(givesUp(null, [answer("1", "a", "")])).toBe(false);
  });
});

describe("Codex", () => {
  it.each([
    ["/bin/bash -lc ls", "ls"],
    [String.raw`/bin/bash -lc 'grep "a\$" \\'`, String.raw`grep "a\$" \\`],
    [String.raw`/bin/bash -lc "echo 'a' \"b\" "'$c'`, `echo 'a' "b" $c`],
    [String.raw`/bin/bash -lc 'a\'"'"`, String.raw`a\'`],
    [["/bin/zsh", "-lc", "echo 'a'"], "echo 'a'"],
  ])("has the line of %s", (command, input) => {
    const item = { type: "command_execution", command };
    const heard = codex.listener(turn)({ type: "item.completed", item });
    expect(heard?.events?.[0]).toEqual({ type: "tool", name: "shell", input });
  });

  it("counts cached input once, and takes no total of a resumed conversation", () => {
    const line = {
      type: "turn.completed",
      usage: { input_tokens: 9, cached_input_tokens: 5, output_tokens: 2 },
    };
    expect(codex.listener(turn)(line)?.usage).toEqual(usage(4, 5, 2));
    expect(codex.listener({ ...turn, session: "s1" })(line)?.usage).toBeUndefined();
  });
});

it("reads lines of any shape", () => {
  const words = [
    ...["assistant", "user", "result", "text", "tool_use", "tool_result", "item.completed"],
    ...["item_completed", "command_execution", "mcp_tool_call", "session_meta", "turn.failed"],
  ];
  const keys = ["message", "content", "item", "payload", "usage", "command", "error", "text"];
  const { line } = fc.letrec<{ line: Record<string, unknown>; value: unknown }>((tie) => ({
    line: fc
      .tuple(
        fc.constantFrom(...words),
        fc.dictionary(fc.constantFrom(...keys), tie("value"), { maxKeys: 4 }),
      )
      .map(([type, rest]) => ({ type, ...rest })),
    value: fc.oneof(
      { maxDepth: 3 },
      fc.jsonValue({ maxDepth: 1 }),
      tie("line"),
      fc.array(tie("line"), { maxLength: 2 }),
    ),
  }));
  const property = fc.property(line, fc.constantFrom(claudeCode, codex), (fields, agent) => {
    const read = [agent.listener(turn)(fields), ...agent.readTranscript([fields]).steps];
    for (const event of read.flatMap((each) => each?.events ?? []))
      expect(event.type === "tool" ? event.input : event.text).toBeTypeOf("string");
  });
  fc.assert(property, { seed: 15, numRuns: 1000 });
});
