import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { locate } from "../finding/place.js";
import * as templateFormat from "../generated/template.js";
import type { Tree } from "../source/tree.js";
import { checkSchema } from "./check.js";
import { type Node, plainValue } from "./node.js";
import { readDocument } from "./read.js";

const SEEDED = { seed: 2, numRuns: 400 };

function read(content: string | Uint8Array, syntax = "yaml") {
  const bytes = Buffer.from(content);
  const tree: Tree = {
    isExecutable: () => false,
    cwd: "/",
    kind: () => "file",
    list: () => [],
    read: (_path, limit) => (bytes.length > limit ? undefined : bytes),
  };
  return readDocument(tree, `/file.${syntax}`);
}

const text = fc.oneof(
  fc.string({ unit: "grapheme", maxLength: 6 }).filter((each) => !each.includes("\ufffd")),
  fc.string({ unit: fc.constantFrom(..."ab \n\n#:-'\"\\[{,*&!|") }),
  fc.constantFrom("__proto__", "constructor", "yes", "3.10", "null", "---"),
);
const { map } = fc.letrec<{ value: unknown; map: object }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null)),
    fc.array(tie("value"), { maxLength: 4 }),
    tie("map"),
  ),
  map: fc.dictionary(text, tie("value"), { maxKeys: 4, noNullPrototype: true }),
}));

function* nodesOf(node: Node): Generator<Node> {
  yield node;
  if (node.kind === "list") for (const item of node.items) yield* nodesOf(item);
  if (node.kind === "map") for (const entry of node.entries.values()) yield* nodesOf(entry.node);
}

function expectPlaced(node: Node, source: string): void {
  const { start, end } = node.place;
  const above = source.slice(0, start).split("\n");
  expect(locate(node.place)).toMatchObject({
    line: above.length,
    column: (above.at(-1) ?? "").length + 1,
  });
  if (node.kind === "scalar") expect(JSON.parse(source.slice(start, end))).toBe(node.value);
  for (const [name, { key }] of node.kind === "map" ? node.entries : [])
    expect(JSON.parse(source.slice(key.start, key.end))).toBe(name);
}

describe("any value", () => {
  const quoted = { defaultStringType: "QUOTE_DOUBLE", doubleQuotedAsJSON: true } as const;
  const spaced = (source: string) => source.replaceAll("\n", "\n\n  # note\n \n");

  it.each([
    ["json", "compact", (value: object) => JSON.stringify(value)],
    ["json", "indented", (value: object) => JSON.stringify(value, null, "\t")],
    ["yaml", "block", (value: object) => stringify(value, quoted)],
    ["yaml", "commented", (value: object) => spaced(stringify(value, quoted))],
    ["yaml", "flow", (value: object) => spaced(JSON.stringify(value, null, 2))],
  ])("comes back from %s (%s), each part with its place", (syntax, _style, write) => {
    fc.assert(
      fc.property(map, (value) => {
        const source = write(value);
        const { root, problems } = read(source, syntax);
        expect(problems).toEqual([]);
        expect(JSON.stringify(plainValue(root))).toBe(JSON.stringify(value));
        for (const node of nodesOf(root)) expectPlaced(node, source);
      }),
      { ...SEEDED, numRuns: 150 },
    );
  });

  it("reads as the yaml library reads it, whatever blank and comment lines are put in", () => {
    const fillers = fc.array(fc.constantFrom("", "", "\n", "#\n", "    # a\n\n", " \n"));
    fc.assert(
      fc.property(map, fillers, (value, filler) => {
        let line = 0;
        const source = stringify(value).replace(/\n/g, () => `\n${filler[line++] ?? ""}`);
        const { root, problems } = read(source);
        if (problems.length > 0) expect(() => parse(source)).toThrow();
        else expect(plainValue(root)).toEqual(parse(source));
      }),
      SEEDED,
    );
  });
});

describe.each(["yaml", "json"])("bad %s", (syntax) => {
  const sample = {
    id: "a",
    compute: { cpu: 2 },
    trustEnvelope: { capAdd: ["KILL"], readOnlyMounts: [{ hostPath: "." }] },
    env: { A: "b\nc" },
  };
  const clean = syntax === "json" ? JSON.stringify(sample, null, 1) : stringify(sample);
  const piece = fc.constantFrom(
    ..."[]{},:?-#|>'\"\\\t\n\r\0\x02\x18\x1f\ufeff ",
    ...[
      "&a ",
      "*a",
      "<<: ",
      "!!",
      "!!set ",
      "\n---\n",
      "\n...\n",
      "%YAML ",
      "/*",
      ": ",
      "? ",
      "- ",
    ],
  );
  const mutated = fc
    .array(fc.tuple(fc.nat(clean.length), fc.nat(4), piece), { minLength: 1, maxLength: 4 })
    .map((edits) =>
      edits.reduce((old, [at, cut, put]) => old.slice(0, at) + put + old.slice(at + cut), clean),
    );

  it.each<[string, fc.Arbitrary<string | Uint8Array>]>([
    ["arbitrary bytes", fc.uint8Array()],
    ["jumbled syntax", fc.string({ unit: piece })],
    ["a mutated file", mutated],
  ])("gives problems inside the file, and never throws: %s", (_name, inputs) => {
    fc.assert(
      fc.property(inputs, (input) => {
        const { file, root, problems } = read(input, syntax);
        const all = [...problems, ...checkSchema(root, templateFormat).problems];
        expect(all).not.toEqual([]);
        for (const { at } of all) {
          expect(at.start).toBeLessThanOrEqual(file.text.length);
          expect(locate(at).column).toBeGreaterThan(0);
        }
      }),
      { ...SEEDED, numRuns: 1500 },
    );
  });
});

describe("limits", () => {
  const flow = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  const many = (count: number, item: (index: number) => string) =>
    Array.from({ length: count - 1 }, (_, index) => item(index)).join("");
  const padded = (bytes: number) => "[]".padEnd(bytes);
  const aliased = (depth: number) => `- &a ${flow(depth - 2)}\n- [*a]`;

  it.each<[string, string, (size: number) => string, number, string]>([
    ["size", "yaml", padded, 1024 * 1024, "larger than 1 MiB"],
    ["size", "json", padded, 1024 * 1024, "larger than 1 MiB"],
    ["brackets", "yaml", flow, 64, "deeper than 64"],
    ["brackets", "json", flow, 64, "deeper than 64"],
    ["dashes", "yaml", (depth) => `${"- ".repeat(depth)}a`, 64, "deeper than 64"],
    ["aliases", "yaml", aliased, 64, "deeper than 64"],
    ["items", "yaml", (size) => many(size, () => "- a\n"), 50_000, "50,000 values"],
    ["keys", "yaml", (size) => `{${many(size, (key) => `${key}: a,`)}}`, 50_000, "50,000 values"],
    ["items", "json", (size) => `[${many(size, () => "1,")}]`, 50_000, "50,000 values"],
  ])("takes %s in %s up to the limit, and no further", (_name, syntax, make, limit, cause) => {
    expect(read(make(limit), syntax).problems).toEqual([]);
    expect(read(make(limit + 1), syntax).problems).toMatchObject([
      { message: expect.stringContaining(cause) },
    ]);
  });

  it.each([
    [`- &a0 x\n${many(30, (n) => `- &a${n + 1} [*a${n}, *a${n}]\n`)}`, "50,000 values"],
    [`- &a0 {a: 1}\n${many(30, (n) => `- &a${n + 1} {<<: [*a${n}, *a${n}]}\n`)}`, "50,000 values"],
    [`- &a ${"x".repeat(100_000)}\n${"- *a\n".repeat(50)}`, "4 MiB of text"],
    ["&a [*a]", "inside its own anchor"],
  ])("refuses alias bomb %#", (source, cause) => {
    expect(read(source).problems).toMatchObject([{ message: expect.stringContaining(cause) }]);
  });

  it("takes any number of blank and comment lines", () => {
    const { root } = read(`a: 1\n${"\n# note\n".repeat(110_000)}b: 2\n`);
    expect(plainValue(root)).toEqual({ a: 1, b: 2 });
  });
});
