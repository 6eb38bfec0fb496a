import { appendFileSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { folderWith } from "../../../test/support/files.js";
import { KEPT_BYTES, readLog } from "./log.js";
import { Secrets } from "./secrets.js";
import { Transcript } from "./transcript.js";

const VALUE = "plainly-fäke/value+0123456789";
const LINES = "ab1\ncd2\nef3\ngh4";
const TOKEN = `ghp_${"Zq7".repeat(12)}`;
const KEY = `-----BEGIN PRIVATE ${"KEY"}-----\nQUJDREVG\nR0hJSktM\n-----END PRIVATE KEY-----`;
const secrets = Secrets.of({ VALUE, LINES });
const dots = (text: string) => text.replace(/[^\n]/g, "•");

function logged(chunks: readonly (string | Uint8Array)[], isScreen = false) {
  const folder = folderWith();
  const transcript = new Transcript(folder, secrets, isScreen);
  for (const chunk of chunks) transcript.print("stdout", Buffer.from(chunk));
  transcript.end();
  const events = readLog(folder) ?? [];
  return { folder, events, text: events.map(({ text }) => text).join("") };
}

function cut(text: string, places: readonly number[]): Buffer[] {
  const bytes = Buffer.from(text);
  const ends = [0, ...places.map((at) => at % bytes.length).sort((a, b) => a - b), bytes.length];
  return ends.slice(1).map((end, index) => bytes.subarray(ends[index], end));
}

const forAnyCuts = (check: (places: number[]) => void) =>
  fc.assert(
    fc.property(fc.array(fc.nat(), { maxLength: 60, size: "max" }), (places) => void check(places)),
    {
      seed: 15,
      numRuns: 60,
    },
  );

it("masks values, their spellings and known shapes, however the output is cut", () => {
  const hidden = [
    VALUE,
    LINES,
    TOKEN,
    encodeURIComponent(VALUE),
    Buffer.from(VALUE).toString("hex"),
  ];
  const [head = ""] = KEY.split("-----END");
  const text = `${hidden.join(" é😀\n")}\n${KEY}\nno line end`;
  const masked = `${hidden.map(dots).join(" é😀\n")}\n${dots(head)}\nno line end`;
  // A key's last line is no secret, and may be masked in part.
  const keyEnd = /.* PRIVATE KEY-----/;
  forAnyCuts((places) => expect(logged(cut(text, places)).text.replace(keyEnd, "")).toBe(masked));
});

it("masks what colours split, in a stream and in an agent's step, and keeps other colours", () => {
  const split = (text: string) =>
    `${text.slice(0, 5)}\x1b[01;31m\x1b[K${text.slice(5, 9)}\x1b(B\x1b[m${text.slice(9)}`;
  const hidden = [VALUE, LINES, TOKEN].map(split);
  const around = (parts: string[]) => `\x1b[1mis\x1b[m ${parts.join("\n")} \x1b[m\n`;
  const [text, masked] = [around(hidden), around(hidden.map(dots))];
  forAnyCuts((places) => expect(logged(cut(text, places)).text).toBe(masked));
  expect(secrets.maskAll(text)).toBe(masked);
  expect(secrets.mask(JSON.stringify(JSON.stringify([split(VALUE)])))).toMatch(/^"\[\\"•+\\"\]"$/);
});

it("logs a screen as plain text, and masks a value that a colour splits", () => {
  const coloured = `${VALUE.slice(0, 9)}\x1b[1;31m${VALUE.slice(9)}\x1b[0m`;
  const screen = `\x1b]0;title\x07\x1b[?2004h$ lxy\b\b\x1b[Ks\r\n${coloured}\r\na\x1b[1Cb\x1b]8;;x\x1b\\\x1b[5;1Hc\x07`;
  forAnyCuts((places) =>
    expect(logged(cut(screen, places), true).text).toBe(`$ ls\n${dots(VALUE)}\na b\nc`),
  );
});

it.each([
  ["lines", "\n"],
  ["one line", " "],
])("keeps the start and the end of a flood of %s, with no part of a secret at a cut", (_, end) => {
  const text = `first${end}${`${VALUE} ${TOKEN}${end}`.repeat(60_000)}last`;
  const size = 65_521;
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  const { folder, events } = logged(chunks);
  const [start, gap, last] = events;
  expect(events).toHaveLength(3);
  expect(start?.text?.replace(/[•\s]/g, "")).toBe("first");
  expect(last?.text?.replace(/[•\s]/g, "")).toBe("last");
  const accounted = (start?.text?.length ?? 0) + (gap?.leftOut ?? 0) + (last?.text?.length ?? 0);
  expect(accounted / text.length).toBeCloseTo(1, 1);
  expect(statSync(join(folder, "log.jsonl")).size).toBeLessThan(2.2 * KEPT_BYTES);
});

it("masks the start of a value at which the output stops", () => {
  expect(logged([`key ${VALUE.slice(0, 20)}`]).text).toBe(`key ${"•".repeat(20)}`);
});

it("masks a long step before it cuts it, and has it on disk at once", () => {
  const folder = folderWith();
  const transcript = new Transcript(folder, secrets, false);
  const told = transcript.step({ type: "tool", name: VALUE, input: VALUE.repeat(5000) });
  expect(readLog(folder)).toEqual([told]);
  expect(JSON.stringify(told).replaceAll("•", "")).toBe(
    '{"type":"tool","name":"","input":"\\n[about 112232 characters are left out]\\n"}',
  );
});

it("writes the whole log again after its folder was gone, and throws only at the end", () => {
  const folder = join(folderWith(), "run");
  const transcript = new Transcript(folder, secrets, false);
  transcript.print("stdout", Buffer.from("one\n"));
  expect(() => transcript.end()).toThrow("ENOENT");
  mkdirSync(folder);
  transcript.print("stderr", Buffer.from("two\n"));
  transcript.end();
  expect(readLog(folder)).toEqual([
    { type: "output", stream: "stdout", text: "one\n" },
    { type: "output", stream: "stderr", text: "two\n" },
  ]);
});

it("reads a log whose last line a kill has cut, and refuses a damaged one", () => {
  const { folder } = logged(["one\n"]);
  const path = join(folder, "log.jsonl");
  appendFileSync(path, '{"type":"output","te');
  expect(readLog(folder)).toMatchObject([{ text: "one\n" }, { leftOut: 20 }]);
  for (const damage of ["nonsense", "null\n", '{"type":"tool"}\n', '{"type":"x","text":""}\n']) {
    writeFileSync(path, damage);
    expect(() => readLog(folder)).toThrow(/is damaged: line 1 of .* is no event/);
  }
  rmSync(path);
  expect(readLog(folder)).toBeUndefined();
  mkdirSync(path);
  expect(() => readLog(folder)).toThrow("is no plain file");
});
