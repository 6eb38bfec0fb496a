import { readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { PickReport, SetupReport, ShowReport } from "../../src/generated/types.js";
import { validate } from "../../src/index.js";
import { AGENT_RUNTIMES } from "../../src/project/with-runtime.js";
import { reportOf, sandpact } from "../support/cli.js";
import { egressTo, folderWith, gateFile, templateFiles, writeFiles } from "../support/files.js";
import { approve } from "../support/setting-up.js";

const FILE = "templates/fixer/template.yaml";
const CLAUDE = ["--agent", "claude-code", "--runtime", "bubblewrap"];
const rulesIn = async (cwd: string) =>
  (await validate([], { cwd })).findings.map(({ rule }) => rule);

/** Writes `fixer`, approves it, and reads it back. */
async function made(args: string[], { root = folderWith(), env = {} } = {}) {
  const { code, stdout } = await sandpact(root, ["new", "fixer", ...args, "--json"], env);
  const report: SetupReport = JSON.parse(stdout);
  expect([code, report.findings]).toEqual([0, []]);
  expect(await rulesIn(root)).toEqual(["gate-invalid"]);
  approve(join(root, report.files.find(({ file }) => file.includes("trust-gate"))?.file ?? ""));
  expect(await rulesIn(root)).toEqual([]);
  const { template, grants } = (await reportOf<ShowReport>(root, ["show", "fixer"])).report;
  return { root, template, grants, notes: report.notes.join("\n") };
}

describe("new --agent", () => {
  test.each(AGENT_RUNTIMES)("grants each agent only its model, on %s", async (runtime) => {
    const claude = await made(["--agent", "claude-code", "--runtime", runtime]);
    expect(claude.grants).toEqual([
      "broker:ANTHROPIC_API_KEY@api.anthropic.com/x-api-key",
      "egress:api.anthropic.com",
      "tool:claude",
    ]);
    expect(claude.template).toMatchObject({ runtime, agent: "claude-code" });
    expect(claude.template.env).toHaveProperty("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC");
    const codex = await made(["--agent", "codex", "--runtime", runtime]);
    expect(codex.grants).toEqual([
      "broker:OPENAI_API_KEY@api.openai.com",
      "egress:api.openai.com",
      "tool:codex",
    ]);
    expect(codex.notes.includes("baseImage")).toBe(!["bubblewrap", "ssh"].includes(runtime));
    expect(codex.notes).toContain("sandpact run fixer --prompt");
    expect(codex.template.expectedRefusals).toEqual(["raw.githubusercontent.com"]);
  });

  test("holds no path of this machine, and its commented set-up needs only a gate", async () => {
    const { root } = await made(CLAUDE);
    const text = readFileSync(join(root, FILE), "utf8");
    for (const path of [root, homedir(), process.cwd()]) expect(text).not.toContain(`${path}/`);
    writeFiles(root, { [FILE]: text.replace(/^# (?=setup:| {2})/gm, "") });
    const { findings } = await validate([], { cwd: root });
    expect(findings).toMatchObject([
      { rule: "gate-unapproved", subject: "setup:egress:packages.example" },
    ]);
  });

  const TOKEN = { CLAUDE_CODE_OAUTH_TOKEN: "dummy-value" };
  const GATEWAY = ["--model-url", "https://Gateway.test:8443/claude/"];
  test.each([
    [["--subscription"], {}, "CLAUDE_CODE_OAUTH_TOKEN", false],
    [[], TOKEN, "CLAUDE_CODE_OAUTH_TOKEN", true],
    [[], { ...TOKEN, ANTHROPIC_API_KEY: "dummy-value" }, "ANTHROPIC_API_KEY", false],
    [GATEWAY, TOKEN, "ANTHROPIC_API_KEY", false],
  ])("with %j and %j brokers %s", async (args, env, name, isNoted) => {
    const { template, notes } = await made([...CLAUDE, ...args], { env });
    expect(template.trustEnvelope?.brokeredSecrets).toMatchObject([{ name }]);
    expect(notes.includes("uses your subscription")).toBe(isNoted);
    expect(JSON.stringify([template, notes])).not.toContain("dummy-value");
  });

  test("reaches a gateway in place of the maker", async () => {
    const { template, grants } = await made([...CLAUDE, ...GATEWAY]);
    expect(template.env?.ANTHROPIC_BASE_URL).toBe("https://gateway.test:8443/claude");
    expect(grants).toEqual([
      "broker:ANTHROPIC_API_KEY@gateway.test:8443/x-api-key",
      "egress:gateway.test:8443",
      "tool:claude",
    ]);
  });

  test.each([
    ["{ runtimes: [docker], limits: { cpu: 1, maxProcesses: 99 } }", { cpu: 1, maxProcesses: 99 }],
    ["{ runtimes: [daytona, vercel], limits: { memoryMb: 3000 } }", { cpu: 1, memoryMb: 2048 }],
    ["{ runtimes: [vercel], limits: { hourlyCost: 0.2 } }", { cpu: 1, timeoutSeconds: 3600 }],
  ])("stays within the policy %s", async (policy, compute) => {
    const root = folderWith({ "sandpact.yaml": `policy: ${policy}` });
    const { template, notes } = await made(["--agent", "codex"], { root });
    expect(template.compute).toMatchObject(compute);
    expect(notes).toContain("The policy allows less");
  });

  test("leaves a web application's templates/ alone", async () => {
    const root = folderWith({ "templates/shop/cart.html": "<p>" });
    await made(CLAUDE, { root });
    expect(readdirSync(join(root, "templates"))).toEqual(["shop"]);
    expect(readdirSync(join(root, "sandboxes"))).toEqual(["fixer"]);
  });

  test.each([
    [["--agent", "codx"], 'did you mean "codex"'],
    [["--agent", "codex", "--subscription"], "Codex has no --subscription"],
    [["--agent", "codex", "--runtime", "daytona"], "cannot keep the agent's key outside"],
    [["--agent", "codex", "--from", "e2b-default"], "give one of them"],
    [["--agent", "codex", "--from-run", "abc"], "--agent and --from-run each"],
    [["--from", "e2b-default", "--from-run", "abc"], "--from and --from-run each"],
    [["--runtime", "docker", "--from-run", "abc"], "keeps the runtime"],
    [["--subscription"], "needs --agent"],
    [["--model-url", "https://a.test"], "needs --agent"],
    [[...CLAUDE, "--model-url", "http://a.test"], "https://"],
    [[...CLAUDE, "--model-url", ""], "https://"],
    [[...CLAUDE, "--model-url", "https://me:hunter2@a.test"], "no login"],
    [[...CLAUDE, "--model-url", "https://a.test/?key=hunter2"], "no login"],
    [[...CLAUDE, "--model-url", "https://203.0.113.5"], "one exact host name"],
    [[...CLAUDE, "--model-url", "https://localhost:4000"], "names this machine"],
  ])("refuses %j, and writes nothing", async (args, message) => {
    const root = folderWith();
    const { code, stderr } = await sandpact(root, ["new", "fixer", ...args]);
    expect([code, readdirSync(root)]).toEqual([2, []]);
    expect(stderr).toContain(message);
    expect(stderr).not.toContain("hunter2");
  });
});

describe("pick, for a coding agent", () => {
  const picked = async (root: string, ...args: string[]) => {
    const { code, report } = await reportOf<PickReport>(root, ["pick", ...args]);
    return { code, ...report };
  };
  const TASK = "run Claude Code on my repo";

  test("says how to make a template, then to approve it, and then finds it", async () => {
    const closed = { agent: "claude-code", keywords: ["claude code"] };
    const root = folderWith(templateFiles("closed", closed));
    const none = await picked(root, TASK);
    expect(none).toMatchObject({ code: 1, template: "", lacks: ["agent:claude-code"] });
    expect(none.reason).toContain("sandpact new fixer --agent claude-code");

    await sandpact(root, ["new", "fixer", ...CLAUDE]);
    expect(await picked(root, TASK)).toMatchObject({ code: 1, template: "fixer" });
    approve(join(root, "templates/fixer/trust-gate-v1.md"));
    for (const args of [[TASK], ["a coding agent"], [TASK, "--timeout", "60"]])
      expect(await picked(root, ...args)).toMatchObject({ code: 0, template: "fixer" });
    expect((await picked(root, "let codex fix it")).reason).toContain("--agent codex");
    expect((await picked(root, `${TASK}, untrusted`)).reason).toContain("--runtime e2b");
  });

  test("passes over one that cannot reach the model, and trusts an open one's keywords", async () => {
    const open = (id: string, changes: object) => ({
      ...templateFiles(id, { trustEnvelope: egressTo("a.test"), ...changes }),
      ...gateFile(id, ["egress:a.test"]),
    });
    const root = folderWith({
      ...open("elsewhere", { agent: "codex" }),
      ...open("other", { keywords: ["coding agent"] }),
    });
    expect(await picked(root, "codex")).toMatchObject({ code: 1, template: "" });
    expect(await picked(root, "my coding agent")).toMatchObject({ code: 0, template: "other" });
  });
});
