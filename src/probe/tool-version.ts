/** Common tools that have no --version, or lacked it in releases still in use. */
const VERSION_ARGS = new Map([
  ["go", ["version"]],
  ["helm", ["version"]],
  ["java", ["-version"]],
  ["javac", ["-version"]],
  ["kubectl", ["version", "--client"]],
  ["lua", ["-v"]],
  ["openssl", ["version"]],
  ["ssh", ["-V"]],
  ["tmux", ["-V"]],
  ["unzip", ["-v"]],
  ["zig", ["version"]],
]);

/** Common tools that are sure to answer --version. */
const WITH_VERSION = new Set(
  "bash cargo clang curl dotnet gcc git gradle make mvn node npm npx perl php pip pip3 pnpm python python3 ruby rustc uv yarn".split(
    " ",
  ),
);

/** Whether it is known to succeed when it is asked for its version. */
export const hasKnownVersionArgs = (program: string) =>
  VERSION_ARGS.has(program) || WITH_VERSION.has(program);

export function versionArgsOf(program: string): string[] {
  return VERSION_ARGS.get(program) ?? ["--version"];
}

const WARNING = /warn|deprecat|^picked up /i;
const NOTICE = /copyright|\blicen[sc]e/i;
const DOTTED = /(?<![\d.])(\d{1,9})\.(\d{1,9})(?:\.(\d{1,9}))?(?!\d)/;
/** As in `less 590`, or `openjdk version "21" 2023-09-19`. */
const WHOLE = /^(?:[\w-]+ ){0,2}"?v?(\d{1,9})(?:[" ]|$)/;

/** The first version in a tool's output, as three numbers. A suffix such as rc1 or p1 is dropped. */
export function versionIn(output: readonly string[]): string | undefined {
  const lines = output
    .filter((line) => !WARNING.test(line))
    // A notice may share the version's line, as in "Lua 5.4.4  Copyright (C) 1994-2022".
    .map((line) => line.split(NOTICE, 1)[0] ?? "");
  const match = lines.map((line) => DOTTED.exec(line) ?? WHOLE.exec(line)).find(Boolean);
  return match ? [1, 2, 3].map((part) => Number(match[part] ?? 0)).join(".") : undefined;
}
