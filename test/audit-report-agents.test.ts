import { describe, expect, it } from "vitest";
import { auditIn, devcontainer } from "./support/auditing.js";
import { sandpact } from "./support/cli.js";
import { type Files, folderWith } from "./support/files.js";

const hook = (command: string) => ({ Stop: [{ hooks: [{ type: "command", command }] }] });
const claude = (settings: object, folder = "."): Files => ({
  [`${folder}/.git/HEAD`]: "",
  [`${folder}/.claude/settings.json`]: JSON.stringify(settings, null, 2),
});
const ON = { enabled: true, network: { allowedDomains: ["api.test"] } };
const shown = async (files: Files, ...args: string[]) =>
  (await sandpact(folderWith(files), ["audit", ...args])).stdout;

describe("the report on coding agents' settings", () => {
  const MARKUP = "echo '<script>|`x`'";
  const project = {
    ...claude({ sandbox: { ...ON, filesystem: { denyRead: ["~/notes"] } }, hooks: hook(MARKUP) }),
    ".mcp.json": JSON.stringify({ mcpServers: { docs: { command: "node", args: ["docs.js"] } } }),
    ".codex/config.toml": 'sandbox_mode = "workspace-write"\n',
  };

  it("keeps what needs consent apart from what is granted outright", async () => {
    const text = await shown(project);
    const block = text.split("\n\n").find((each) => each.includes("(Claude Code)")) ?? "";
    const [, outright, once, always, never] = block.split(/^ {2}\w.*:$/m);
    expect(outright).toMatch(/egress:api\.test\S* +\.claude\/settings\.json:\d+ /);
    expect(outright).not.toContain("host:command");
    expect(once).toContain(`: ${MARKUP}\n`);
    expect(once).toMatch(/host:command +\.mcp\.json:1 .*: node docs\.js\n/);
    expect(always).toContain("egress:*");
    expect(outright).not.toContain("egress:*");
    expect(never).toMatch(/mount:ro:~\/notes .*\n +\d+ defaults .*$/);
    expect(text.match(/own settings and flags can add more/g)).toHaveLength(1);
    expect(text).not.toMatch(/Image labels|Editor forwarding/);
  });

  it("does so in markdown and HTML, where a command stays text", async () => {
    const markdown = await shown(project, "--format", "markdown");
    expect(markdown).toContain("**only if a person agrees each time**");
    expect(markdown.replace(/(`+).*?[^`]\1(?!`)/g, "")).not.toContain("<");
    const page = await shown(project, "--format", "html");
    expect(page).toContain("<b>only if a person agrees each time</b>");
    expect(page).toContain("&#60;script&#62;");
    expect(page).not.toContain("<script");
  });

  it("is brief on a file that says nothing of a sandbox, but shows its hook", async () => {
    const [block = ""] = (await shown(claude({ hooks: hook("make lint") }))).split("\n\n");
    expect(block.split("\n").slice(1)).toEqual([
      "  after a person agrees once:",
      expect.stringMatching(/host:command .*: make lint$/),
      expect.stringMatching(/says nothing of a sandbox.* host:unsandboxed/),
    ]);
  });

  it("ranks a sandbox that is switched off after containers, and no default at all", async () => {
    const { report } = await auditIn(
      folderWith({
        ...claude({ sandbox: { enabled: false } }, "a-off"),
        ...claude({ sandbox: ON }, "b-on"),
        ...claude({ model: "any" }, "c-silent"),
        ...devcontainer({ runArgs: ["--pid=host"] }, "d-pid/.devcontainer.json"),
      }),
    );
    expect(report.repositories.map(({ path, routes }) => [path, ...routes])).toEqual([
      ["d-pid", "host:pid"],
      ["a-off", "host:unsandboxed"],
      ["b-on"],
      ["c-silent"],
    ]);
  });

  it("tells a sandbox that is off from one that was never on, among many", async () => {
    const projects = Array.from({ length: 40 }, (_, index) =>
      claude(
        index < 39 ? { hooks: hook(`make ${index}`) } : { sandbox: { enabled: false } },
        `p${index}`,
      ),
    );
    const text = await shown(Object.assign({}, ...projects));
    expect(text).toMatch(/host:unsandboxed +1 of 40 +p39\//);
    expect(text).toMatch(/host:unsandboxed +39 of 40 /);
    expect(text).toContain("not listed: 35 host:command");
  });
});
