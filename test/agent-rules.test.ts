import { describe, expect, it } from "vitest";
import { agentPolicy, CLAUDE, CODEX, claude, hook, hosts } from "./support/agent-settings.js";
import { auditIn } from "./support/auditing.js";
import { sandpact } from "./support/cli.js";
import { type Files, folderWith } from "./support/files.js";
import { blocksIn, textOf } from "./support/manual.js";

const audit = (...files: Files[]) =>
  auditIn(folderWith(Object.assign({ "sandpact.yaml": "rules: {}\n" }, ...files)));
const codex = (...lines: string[]) => ({
  [CODEX]: ['sandbox_mode = "workspace-write"', ...lines].join("\n"),
});
const cursor = (settings: object) => ({ ".cursor/sandbox.json": JSON.stringify(settings) });
const gemini = (flags: string) => ({
  ".gemini/.env": `GEMINI_SANDBOX=docker\nSANDBOX_FLAGS="${flags}"\n`,
});
const SILENT = {
  [CLAUDE]: JSON.stringify(hook("./done.sh")),
  ".mcp.json": JSON.stringify({ mcpServers: { docs: { command: "node", args: ["docs.js"] } } }),
};

describe("with no policy, an agent's settings raise only warnings", () => {
  it.each<[string, Files, string[]]>([
    ["careful settings", { ...claude(hosts("api.test")) }, []],
    ["no word of a sandbox", SILENT, []],
    ["a sandbox that is off", { [CLAUDE]: '{"sandbox":{"enabled":false}}' }, ["agent-unsandboxed"]],
    ["a fallback", claude({ failIfUnavailable: false }), ["false-limit"]],
    ["an excluded command", claude({ excludedCommands: ["docker"] }), ["agent-way-out"]],
    [
      "an engine's socket",
      claude({ network: { allowUnixSockets: ["/var/run/docker.sock"] } }),
      ["agent-way-out"],
    ],
    ["every socket", claude({ network: { allowAllUnixSockets: true } }), ["agent-way-out"]],
    ["a privileged container", gemini("--privileged"), ["agent-way-out"]],
    ["the host's processes", gemini("--pid=host"), ["agent-way-out"]],
    ["a mounted socket", gemini("-v /var/run/docker.sock:/d.sock"), ["agent-way-out"]],
    ["a plain container", gemini("--init"), []],
    [
      "a script in a writable folder of a read-only disk",
      {
        [CODEX]: `default_permissions = "p"
          permissions.p.filesystem = { ":root" = "read", ":workspace_roots" = "write" }
          mcp_servers.docs.command = "./docs.sh"`,
      },
      ["agent-script", "agent-command"],
    ],
    ["a start-up file", claude({ filesystem: { allowWrite: ["~/.zshrc"] } }), ["agent-mount"]],
    [
      "a login that is opened again",
      claude({ filesystem: { denyRead: ["~"], allowRead: ["~/.netrc", "~/.gitconfig"] } }),
      ["agent-mount"],
    ],
    [
      "a secret with open egress",
      codex(
        "sandbox_workspace_write.network_access = true",
        'shell_environment_policy.include_only = ["GH_TOKEN"]',
      ),
      ["secret-egress"],
    ],
    ["a variable in a path", cursor({ additionalReadwritePaths: ["$OUT"] }), ["unresolved"]],
    ["a broken file", { [CLAUDE]: "{ nope" }, ["agent-unreadable"]],
  ])("%s", async (_, files, rules) => {
    const found = rules.map((rule) => `warning audit-${rule}`);
    expect(await audit(files)).toMatchObject({ code: 0, found });
  });

  it.each([
    ['"$CLAUDE_PROJECT_DIR"/tools/check', ["tools/check"]],
    ['python3 -u "$(git rev-parse --show-toplevel)/tools/my check.py"', ["tools/my check.py"]],
    ["sh -c 'cd tools && bash check'", ["tools/check"]],
    ["./tools/not-yet.sh", ["tools/not-yet.sh"]],
    ["./kept/check.sh", []],
    ["$HOME/tools/check; wc -l tools/check", []],
  ])("the hook %s runs a writable %j", async (command, subjects) => {
    const { report } = await audit(claude({ filesystem: { denyWrite: ["kept"] } }, hook(command)), {
      "tools/check": "",
      "tools/my check.py": "",
      "kept/check.sh": "",
    });
    expect(report.findings).toMatchObject([
      ...subjects.map((subject) => ({ rule: "audit-agent-script", subject })),
      {
        rule: "audit-agent-command",
        message: expect.stringMatching(/outside its sandbox, through a \w+ hook$/),
      },
    ]);
  });
});

describe("several agents", () => {
  const allowing = (...allow: string[]) => cursor({ networkPolicy: { allow } });

  it("give one finding that says what each has alone", async () => {
    const { report } = await audit(claude(hosts("a.test", "b.test")), allowing("b.test", "c.test"));
    expect(report.findings).toMatchObject([
      {
        file: CLAUDE,
        message:
          "the agents differ: Claude Code has egress:a.test:*, which Cursor lacks; Cursor has egress:c.test:*, which Claude Code lacks",
        related: [{ file: ".cursor/sandbox.json" }],
      },
    ]);
  });

  it("tell each of many differences once, on a line of its own", async () => {
    const root = folderWith({
      ...claude(hosts("a.test")),
      ...allowing("b.test"),
      ...codex('sandbox_workspace_write.writable_roots = ["/data"]'),
      ".gemini/settings.json": '{"tools":{"sandbox":"docker"}}',
      ".srt-settings.json": JSON.stringify({
        network: { allowedDomains: ["c.test"], deniedDomains: [] },
        filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
      }),
    });
    const { stdout } = await sandpact(root, ["audit"]);
    expect(stdout).toMatch(/the agents differ: Claude Code has [^;]*; and 3 more differences \[/);
    expect(stdout).toMatch(
      /Codex has mount:rw:\/data, which .* lack\n.*Cursor has egress:b\.test:\*, which .* lack\n/,
    );
  });

  it.each([
    ["have the same hosts", claude(hosts("a.test"))],
    ["say nothing of a sandbox", SILENT],
    ["belong to another project", claude({}, {}, `web/${CLAUDE}`)],
  ])("do not differ where they %s", async (_, other) => {
    expect((await audit(allowing("a.test"), other)).found).toEqual([]);
  });
});

describe("policy.agentSettings", () => {
  const [policy, doubt] = ["error audit-policy", "error audit-agent-doubt"];
  const OFF = "host:unsandboxed";

  it("says when only the ports of a host are the trouble", async () => {
    const { report } = await audit(claude(hosts("a.test", "b.test")), agentPolicy("egress:a.test"));
    expect(report.findings).toMatchObject([
      { subject: "egress:a.test:*", help: expect.stringContaining("egress:HOST:*") },
      { subject: "egress:b.test:*", help: expect.stringContaining("Remove the grant") },
    ]);
  });

  it("lists the places of a repeated error in order", async () => {
    const files = {
      ...claude(hosts("a.test", "b.test")),
      ...cursor({ networkPolicy: { allow: ["a.test"] } }),
    };
    const { stdout } = await sandpact(
      folderWith({ ...files, "sandpact.yaml": "policy: { agentSettings: true, grants: [] }" }),
      ["audit"],
    );
    const places = Array.from(
      stdout.matchAll(/^ {4}(\.\w+)\/\S+: the policy forbids/gm),
      ([, folder]) => folder,
    );
    expect(new Set(places).size).toBe(2);
    expect(places).toEqual(places.toSorted());
  });

  it.each<[string, Files, string[], string[]]>([
    ["a host", claude(hosts("a.test")), [], [policy]],
    ["a listed host", claude(hosts("a.test")), ["egress:a.test:*"], []],
    ["what is only asked", claude({ allowUnsandboxedCommands: true }), [], []],
    ["no sandbox", { [CLAUDE]: "{}" }, [], [policy]],
    ["no sandbox and hooks, where both are listed", SILENT, [OFF, "host:command"], []],
    ["a hook", claude({}, hook("true")), [], [policy]],
    ["an excluded command", claude({ excludedCommands: ["make"] }), ["host:command"], [policy]],
    [
      "a retry that nobody is asked about",
      claude({ allowUnsandboxedCommands: true }, { permissions: { allow: ["Bash"] } }),
      [],
      [policy],
    ],
    ["a fallback", claude({ failIfUnavailable: false }), [], [doubt]],
    ["a fallback that is listed", claude({ failIfUnavailable: false }), [OFF], []],
    ["a broken file", { [CODEX]: "sandbox_mode =" }, [OFF], [doubt]],
    ["a variable in a path", cursor({ additionalReadwritePaths: ["$OUT"] }), [OFF], [doubt]],
  ])("judges %s", async (_, files, more, errors) => {
    const { code, found } = await audit(files, agentPolicy(...more));
    expect(found.filter((each) => each.startsWith("error"))).toEqual(errors);
    expect(code).toBe(errors.length);
    if (errors[0] === doubt) expect(found).toEqual(errors);
  });

  it.each([
    ["{ grants: [] }", []],
    ["{ agentSettings: true }", ["warning policy-binds-nothing"]],
  ])("is not in force with %s", async (text, found) => {
    const config = { "sandpact.yaml": `policy: ${text}\n` };
    expect(await audit(claude(hosts("a.test")), config)).toMatchObject({ code: 0, found });
  });

  it("is met by the manual's example, and by the other tools' plain settings", async () => {
    const example = (page: string, word: string) =>
      blocksIn(textOf(page)).find(({ text }) => text.includes(word))?.text ?? "";
    const config = example("docs/config.md", "agentSettings");
    const settings = example("docs/agent-settings.md", "allowedDomains");
    const { report, found } = await audit({
      "sandpact.yaml": config,
      [CLAUDE]: settings,
      [`a/${CODEX}`]: 'sandbox_mode = "workspace-write"',
      "b/.cursor/sandbox.json": '{ "networkPolicy": { "allow": ["api.acme.example"] } }',
    });
    expect([config.includes("agentSettings"), report.sandboxes.length, found]).toEqual([
      true,
      3,
      [],
    ]);
  });
});
