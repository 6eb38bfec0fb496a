import { expect, it } from "vitest";
import { eventText } from "./events.js";
import { styleFor } from "./style.js";

const plain = styleFor(false);

it("lets no text control the terminal or a CI runner, or pass for another step", () => {
  const text = "a\tb\x1b[2J\r\ntool     rm\rx\n::error::no\n";
  expect(eventText({ type: "message", text }, plain)).toBe(
    "message  a\tb\\u001b[2J\n         tool     rm\\u000dx\n         \\u003a:error::no\n",
  );
});

it("is brief on request, and says how much more there is", () => {
  const event = { type: "tool", name: "Bash", input: `${"x".repeat(300)}\nb\nc\nd` } as const;
  expect(eventText(event, plain, 2)).toBe(
    `tool     Bash: ${"x".repeat(194)}…\n         b\n         [2 more lines]\n`,
  );
});
