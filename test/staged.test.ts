import { chmodSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { validate } from "../src/index.js";
import { BIN, sandpact } from "./support/cli.js";
import {
  closedDevcontainer,
  egressTo,
  type Files,
  folderWith,
  gateFile,
  templateFiles,
  writeFiles,
} from "./support/files.js";
import { validated } from "./support/findings.js";
import { gitIn, PullRequest } from "./support/pull-request.js";

const CLOSED = templateFiles("agent");
const WIDE = templateFiles("agent", { trustEnvelope: egressTo("api.acme.test") });
const GATE = gateFile("agent", ["egress:api.acme.test"]);
const FILE = "templates/agent/template.yaml";
const GATE_FILE = "templates/agent/trust-gate-v1.md";

async function rulesOf(cwd: string, ...args: string[]): Promise<string[]> {
  return (await validated(cwd, ...args)).findings.map(({ rule }) => rule);
}

const staged = (cwd: string, ...paths: string[]) => rulesOf(cwd, "--staged", ...paths);

async function refusal(cwd: string, ...paths: string[]): Promise<string> {
  const { code, stdout, stderr } = await sandpact(cwd, ["validate", "--staged", ...paths]);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  return stderr;
}

describe("validate --staged", () => {
  const devcontainer = (settings: object): Files => ({
    ...templateFiles("agent", { runtime: "devcontainer", devcontainerJson: "../../dev.json" }),
    ...closedDevcontainer(settings),
  });
  const child = templateFiles(
    "child",
    "id: child\nversion: 1.0.0\ndescription: A child.\nextends: agent\n",
  );

  it.each<[string, Files, Files, string]>([
    ["a template", CLOSED, WIDE, "gate-unapproved"],
    ["a gate", { ...WIDE, ...GATE }, gateFile("agent", ["root"]), "gate-unapproved"],
    [
      "the config",
      { ...CLOSED, "sandpact.yaml": "{}" },
      { "sandpact.yaml": "policy: { runtimes: [vercel] }" },
      "policy-runtime",
    ],
    ["a parent", { ...CLOSED, ...child }, { ...WIDE, ...GATE }, "gate-unapproved"],
    [
      "a dev container file",
      devcontainer({}),
      devcontainer({ privileged: true }),
      "devcontainer-drift",
    ],
  ])("reads %s from the index", async (_name, good, bad, rule) => {
    const repo = new PullRequest(good).write(bad);
    expect(await rulesOf(repo.root)).toContain(rule);
    expect(await staged(repo.root)).not.toContain(rule);

    repo.git("add", "--all");
    const onDisk = await validate([], { cwd: repo.root });
    repo.write(good);
    expect(await rulesOf(repo.root)).not.toContain(rule);
    // Only the advice may speak of what is on disk.
    const findings = onDisk.findings.map((each) => ({ ...each, help: expect.any(String) }));
    expect(await validate([], { cwd: repo.root, staged: true })).toEqual({ ...onDisk, findings });
  });

  it("says that a correction must be staged too", async () => {
    const repo = new PullRequest(WIDE);
    const { code, stderr } = await sandpact(repo.root, ["validate", "--staged"]);
    expect(code).toBe(1);
    expect(stderr).toContain("git add");
  });

  it("does not count a gate that is untracked, only announced, or staged for deletion", async () => {
    const repo = new PullRequest(WIDE).write(GATE);
    expect(await staged(repo.root)).toEqual(["gate-unapproved"]);
    repo.git("add", "--intent-to-add", GATE_FILE);
    expect(await staged(repo.root)).toEqual(["gate-unapproved"]);
    expect(await staged(repo.commit().root)).toEqual([]);
    repo.git("rm", "--cached", GATE_FILE);
    expect(await staged(repo.root)).toEqual(["gate-unapproved"]);
  });

  it("names a gate that waits for `git add`, and otherwise asks for a draft", async () => {
    const repo = new PullRequest(WIDE, gateFile("agent", ["root"]));
    const help = async () =>
      (await validated(repo.root, "--staged")).findings.find(
        ({ rule }) => rule === "gate-unapproved",
      )?.help;
    const text = readFileSync(join(repo.root, GATE_FILE), "utf8");
    repo.write({ [GATE_FILE]: text.replace(/\r?\n/g, "\r\n") });
    expect(await help()).toContain("`sandpact gate templates/agent`");
    repo.write(GATE);
    expect(await help()).toContain(`\`git add ${GATE_FILE}\``);
    repo.write(gateFile("agent", ["egress:api.acme.test"], { number: 2 }));
    expect(await help()).toContain("`git add templates/agent/trust-gate-v2.md`");
    repo.git("add", "templates/agent/trust-gate-v2.md");
    expect(await staged(repo.root)).toEqual([]);
  });

  it("works before the first commit, and in a SHA-256 repository", async () => {
    const root = folderWith(WIDE);
    gitIn(root, "init", "--object-format=sha256");
    expect(await refusal(root)).toContain("in the git index, there is nothing to check");
    gitIn(root, "add", ".");
    expect(await staged(root)).toEqual(["gate-unapproved"]);
  });

  it("takes paths and patterns from the index, also in a subfolder", async () => {
    const repo = new PullRequest(WIDE, templateFiles("other")).remove("templates/agent");
    repo.write(templateFiles("untracked"));
    const cwd = join(repo.root, "templates");
    for (const path of ["agent", "a*/template.{yaml,json}"]) {
      const { places, summary } = await validated(cwd, "--staged", path);
      expect(places).toEqual([expect.stringMatching(/^gate-unapproved agent\/template.yaml:/)]);
      expect(summary.checked).toBe(1);
    }
    expect(await refusal(cwd, "untracked")).toContain(
      'in the git index, "untracked" does not exist',
    );
  });

  it("sees what a sparse checkout leaves out", async () => {
    const repo = new PullRequest(WIDE, { "docs/a.md": "A" });
    repo.git("sparse-checkout", "set", "--cone", "--sparse-index", "docs");
    expect(await staged(repo.root)).toEqual(["gate-unapproved"]);
  });

  it("reads a --config from the index if it is there, and else from the disk", async () => {
    const strict = { "org.yaml": "policy: { runtimes: [vercel] }" };
    const repo = new PullRequest(CLOSED).write(strict);
    expect(await staged(repo.root, "--config", "org.yaml")).toEqual(["policy-runtime"]);
    repo.commit().write({ "org.yaml": "{}" });
    expect(await staged(repo.root, "--config", "org.yaml")).toEqual(["policy-runtime"]);
  });

  it("refuses an index with a merge conflict, until it is resolved", async () => {
    const repo = new PullRequest(CLOSED)
      .write(templateFiles("agent", { version: "2.0.0" }))
      .commit();
    repo.git("switch", "main");
    repo.write(templateFiles("agent", { version: "3.0.0" })).commit();
    expect(() => repo.git("merge", "change")).toThrow();
    expect(await refusal(repo.write(CLOSED).root)).toContain(`merge conflict in ${FILE}`);
    repo.git("add", FILE);
    expect(await staged(repo.root)).toEqual([]);
  });

  it("refuses a folder that is in no repository, or in a bare one", async () => {
    const root = folderWith(CLOSED);
    expect(await refusal(root)).toContain("--staged needs a git repository");
    gitIn(root, "init", "--bare");
    expect(await refusal(root)).toMatch(/bare repository|with a working tree/);
  });

  it("reports a submodule that stands for a template", async () => {
    const repo = new PullRequest(CLOSED);
    const commit = repo.git("rev-parse", "HEAD").trim();
    repo.git("update-index", "--add", "--cacheinfo", `160000,${commit},templates/theirs`);
    const { findings } = await validated(repo.root, "--staged");
    expect(findings.map(({ message }) => message)).toContainEqual(
      expect.stringContaining("submodule"),
    );
  });
});

describe("links in the index", () => {
  const wide = WIDE[FILE] ?? "";

  function linkedTo(target: string, files: Files = {}): PullRequest {
    const repo = new PullRequest(CLOSED, files).remove(FILE);
    symlinkSync(target, join(repo.root, FILE));
    return repo.commit();
  }

  it("lead to the staged file", async () => {
    const repo = linkedTo("../../real.yaml", { "real.yaml": wide });
    repo.write({ "real.yaml": CLOSED[FILE] ?? "" });
    expect(await staged(repo.root)).toEqual(["gate-unapproved"]);
  });

  it("take `..` after another link as the system does", async () => {
    const files = { "real.yaml": CLOSED[FILE] ?? "", "a/real.yaml": wide, "a/b/keep": "" };
    const repo = linkedTo("../../jump/../real.yaml", files);
    symlinkSync("a/b", join(repo.root, "jump"));
    expect(await rulesOf(repo.commit().root)).toEqual(["gate-unapproved"]);
    expect(await staged(repo.root)).toEqual(["gate-unapproved"]);
  });

  it("are errors if they lead to an untracked file, out of the repository, or round", async () => {
    const untracked = linkedTo("../../real.yaml").write({ "real.yaml": CLOSED[FILE] ?? "" });
    const outside = linkedTo(join(folderWith(CLOSED), FILE));
    for (const { root } of [untracked, outside, linkedTo("template.yaml")]) {
      const { findings } = await validated(root, "--staged");
      expect(findings).toMatchObject([
        {
          rule: "parse-error",
          message: expect.stringContaining("a link to nothing in the git index"),
        },
      ]);
    }
  });
});

describe("as a git hook", () => {
  function hooked(...files: Files[]): PullRequest {
    const repo = new PullRequest(...files);
    const hook = `#!/bin/sh\ncd templates && exec "${process.execPath}" "${BIN}" validate --staged\n`;
    repo.write({ ".git/hooks/pre-commit": hook });
    chmodSync(join(repo.root, ".git/hooks/pre-commit"), 0o755);
    return repo;
  }
  const commit = (cwd: string, ...args: string[]) =>
    gitIn(cwd, "commit", "-m", "A change", ...args);

  it("judges the index that `git commit --all` builds", () => {
    const repo = hooked(CLOSED).write(WIDE);
    expect(() => commit(repo.root, "--all")).toThrow("gate-unapproved");
    repo.write(GATE).git("add", GATE_FILE);
    commit(repo.root, "--all");
    expect(repo.git("status", "--short")).toBe("");
  });

  it("judges only what `git commit PATH` takes", () => {
    const repo = hooked(CLOSED).write(WIDE, GATE);
    repo.git("add", "--all");
    expect(() => commit(repo.root, FILE)).toThrow("gate-unapproved");
    commit(repo.root, FILE, GATE_FILE);
    expect(repo.git("status", "--short")).toBe("");
  });

  it("judges the index of a linked worktree, under the config at its top", () => {
    const repo = hooked(CLOSED);
    const linked = folderWith();
    repo.git("worktree", "add", linked, "main");
    writeFiles(linked, { "sandpact.yaml": "policy: { runtimes: [vercel] }", "notes.md": "A" });
    gitIn(linked, "add", ".");
    rmSync(join(linked, "sandpact.yaml"));
    expect(() => commit(linked)).toThrow("policy-runtime");
    commit(linked, "--all");
    expect(gitIn(linked, "status", "--short")).toBe("");
  });
});
