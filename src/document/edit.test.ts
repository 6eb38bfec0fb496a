import { describe, expect, it } from "vitest";
import type { Edit } from "../generated/types.js";
import { withEdits, withItemsAppended } from "./edit.js";

const set = (path: string, value: unknown): Edit => ({
  action: "set",
  path: path.split("."),
  value,
});
const rename = (path: string, to: string): Edit => ({
  action: "rename",
  path: path.split("."),
  to,
});
const remove = (...indexes: number[]) =>
  indexes.map((index): Edit => ({ action: "remove", path: ["l", index] }));

const edited = (name: string, text: string, edits: Edit | Edit[]) =>
  Buffer.from(withEdits(name, Buffer.from(text), [edits].flat())).toString();

type Case = [before: string, edits: Edit | Edit[], after: string];

describe("in YAML", () => {
  it.each<Case>([
    ["a:   old   # why\nb: 1\n", set("a", "new"), "a:   new   # why\nb: 1\n"],
    ["a: 'old'\nb: \"old\"", [set("a", "new"), set("b", "new")], "a: 'new'\nb: \"new\""],
    ["a: old\nb: old\n", [set("a", "no"), set("b", "x: #y")], 'a: "no"\nb: "x: #y"\n'],
    ["a: # why\nb: 1\n", set("a", "1.0.1"), "a: 1.0.1 # why\nb: 1\n"],
    ["a: >\n  old\n  text\n\nb: 1\n", set("a", "new"), "a: new\n\nb: 1\n"],
    ["b: &b old\na: *b\n", set("a", "new"), "b: &b old\na: new\n"],
    ["m: {a: 1}\n", [set("m.a", 2), set("m.b", [])], "m: {a: 2, b: []}\n"],
    ["m: {}\n", set("m.a", false), "m: {a: false}\n"],
    [
      "m:\n    a: 1 # one\n\n# next\nz: 1\n",
      set("m.b", 2),
      "m:\n    a: 1 # one\n    b: 2\n\n# next\nz: 1\n",
    ],
    ["a: |\n  # text\n# end\n", set("b", 2), "a: |\n  # text\nb: 2\n# end\n"],
    ["a:\n- 1", set("b", 2), "a:\n- 1\nb: 2"],
    ["b: &b {a: 1}\nm:\n  <<: *b\n", set("m.a", 2), "b: &b {a: 1}\nm:\n  <<: *b\n  a: 2\n"],
    ["A:\n  'b_c': 1\n", [rename("A", "a"), rename("A.b_c", "bC")], "a:\n  'bC': 1\n"],
  ])("sets and renames in %j", (before, edits, after) => {
    expect(edited("a.yaml", before, edits)).toBe(after);
  });

  it.each<Case>([
    ["l:\n  - a\n  - b\n  - c\n", remove(0, 2), "l:\n  - b\n"],
    ["l:\n- a\n# above - it\n- b # beside\n", remove(1), "l:\n- a\n# above - it\n# beside\n"],
    ["l: # why\n  - a\nz: 1\n", remove(0), "l: [] # why\nz: 1\n"],
    ["l:\n  - a\n  - &my-b !!str 'b # c'\n", remove(1), "l:\n  - a\n"],
    ["l:\n  - a: 1\n    # why\n    b: 2\n\n  - c\n", remove(0), "l:\n    # why\n\n  - c\n"],
    ["l:\n  -\n    a\n  - b\n", remove(0), "l:\n  - b\n"],
    ["l: [a, b, c]\n", remove(0), "l: [b, c]\n"],
    ["l: [a, b, c]\n", remove(1), "l: [a, c]\n"],
    ["l: [ a, 'b,]', c ] # why\n", remove(2, 1, 1), "l: [ a ] # why\n"],
    ["l: [a, b]\n", remove(0, 1), "l: []\n"],
    ["l: [\n  a, b,\n  c, # why, then\n]\n", remove(1, 2), "l: [\n  a,\n  # why, then\n]\n"],
  ])("removes from %j", (before, edits, after) => {
    expect(edited("a.yaml", before, edits)).toBe(after);
  });

  it.each<[string, Edit | Edit[], string]>([
    ["l: &l [a, b]\nm: *l\n", remove(0), "would change more than it should"],
    ["l: [&a a, b]\nm: *a\n", remove(0), "would change more than it should"],
    ["a: &a old\nb: *a\n", set("a", "new"), "would change more than it should"],
    ["m: &m [a, b]\nl: *m\n", remove(0), "l is an alias"],
    ["a: [1]\n", set("a", 1), "a is not a single value"],
    ["a: 1\n", set("m.a", 1), "m is not written as a map"],
    ["a: 1\nb: 2\n", rename("a", "b"), "b is set too"],
    ["a: 1\na: 2\n", set("b", 1), "not valid YAML"],
    ["a: [", set("a", 1), "not valid YAML"],
  ])("refuses %j", (before, edits, why) => {
    expect(() => edited("a.yaml", before, edits)).toThrow(why);
  });
});

describe("appended items", () => {
  const appended = (bytes: Buffer) =>
    Buffer.from(withItemsAppended(bytes, "l", [{ a: 1, b: undefined }, { a: 2 }]));

  it.each([
    ["", "l:\n  - a: 1\n  - a: 2\n"],
    ["# why", "# why\nl:\n  - a: 1\n  - a: 2\n"],
    ["---\n", "---\nl:\n  - a: 1\n  - a: 2\n"],
    ["  z: 1 # why\n", "  z: 1 # why\n  l:\n    - a: 1\n    - a: 2\n"],
    ["l:\n- |\n  x\n\nz: 1", "l:\n- |\n  x\n- a: 1\n- a: 2\n\nz: 1"],
    ["l:\n  - x # why", "l:\n  - x # why\n  - a: 1\n  - a: 2\n"],
    ["l:\nz: 1\n", "l:\n  - a: 1\n  - a: 2\nz: 1\n"],
    ["l: # why\nz: 1\n", "l: # why\n  - a: 1\n  - a: 2\nz: 1\n"],
    ["l: ~", "l:\n  - a: 1\n  - a: 2\n"],
    ["l: [] # why\nz: 1\n", "l: # why\n  - a: 1\n  - a: 2\nz: 1\n"],
    ["l: [x] # why\n", 'l: [x,\n  {"a":1},\n  {"a":2}] # why\n'],
    ["{ l: [] }", '{ l: [\n  {"a":1},\n  {"a":2}] }'],
    ["{ z: 1 }", '{ z: 1, l: [{"a":1},{"a":2}] }'],
  ])("go into %j", (before, after) => {
    expect(String(appended(Buffer.from(before)))).toBe(after);
  });

  it("keep the encoding and the line ends", () => {
    const saved = (text: string) => Buffer.from(`\ufeffl:\r\n- x\r\n${text}`, "utf16le");
    expect(appended(saved(""))).toEqual(saved("- a: 1\r\n- a: 2\r\n"));
  });

  it.each(["m: &m [x]\nl: *m\n", "l: &l [x]\nm: *l\n"])("are refused by %j", (before) => {
    expect(() => appended(Buffer.from(before))).toThrow("alias");
  });
});

describe("in JSON", () => {
  it.each<Case>([
    ['{"a":"old"}', set("a", "new"), '{"a":"new"}'],
    [
      '{\n\t"a": 1 // why\n}\n',
      [set("b", []), set("c", 1)],
      '{\n\t"a": 1, // why\n\t"b": [],\n\t"c": 1\n}\n',
    ],
    ['{\n  "a": 1,\n}', set("b", "x"), '{\n  "a": 1,\n  "b": "x",\n}'],
    ['{ "a": 1 }', set("b", 2), '{ "a": 1, "b": 2 }'],
    ['{"l": [\n  "a",\n  "//b"\n]}', remove(1), '{"l": [\n  "a"\n]}'],
    [
      '{"l": [\n  "a", // one\n  {\n    "b": 1 /* two,\n    more */\n  }\n]}',
      remove(1),
      '{"l": [\n  "a" // one\n    /* two,\n    more */\n]}',
    ],
    ['{"l":[1,2,3,]}', remove(0, 2), '{"l":[2,]}'],
  ])("edits %j", (before, edits, after) => {
    expect(edited("a.json", before, edits)).toBe(after);
  });
});

describe("a file's form", () => {
  const before = "# é 😀\nl:\n  - a\n  - b\nm:\n  a: old\n";
  const after = "# é 😀\nl:\n  - a\nm:\n  a: new\n  b: 1\n";

  it.each<[string, (text: string) => Buffer]>([
    ["CRLF", (text) => Buffer.from(text.replaceAll("\n", "\r\n"))],
    ["CR", (text) => Buffer.from(text.replaceAll("\n", "\r"))],
    ["mixed line ends", (text) => Buffer.from(text.replace("l:\n", "l:\r\n"))],
    ["a byte order mark", (text) => Buffer.from(`\ufeff${text}`)],
    ["UTF-16LE", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16BE with no mark", (text) => Buffer.from(text, "utf16le").swap16()],
  ])("is kept: %s", (_name, saved) => {
    const edits = [...remove(1), set("m.a", "new"), set("m.b", 1)];
    expect(withEdits("a.yml", saved(before), edits)).toEqual(saved(after));
  });
});
