import { spawnSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { BIN, reportOf, sandpact } from "./support/cli.js";
import { egressTo, folderWith, templateFiles, writeFiles } from "./support/files.js";
import { newLog } from "./support/log.js";
import { connect } from "./support/mcp.js";
import { PullRequest } from "./support/pull-request.js";
import { schemaErrors } from "./support/schemas.js";

const OPEN = { trustEnvelope: egressTo("one.test") };

const change = () =>
  new PullRequest(templateFiles("closed"), templateFiles("agent")).write(
    templateFiles("agent", OPEN),
    { "compose.yaml": "services: { web: { image: web, privileged: true } }" },
  );

/** Each tool's arguments, and the command line that means the same. */
const CALLS: readonly [tool: string, input: Record<string, unknown>, args: string][] = [
  ["validate", {}, ""],
  ["validate", { paths: ["templates/cl*"], waivers: false }, "templates/cl* --no-waivers"],
  ["audit", {}, ""],
  ["diff", { base: "main" }, "--base main"],
  ["diff", { old: "e2b-default", new: "agent" }, "e2b-default agent"],
  ["list", {}, ""],
  ["show", { template: "e2b-github" }, "e2b-github"],
  ["pick", { task: "test", egress: ["two.test"] }, "test --egress two.test"],
  ["pick", { task: "test", requests: ["GET:two.test/a"] }, "test --request GET:two.test/a"],
  ["plan", { template: "agent" }, "agent"],
  [
    "plan",
    { template: "closed", set: ["compute.timeoutSeconds=9"] },
    "closed --set compute.timeoutSeconds=9",
  ],
  ["plan", { template: "closed", runtime: "docker" }, "closed --runtime docker"],
  ["plan", { template: "closed", compare: true }, "closed --compare"],
  ["explain", { rule: "egress-open" }, "egress-open"],
];

describe("sandpact mcp", () => {
  it("answers every tool with its command's report, logs its exit code, and changes nothing", async () => {
    const repository = change();
    const { root: cwd } = repository;
    const before = repository.git("status", "--porcelain", "--ignored");
    const log = newLog();
    const { client, call } = await connect({ cwd, env: { SANDPACT_LOG: log.path } });

    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual([...new Set(CALLS.map(([name]) => name))]);
    for (const { annotations } of tools)
      expect(annotations).toMatchObject({ readOnlyHint: true, openWorldHint: false });

    for (const [name, input, args] of CALLS) {
      const line = `${name} ${args}`.trim().split(" ");
      const { report: whole, code } = await reportOf<{ files?: string[] }>(cwd, line);
      const { files: _, ...report } = whole;
      const answer = await call(name, input);
      expect({ ...answer, text: JSON.parse(answer.text) }, `${name} ${args}`).toEqual({
        isError: false,
        report,
        text: report,
      });
      expect(log.entries().at(-1)).toMatchObject({ command: name, via: "mcp", exitCode: code });
    }
    expect(repository.git("status", "--porcelain", "--ignored")).toBe(before);
  });

  it("reads the files afresh for each call", async () => {
    const cwd = folderWith(templateFiles("agent"));
    const { call } = await connect({ cwd });
    expect((await call("validate")).report).toMatchObject({ findings: [] });
    writeFiles(cwd, { "sandpact.yaml": "policy: { runtimes: [docker] }" });
    writeFiles(cwd, templateFiles("added"));
    expect((await call("validate")).report).toMatchObject({ summary: { checked: 2, errors: 2 } });
  });

  it("gives each failure as a tool error, logs no value, and goes on", async () => {
    const { root: cwd } = change().write(templateFiles("torn", "id: ["));
    const log = newLog();
    const { call } = await connect({ cwd, env: { SANDPACT_LOG: log.path } });
    const failures: [string, Record<string, unknown>, string][] = [
      ["hunter2", {}, "there is no tool"],
      ["show", {}, "template: Invalid input"],
      ["validate", { hunter2: "templates" }, "Unrecognized key"],
      ["validate", { paths: ["https://me:hunter2@one.test"] }, "me:•••••••@"],
      ["show", { template: "closd" }, 'did you mean "closed"'],
      ["show", { template: "a\0b" }, "a\\u0000b"],
      ["diff", { base: "main", old: "closed" }, "either base, or both"],
      ["diff", { base: "a\0b" }, "null bytes"],
      ["plan", { template: "closed", set: ["env.X=hunter2"] }, "--set takes"],
      ["plan", { template: "closed", compare: true, runtime: "e2b" }, "takes no runtime"],
    ];
    for (const [name, input, message] of failures)
      expect(await call(name, input)).toEqual({
        isError: true,
        text: expect.stringContaining(message),
      });
    expect(await call("plan", { template: "torn" })).toEqual({
      isError: true,
      report: (await reportOf(cwd, ["plan", "torn"])).report,
      text: expect.stringContaining("[parse-error]"),
    });

    expect(log.entries().map(({ exitCode }) => exitCode)).toEqual([...failures.map(() => 2), 1]);
    expect(log.entries()[8]).toMatchObject({ options: ["template", "set"], subjects: ["closed"] });
    expect(log.text()).not.toContain("hunter2");
    for (const entry of log.entries())
      expect(schemaErrors("log-entry.schema.json", entry)).toBeNull();
  });

  it("prints only protocol, outlives garbage, and answers all before it exits", () => {
    const request = (id: number, params: object) =>
      JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params });
    const input = ["hunter2", "[]", request(1, { name: "diff", arguments: { base: "main" } }), ""];
    const { status, stdout, stderr } = spawnSync(BIN, ["mcp"], {
      cwd: change().root,
      input: input.join("\n"),
      encoding: "utf8",
    });
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ id: 1, result: { structuredContent: {} } });
    expect(stderr).toBe("sandpact: ignored a message that is not valid MCP\n".repeat(2));
  });

  it("takes its root and its config from the command line", async () => {
    const cwd = folderWith({
      ...templateFiles("agent", {}, "infra/templates"),
      "strict.yaml": "policy: { runtimes: [docker] }",
    });
    const { call } = await connect({
      cwd,
      args: ["mcp", "--root", "infra", "--config", "strict.yaml"],
    });
    expect((await call("validate")).report).toMatchObject({
      findings: [{ rule: "policy-runtime", file: "templates/agent/template.yaml" }],
    });
  });

  it.each(["", "gone"])("does not start on the root %j", async (root) => {
    const outcome = await sandpact(folderWith(), ["mcp", "--root", root]);
    expect(outcome).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("root") });
  });
});
