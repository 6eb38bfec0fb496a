import { chmodSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { auditIn, compose, DEVCONTAINER, devcontainer } from "./support/auditing.js";
import { sandpact } from "./support/cli.js";
import { type Files, folderWith, writeFiles } from "./support/files.js";
import { needsPosix } from "./support/posix.js";
import { gitIn } from "./support/pull-request.js";

const composeIn = (...folders: string[]): Files =>
  Object.assign({}, ...folders.map((folder) => compose({ app: {} }, `${folder}/compose.yaml`)));

/** Past the limit of a file that is read. */
const PADDING = `${"#".repeat(33 * 2 ** 20)}\n`;

function repositoryWith(files: Files, ...initArgs: string[]): string {
  const root = folderWith(files);
  gitIn(root, "init", ...initArgs);
  return root;
}

describe("what git ignores", () => {
  const FILES = {
    ...composeIn(
      "a",
      "build",
      "build/kept",
      "sub/build",
      "sub/tmp",
      "tmp",
      "Tmp",
      "local",
      "forced/x",
    ),
    ...composeIn("forced/y", "only/deep", `long/${"n".repeat(200)}`, "m"),
    ".gitignore": "build/\n!build/kept\n/tmp\nforced\nonly/**/*.yaml\nm\n",
    "sub/.gitignore": "!build/\n",
  };

  it.each([
    ["a plain index", [], []],
    ["index version 4", [], ["--index-version=4"]],
    ["extended flags", [], ["--skip-worktree", "a/compose.yaml"]],
    ["SHA-256", ["--object-format=sha256"], []],
  ])("is exactly what git itself leaves out, with %s", async (_, init, update) => {
    const root = repositoryWith(FILES, ...init);
    writeFiles(root, { ".git/info/exclude": "local\n" });
    gitIn(root, "add", "--force", "a", "forced/x", "long", "m");
    gitIn(root, "update-index", ...update);
    const listed = gitIn(root, "ls-files", "--cached", "--others", "--exclude-standard", "*.yaml");
    const { files } = await auditIn(root);
    expect(files).toEqual(listed.trim().split("\n").sort());
    expect(files).toContain("forced/x/compose.yaml");
    expect(files).not.toContain("forced/y/compose.yaml");
  });

  it("is audited when the index does not tell what is tracked", async () => {
    const root = repositoryWith({ ...composeIn("tmp"), ".gitignore": "tmp\n" });
    gitIn(root, "add", "--force", ".");
    gitIn(root, "update-index", "--split-index");
    expect((await auditIn(root)).files).toEqual(["tmp/compose.yaml"]);
    writeFiles(root, { ".git/index": "DIRC" });
    expect((await auditIn(root)).files).toEqual(["tmp/compose.yaml"]);
  });

  it("follows a linked working tree to its index", async () => {
    const root = repositoryWith({ ...composeIn("tmp/x"), ".gitignore": "tmp\n" });
    gitIn(root, "add", "--force", ".");
    gitIn(root, "commit", "--message=Start");
    const linked = join(folderWith(), "linked");
    gitIn(root, "worktree", "add", linked);
    writeFiles(linked, composeIn("tmp/y"));
    expect((await auditIn(linked)).files).toEqual(["tmp/x/compose.yaml"]);
  });

  it("is skipped from a subfolder too, and audited when it is named", async () => {
    const root = repositoryWith({
      ...composeIn("sub/a", "sub/out", "out/b"),
      ".gitignore": "out\n",
    });
    expect((await auditIn(join(root, "sub"))).files).toEqual(["a/compose.yaml"]);
    expect((await auditIn(root, "out", "sub/out/compose.yaml")).files).toEqual([
      "out/b/compose.yaml",
      "sub/out/compose.yaml",
    ]);
  });

  it("takes in node_modules, but for what git tracks there", async () => {
    const root = folderWith(composeIn("node_modules/kept", "node_modules/z", "a/node_modules/z"));
    gitIn(root, "init");
    gitIn(root, "add", "node_modules/kept");
    expect((await auditIn(root)).files).toEqual(["node_modules/kept/compose.yaml"]);
  });

  it("is each repository's own, and nothing that its config names is run", async () => {
    const root = folderWith({
      ...composeIn("one/x", "one/y", "two/x", "node_modules/z"),
      "one/.gitignore": "x\n",
    });
    for (const name of ["one", "two"]) gitIn(join(root, name), "init");
    gitIn(join(root, "one"), "config", "core.fsmonitor", `touch ${join(root, "ran")}`);
    const { files, report } = await auditIn(root);
    expect(files).toEqual(["one/y/compose.yaml", "two/x/compose.yaml"]);
    expect(report.sandboxes.map(({ repository }) => repository)).toEqual(["one", "two"]);
    expect(existsSync(join(root, "ran"))).toBe(false);
  });
});

describe("discovery", () => {
  it("ends in a loop of links, and enters a linked .devcontainer once", async () => {
    const root = repositoryWith(devcontainer({}, "shared/devcontainer.json"));
    symlinkSync(".", join(root, "loop"));
    symlinkSync("shared", join(root, ".devcontainer"));
    symlinkSync(".", join(root, "shared/.devcontainer"));
    expect((await auditIn(root)).files).toEqual([
      DEVCONTAINER,
      "shared/.devcontainer/devcontainer.json",
      "shared/devcontainer.json",
    ]);
  });

  it("audits a file that is another's part only once, whatever the paths", async () => {
    const root = folderWith({
      ...compose({ app: { privileged: true } }, ".devcontainer/compose.yaml"),
      [DEVCONTAINER]: '{ "dockerComposeFile": "compose.yaml", "service": "app" }',
    });
    const { files, found } = await auditIn(root, ".", ".devcontainer", DEVCONTAINER);
    expect({ files, found }).toEqual({ files: [DEVCONTAINER], found: ["error audit-privileged"] });
  });

  it("keeps one of two files that include each other", async () => {
    const including = (other: string, name: string) =>
      `include: [../${other}/compose.yaml]\nservices: { ${name}: { image: x, privileged: true } }\n`;
    const root = repositoryWith({
      "a/compose.yaml": including("b", "a"),
      "b/compose.yaml": including("a", "b"),
    });
    expect(await auditIn(root)).toMatchObject({ code: 1, files: ["a/compose.yaml"] });
  });

  it("reports a file that cannot be read, and audits the rest", async () => {
    const root = folderWith({ ...composeIn("good"), [DEVCONTAINER]: "{ nope" });
    symlinkSync("nothing", join(root, "fly.toml"));
    expect(await auditIn(root)).toMatchObject({
      code: 1,
      files: ["good/compose.yaml"],
      found: ["error audit-unreadable", "error audit-unreadable"],
    });
  });

  it("reports a file that may be a manifest, when it cannot be read", async () => {
    const root = folderWith({
      ...composeIn("a"),
      "padded.yaml": `${PADDING}apiVersion: v1\nkind: Pod\n`,
    });
    symlinkSync("absent", join(root, "linked.yaml"));
    const { findings } = (await auditIn(root)).report;
    const unread = findings.filter(({ rule }) => rule === "audit-unreadable");
    expect(unread.map(({ file }) => file)).toEqual(["linked.yaml", "padded.yaml"]);
  });

  const SERVICE = "{ a: { image: x, privileged: true } }";
  const SPELLINGS = [
    ["with an escape", `"\\x73ervices": ${SERVICE}\n`],
    ["apart from its colon", `? services # all\n: ${SERVICE}\n`],
    ["through an alias", `x-key: &key services\n*key : ${SERVICE}\n`],
    ["in base64", `!!binary ${btoa("services")}: ${SERVICE}\n`],
  ];

  it.each(SPELLINGS)("does not pass a compose file whose key is written %s", async (_, text) => {
    const { code, report } = await auditIn(folderWith({ ...composeIn("a"), "odd.yaml": text }));
    expect([code, report.findings]).toMatchObject([1, [{ file: "odd.yaml" }]]);
  });

  it("passes over a large file only if no part of it may be a sandbox", async () => {
    const root = folderWith({
      ...composeIn("a"),
      "notes.yaml": `${PADDING}about: the apiVersion of our services\n`,
      "escaped.yaml": `${PADDING}"\\x73ervices": ${SERVICE}\n`,
      "parted.yaml": `metadata: { name: &key apiVersion }\n${PADDING}*key : v1\nkind: Pod\n`,
    });
    expect((await auditIn(root)).report.findings).toMatchObject([
      { rule: "audit-unreadable", file: "escaped.yaml" },
      { rule: "audit-unreadable", file: "parted.yaml" },
    ]);
  });

  it.each([{ pid: "host" }, { devices: ["/dev/sda"] }])(
    "takes a file named like Helm's values for compose, if it has %j",
    async (route) => {
      expect((await auditIn(folderWith(compose({ a: route }, "values.yaml")))).files).toEqual([
        "values.yaml",
      ]);
    },
  );

  it.skipIf(process.getuid?.() === 0)("reports a folder that cannot be listed", async () => {
    needsPosix("files' modes");
    const root = folderWith(composeIn("shut", "open"));
    chmodSync(join(root, "shut"), 0);
    const { found } = await auditIn(root).finally(() => chmodSync(join(root, "shut"), 0o700));
    expect(found).toEqual(["error audit-unreadable"]);
  });

  it("takes paths from the repository's top, or else from the folder with .devcontainer", async () => {
    const mounts = [`type=bind,src=$\{localWorkspaceFolder}/data,dst=/data,readonly`];
    const root = folderWith(devcontainer({ mounts }, `app/${DEVCONTAINER}`));
    expect((await auditIn(root)).grants).toContain("mount:ro:./data");
    gitIn(root, "init");
    expect((await auditIn(root)).grants).toContain("mount:ro:./app/data");
  });

  it.each([
    [[], "no dev container"],
    [["notes.yaml"], "no dev container"],
    [["missing"], '"missing" does not exist'],
  ])("exits 2 when %j holds nothing to audit", async (args, message) => {
    const outcome = await sandpact(folderWith({ "notes.yaml": "a: 1\n" }), ["audit", ...args]);
    expect(outcome).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});
