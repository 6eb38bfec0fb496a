import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import type { GateReport, PlanReport, ShowReport } from "../../src/generated/types.js";
import { reportOf, sandpact } from "../support/cli.js";
import { type Changes, egressTo, folderWith, gateFile, templateFiles } from "../support/files.js";
import { PullRequest, QUIET } from "../support/pull-request.js";
import { findingsIn, rulesIn } from "../support/validated.js";

const local = (changes: Changes, grants: string[] = []) => ({
  ...templateFiles("agent", { runtime: "docker", ...changes }),
  ...(grants.length > 0 && gateFile("agent", grants, { header: { runtime: "docker" } })),
});
const setupWith = (more: object) => ({ setup: { run: "npm ci", ...more } });
const reaching = (...allowedEgressDomains: string[]) => setupWith({ allowedEgressDomains });
const NODE = { name: "node", fromHost: true };
const FOR_SETUP = "setup:egress:a.test";

describe("set-up's paths", () => {
  const faultsOf = async (list: string, paths: string[]) =>
    (await findingsIn(local(setupWith({ cacheKey: [], [list]: paths })))).map(
      ({ rule, subject }) => `${rule} ${subject}`,
    );
  const NEVER = ["/tmp/x", "~/.npm", "$HOME/x", "C:\\x", "..", "a/../../b", ".", "./", ".git"];

  test.each([
    ["cachePaths", [...NEVER, "a/.GIT/hooks", "a\\b", "a\nb", "a/*", "{a,b}"]],
    ["cacheKey", [...NEVER, "{a,../b}", "{a,/etc/b}", "{.git,a}/config"]],
  ])("%s refuses each of %j", async (list, paths) => {
    expect(await faultsOf(list, paths)).toEqual(paths.map((path) => `setup-invalid-path ${path}`));
  });

  test("others pass, and a repeat is redundant", async () => {
    expect(await faultsOf("cacheKey", ["**/package.json", "{a,b}/*.lock", ".gitmodules"])).toEqual(
      [],
    );
    expect(await faultsOf("cachePaths", [".venv", "a..b", "web/x", "./web/x/"])).toEqual([
      "redundant-entry web/x",
    ]);
  });
});

test("ranges add up to everything within one list, and not across the two", async () => {
  const [low, high] = ["0.0.0.0/1", "128.0.0.0/1"];
  expect(await rulesIn(local(reaching(low, high)))).toContain("egress-everything");
  const apart = local({ ...reaching(low), trustEnvelope: egressTo(high) });
  expect(await rulesIn(apart)).not.toContain("egress-everything");
});

test("one fault gives one finding", async () => {
  expect(await rulesIn(local({ preinstalledTools: [NODE, NODE] }, ["tool:node"]))).toEqual([
    "redundant-entry",
  ]);
  const byPath = { preinstalledTools: [{ ...NODE, name: "/bin/node" }] };
  expect(await rulesIn(local(byPath, ["tool:node"]))).toEqual(["tool-host-name"]);
  expect(await rulesIn(local(reaching("https://a.test"), [FOR_SETUP]))).toEqual([
    "egress-invalid-entry",
  ]);
  expect(await rulesIn(local({}, [FOR_SETUP, "tool:node"]))).toEqual([
    "gate-unused",
    "gate-unused",
  ]);
});

test.each([
  "NPM_TOKEN=hunter2 npm ci",
  "curl -u me:hunter2 https://a.test",
  "./fetch --api-key hunter2",
  "pip install -i https://me:hunter2@a.test x",
])("the secret in %j is reported and never shown", async (run) => {
  const root = folderWith(local({ setup: { run } }));
  expect((await sandpact(root, ["validate"])).stdout).toContain("[secret-value]");
  for (const args of [["validate"], ["show", "agent"], ["plan", "agent"], ["recall", "setup run"]])
    expect(JSON.stringify(await sandpact(root, args))).not.toContain("hunter2");
});

test("--fix tidies set-up's hosts, and keeps one that the command has too", async () => {
  const changes = {
    ...reaching("a.test", "localhost", "A.test"),
    trustEnvelope: egressTo("a.test"),
  };
  const root = folderWith(local(changes, ["egress:a.test"]));
  expect((await sandpact(root, ["validate", "--fix"])).code).toBe(0);
  const { setup } = parse(readFileSync(join(root, "templates/agent/template.yaml"), "utf8"));
  expect(setup.allowedEgressDomains).toEqual(["a.test"]);
});

describe("no way round the gate", () => {
  const BOTH = { ...reaching("A.test"), preinstalledTools: [NODE] };

  test("a gap in set-up gives the command its hosts, and so needs their grant", async () => {
    const acceptedGaps = [{ field: "setup", reason: "It cannot close them." }];
    const files = local({ ...reaching("a.test"), trustEnvelope: { acceptedGaps } }, [
      FOR_SETUP,
      "gap:setup",
    ]);
    expect(await findingsIn(files)).toMatchObject([{ subject: "egress:a.test" }]);
  });

  test("only a policy may say tool:*", async () => {
    expect(await rulesIn(local({ preinstalledTools: [NODE] }, ["tool:*"]))).toEqual([
      "gate-invalid",
    ]);
  });

  test("a child and a copy each need a gate of their own", async () => {
    const child =
      "{ id: child, version: 1.0.0, description: A child., extends: agent, setup: { run: make } }";
    const root = folderWith({
      ...local(BOTH, [FOR_SETUP, "tool:node"]),
      ...templateFiles("child", child),
    });
    const gate = await reportOf<GateReport>(root, ["gate", "child"]);
    expect(gate.report.added).toEqual([FOR_SETUP, "tool:node"]);
    await sandpact(root, ["new", "copy", "--from", "agent", "--runtime", "bubblewrap"]);
    const { report } = await reportOf<ShowReport>(root, ["show", "copy"]);
    expect(report).toMatchObject({
      template: reaching("a.test"),
      grants: [FOR_SETUP, "tool:node"],
      findings: [{ rule: "gate-invalid" }],
    });
  });

  test("--set narrows set-up's hosts, and moves none between set-up and the command", async () => {
    const changes = { ...reaching("a.test"), trustEnvelope: egressTo("b.test") };
    const root = folderWith(local(changes, [FOR_SETUP, "egress:b.test"]));
    const plan = (setting: string) => ["plan", "agent", "--set", setting];
    const { report } = await reportOf<PlanReport>(root, plan("setup.allowedEgressDomains=[]"));
    expect(report).toMatchObject({ approved: true, grants: ["egress:b.test"] });
    for (const setting of [
      "setup.allowedEgressDomains=[b.test]",
      "setup.allowedEgressDomains=[c.test]",
      "trustEnvelope.allowedEgressDomains=[a.test]",
    ]) {
      const { code, stdout } = await sandpact(root, plan(setting));
      expect([code, stdout.match(/\[set-widens\]/g)?.length], setting).toEqual([1, 1]);
    }
    expect((await sandpact(root, plan("setup.run=make"))).code).toBe(2);
  });
});

test("diff shows each grant and setting of set-up, and no mere reordering", async () => {
  const cached = { cacheKey: ["a", "b"], cachePaths: ["out"] };
  const base = { ...setupWith(cached), trustEnvelope: egressTo("b.test") };
  const change = new PullRequest(local(base, ["egress:b.test"]));
  const diffTo = (changes: Changes) => change.write(local({ ...base, ...changes })).diff();

  expect(await diffTo(setupWith({ ...cached, cacheKey: ["b", "a"] }))).toMatchObject(QUIET);
  expect(await diffTo({ ...reaching("a.test"), preinstalledTools: [NODE] })).toMatchObject({
    code: 1,
    widened: [`agent ${FOR_SETUP} unapproved`, "agent tool:node unapproved"],
    errors: ["gate-unapproved", "gate-unapproved", "version-not-raised"],
  });
  const { code, changed } = await diffTo({
    ...setupWith({
      run: "make",
      cacheKey: ["a"],
      cachePaths: ["src"],
      allowedEgressDomains: ["b.test"],
    }),
    agent: "codex",
    expectedRefusals: ["C.test"],
  });
  expect([code, changed.sort()]).toEqual([
    0,
    [
      "agent: null > codex",
      "expectedRefusals: null > [c.test]",
      "setup.allowedEgressDomains: null > [b.test]",
      "setup.cacheKey: [a, b] > [a]",
      "setup.cachePaths: [out] > [src]",
      "setup.run: npm ci > make",
    ],
  ]);
});
