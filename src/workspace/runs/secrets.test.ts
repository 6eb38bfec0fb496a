import { join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, it } from "vitest";
import { folderWith } from "../../../test/support/files.js";
import { rawOf } from "../names.js";
import { Secrets } from "./secrets.js";

const VALUE = 'pä"ss/w0rd+??>>>\\x';
const KEY = "-----BEGIN KEY-----\nAAAABBBBCCCCDDDDEEEE\nZZ==\n-----END KEY-----\n";
const LONG = "0123456789abcdefghij".repeat(5);
const secrets = Secrets.of({ VALUE, KEY, LONG, SHORT: "true" });
const slotsIn = (text: string) => [
  ...new Set(
    secrets
      .searcher()(rawOf(text))
      .map(({ slot }) => slot),
  ),
];
const encoded = (text: string, as: BufferEncoding) => Buffer.from(text).toString(as);

it.each([
  ["as it is", `a${VALUE}b`, ["VALUE"]],
  ["in JSON", JSON.stringify({ VALUE, KEY }), ["VALUE", "KEY"]],
  ["in a URL", `?t=${encodeURIComponent(VALUE)}`, ["VALUE"]],
  ["in hex", encoded(VALUE, "hex"), ["VALUE"]],
  ...["", "u:", "bot:"].flatMap((user): [string, string, string[]][] => [
    [`in base64 after "${user}"`, encoded(`${user}${VALUE}\n`, "base64"), ["VALUE"]],
    [`in base64url after "${user}"`, encoded(user + VALUE, "base64url"), ["VALUE"]],
  ]),
  ["in wrapped base64", encoded(LONG, "base64").replace(/.{76}/, "$&\n"), ["LONG"]],
  ["in UTF-16", Buffer.from(LONG, "utf16le").toString(), ["LONG"]],
  ["indented", KEY.replaceAll("\n", "\n  "), ["KEY"]],
  [
    "nowhere in a key's frame, a part or a short word",
    `-----BEGIN KEY----- ${VALUE.slice(1)} true`,
    [],
  ],
])("finds a value %s", (_, text, slots) => {
  expect(slotsIn(text).sort()).toEqual(slots.sort());
});

it.each([
  ["Python's quote", "a%20b/c%26d%21~%2A%C3%A9"],
  ["RFC 3986", "a%20b%2Fc%26d%21~%2A%C3%A9"],
  ["Go's QueryEscape", "a+b%2Fc%26d%21~%2A%C3%A9"],
  ["PHP's urlencode", "a+b%2Fc%26d%21%7E%2A%C3%A9"],
  ["a form", String(new URLSearchParams({ t: "a b/c&d!~*é" })).slice(2)],
  ["a URL's password", Object.assign(new URL("x://h"), { password: "a b/c&d!~*é" }).password],
  ["Python's JSON", "a b/c&d!~*\\u00e9"],
  ["Go's JSON", "a b/c\\u0026d!~*é"],
  ["PHP's JSON", "a b\\/c&d!~*\\u00e9"],
])("finds and masks a value as %s spells it", (_, text) => {
  const password = Secrets.of({ PASSWORD: "a b/c&d!~*é" });
  expect(password.searcher()(rawOf(text))).toMatchObject([{ slot: "PASSWORD" }]);
  expect(password.mask(text)).toMatch(/^•+$/);
});

it("finds and masks the same wherever the chunks end", async () => {
  const text = `${"x".repeat(500)}${LONG} and ${LONG}\n+${KEY.replaceAll("\n", "\n+")}end`;
  const cuts = fc.array(fc.nat(text.length), { maxLength: 30 });
  const property = fc.asyncProperty(cuts, async (ends) => {
    const sorted = [0, ...ends.sort((a, b) => a - b)];
    const chunks = sorted.map((start, index) => text.slice(start, sorted[index + 1]));
    expect(chunks.flatMap(secrets.searcher())).toContainEqual({
      slot: "LONG",
      offset: 500,
      length: 100,
    });
    let shown = "";
    for await (const part of secrets.masking(Readable.from(chunks))) shown += part;
    expect(shown).toMatch(/^x{500}•{100} and •{100}\n\+[•\n]+\+end$/);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

it("masks a value that a message cuts short, and names one that is too short", () => {
  expect(secrets.mask(`"a/${LONG.slice(0, 78)}…" is true`)).toBe(`"a/${"•".repeat(78)}…" is true`);
  expect(secrets.tooShort).toEqual(["SHORT"]);
});

it("masks a name by its place in the patch, where git has quoted it", async () => {
  const text = '+++ "b/p\\303\\244\\"ss/w0rd+??>>>\\\\x.log"\n';
  const patch = join(folderWith({ patch: text }), "patch");
  const later = await Secrets.in(patch, secrets.searcher()(text));
  expect(later.mask(`${VALUE}.log ${text}`)).toMatch(/^•+\.log \+{3} "b\/•+\.log"\n$/);
});
