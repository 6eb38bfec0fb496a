import { readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { Finding } from "../src/generated/types.js";
import { validate } from "../src/index.js";
import { diffAgainst } from "../src/operations/diff/index.js";
import { sandpact } from "./support/cli.js";
import {
  closedDevcontainer,
  egressTo,
  folderWith,
  gateFile,
  templateFiles,
} from "./support/files.js";
import { needsPosix } from "./support/posix.js";
import { PullRequest } from "./support/pull-request.js";

const WIDE = { trustEnvelope: egressTo("api.acme.test") };
const heir = (id: string, parent: string) =>
  templateFiles(id, `id: ${id}\nversion: 1.0.0\ndescription: An heir.\nextends: ${parent}\n`);
const mounting = (id: string, hostPath: string) =>
  templateFiles(id, {
    runtime: "docker",
    trustEnvelope: {
      allowNetworkEgress: false,
      allowHostMounts: true,
      writableMounts: [{ hostPath, containerPath: "/data" }],
    },
  });
const CONFIG = `templates: [templates, more]
gates: { images: true }
checks:
  - { id: audit-trail, message: Rename it., schema: { properties: { id: { not: { const: old } } } } }
waivers:
  - { rule: audit-trail, file: templates/old/template.yaml, reason: It is on its way out. }
  - { rule: readme-missing, file: "templates/archive/*/template.yaml", reason: It is retired. }
  - { rule: readme-missing, file: templates/waived/template.yaml, reason: It is on trial. }
`;

/** Each way in which a verdict rests on a file other than the template's own. */
const tangled = () =>
  new PullRequest(
    { "sandpact.yaml": CONFIG, "more/.keep": "", ".gitignore": "template.json\n" },
    templateFiles("alone"),
    templateFiles("parent"),
    heir("child", "parent"),
    heir("grandchild", "child"),
    heir("escaped", '"\\x70arent"'),
    templateFiles("gated", WIDE),
    gateFile("gated", ["egress:api.acme.test"]),
    templateFiles("waived"),
    templateFiles("old"),
    templateFiles("dev", { runtime: "devcontainer", devcontainerJson: "../../dev.json" }),
    closedDevcontainer({}),
    heir("dev-child", "dev"),
    templateFiles("built", { runtime: "docker", baseImage: { dockerfile: "Dockerfile" } }),
    { "templates/built/Dockerfile": "FROM scratch\n" },
    mounting("mounts-data", "./data"),
    mounting("mounts-more", "./more"),
    templateFiles("linked", {}, "elsewhere"),
    templateFiles("retired", { status: "archived" }, "templates/archive"),
  )
    .remove("templates/archive/retired/README.md")
    .remove("templates/waived/README.md")
    .link("templates/linked", "../elsewhere/linked")
    .merge();

const EDITS: Record<string, (repo: PullRequest) => unknown> = {
  "widen a template": (repo) => repo.write(templateFiles("alone", WIDE)),
  "widen a parent": (repo) => repo.write(templateFiles("parent", WIDE)),
  "rename a parent": (repo) => repo.move("templates/child", "templates/renamed"),
  "put a file for a parent": (repo) =>
    repo.remove("templates/parent").write({ "templates/parent": "" }),
  "delete a gate": (repo) => repo.remove("templates/gated/trust-gate-v1.md"),
  "add a gate": (repo) => repo.write(gateFile("gated", ["root"], { number: 2 })),
  "add an ignored file": (repo) => repo.write({ "templates/gated/template.json": "{}" }),
  "reuse an id": (repo) => repo.write(templateFiles("alone", {}, "templates/archive")),
  "fill a registry": (repo) => repo.write(templateFiles("first", {}, "more")),
  "add a template": (repo) => repo.write(templateFiles("new", WIDE)),
  "edit a dev container": (repo) => repo.write(closedDevcontainer({ privileged: true })),
  "edit a Dockerfile": (repo) => repo.write({ "templates/built/Dockerfile": "FROM debian\n" }),
  "edit behind a link": (repo) => repo.write(templateFiles("linked", WIDE, "elsewhere")),
  "make a mount a link": (repo) => repo.link("data", "/etc"),
  "orphan a waiver": (repo) => repo.remove("templates/waived"),
  "orphan a glob": (repo) => repo.write({ "templates/archive/retired/README.md": "# Old\n" }),
  "edit the config": (repo) => repo.write({ "sandpact.yaml": `${CONFIG}policy: { grants: [] }` }),
};

const keysOf = ({ findings }: { findings: readonly Finding[] }) =>
  findings.map(({ rule, file, line, message }) => `${file}:${line} ${rule} ${message}`);

describe("--changed", () => {
  it("finds all that a change adds to a full check, and nothing else", async () => {
    const repo = tangled();
    const cwd = repo.root;
    const old = keysOf(await validate([], { cwd }));
    const oldInDiff = keysOf(await diffAgainst("main", { cwd }));
    const names = Object.keys(EDITS);

    const property = fc.asyncProperty(fc.subarray(names, { maxLength: 3 }), async (edits) => {
      repo.git("reset", "--hard");
      repo.git("clean", "-dfx");
      for (const name of edits) EDITS[name]?.(repo);
      const [all, part] = [
        await diffAgainst("main", { cwd }),
        await diffAgainst("main", { cwd, changed: true }),
      ];
      const { widened, narrowed, changed } = all;
      expect(part).toMatchObject({ widened, narrowed, changed });
      const added = keysOf(all).filter((key) => !oldInDiff.includes(key));
      expect(keysOf(part)).toEqual(expect.arrayContaining(added));

      for (const staged of [false, true]) {
        if (staged) repo.git("add", "--all");
        const full = keysOf(await validate([], { cwd, staged }));
        const found = keysOf(await validate([], { cwd, staged, changed: true }));
        const fresh = full.filter((key) => !old.includes(key));
        if (edits.length === 1 && !staged) expect(fresh).not.toEqual([]);
        expect(found).toEqual(expect.arrayContaining(fresh));
        expect(full).toEqual(expect.arrayContaining(found));
      }
    });
    const examples = names.map((name): [string[]] => [[name]]);
    await fc.assert(property, {
      seed: 18,
      examples,
      numRuns: names.length + 6,
      endOnFailure: true,
    });
  }, 120_000);

  const family = () =>
    new PullRequest(templateFiles("other", WIDE), templateFiles("parent"), heir("child", "parent"));

  it.each([[["validate"]], [["validate", "--staged"]], [["diff", "--base", "main"]]])(
    "%j says what it left out",
    async (command) => {
      const repo = family().write({ "templates/parent/README.md": "# Edited\n" });
      repo.git("add", "--all");
      const run = (...more: string[]) => sandpact(repo.root, [...command, ...more]);
      const line = "Left out 1 template that the change does not affect.";
      expect(await run("--changed")).toMatchObject({
        code: 0,
        stdout: expect.stringContaining(line),
      });
      expect((await run("--changed", "--format=markdown")).stdout).toContain(line);
      expect((await run("--changed", "--format=sarif")).stderr).toContain(line);
      expect(JSON.parse((await run("--changed", "--format=json")).stdout)).toMatchObject({
        files: ["templates/child/template.yaml", "templates/parent/template.yaml"],
        leftOut: { templates: 1 },
      });
      const full = await run("--format=json");
      expect([full.code, JSON.parse(full.stdout).leftOut]).toEqual([1, undefined]);
    },
  );

  it("passes when nothing differs", async () => {
    const { leftOut, summary } = await validate([], { cwd: family().root, changed: true });
    expect([leftOut, summary.checked]).toEqual([{ templates: 3 }, 0]);
  });

  it("checks all for `pre-commit run --all-files`, and a part only in a commit", async () => {
    const repo = family().write({ "templates/child/README.md": "# Edited\n" });
    repo.git("add", "--all");
    const checked = async () =>
      (await validate([], { cwd: repo.root, staged: true, changed: true })).summary.checked;
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("PRE_COMMIT", "1");
    expect(await checked()).toBe(3);
    vi.stubEnv("GIT_INDEX_FILE", ".git/index");
    expect(await checked()).toBe(1);
  });

  it("checks all under a --config that git does not hold", async () => {
    const cwd = family().write({ "strict.yaml": "policy: { grants: [] }" }).root;
    const report = await validate([], { cwd, staged: true, changed: true, config: "strict.yaml" });
    expect(report.findings.map(({ rule }) => rule)).toContain("policy-grant");
  });

  it("checks the folders that a first template makes templates of", async () => {
    const repo = new PullRequest({ "templates/mail/template.yaml": "body: '{% extends a %}'\n" });
    const cwd = repo.write(templateFiles("first")).root;
    expect(keysOf(await validate([], { cwd, changed: true }))).toEqual(
      keysOf(await validate([], { cwd })),
    );
  });

  it("sees a name that differs only in case, where git ignores case", async () => {
    const repo = family().write({ "templates/child/readme.md": "" });
    repo.git("config", "core.ignoreCase", "true");
    const { files } = await validate([], { cwd: repo.root, changed: true });
    expect(files).toEqual(["templates/child/template.yaml"]);
  });

  it("sees an edit that keeps a file's size and time, where git trusts those", async () => {
    needsPosix("the time of a file's last change");
    const repo = family();
    const path = join(repo.root, "templates/child/template.yaml");
    utimesSync(path, 1e9, 1e9);
    repo.git("config", "core.trustctime", "false");
    repo.git("status");
    // git may keep only the whole seconds of a file's last change.
    await setTimeout(1100);
    writeFileSync(path, readFileSync(path, "utf8").replace("parent", "absent"));
    utimesSync(path, 1e9, 1e9);
    const { findings } = await validate([], { cwd: repo.root, changed: true });
    expect(findings.map(({ rule }) => rule)).toEqual(["extends-invalid"]);
  });

  it("sees an edit that git was told to overlook", async () => {
    const repo = family();
    repo.git("update-index", "--assume-unchanged", "templates/child/template.yaml");
    const { files } = await validate([], {
      cwd: repo.write(heir("child", "no")).root,
      changed: true,
    });
    expect(files).toEqual(["templates/child/template.yaml"]);
  });

  it.each(["keys", "sandpact.shared/notes.txt"])("checks all when %s differs", async (file) => {
    const repo = family()
      .write({ "sandpact.yaml": "gates: { signers: keys, scope: acme }", keys: "# None yet.\n" })
      .merge()
      .write({ [file]: "# Edited.\n" });
    const { stdout } = await sandpact(repo.root, ["validate", "--changed"]);
    expect(stdout).toContain(
      `Every template was checked, because ${file.split("/")[0]} may have changed.`,
    );
    expect(stdout).toContain("3 templates checked");
  });

  it("checks all where there is no commit", async () => {
    const repo = family();
    repo.git("checkout", "--orphan", "first");
    const outside = folderWith(templateFiles("other", WIDE));
    for (const options of [{ cwd: repo.root }, { cwd: repo.root, staged: true }, { cwd: outside }])
      expect(await validate([], { ...options, changed: true })).toMatchObject({
        leftOut: { templates: 0, whyAllChecked: "git has no commit to compare with" },
        summary: { errors: 1 },
      });
  });

  it("is refused for a diff of two paths", async () => {
    const { code, stderr } = await sandpact(family().root, [
      "diff",
      "--changed",
      "parent",
      "other",
    ]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("--changed needs --base")]);
  });
});
