import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { findProgram } from "../../src/host/child.js";
import { type Job, readAction, runAction } from "../support/action.js";
import { readCommands, readSarif } from "../support/ci-readers.js";
import { CHECKOUT, execute, sandpact } from "../support/cli.js";
import { egressTo, type Files, folderWith, gateFile, templateFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { gitIn, PullRequest } from "../support/pull-request.js";

// The files that npm would install. package.test.ts runs the action from a real install and a clone.
const installed = mkdtempSync(join(tmpdir(), "sandpact-action-"));
beforeAll(() => {
  const { files } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  for (const name of ["package.json", ...files])
    cpSync(join(CHECKOUT, name), join(installed, name), { recursive: true });
});
afterAll(() => rmSync(installed, { recursive: true }));

const PULL_REQUEST = { GITHUB_EVENT_NAME: "pull_request", GITHUB_BASE_REF: "main" };
const ON_MAIN = { GITHUB_EVENT_NAME: "push", GITHUB_REF: "refs/heads/main" };
const repository = { default_branch: "main" };

const GATE = gateFile("a", ["egress:one.test"]);
const UNGATED = templateFiles("a", { trustEnvelope: egressTo("one.test") });
/** Only `diff` can fault this, since the version stays the same. */
const UNRAISED = { ...UNGATED, ...GATE };

/** A clone of a repository whose branch `change` writes these files. */
function checkout(change: Files, { base = templateFiles("a"), flags = [] as string[] } = {}) {
  const origin = new PullRequest(base).write(change).commit();
  const workspace = folderWith();
  gitIn(workspace, "clone", ...flags, pathToFileURL(origin.root).href, ".");
  const commit = (ref: string) => origin.git("rev-parse", ref).trim();
  return {
    workspace,
    commit,
    run: (job: Omit<Job, "workspace"> = {}) =>
      runAction(installed, { workspace, env: PULL_REQUEST, ...job }),
  };
}

const titlesIn = (log: string) => readCommands(log).map(({ title }) => title);

describe("the action", () => {
  it("passes an approved widening, shows it in the summary, and leaves no file", async () => {
    const raised = templateFiles("a", { version: "1.1.0", trustEnvelope: egressTo("one.test") });
    const { run, workspace } = checkout({ ...raised, ...GATE });
    const { code, log, summary, uploads } = await run();
    expect([code, titlesIn(log), uploads]).toEqual([0, [], []]);
    expect(summary).toMatch(/## sandpact validate\n\n✓[\s\S]*`egress:one.test` \| approved/);
    expect(gitIn(workspace, "status", "--porcelain")).toBe("");
  });

  it("reports each finding once, uploads, and only then fails", async () => {
    const inputs = { "upload-sarif": "true" };
    const { run, workspace } = checkout(UNGATED);
    const { code, log, summary, uploads, outputs } = await run({ inputs });
    const rules = ["gate-unapproved", "version-not-raised"];
    expect([code, titlesIn(log)]).toEqual([1, rules.map((rule) => `sandpact ${rule}`)]);
    expect(log).toMatch(/^templates\/a\/template.yaml:\d+:\d+: error: no gate approves/m);
    expect(summary).toContain("**not approved**");
    expect(uploads).toEqual([
      { sarif_file: outputs["sarif-file"], checkout_path: workspace, category: "sandpact" },
    ]);
    const { tool, results } = readSarif(readFileSync(outputs["sarif-file"] ?? "", "utf8"));
    expect(results.map(({ ruleId }) => ruleId)).toEqual(rules);
    expect(tool.driver.rules.map(({ id }) => id)).toEqual(rules);
  });

  it("passes the pull request that brings the first template", async () => {
    const { run } = checkout(templateFiles("a"), { base: { "README.md": "" } });
    expect(await run()).toMatchObject({ code: 0 });
  });

  it.each<[string, (base: string) => Omit<Job, "workspace">]>([
    ["a push to main", (before) => ({ env: ON_MAIN, event: { before, repository } })],
    [
      "the first push to a branch",
      () => ({
        env: { ...ON_MAIN, GITHUB_REF: "refs/heads/change" },
        event: { before: "0".repeat(40), repository },
      }),
    ],
    ["a merge queue", (base_sha) => ({ env: {}, event: { merge_group: { base_sha } } })],
    ["the input", (base) => ({ env: ON_MAIN, inputs: { base } })],
  ])("finds the base from %s", async (_name, job) => {
    const { run, commit } = checkout(UNRAISED);
    const { code, log } = await run(job(commit("main")));
    expect([code, titlesIn(log)]).toEqual([1, ["sandpact version-not-raised"]]);
  });

  it("does not take a tag for the base branch", async () => {
    const { run, workspace } = checkout(UNRAISED);
    gitIn(workspace, "tag", "origin/main");
    expect(await run()).toMatchObject({ code: 1 });
  });

  it("warns when it comes from the checkout that it judges", async () => {
    const { workspace } = checkout(UNRAISED);
    const own = join(workspace, "node_modules/sandpact");
    cpSync(installed, own, { recursive: true });
    const { code, log } = await runAction(own, { workspace, env: PULL_REQUEST });
    expect([code, titlesIn(log)]).toEqual([1, ["sandpact", "sandpact version-not-raised"]]);
    expect(log).toMatch(/^::warning.*a change can pass itself/m);
  });

  it("says so when an event has no base, and fails if nothing else is checked", async () => {
    const { run } = checkout(UNRAISED);
    const job = { env: ON_MAIN, event: { before: "0".repeat(40), repository } };
    expect(await run(job)).toMatchObject({ code: 0, summary: expect.stringContaining("Not run") });
    expect(await run({ ...job, inputs: { commands: "diff" } })).toMatchObject({ code: 2 });
  });

  it("fails on pull_request_target unless the pull request is checked out", async () => {
    const { run, commit, workspace } = checkout(UNRAISED);
    const job = {
      env: { ...PULL_REQUEST, GITHUB_EVENT_NAME: "pull_request_target" },
      event: { pull_request: { head: { sha: commit("change") } } },
    };
    expect(await run(job)).toMatchObject({ code: 1 });
    gitIn(workspace, "switch", "main");
    const choices: Record<string, string>[] = [{}, { base: "main" }, { commands: "validate" }];
    for (const inputs of choices)
      expect(await run({ ...job, inputs })).toMatchObject({
        code: 2,
        log: expect.stringContaining("not checked out"),
      });
  });

  it("fails in a shallow clone with the cure, and uploads no partial log", async () => {
    const { run } = checkout(UNRAISED, { flags: ["--depth=1"] });
    const { code, log, summary, uploads } = await run({ inputs: { "upload-sarif": "true" } });
    expect([code, uploads]).toEqual([2, []]);
    expect(readCommands(log)).toMatchObject([{ message: expect.stringContaining("fetch-depth") }]);
    expect(summary).toMatch(/✓ 1 template[\s\S]*could not run[\s\S]*fetch-depth: 0/);
  });

  it("passes its inputs on as they are, with no shell between", async () => {
    const folder = "$(touch made) a;b";
    const { run, workspace } = checkout({
      [`${folder}/compose.yaml`]: stringify({ services: { a: { image: "a", privileged: true } } }),
      [`${folder}/own config.yaml`]: stringify({ rules: { "audit-privileged": "warning" } }),
    });
    const inputs = { commands: "audit", "working-directory": folder, config: "own config.yaml" };
    const { code, log, summary } = await run({ inputs: { ...inputs, "max-warnings": "0" } });
    expect(readCommands(log)).toMatchObject([
      { command: "warning", file: `${folder}/compose.yaml` },
    ]);
    expect([code, summary]).toEqual([1, expect.stringContaining("--max-warnings 0")]);
    expect(existsSync(join(workspace, "made"))).toBe(false);
  });

  it.each([
    ["commands", "validate boot"],
    ["commands", ""],
    ["working-directory", "absent\n::warning::lure"],
    ["upload-sarif", "yes"],
  ])("refuses %s: %j", async (name, value) => {
    const { code, log } = await runAction(installed, {
      workspace: folderWith(templateFiles("a")),
      inputs: { [name]: value },
    });
    expect(code).toBe(2);
    expect(readCommands(log)).toMatchObject([{ message: expect.stringContaining(name) }]);
  });

  it("cuts a summary that GitHub would drop", async () => {
    const check = { id: "long", message: "Too long. ".repeat(30_000), schema: { not: {} } };
    const { run } = checkout({
      "sandpact.yaml": JSON.stringify({ checks: [check] }),
      ...Object.assign({}, ...["b", "c", "d"].map((id) => templateFiles(id))),
    });
    const { code, summary } = await run({ inputs: { commands: "validate" } });
    expect([code, summary.slice(-30)]).toEqual([1, expect.stringContaining("|\n\nThe rest is")]);
    expect(Buffer.byteLength(summary)).toBeLessThan(1024 * 1024);
  });

  it("expands nothing inside a script", () => {
    for (const { run = "" } of readAction(CHECKOUT).runs.steps) expect(run).not.toContain("${{");
  });
});

const absent = ["actionlint", "shellcheck"].find((name) => !findProgram(name, process));

describeUnless(absent && `${absent} is not installed; source .ci/tools`, "actionlint", () => {
  const actionlint = (...files: string[]) => execute("actionlint", files, { cwd: CHECKOUT });
  const CLEAN = { code: 0, stdout: "", stderr: "" };

  it("passes this repository's workflows", async () => {
    const folder = join(CHECKOUT, ".github/workflows");
    expect(await actionlint(...readdirSync(folder).map((name) => join(folder, name)))).toEqual(
      CLEAN,
    );
  });

  // It reads the steps of workflows only, so the action's steps are put in one.
  it("passes the action's steps, and would fault a bad script", async () => {
    const { inputs, outputs, runs } = readAction(CHECKOUT);
    const each = <Value>(record: Record<string, Value>, change: (value: Value) => unknown) =>
      Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
    const lint = (steps: object[]) => {
      const job = {
        "runs-on": "ubuntu-latest",
        outputs: each(outputs, ({ value }) => value),
        steps,
      };
      const on = { workflow_call: { inputs: each(inputs, () => ({ type: "string" })) } };
      const folder = folderWith({ "steps.yml": stringify({ on, jobs: { action: job } }) });
      return actionlint(join(folder, "steps.yml"));
    };
    expect(await lint(runs.steps)).toEqual(CLEAN);
    expect((await lint([...runs.steps, { run: "cat $FILE" }])).stdout).toContain("SC2086");
  });

  it("passes the workflow that init writes, with the action's real inputs", async () => {
    const top = folderWith({ "my root/notes.txt": "" });
    gitIn(top, "init");
    cpSync(join(CHECKOUT, "action.yml"), join(top, "base/node_modules/sandpact/action.yml"));
    await sandpact(join(top, "my root"), ["init", "--workflow"]);
    const workflow = readFileSync(join(top, ".github/workflows/sandpact.yml"), "utf8");
    expect(workflow).toContain('working-directory: "change/my root"');
    expect(await execute("actionlint", [], { cwd: top })).toEqual(CLEAN);
  });

  it("passes the workflow in the manual", async () => {
    const manual = readFileSync(join(CHECKOUT, "docs/ci.md"), "utf8");
    const [, workflow = ""] = /```yaml\n(name: .*?)```/s.exec(manual) ?? [];
    expect(await actionlint(join(folderWith({ "ci.yml": workflow }), "ci.yml"))).toEqual(CLEAN);
  });
});
