import { Readable } from "node:stream";
import { Cli } from "clipanion";
import { describe, expect, test, vi } from "vitest";
import { COMMANDS } from "../../src/cli/commands/index.js";
import { parserFor } from "../../src/cli/run.js";
import { execute, sandpact } from "../support/cli.js";
import { egressTo, folderWith, gateFile, templateFiles } from "../support/files.js";
import { blocksIn, commandsIn, PAGES, textOf } from "../support/manual.js";
import { PullRequest } from "../support/pull-request.js";

/** These need a runtime, a saved run or a client, or would clear your cache, so their examples are parsed and not run. */
const NOT_OFFLINE = [
  "boot",
  "build",
  "run",
  "review",
  "cache",
  "reap",
  "doctor",
  "lsp",
  "mcp",
  "hook",
  "update",
];

const PIPED = Buffer.from("services: { piped: { image: debian } }");

// An example's expiry date must not pass.
vi.setSystemTime("2026-12-25");

/** The arguments that a shell would pass, less any pipe or redirection. */
async function argumentsOf(line: string, home: string): Promise<string[]> {
  const words = line.replace(/^.*?sandpact /, "").replace(/ (?:\||>|&&) .*/, "");
  const { stdout } = await execute("sh", ["-c", `printf '%s\\0' ${words}`], {
    env: { HOME: home },
  });
  return stdout.split("\0").slice(0, -1);
}

/** A repository with all that the examples name, and nothing that the line itself is to create. */
function sceneFor(line: string): string {
  const wanted = /^(?:.* )?sandpact (?:new|import|init) /.test(line)
    ? []
    : ["pr-agent", "app-agent", "builder", "fetcher", "gateway"];
  const change = new PullRequest(
    templateFiles("first"),
    ...wanted.flatMap((id) => [
      templateFiles(id, { trustEnvelope: egressTo("api.github.com") }),
      gateFile(id, ["egress:api.github.com"]),
    ]),
    {
      ".devcontainer/devcontainer.json": '{ "image": "debian" }',
      "compose.yaml": "services: { agent: { image: debian } }",
      "src/compose.yaml": "services: { web: { image: debian } }",
      "golden/fine.yaml": "{ title: It passes., template: first, change: {}, expect: [] }",
    },
  );
  change.git("update-ref", "refs/remotes/origin/main", "main");
  return change.root;
}

async function tryExample(line: string): Promise<void> {
  const needsKey = line.includes(" --sign ");
  const isOffline = !needsKey && !NOT_OFFLINE.includes(/sandpact (\S+)/.exec(line)?.[1] ?? "");
  const root = isOffline ? sceneFor(line) : folderWith();
  const args = await argumentsOf(line, root);
  const context = { ...Cli.defaultContext, cwd: root };
  expect(() => parserFor(args, context).cli.process(args, context)).not.toThrow();
  if (!isOffline) return;
  const { code, stderr } = await sandpact(root, args, {}, Readable.from([PIPED]));
  expect(code, `${line}\n${stderr}`).toBeLessThan(2);
}

describe("the manual", () => {
  const lines = PAGES.flatMap((page) => blocksIn(textOf(page)))
    .flatMap(commandsIn)
    .map(({ line }) => line)
    .filter((line) => /^(?:\w+=\S+ )*(?:npx )?sandpact /.test(line));

  test.each([...new Set(lines)])("%s", tryExample);
});

describe("--help", () => {
  const paths = COMMANDS.map((command) => command.paths[0]?.join(" ") ?? "");

  test.each(["", ...paths])("of sandpact %s has examples that work", async (path) => {
    const { stdout } = await sandpact(folderWith(), [...(path.match(/\S+/g) ?? []), "--help"]);
    const examples = stdout.split("Examples")[1]?.match(/(?<=\$ ).*sandpact .*/g) ?? [];
    expect(examples).not.toEqual([]);
    for (const example of examples) await tryExample(example);
  });

  test("lists every command, and so does the page on the command line", async () => {
    const { stdout } = await sandpact(folderWith(), ["--help"]);
    expect(paths.filter((path) => !stdout.includes(`\n  ${path}  `))).toEqual([]);
    const page = textOf("docs/cli.md");
    expect(paths.filter((path) => !page.includes(`\n| \`${path.split(" ")[0]}`))).toEqual([]);
  });
});
