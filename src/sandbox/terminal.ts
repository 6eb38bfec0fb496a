// This end of the talk with guest/terminal/. The terminal is the sandbox's own, so only bytes cross.
//
// In go lines: `K` and keys, with octal escapes as for printf, or `S`, the columns and the rows.
// Out comes a line of the token and a dialect, and then the screen in that dialect:
//   base64   lines of it, since a provider may carry only text. The exit code is the command's.
//   script   as it is, until a mark with the command's exit code.
//   telnetd  the same, with telnet's escapes both ways.
import { randomBytes } from "node:crypto";
import { PassThrough, Transform, Writable } from "node:stream";
import perl from "../../guest/terminal/pty.pl?raw";
import python from "../../guest/terminal/pty.py?raw";
import shell from "../../guest/terminal/pty.sh?raw";
import start from "../../guest/terminal/start.sh?raw";
import { SandpactError } from "../finding/error.js";
import { printable } from "../finding/printable.js";
import { complete, type Watch } from "../host/child.js";
import { DEFAULT_TERM, type HeldTerminal, isTermName } from "../host/terminal/terminal.js";
import type { Command, ExecResult, Instance } from "../runtimes/driver.js";
import { MarkedOutput } from "../runtimes/support/marked-output.js";

const LONGEST_COMPLAINT = 1000;
const LARGEST_SIDE = 2 ** 16 - 1;
/** A shell takes time by the square of a line's length. */
const KEYS_PER_LINE = 512;

export async function execOnTerminal(
  instance: Pick<Instance, "spawn">,
  command: Command,
  terminal: HeldTerminal,
  watch: Watch,
): Promise<ExecResult> {
  const { columns, rows, name = DEFAULT_TERM } = terminal;
  const token = randomBytes(12).toString("hex");
  const words = [perl, python, shell, name, token, String(columns), String(rows)];
  requireUsable(terminal);
  const argv = ["/bin/sh", "-c", start, "sh", ...words, ...command.argv];
  const guest = instance.spawn({ ...command, argv });
  const [keys, screen, marked] = [new PassThrough(), new PassThrough(), new MarkedOutput(token)];
  let [early, complaint, dialect] = ["", "", ""];
  let letGo: (() => unknown) | undefined;
  let stopResizing: (() => void) | undefined;

  const send = (line: string, done?: () => void) =>
    guest.stdin.writable ? guest.stdin.write(`${line}\n`, done) : done?.();
  const resize = (...size: number[]) => size.every(isSide) && send(`S${size.join(" ")}`);
  const greet = (chunk: Buffer) => {
    early = early.slice(-LONGEST_COMPLAINT) + chunk.toString("latin1");
    const greeting = new RegExp(`${token} (base64|script|telnetd)\r*\n`).exec(early);
    if (!greeting?.[1]) return;
    dialect = greeting[1];
    letGo = terminal.hold?.();
    stopResizing = terminal.onResize?.(resize);
    if (terminal.columns !== columns || terminal.rows !== rows)
      resize(terminal.columns, terminal.rows);
    const decoder = decoderOf(dialect);
    (dialect === "base64" ? decoder : decoder.pipe(marked)).pipe(screen);
    decoder.write(Buffer.from(early.slice(greeting.index + greeting[0].length), "latin1"));
    guest.stdout.off("data", greet).off("end", endScreen).pipe(decoder);
    // The end of the keys is not passed on: a terminal stays open while nobody types.
    const write = (typed: Buffer, _: unknown, done: () => void) =>
      send(keyLines(typed, dialect), () => done());
    keys.pipe(new Writable({ write }));
  };
  const endScreen = () => screen.end();
  guest.stdin.on("error", () => {});
  guest.stdout.on("data", greet).on("end", endScreen);
  guest.stderr.on("data", (chunk) => {
    complaint = (complaint + chunk).slice(-LONGEST_COMPLAINT);
  });
  void marked.marked.then(() => guest.stdin.end());

  try {
    const exited = guest.exited.then((exit) => marked.code ?? exit);
    const kill = () => guest.kill();
    const running = { stdin: keys, stdout: screen, stderr: null, kill, exited };
    const ending = await complete(running, watch);
    if (dialect || ending.timedOut || watch.signal?.aborted) return ending;
    const why = printable(complaint.trim()) || `exit code ${ending.exitCode}`;
    throw new SandpactError("refused", `the sandbox cannot open a terminal: ${why}`);
  } finally {
    guest.stdout.off("data", greet);
    guest.stdin.end();
    stopResizing?.();
    await letGo?.();
  }
}

const isSide = (cells: number) => Number.isInteger(cells) && cells > 0 && cells <= LARGEST_SIDE;

function requireUsable({ columns, rows, name = DEFAULT_TERM }: HeldTerminal): void {
  const usage = (message: string) => new SandpactError("usage", message);
  if (!isSide(columns) || !isSide(rows))
    throw usage(`a terminal's columns and rows must be whole numbers from 1 to ${LARGEST_SIDE}`);
  if (!isTermName(name))
    throw usage(`a terminal's name must be a value for TERM, such as ${DEFAULT_TERM}`);
}

function keyLines(typed: Buffer, dialect: string): string {
  let text = typed.toString("latin1");
  // telnetd drops a NUL that comes last, and a line feed after a return, unless a no-op follows.
  // A read that ends just between the two still loses the NUL, but no terminal pastes one.
  if (dialect === "telnetd")
    text = text.replace(/[\xff\r\0]/g, (key) => key + (key === "\xff" ? key : "\xff\xf1"));
  const octal = (key: string) => `\\${key.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const pieces = text.match(new RegExp(`.{1,${KEYS_PER_LINE}}`, "gs")) ?? [];
  return pieces.map((piece) => `K${piece.replace(/[^\w .,]/g, octal)}`).join("\n");
}

function decoderOf(dialect: string): Transform {
  if (dialect === "script") return new PassThrough();
  let rest = "";
  const fromBase64 = (text: string) => {
    const lines = text.split("\n");
    const last = lines.pop() ?? "";
    const whole = last.length - (last.length % 4);
    rest = last.slice(whole);
    return Buffer.concat([...lines, last.slice(0, whole)].map((it) => Buffer.from(it, "base64")));
  };
  const fromTelnet = (text: string) => {
    rest = "";
    const undoubled = text.replace(/\xff(\xff|$)/g, (first, second) => {
      if (!second) rest = first;
      return second;
    });
    return Buffer.from(undoubled, "latin1");
  };
  const decode = dialect === "base64" ? fromBase64 : fromTelnet;
  return new Transform({
    transform: (chunk, _, done) => done(null, decode(rest + chunk.toString("latin1"))),
  });
}
