import { expect, it } from "vitest";
import { Screen } from "./screen.js";
import { wayOut } from "./way-out.js";

/** What gets through, which must not depend on how the bytes are cut. */
function shown(text: string | Buffer) {
  const [whole, cut, bytes] = [new Screen(), new Screen(), Buffer.from(text)];
  const passed = whole.filter(bytes);
  expect([...bytes].map((byte) => cut.filter(Uint8Array.of(byte))).join("")).toBe(passed);
  return { passed, undone: whole.modes.restoration() };
}

it.each([
  "é名\t\b\x07\r\n",
  "\x1b[38:2::1:2:3;4m\x1b[2;3H\x1b[2K\x1b7\x1b(0q\x1b[5 q",
  "\x1b[c\x1b[6n\x1b[?u\x1b[18t\x1b[?2026$p\x1b]11;?\x1b\\",
  "\x1b]8;;https://docs.test/\x07link\x1b]8;;\x1b\\",
])("passes %j", (text) => expect(shown(text).passed).toBe(text));

it.each([
  ["a write to the clipboard", "\x1b]52;c;aGk=\x07"],
  ["a read of the clipboard", "\x1b]52;c;?\x1b\\"],
  ["one of any length", `\x1b]52;c;${"A".repeat(9000)}\x07`],
  ["one that is called off", "\x1b]52;c;aGk=\x18"],
  ["what tmux would pass on", "\x1bPtmux;\x1b\x1b]52;c;aGk=\x07\x1b\\"],
  ["a file transfer", "\x1b]1337;File=name=eA==:eA==\x07\x1b_Gt=f;L2V0Yw==\x1b\\"],
  ["the title, read back", "\x1b[21t"],
  ["moving the window", "\x1b[3;0;0t"],
  ["printing, and the answerback", "\x1b[5i\x05"],
  ["a change of colours", "\x1b]11;#000000\x07"],
  ["a mode that is not known", "\x1b[?2l\x1b%@"],
  ["controls of eight bits", "\u009d\u009b"],
  ["a title with a control in it", "\x1b]0;a\u009c\u009d52;c;aGk=\x07"],
  ["keyboard modes that it did not push", "\x1b[<5u"],
])("drops %s", (_, text) => expect(shown(`a${text}b`).passed).toBe("ab"));

it("never lets the pieces around what it drops join", () => {
  expect(shown("\x1b\x1b[5i]52;c;?\x07\x1b\0]52;c;?\x07").passed).not.toContain("\x1b");
  expect(shown(Buffer.of(0x9d, 0x41)).passed).toBe("\ufffdA");
  expect(shown("\x1b]8;;file:///etc/passwd\x07").passed).toBe("\x1b]8;;\x1b\\");
});

it.each([
  ["plain\r\n", ""],
  ["no end of line", "\r\n"],
  ["\x1b[?1049h\x1b[?25lx\x1b[?25h\x1b[?1049l", ""],
  ["\x1b[>1u\x1b[?1049h\x1b[>1u\x1b[>3u", "\x1b[<2u\x1b[?1049l\x1b[<1u"],
  ["\x1b[?7l\x1b[4h\x1b=\x1b[>4;2m\x1b[31m", "\x1b[?7h\x1b[4l\x1b>\x1b[>4m\x1b[0m"],
  ["\x1b[2;9r\x1b(0\x1b]2;title\x07", "\x1b7\x1b[r\x1b8\x1b(B\x1b[23;0t"],
])("undoes only what %j left", (text, undone) => expect(shown(text).undone).toBe(undone));

it.each([
  [["\x1d", "\x1d", "\x1d"], true],
  [["\x1b[93;5u", "\x1b[93;5:3u", "\x1b[93;5:1u", "\x1b[27;5;93~"], true],
  [["\x1d", "\x1d", "x", "\x1d"], false],
  [["pasted \x1d\x1d\x1d"], false],
])("takes %j for the way out: %s", (keys, isOut) => {
  expect(keys.map(wayOut()).at(-1)).toBe(isOut);
});
