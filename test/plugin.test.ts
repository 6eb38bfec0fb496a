import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { packageVersion } from "../src/package.js";
import { bootRoot } from "./support/booting.js";
import { BUBBLEWRAP_LACK } from "./support/bubblewrap.js";
import { BIN, CHECKOUT } from "./support/cli.js";
import { folderWith, templateFiles, writeFiles } from "./support/files.js";
import { connect } from "./support/mcp.js";
import { describeUnless } from "./support/needs.js";
import { needsPosix } from "./support/posix.js";
import { gitIn, PullRequest } from "./support/pull-request.js";

const PLUGIN = join(CHECKOUT, "plugin");
const read = (file: string) => readFileSync(join(PLUGIN, file), "utf8");
const frontMatter = (file: string) => parse(read(file).split(/^---$/m)[1] ?? "");
const manifest = JSON.parse(read(".claude-plugin/plugin.json"));
const { hooks } = JSON.parse(read("hooks/hooks.json"));

/** A folder for PATH that holds only these programs. */
function programs(links: Readonly<Record<string, string>>): string {
  const folder = folderWith();
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name));
  return folder;
}

/** Runs the hook that the plugin gives for an event, as Claude Code does: through a shell. */
function fire(moment: string, tool: string, cwd: string, env: NodeJS.ProcessEnv) {
  needsPosix("sh");
  const [{ matcher, hooks: handlers }] = hooks[moment];
  expect(matcher.split("|")).toContain(tool);
  const tool_input = { command: "git commit", file_path: "templates/torn/template.yaml" };
  const input = JSON.stringify({ hook_event_name: moment, tool_name: tool, tool_input, cwd });
  return spawnSync("/bin/sh", ["-c", handlers[0].command], { input, env, encoding: "utf8" });
}

describe("the plugin", () => {
  const failing = () => new PullRequest(templateFiles("torn", "id: [")).root;
  const OBJECTS = { status: 2, stderr: expect.stringContaining("[parse-error]") };

  it("has the package's version", () => {
    expect(manifest.version).toBe(packageVersion());
  });

  it.each([
    ["PostToolUse", "Write"],
    ["PreToolUse", "Bash"],
  ])("hooks %s of %s to the sandpact that it came with", (moment, tool) => {
    const env = { PATH: process.env.PATH, CLAUDE_PLUGIN_ROOT: PLUGIN };
    expect(fire(moment, tool, failing(), env)).toMatchObject(OBJECTS);
  });

  it("uses the one on PATH when it is a copy, and otherwise says so and blocks nothing", () => {
    const copy = join(folderWith(), "a cache/sandpact/plugin");
    cpSync(PLUGIN, copy, { recursive: true });
    const tools = { sh: "/bin/sh", dirname: "/usr/bin/dirname", node: process.execPath };
    const fireWith = (links: Record<string, string>) =>
      fire("PostToolUse", "Edit", failing(), { PATH: programs(links), CLAUDE_PLUGIN_ROOT: copy });
    expect(fireWith({ ...tools, sandpact: BIN })).toMatchObject(OBJECTS);
    const second = join(CHECKOUT, "bin/sandpact-node.js");
    expect(fireWith({ ...tools, "sandpact-node": second })).toMatchObject(OBJECTS);
    expect(fireWith(tools)).toMatchObject({
      status: 127,
      stderr: expect.stringContaining("sandpact is not on PATH"),
    });
  });

  it("starts the server on the project, and gives the reviewer only tools that read", async () => {
    needsPosix("sh");
    const { mcpServers } = JSON.parse(
      read(".mcp.json")
        .replace("${CLAUDE_PLUGIN_ROOT}", PLUGIN)
        .replace("${CLAUDE_PROJECT_DIR}", folderWith(templateFiles("mine"))),
    );
    const { client, call } = await connect({ ...mcpServers.sandpact, cwd: folderWith() });
    expect((await call("validate")).report).toMatchObject({ summary: { checked: 1 } });

    const { tools } = await client.listTools();
    const served = tools.map(({ name }) => `mcp__plugin_${manifest.name}_sandpact__${name}`);
    const allowed = frontMatter("agents/gate-reviewer.md").tools.split(", ");
    expect(["Read", "Grep", "Glob", ...served]).toEqual(expect.arrayContaining(allowed));
  });
});

describeUnless(BUBBLEWRAP_LACK, "the plugin's skill", () => {
  const SKILL = "skills/sandbox-templates/SKILL.md";

  it("leads from an empty repository to a gate that awaits a person", () => {
    expect(frontMatter(SKILL).name).toBe("sandbox-templates");
    const { root: cwd, env } = bootRoot();
    gitIn(cwd, "init", "--initial-branch=main");
    gitIn(cwd, "commit", "--allow-empty", "--message=Start");
    const PATH = `${programs({ sandpact: BIN })}:${env.PATH}`;
    const file = "templates/reviewer/template.yaml";

    for (const [, language, block = ""] of read(SKILL).matchAll(/```(\w+)\n(.*?)\n```/gs)) {
      if (language === "yaml") {
        const written = parse(readFileSync(join(cwd, file), "utf8"));
        writeFiles(cwd, { [file]: stringify({ ...written, ...parse(block) }) });
      }
      for (const line of language === "sh" ? block.split("\n") : []) {
        const ran = spawnSync("sh", ["-c", line], { cwd, env: { ...env, PATH }, encoding: "utf8" });
        const stated = Number(/# exits (\d)/.exec(line)?.[1] ?? 0);
        expect(ran.status, `${line}\n${ran.stdout}${ran.stderr}`).toBe(stated);
      }
    }
    const gate = readFileSync(join(cwd, "templates/reviewer/trust-gate-v1.md"), "utf8");
    expect(gate).toContain('approvedBy: ""');
  });
});
