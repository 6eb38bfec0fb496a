import { Builtins, Cli, type Command, type CommandClass } from "clipanion";
import { messageOf, SandpactError } from "../finding/error.js";
import { didYouMean, listed, quote } from "../finding/words.js";
import { packageVersion } from "../package.js";
import { lines, styleFor, table } from "../report/style.js";
import { COMMANDS } from "./commands/index.js";
import { type Context, EXIT, RUN_FAILED, wantsColor } from "./context.js";
import { fail } from "./report-command.js";

/** The commands that the first word names, and a parser for the whole line. */
export function parserFor(args: readonly string[], context: Context) {
  const named = COMMANDS.filter(({ paths }) => paths[0]?.[0] === args[0]);
  // The parser is compiled on each run, so it gets only the command that is named.
  const offered =
    named.length > 0 ? named : [...COMMANDS, Builtins.HelpCommand, Builtins.VersionCommand];
  const cli = new HelpfulCli({
    binaryName: "sandpact",
    binaryVersion: packageVersion(),
    enableColors: wantsColor(context, context.stdout),
  });
  for (const command of offered) cli.register(command);
  return { named, cli };
}

/** Runs one command line, and gives its exit code. */
export async function run(line: readonly string[], context: Context): Promise<number> {
  const args = helpLine(line) ?? withClientIdApart(line);
  const { named, cli } = parserFor(args, context);
  let command: Command<Context>;
  try {
    // Parsed apart from running: clipanion would print a usage error on stdout, and exit 1.
    command = cli.process([...args], context);
  } catch (error) {
    const message = usageMessage(error, args, named);
    fail(new SandpactError("usage", message), context);
    return failureCodeOf(args);
  }
  const afterDashes = args.includes("--") ? args.slice(args.indexOf("--") + 1) : [];
  return cli.run(command, { ...context, afterDashes });
}

/**
 * The line that prints the help which this one asks for. clipanion knows `--help` only right after
 * a command's name. What follows `--` is an argument, such as a word of the sandbox's command.
 */
function helpLine(line: readonly string[]): string[] | undefined {
  const own = line.includes("--") ? line.slice(0, line.indexOf("--")) : line;
  const words = own[0] === "help" ? [...own.slice(1), "--help"] : own;
  if (!words.includes("--help") && !words.includes("-h")) return undefined;
  const [longest] = COMMANDS.flatMap(({ paths }) => paths)
    .filter((path) => path.every((word, index) => word === words[index]))
    .toSorted((a, b) => b.length - a.length);
  return [...(longest ?? words.slice(0, 1).filter((word) => !word.startsWith("-"))), "--help"];
}

/** VS Code passes `--clientProcessId=1`, and clipanion takes `=` only after a name in lower case. */
function withClientIdApart(line: readonly string[]): readonly string[] {
  if (line[0] !== "lsp") return line;
  return line.flatMap((word) => /^(--clientProcessId)=(.*)/.exec(word)?.slice(1) ?? word);
}

export function failureCodeOf([name]: readonly string[]): number {
  return name === "run" ? RUN_FAILED : EXIT.unusable;
}

function usageMessage(error: unknown, args: readonly string[], named: typeof COMMANDS): string {
  const [name = "", second = ""] = args;
  const paths = named.map(({ paths }) => paths[0] ?? []);
  const seconds = paths.flatMap(([, each]) => each ?? []);
  if (named.length > 0 && seconds.length === named.length && !seconds.includes(second))
    return `${name} must be followed by ${listed(seconds, "or")}`;
  if (named.length > 0) {
    // clipanion takes a group of short options that it does not know for another command.
    const [said = ""] = messageOf(error)
      .replace(/^Command not found.*/, "Unsupported option.")
      .split("\n", 1);
    const isOfGuest = name === "run" && !args.includes("--") && said.startsWith("Unsupported");
    const hint = isOfGuest ? " Put -- before the command, or before the agent's own options." : "";
    return `${said}${hint} See \`sandpact ${name} --help\`.`;
  }
  const names = COMMANDS.flatMap(({ paths }) => paths[0]?.[0] ?? []);
  return `there is no command ${quote(name)}${didYouMean(name, names) || "; see `sandpact --help`"}`;
}

const GROUPS = {
  "Check what you have": ["audit", "import"],
  "Write templates": ["init", "new", "archive", "list", "show", "recall"],
  "Check and approve changes": ["validate", "diff", "gate", "explain", "golden"],
  "Plan and test sandboxes": ["plan", "pick", "build", "boot", "doctor", "reap"],
  "Manage many repositories": ["update", "status"],
  "Run code in a sandbox": ["run", "review", "cache"],
  "Serve editors and agents": ["lsp", "mcp", "hook"],
};

/** clipanion's own overview gives every flag of every command, and names each value `#0`. */
class HelpfulCli extends Cli<Context> {
  override usage(
    command: CommandClass<Context> | Command<Context> | null = null,
    options: Parameters<Cli["usage"]>[1] = {},
  ): string {
    if (!command) return this.#overview();
    return super
      .usage(command, options)
      .replace(/^( {2}-\S+)( #0)? {4,}/gm, (_, flag, value) =>
        `${flag}${value ? " VALUE" : ""}  `.padEnd(26),
      );
  }

  #overview(): string {
    const style = styleFor(this.enableColors === true);
    const descriptions = new Map(
      this.definitions().map(({ path, description = "" }) => [path, description.trim()]),
    );
    const rowsOf = (name: string) =>
      [...descriptions].flatMap(([path, description]) => {
        const words = path.split(" ").slice(1);
        return words[0] === name ? [[words.join(" ").padEnd(16), description]] : [];
      });
    return lines(
      `${style.bold(`sandpact ${this.binaryVersion}`)}: declare what a sandbox may do, approve each change, and test that it holds.`,
      "",
      "A template declares a sandbox. Each permission in it is a grant, which a reviewer approves in a",
      "file called a gate. Start with `sandpact audit`, and add --help to any command for its options.",
      Object.entries(GROUPS).flatMap(([title, names]) => [
        "",
        style.bold(title),
        ...table(names.flatMap(rowsOf), "  "),
      ]),
      "",
      style.bold("Examples"),
      ["audit", "init", "boot --help"].map((example) => `  $ sandpact ${example}`),
    );
  }
}
