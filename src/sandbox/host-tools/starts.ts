import { basename, dirname, isAbsolute } from "node:path";
import { isProgram, statOf, textOf } from "./disk.js";

const SHELL = /^(?:ba|da|z|k)?sh$/;
/** A longer script is a program of its own, and no mere wrapper. */
const WRAPPER_BYTES = 8192;

/** What a script starts, as paths or as names to find on the PATH. */
interface Started {
  readonly interpreter?: string;
  /** What a wrapper seems to hand over to. */
  readonly wrapped: readonly string[];
}

export function startedBy(file: string): Started {
  const text = textOf(file, WRAPPER_BYTES);
  const [, line] = /^#!(.*)/.exec(text) ?? [];
  const [program, ...rest] = wordsOf(line ?? "");
  const interpreter = program && basename(program) === "env" ? commandOfEnv(rest) : program;
  const isWrapper = SHELL.test(basename(interpreter ?? "")) && text.length < WRAPPER_BYTES;
  return { interpreter, wrapped: isWrapper ? wrappedBy(text, dirname(file)) : [] };
}

const wordsOf = (line: string) =>
  (line.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? []).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
  );

function commandOfEnv(given: readonly string[]): string | undefined {
  const words = given
    .map((word) => word.replace(/^(?:-[iv]*S|--split-string=?)/, ""))
    .filter(Boolean);
  const isValue = (index: number) => /^(?:-[uC]|--unset|--chdir)$/.test(words[index - 1] ?? "");
  return words.find((word, index) => !/^-|^\w+=/.test(word) && !isValue(index));
}

/** The `exec` lines that pnpm, Homebrew and pip write. pip's is quoted, to be a string to Python. */
function wrappedBy(text: string, folder: string): string[] {
  const here = /\$\{?basedir\}?|\$\(dirname (?:-- )?"?\$0"?\)/g;
  const lines = text.matchAll(/^[ \t]*(?:\w+=\S+ +)*(?:exec|'''exec') +(.*)/gm);
  return [...lines].flatMap(([, line = ""]) => {
    const [program = "", script = ""] = wordsOf(line.replace(here, () => folder));
    const isThere = isAbsolute(program) ? isProgram(program) : /^\w[\w.+-]*$/.test(program);
    if (!isThere) return [];
    // Any other argument may be a file of the user's, which is no part of the tool.
    const isScript = /^\/.*(?:\/node_modules\/.*|\.(?:[cm]?js|py|rb|pl|sh))$/.test(script);
    return isScript && statOf(script)?.isFile() ? [program, script] : [program];
  });
}
