import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { sandpact } from "../support/cli.js";
import { egressTo, type Files, folderWith, gateFile, templateFiles } from "../support/files.js";
import { PullRequest } from "../support/pull-request.js";

const SILENT = { code: 0, stdout: "", stderr: "" };
const objecting = (text: string) => ({
  code: 2,
  stdout: "",
  stderr: expect.stringContaining(text),
});

const CLOSED = templateFiles("agent");
const WIDENED = templateFiles("agent", { trustEnvelope: egressTo("one.test") });
const GATE = gateFile("agent", ["egress:one.test"]);
const TEMPLATE = "templates/agent/template.yaml";

/** The hook starts elsewhere: only the event says where the agent is. */
const hook = (text: string) =>
  sandpact(folderWith(), ["hook", "claude-code"], {}, Readable.from([Buffer.from(text)]));
const event = (hook_event_name: string, tool_name: string, tool_input: object, cwd: string) =>
  hook(JSON.stringify({ hook_event_name, tool_name, tool_input, cwd }));
const afterEdit = (cwd: string, file: string) =>
  event("PostToolUse", "Edit", { file_path: join(cwd, file) }, cwd);
const beforeBash = (cwd: string, command: string) => event("PreToolUse", "Bash", { command }, cwd);

describe("after an edit", () => {
  it.each<[string, Files, string]>([
    [TEMPLATE, WIDENED, "Only a person approves a gate"],
    [TEMPLATE, templateFiles("agent", "{{{"), "[parse-error]"],
    ["templates/agent/trust-gate-v1.md", { ...WIDENED, ...gateFile("agent", []) }, "one.test"],
    ["sandpact.yaml", { "sandpact.yaml": "policy: { runtimes: [docker] }" }, "[policy-runtime]"],
    ["sandpact.yaml", { "sandpact.yaml": "polcy: {}" }, "is not a valid config"],
    [TEMPLATE, templateFiles("child", { extends: "agent", id: "other" }), "[id-mismatch]"],
    ["boxes/a/template.yaml", templateFiles("a", { id: "b" }, "boxes"), "[id-mismatch]"],
  ])("of %s, says what fails (%#)", async (file, files, text) => {
    expect(await afterEdit(folderWith({ ...CLOSED, ...files }), file)).toEqual(objecting(text));
  });

  it.each<[string, Files]>([
    [TEMPLATE, { ...WIDENED, ...GATE, ...templateFiles("other", "id: [") }],
    ["main.ts", { ...WIDENED, "main.ts": "", "sandpact.yaml": "polcy: {}" }],
    ["sandpact.yaml", { "sandpact.yaml": "rules: {}" }],
    ["templates/shop/index.html", { "templates/shop/index.html": "" }],
    ["templates/api/template.yaml", templateFiles("api", "apiVersion: scaffolder/v1")],
    ["stack/template.yaml", { "stack/template.yaml": "name: !Ref Name" }],
  ])("of %s, is silent (%#)", async (file, files) => {
    expect(await afterEdit(folderWith(files), file)).toEqual(SILENT);
  });
});

describe("before a commit", () => {
  const start = () => new PullRequest(CLOSED, { "docs/a.md": "" }).write({ "docs/a.md": "a" });
  const staged = (repository: PullRequest, files: Files) => {
    repository.write(files).git("add", "templates");
    return repository;
  };
  const STATES = {
    "an unstaged fault": () => start().write(WIDENED),
    "a staged fault": () => staged(start(), WIDENED),
    "a staged fault, corrected on disk": () => staged(start(), WIDENED).write(CLOSED),
    "an untracked gate": () => start().write(WIDENED, GATE),
    "a deleted gate": () =>
      new PullRequest(WIDENED, GATE, { "docs/a.md": "" }).remove(
        "templates/agent/trust-gate-v1.md",
      ),
  };
  const HEREDOC = `"$(cat <<'EOF'\nDon't (ever) say "git add -A\nEOF\n)"`;
  const LINES = [
    "git commit -m 'git add -a'",
    "git commit -qam x",
    "git commit -m -update -u -a",
    `git commit -m ${HEREDOC} --all`,
    "git add -A && git commit -m x",
    `git add ${TEMPLATE}\ngit status -s | cat; git commit -m x`,
    "(cd docs && git add .) && git add -u templates && git commit -m x",
    "git -C docs -c core.quotepath=off commit --author 'A <a@a.test>' -uall -m x a.md",
    "cd docs && git commit -m x -i ../templates",
  ];

  /** The judge is git itself: the line is run, and its commit is validated. */
  describe.each(Object.entries(STATES))("with %s", (_, prepare) => {
    it.each(LINES)("blocks %j only if its commit fails", async (line) => {
      const repository = prepare();
      const { root } = repository;
      const index = () => readFileSync(join(root, ".git/index"));
      const before = index();
      const outcome = await beforeBash(root, line);
      expect(index()).toEqual(before);

      repository.git("config", "user.name", "test");
      repository.git("config", "user.email", "test@sandpact.test");
      const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null" };
      const allowingEmpty = line.replace(/ commit /, "$&--allow-empty ");
      execFileSync("sh", ["-ec", allowingEmpty], { cwd: root, env, stdio: "pipe" });
      repository.git("reset");
      const { code } = await sandpact(root, ["validate", "--staged"]);
      expect(outcome).toEqual(code === 0 ? SILENT : objecting("[gate-unapproved]"));
    });
  });

  it.each([
    "/usr/bin/git --no-pager commit --no-verify --amend",
    "A=1 env B=2 git commit",
    "bash -lc 'git commit'",
    'if true; then out="$(git commit 2>&1)"; fi',
    'cd "$(git rev-parse --show-toplevel)" && git commit',
    "git commit --mess abbreviated",
    'git commit -m "unclosed',
  ])("sees the commit in %j", async (line) => {
    const { root } = STATES["a staged fault"]();
    expect(await beforeBash(root, line)).toEqual(objecting("the commit is blocked"));
  });

  it.each([
    "ls",
    "git log --grep commit",
    "echo git commit",
    "git commit --dry-run",
    "cat <<EOF\ngit commit\nEOF",
  ])("lets %j pass", async (line) => {
    expect(await beforeBash(STATES["a staged fault"]().root, line)).toEqual(SILENT);
  });

  it("follows the command to another repository", async () => {
    const [failing, sound] = [STATES["a staged fault"]().root, start().root];
    for (const line of [`git -C ${failing} commit`, `cd ${failing}/docs; git commit`])
      expect(await beforeBash(sound, line)).toEqual(objecting("[gate-unapproved]"));
    expect(await beforeBash(failing, `git -C ${sound} commit`)).toEqual(SILENT);
  });

  it.each(["pushd OTHER; ls; popd", "cd OTHER; cd -", "cd OTHER | cat"])(
    "comes back after %j",
    async (steps) => {
      const line = `${steps.replace("OTHER", start().root)}; git commit`;
      const { root } = STATES["a staged fault"]();
      expect(await beforeBash(root, line)).toEqual(objecting("[gate-unapproved]"));
    },
  );

  it("does not guess whether a gate is staged with its template", async () => {
    const { root } = STATES["an untracked gate"]();
    for (const step of ['git add "$FILE"', `git add *.md ${TEMPLATE}`, "git add */*/*.yaml"])
      expect(await beforeBash(root, `${step} && git commit`)).toMatchObject({ code: 2 });
    for (const step of ["make && git add -A", `git add '*.md' ${TEMPLATE}`])
      expect(await beforeBash(root, `${step} && git commit`)).toEqual(SILENT);
  });

  it.each(["./stage.sh && git commit", "git add */ && git commit", "git commit -p"])(
    "judges the working tree too for %j",
    async (line) => {
      const repository = start();
      expect(await beforeBash(repository.root, line)).toEqual(SILENT);
      repository.write(WIDENED);
      expect(await beforeBash(repository.root, line)).toEqual(objecting("in the working tree"));
    },
  );

  it.each([
    `sed -i s/false/true/ ${TEMPLATE}`,
    "echo 'rules: {}' > sandpact.yaml",
    "git -C templates rm -r agent",
    'rm "templates/$ID"/trust-gate-*',
    "git stash pop",
    "git reset",
  ])("does not guess what %j leaves", async (step) => {
    expect(await beforeBash(start().root, `${step} && git commit -am x`)).toEqual(
      objecting("a command of its own"),
    );
  });

  it("checks a root lower down, and a link, when the commit changes them", async () => {
    const repository = new PullRequest({ "base.yaml": "trustEnvelope: [" });
    repository.write({ "infra/sandpact.yaml": "rules: {}", "infra/templates/a/README.md": "" });
    symlinkSync("../../../base.yaml", join(repository.root, "infra/templates/a/template.yaml"));
    expect(await beforeBash(repository.root, "git add . && git commit")).toEqual(
      objecting("trustEnvelope: ["),
    );
  });

  it("judges the working tree where there is no repository yet", async () => {
    const line = "git init && git add . && git commit";
    expect(await beforeBash(folderWith(WIDENED), line)).toEqual(objecting("[gate-unapproved]"));
    expect(await beforeBash(folderWith(CLOSED), line)).toEqual(SILENT);
  });

  it("passes all that init writes, and takes its workflow for no config", async () => {
    const { root } = start();
    await sandpact(root, ["init", "--workflow", "--codeowners", "@test/security"]);
    expect(await beforeBash(root, "git add -A && git commit")).toEqual(SILENT);
    expect(await afterEdit(root, ".github/workflows/sandpact.yml")).toEqual(SILENT);
  });

  it("is silent in a repository with no registry", async () => {
    const { root } = new PullRequest().write(templateFiles("api", "apiVersion: scaffolder/v1"), {
      "templates/shop/index.html": "",
    });
    expect(await beforeBash(root, "rm -r templates/shop; git add -A; git commit")).toEqual(SILENT);
    expect(await beforeBash(root, "git stash pop; git add *; git commit")).toEqual(SILENT);
  });
});

describe("an event", () => {
  it.each([[[]], [["codex"]]])("of the client %j is not read", async (client) => {
    expect(await sandpact(folderWith(), ["hook", ...client])).toEqual(
      objecting("hook must be followed by claude-code"),
    );
  });

  it("may start with a byte order mark", async () => {
    expect(await hook('\ufeff{"hook_event_name":"Stop"}')).toEqual(SILENT);
  });

  it("of another kind passes in silence", async () => {
    const cwd = folderWith(WIDENED);
    const input = { file_path: TEMPLATE, command: "git commit" };
    expect(await hook('{"hook_event_name":"Stop"}')).toEqual(SILENT);
    expect(await event("PreToolUse", "Edit", input, cwd)).toEqual(SILENT);
    expect(await event("PostToolUse", "Read", input, cwd)).toEqual(SILENT);
    expect(await event("PostToolUse", "Bash", input, cwd)).toEqual(SILENT);
  });

  it.each([
    ["", "it is empty"],
    ["{hunter2", "it is not JSON"],
    ["null", "its hook_event_name is missing"],
    ['{"hook_event_name":"PreToolUse","tool_name":1}', "its tool_name is not a string"],
    ['{"hook_event_name":"PreToolUse","tool_name":"Bash"}', "its tool_input.command is missing"],
  ])("such as %j is an error", async (text, why) => {
    const stderr = `sandpact: stdin is not a hook event of Claude Code: ${why}\n`;
    expect(await hook(text)).toEqual({ code: 2, stdout: "", stderr });
  });
});
