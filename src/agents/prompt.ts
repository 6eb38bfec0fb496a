import { SandpactError } from "../finding/error.js";

export const LONGEST_PROMPT_BYTES = 2 ** 20;
/** On a terminal an agent takes it only as an argument, and Linux allows one 128 KiB. */
const LONGEST_ON_TERMINAL = 64 * 2 ** 10;

export const promptTooLong = (limit = "1 MiB") =>
  new SandpactError(
    "usage",
    `the prompt is over ${limit}; put the material in a file, add that with --copy, and name it in the prompt`,
  );

export function requirePrompt(prompt: string, isOnTerminal = false): void {
  if (typeof prompt !== "string" || prompt.includes("\0"))
    throw new SandpactError("usage", "the prompt must be text with no NUL character");
  if (prompt.trim() === "")
    throw new SandpactError("usage", "the prompt is empty; say what the agent should do");
  const size = Buffer.byteLength(prompt);
  if (size > LONGEST_PROMPT_BYTES) throw promptTooLong();
  if (isOnTerminal && size > LONGEST_ON_TERMINAL) throw promptTooLong("64 KiB, the most for --tty");
}
