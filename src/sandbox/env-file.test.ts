import { expect, it } from "vitest";
import { folderWith } from "../../test/support/files.js";
import { slotValues } from "./slots.js";

const tokenIn = (content: string | Uint8Array) =>
  slotValues(["TOKEN"], {
    cwd: folderWith({ ".env": content }),
    envFile: ".env",
    machine: { env: { TOKEN: "of the environment" } },
  }).TOKEN;

it.each([
  ["TOKEN=a#b=$c", "a#b=$c"],
  ["# it's a comment\n\n  export TOKEN = a b # why\r\n", "a b"],
  ["TOKEN=old\nTOKEN=new", "new"],
  [String.raw`TOKEN="a\"b\\n\n # \c" # why`, 'a"b\\n\n # \\c'],
  ["TOKEN='a\r\n\\n\"'\r\n", 'a\n\\n"'],
  ['OTHER="\nTOKEN=inside\n"', "of the environment"],
  ["\ufeffTOKEN=é", "é"],
  [Buffer.from("\ufeffTOKEN=é\r\n", "utf16le"), "é"],
])("reads %j", (content, value) => {
  expect(tokenIn(content)).toBe(value);
});

it("does not let the environment stand in for a value that the file leaves empty", () => {
  expect(() => tokenIn("TOKEN= # none yet\nOTHER=1")).toThrow(/no value for TOKEN in .env$/);
});

it.each([
  ["TOKEN=hidden\nhidden\n", ".env:2: expected NAME=value"],
  ["TOKEN: hidden", ".env:1: expected NAME=value"],
  ['\nTOKEN="hidden\nOTHER=1', ".env:2: the quote is never closed"],
  ["TOKEN='hid'den", ".env:1: there is text after"],
  [Buffer.from("\nTOKEN=hiddené", "latin1"), ".env:2: the file is not valid UTF-8"],
])("refuses %j by its line, and quotes none of it", (content, message) => {
  expect(() => tokenIn(content)).toThrow(message);
  expect(() => tokenIn(content)).not.toThrow("hid");
});
