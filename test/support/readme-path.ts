import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { BIN, execute } from "./cli.js";
import { folderWith, writeFiles } from "./files.js";
import { type Block, blocksIn, commandsIn, outputPattern, textOf } from "./manual.js";
import { gitIn } from "./pull-request.js";

export const WHOLE_PATH = {
  heading: "Refuse a pull request",
  commands: "init new diff gate diff boot run review",
};

const RUN_ID = /\b[\da-f]{16}\b/g;
const lastId = (text: string) => text.match(RUN_ID)?.at(-1);

/** The package's own test walks the whole path after a real install. */
export function projectWithProgram(): string {
  const project = folderWith();
  mkdirSync(join(project, "node_modules/.bin"), { recursive: true });
  symlinkSync(BIN, join(project, "node_modules/.bin/sandpact"));
  return project;
}

/**
 * Does all that a section of the README says, in a folder where the package is installed, and
 * compares each output with the one that it shows. Gives the names of the commands that were run.
 */
export function followReadme(project: string, heading: string): Promise<string> {
  const sections = textOf("README.md").split("\n## ");
  return follow(project, sections.find((each) => each.startsWith(heading)) ?? "");
}

/** The same for any part of the manual. `via` goes before each command. */
export async function follow(
  project: string,
  markdown: string,
  { via = [] as readonly string[], variables = {} } = {},
): Promise<string> {
  gitIn(project, "init");
  gitIn(project, "config", "user.name", "test");
  gitIn(project, "config", "user.email", "test@sandpact.test");
  const env = {
    PATH: `${join(project, "node_modules/.bin")}:${process.env.PATH}`,
    GIT_CONFIG_GLOBAL: "/dev/null",
    XDG_STATE_HOME: folderWith(),
    ...variables,
  };
  const [program = "", ...shell] = [...via, "sh", "-c"];
  const typed: string[] = [];
  const realIds = new Map<string | undefined, string | undefined>();
  for (const block of blocksIn(markdown)) {
    if (block.title) writeFiles(project, { [block.title]: edited(project, block) });
    for (const { line, output = "…\n" } of commandsIn(block)) {
      const command = line.replace(RUN_ID, (shown) => realIds.get(shown) ?? shown);
      const { code, stdout } = await execute(program, [...shell, `${command} 2>&1`], {
        cwd: project,
        env,
      });
      if (line.includes("sandpact run")) realIds.set(lastId(output), lastId(stdout));
      expect(stdout, line).toMatch(outputPattern(output.replace(RUN_ID, "…")));
      expect(code, `${line}\n${stdout}`).toBe(output.includes("✗") ? 1 : 0);
      typed.push(...(line.match(/(?<=sandpact )\w+/) ?? []));
    }
  }
  return typed.join(" ");
}

function edited(project: string, { language, title = "", text }: Block): string {
  if (language !== "diff") return text;
  const side = (dropped: string) =>
    text.replace(new RegExp(`^[${dropped}].*\n`, "gm"), "").replace(/^./gm, "");
  const before = readFileSync(join(project, title), "utf8");
  expect(before).toContain(side("+"));
  return before.replace(side("+"), side("-"));
}
