import { describe, expect, it } from "vitest";
import { agentPolicy, CLAUDE, CODEX, claude, hook, hosts } from "./support/agent-settings.js";
import { sandpact } from "./support/cli.js";
import type { Files } from "./support/files.js";
import { PullRequest, QUIET } from "./support/pull-request.js";

const OFF = "null host:unsandboxed";
const README = { "README.md": "" };
const WRITES = { [CODEX]: 'sandbox_mode = "workspace-write"\n' };

describe("diff --base over an agent's settings", () => {
  it("lists gains and losses, and fails on none with no policy for agents", async () => {
    const base = [
      claude(hosts("a.test"), hook("lint")),
      { "sandpact.yaml": "policy: { grants: [] }" },
    ];
    const change = new PullRequest(...base).write(claude(hosts("b.test"), hook("lint --fix")));
    const { code, report } = await change.diff();
    expect({ code, ...report }).toMatchObject({
      code: 0,
      widened: [{ sandbox: "Claude Code", grant: "egress:b.test:*" }, { value: "lint --fix" }],
      narrowed: [{ grant: "egress:a.test:*" }, { grant: "host:command", value: "lint" }],
    });
  });

  it("marks a sandbox that is switched off as not gated", async () => {
    const off = { [CODEX]: 'sandbox_mode = "danger-full-access"\n' };
    const { root } = new PullRequest(WRITES).write(off);
    const { stdout } = await sandpact(root, ["diff", "--base", "main"]);
    expect(stdout).toMatch(/\+ host:unsandboxed +not gated\n/);
  });

  const server = { ".mcp.json": '{ "mcpServers": { "docs": { "command": "docs" } } }' };
  const scripted = { ...claude({}, hook("sh tools/done.sh")), "tools/done.sh": "true" };
  it.each<[Files, Files, string]>([
    [
      claude({ filesystem: { denyRead: ["~/private"] } }),
      claude(),
      "mount:ro:~/private for Claude Code: denied > null",
    ],
    [
      claude(),
      claude({ allowUnsandboxedCommands: true }),
      "host:unsandboxed for Claude Code: null > asked each time",
    ],
    [
      { ...claude(), ...server },
      claude({}, { enableAllProjectMcpServers: true }),
      "host:command (docs) for Claude Code: asked once > not asked",
    ],
    [scripted, { "tools/done.sh": "false" }, "script that Claude Code runs on the host: … > …"],
    [agentPolicy(), { "sandpact.yaml": "rules: {}" }, "policy.agentSettings: true > false"],
  ])("lists what is no grant (%#)", async (before, after, line) => {
    const { changed, widened } = await new PullRequest(claude(), before).write(after).diff();
    expect([widened, changed]).toEqual([[], expect.arrayContaining([line])]);
  });

  it.each<[Files, string]>([
    [claude({ filesystem: { allowWrite: ["./*/../.."] } }), "mount:rw:.."],
    [claude({ filesystem: { allowWrite: ["**/../x"] } }), "mount:rw:.."],
    [claude({}, { env: { BASH_ENV: "./start.sh" } }), "host:command"],
    [claude({}, { env: { NODE_OPTIONS: "--require=./a.js" } }), "host:command"],
    [claude({}, { env: { https_proxy: "http://a.test:3128" } }), "egress:a.test:3128"],
  ])("refuses a gain that is written indirectly (%#)", async (after, grant) => {
    const change = new PullRequest(claude(), agentPolicy()).write(after);
    expect(await change.diff()).toMatchObject({ code: 1, widened: [`null ${grant} unapproved`] });
  });

  it("takes a variable that loads no code for no gain", async () => {
    const after = claude({}, { env: { NODE_OPTIONS: "--max-old-space-size=4096" } });
    const change = new PullRequest(claude(), agentPolicy()).write(after);
    expect(await change.diff()).toMatchObject({ code: 0, widened: [] });
  });

  it("is quiet about old faults, and about what git ignores", async () => {
    const base = { ...claude(hosts("a.test"), hook("./out/done.js")), ".gitignore": "out\n" };
    const change = new PullRequest(base, WRITES, agentPolicy()).write({ "out/done.js": "" });
    expect(await change.diff()).toMatchObject({ ...QUIET, report: { findings: [] } });
  });

  it.each<[string, (change: PullRequest) => PullRequest]>([
    ["deleting the file", (change) => change.remove(".claude")],
    ["deleting the sandbox", (change) => change.write({ [CLAUDE]: "{}" })],
    ["renaming the file", (change) => change.move(CLAUDE, ".claude/old.json")],
    ["moving the file", (change) => change.move(CLAUDE, `docs/${CLAUDE}`)],
  ])("takes %s for a gain", async (_, edit) => {
    const base = claude(hosts("a.test"));
    const free = await edit(new PullRequest(base)).diff();
    expect(free).toMatchObject({ code: 0, widened: [OFF], narrowed: [] });
    const bound = edit(new PullRequest(base, agentPolicy("egress:*:*"))).remove("sandpact.yaml");
    expect(await bound.diff()).toMatchObject({ code: 1, widened: [`${OFF} unapproved`] });
  });

  it("takes the tool's default for what is left, where that is a sandbox", async () => {
    const file = { ".cursor/sandbox.json": '{ "type": "workspace_readonly" }' };
    const { widened } = await new PullRequest(file, README).remove(".cursor").diff();
    expect(widened).toEqual(["null mount:rw:."]);
  });

  it("sees what a first file adds to a tool that has a sandbox by default", async () => {
    const rules = { ".codex/rules/a.rules": 'prefix_rule(pattern=["make"], decision="allow")\n' };
    expect((await new PullRequest(README).write(rules).diff()).widened).toEqual([OFF]);
  });

  it("takes a new sandbox for no widening, but holds it to the policy", async () => {
    const added = claude(hosts("a.test"));
    expect(await new PullRequest(README).write(added).diff()).toMatchObject({
      code: 0,
      widened: [],
      narrowed: [OFF],
      changed: expect.arrayContaining([expect.stringMatching(/off > on, with .*egress:a.test/)]),
    });
    expect(await new PullRequest(agentPolicy()).write(added).diff()).toMatchObject({
      code: 1,
      widened: ["null egress:a.test:* unapproved"],
    });
  });

  it("follows a project that moves, and lets one go", async () => {
    const base = [claude({}, {}, `a/${CLAUDE}`), agentPolicy(), README];
    const moved = new PullRequest(...base)
      .remove("a")
      .write(claude(hosts("a.test"), {}, `b/${CLAUDE}`));
    expect((await moved.diff()).widened).toEqual([
      "null egress:a.test:* unapproved",
      "null mount:rw:./b",
    ]);
    expect(await new PullRequest(...base).remove("a").diff()).toMatchObject({
      code: 0,
      widened: [],
    });
  });

  it.each([
    [{}, []],
    [agentPolicy(), ["audit-agent-doubt"]],
  ])("narrows nothing for a file that breaks (%#)", async (policy, errors) => {
    const result = await new PullRequest(claude(), policy).write({ [CLAUDE]: "{ nope" }).diff();
    expect(result).toMatchObject({ code: errors.length, errors, widened: [], narrowed: [] });
    expect(result.report.findings).toHaveLength(1);
  });

  it("fails a new fallback under the policy, and warns where agents come to differ", async () => {
    const after = claude({ failIfUnavailable: false, ...hosts("a.test") });
    const base = [claude(), WRITES, agentPolicy("egress:a.test:*")];
    const { report } = await new PullRequest(...base).write(after).diff();
    expect(report.findings).toMatchObject([
      { rule: "audit-agent-doubt", severity: "error" },
      { rule: "audit-agent-mismatch", severity: "warning" },
    ]);
  });
});
