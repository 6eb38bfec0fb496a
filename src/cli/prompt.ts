import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { LONGEST_PROMPT_BYTES, promptTooLong, requirePrompt } from "../agents/prompt.js";
import { decode } from "../document/decode.js";
import { SandpactError } from "../finding/error.js";
import { loggable, printable } from "../finding/printable.js";
import { quote } from "../finding/words.js";
import { readAtMost } from "../host/stream.js";
import { eventText } from "../report/events.js";
import { styleFor } from "../report/style.js";
import type { RunEvent } from "../work.js";
import { type Context, wantsColor } from "./context.js";

interface Flags {
  readonly prompt?: string;
  readonly promptFile?: string;
  readonly shell?: boolean;
  readonly tty?: boolean;
}

const MOST_LINES = 6;

const usage = (message: string) => new SandpactError("usage", message);

export async function promptOf(flags: Flags, context: Context): Promise<string | undefined> {
  const { prompt, promptFile, shell, tty } = flags;
  if (prompt === undefined && promptFile === undefined) return undefined;
  if (prompt !== undefined && promptFile !== undefined)
    throw usage("give --prompt or --prompt-file, not both");
  if (shell) throw usage("with a prompt, the words after -- are for the agent; leave out --shell");
  if (tty && promptFile === "-")
    throw usage("with --tty, stdin is the keyboard; give --prompt-file a file");
  const text = prompt ?? (await readPrompt(promptFile ?? "", context));
  requirePrompt(text, tty);
  return text;
}

async function readPrompt(path: string, { cwd, stdin }: Context): Promise<string> {
  const name = path === "-" ? "the prompt on stdin" : `the prompt file ${quote(path)}`;
  let bytes: Buffer | undefined;
  try {
    const stream = path === "-" ? stdin : createReadStream(resolve(cwd, path));
    // UTF-16 takes twice the room.
    bytes = await readAtMost(stream, 2 * LONGEST_PROMPT_BYTES + 2);
  } catch (error) {
    const { whyUnreadable } = await import("../document/read.js");
    throw usage(
      `${name} cannot be read: ${whyUnreadable(error).replace("EISDIR", "it is a folder")}`,
    );
  }
  if (!bytes) throw promptTooLong();
  const { text, fault } = decode(bytes);
  if (!fault) return text;
  const line = text.slice(0, fault.offset).split("\n").length;
  throw usage(`${name}, line ${line}: ${fault.message}; save it as UTF-8`);
}

/** The agent's messages go to stdout. Its tool calls, and what went wrong, go briefly to stderr. */
export function progressOn(context: Context): (event: RunEvent) => void {
  const { stdout, stderr } = context;
  const style = styleFor(wantsColor(context, stderr));
  return (event) => {
    if (event.type === "message") {
      const lines = event.text.trimEnd().split(/\r?\n/);
      const shown = lines.map((line) => line.split("\t").map(printable).join("\t"));
      stdout.write(loggable(`${shown.join("\n")}\n`));
    } else if (event.type === "tool" || (event.type === "output" && (event.failed || event.stream)))
      stderr.write(eventText(event, style, MOST_LINES));
  };
}
