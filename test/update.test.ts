import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { update } from "../src/index.js";
import { BIN, execute, sandpact } from "./support/cli.js";
import { type Files, folderWith, templateFiles, writeFiles } from "./support/files.js";
import {
  allowing,
  configFile,
  PolicyRepository,
  relock,
  updateIn,
} from "./support/policy-repository.js";
import { needsPosix } from "./support/posix.js";
import { PullRequest } from "./support/pull-request.js";
import { schemaErrors } from "./support/schemas.js";

const COPY = "sandpact.shared";
const SHARED = { ...configFile(allowing("a.test")), ...templateFiles("base") };

/** All that is in a folder, with each file's text. */
function contentsOf(folder: string): Record<string, string> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
  const textOf = (path: string) => (statSync(path).isFile() ? readFileSync(path, "utf8") : "/");
  return Object.fromEntries(names.map((name) => [name, textOf(join(folder, name))]));
}

async function adopted(...files: Files[]) {
  const source = new PolicyRepository(SHARED, ...files);
  const root = folderWith(source.extendedAt("v1"));
  await updateIn(root);
  return { source, root };
}

const problemsIn = async (root: string) => {
  const { code, report } = await updateIn(root, "--check");
  expect(code).toBe(report.problems.length > 0 ? 1 : 0);
  return report.problems.map(({ kind }) => kind);
};

describe("update", () => {
  test("copies the config, the signers and whole template folders, and nothing else", async () => {
    const source = new PolicyRepository(templateFiles("base", {}, "org/boxes"), {
      "org/sandpact.yml": "templates: [boxes]\ngates: { signers: keys/allowed, scope: acme }\n",
      "org/keys/allowed": "# nobody yet\n",
      "org/keys/other": "",
      "org/boxes/README.md": "",
      "org/boxes/base/bin/start": "#!/bin/sh\n",
    });
    chmodSync(join(source.root, "org/boxes/base/bin/start"), 0o755);
    source.link("org/NOTES.md", "boxes/README.md").commit();
    source.git("tag", "--annotate", "--message=Second", "v2");
    const written = { git: source.address, ref: "v2", path: "./org/" };
    const root = folderWith({ ...configFile({ extends: written }), "src/a": "" });

    const { report } = await updateIn(join(root, "src"));
    expect(schemaErrors("reports/update.schema.json", report)).toBeNull();
    expect(report.files.map(({ file }) => relative(`../${COPY}`, file))).toEqual([
      "boxes/base/README.md",
      "boxes/base/bin/start",
      "boxes/base/template.yaml",
      "keys/allowed",
      "sandpact.yaml",
    ]);
    expect(statSync(join(root, COPY, "boxes/base/bin/start")).mode & 0o100).toBe(0o100);
    const lock = JSON.parse(readFileSync(join(root, COPY, "lock.json"), "utf8"));
    expect(lock).toMatchObject({ ...written, commit: source.git("rev-parse", "HEAD").trim() });
    expect((await sandpact(root, ["validate"])).code).toBe(0);
    expect(await update({ cwd: root })).toMatchObject({ written: false, files: [] });
  });

  test("takes a branch, a commit, and a path from the root", async () => {
    const source = new PolicyRepository(SHARED);
    const [root, commit] = [folderWith(), source.git("rev-parse", "HEAD").trim()];
    for (const ref of ["main", commit]) {
      writeFiles(root, configFile({ extends: { git: relative(root, source.root), ref } }));
      expect((await updateIn(root)).report).toMatchObject({ ref, commit, written: true });
    }
  });

  test.each<[string, (copy: string) => void]>([
    ["is missing", (copy) => rmSync(copy, { recursive: true })],
    ["has a broken lock", (copy) => writeFiles(copy, { "lock.json": "<<<<<<< HEAD" })],
    ["has a broken config", (copy) => writeFiles(copy, { "sandpact.yaml": "{" })],
    ["has another file", (copy) => writeFiles(copy, { "templates/more/template.yaml": "" })],
    ["has a link", (copy) => symlinkSync(".", join(copy, "loop"))],
  ])("mends a copy that %s, which --check only reports", async (_, damage) => {
    const { root } = await adopted();
    const sound = contentsOf(root);
    damage(join(root, COPY));
    expect(await problemsIn(root)).toHaveLength(1);
    expect((await updateIn(root)).report.written).toBe(true);
    expect(contentsOf(root)).toEqual(sound);
  });

  test("replaces a link in the copy's place, and leaves what it leads to", async () => {
    const root = folderWith(new PolicyRepository(SHARED).extendedAt("v1"));
    const other = folderWith({ "work.txt": "mine" });
    symlinkSync(other, join(root, COPY));
    await updateIn(root);
    expect(contentsOf(other)).toEqual({ "work.txt": "mine" });
    expect(await problemsIn(root)).toEqual([]);
  });

  test("says what git would leave out of the commit", async () => {
    const source = new PolicyRepository(SHARED);
    const { root } = new PullRequest(source.extendedAt("v1"), { ".gitignore": "lock.json" });
    expect((await sandpact(root, ["update"])).stdout).toContain(`git ignores ${COPY}/lock.json`);
  });

  test("runs no hook or filter, and leaves nothing behind", async () => {
    const [home, scratch] = [folderWith(), folderWith()];
    const source = new PolicyRepository(SHARED, { ".gitattributes": "* filter=mark" });
    needsPosix("sh");
    const mark = `touch ${home}/ran`;
    writeFiles(home, {
      ".gitconfig": `[core]\nhooksPath=${home}\n[filter "mark"]\nsmudge=${mark}\n`,
      "reference-transaction": `#!/bin/sh\n${mark}\n`,
    });
    chmodSync(join(home, "reference-transaction"), 0o755);
    const cwd = folderWith(source.extendedAt("v1"));
    const env = { PATH: process.env.PATH, HOME: home, TMPDIR: scratch };
    expect(await execute("node", [BIN, "update"], { cwd, env })).toMatchObject({ code: 0 });
    expect(existsSync(join(home, "ran"))).toBe(false);
    expect(readdirSync(scratch).filter((name) => name.includes("update"))).toEqual([]);
  });

  test("changes nothing once it is aborted", async () => {
    const cwd = folderWith(new PolicyRepository(SHARED).extendedAt("v1"));
    await expect(update({ cwd, signal: AbortSignal.abort() })).rejects.toThrow("interrupted");
    expect(readdirSync(cwd)).toEqual(["sandpact.yaml"]);
  });
});

describe("update refuses, and keeps the copy as it was,", () => {
  const add = (files: Files) => (source: PolicyRepository) => source.write(files);
  /** Through the index alone, since a file system may take the two names for one. */
  function addLowerCase(source: PolicyRepository): void {
    const blob = source.git("rev-parse", "HEAD:templates/base/README.md").trim();
    source.git("update-index", "--add", "--cacheinfo", `100644,${blob},templates/base/readme.md`);
    source.git("update-index", "--skip-worktree", "templates/base/readme.md");
  }
  test.each<[string, (source: PolicyRepository) => unknown, string]>([
    ["a link", (source) => source.link("templates/base/peek", "README.md"), "is a link"],
    [
      "a linked registry",
      (source) => source.move("templates", "t").link("templates", "t"),
      "is a link",
    ],
    [
      "a linked config",
      (source) => source.move("sandpact.yaml", "c").link("sandpact.yaml", "c"),
      "is a link",
    ],
    [
      "a submodule",
      (source) => source.addSubmodule(new PullRequest(), "templates/more"),
      "is a submodule",
    ],
    ["no config", (source) => source.remove("sandpact.yaml"), "there is no sandpact.yaml"],
    ["an invalid config", add(configFile({ polcy: {} })), "is not a valid config"],
    ["an unknown rule", add(configFile({ rules: { nope: "off" } })), "there is no rule"],
    ["a chain", add(configFile({ extends: { git: "../x", ref: "v1" } })), "extends another"],
    [
      "signers outside it",
      add(configFile({ gates: { signers: "../keys", scope: "a" } })),
      "signers file",
    ],
    [
      "signers in the lock's place",
      add({ ...configFile({ gates: { signers: "lock.json", scope: "a" } }), "lock.json": "" }),
      "take the place",
    ],
    ["names that differ in case", addLowerCase, "take the place"],
    ["a backslash", add({ "templates/base/..\\x": "" }), "no name that every system"],
    [
      "a large file",
      add({ "templates/base/big": Buffer.alloc(16 * 2 ** 20 + 1) }),
      "more than 16 MiB",
    ],
  ])("a source with %s", async (_, change, message) => {
    const { source, root } = await adopted();
    const before = contentsOf(root);
    change(source);
    source.release("v1");
    const { code, stderr } = await sandpact(root, ["update"]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(contentsOf(root)).toEqual(before);
  });

  test.each([
    [{ git: "--upload-pack=false" }, "not an https, ssh or file address"],
    [{ git: "ssh://-oBatchMode=yes/x" }, "not an https, ssh or file address"],
    [{ git: "ext::false" }, "not an https, ssh or file address"],
    [{ git: "http://127.0.0.1:1/x" }, "not an https, ssh or file address"],
    [{ git: "git://127.0.0.1:1/x" }, "not an https, ssh or file address"],
    [{ git: "ann:hunter2@127.0.0.1:x" }, "not an https, ssh or file address"],
    [{ git: "https://ann:hunter2@127.0.0.1:1/x" }, "may be a credential"],
    [{ git: "https://hunter2@127.0.0.1:1/x", typo: 1 }, "may be a credential"],
    [{ git: "https://127.0.0.1:1/x?key=hunter2" }, "may be a credential"],
    [{ git: "ssh://ann:hunter2@127.0.0.1:1/x" }, "may be a credential"],
    [{ ref: "--upload-pack=false" }, "not the name of a tag"],
    [{ ref: "v1:refs/heads/x" }, "not the name of a tag"],
    [{ ref: "v9" }, 'cannot fetch "v9"'],
    [{ path: "../up" }, "leaves the repository"],
    [{ path: "nowhere" }, "is no folder"],
  ])("an extends with %j", async (change, message) => {
    const git = new PolicyRepository(SHARED).address;
    const root = folderWith(configFile({ extends: { git, ref: "v1", ...change } }));
    const { code, stdout, stderr } = await sandpact(root, ["update"]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stdout + stderr).not.toContain("hunter2");
    expect(readdirSync(root)).toEqual(["sandpact.yaml"]);
  });
});

test("a credential in the address stays out of what validate says of the old copy", async () => {
  const { root } = await adopted();
  writeFiles(root, configFile({ extends: { git: "https://hunter2@127.0.0.1:1/x", ref: "v1" } }));
  const { stdout } = await sandpact(root, ["validate"]);
  expect(stdout).toContain("[shared-copy]");
  expect(stdout).not.toContain("hunter2");
});

describe("update --check", () => {
  test("fails only when the ref shares something else, and writes nothing", async () => {
    const { source, root } = await adopted();
    const before = contentsOf(root);
    source.release("v1", { "NOTES.md": "" });
    expect(await problemsIn(root)).toEqual([]);
    source.release("v1", configFile(allowing()));
    expect(await problemsIn(root)).toEqual(["outdated"]);
    expect(contentsOf(root)).toEqual(before);
  });

  test("sees through a lock that was edited to match", async () => {
    const { root } = await adopted();
    writeFiles(join(root, COPY), configFile(allowing("b.test")));
    relock(root);
    expect((await sandpact(root, ["update", "--check"])).stdout).toMatch(
      /edited: the copy differs from the locked commit \w+ in sandpact.shared\/sandpact.yaml/,
    );
    relock(root, { commit: "1".repeat(40) });
    expect(await problemsIn(root)).toEqual(["unverified", "outdated"]);
  });

  test("takes a checkout with CRLF, and no copy of another ref", async () => {
    const { source, root } = await adopted();
    writeFiles(join(root, COPY), { "templates/base/README.md": "# base\r\n" });
    expect(await problemsIn(root)).toEqual([]);
    writeFiles(root, source.extendedAt("main"));
    expect(await problemsIn(root)).toEqual(["unlocked"]);
  });

  test("is no pass when the source is gone", async () => {
    const { source, root } = await adopted();
    source.remove(".git");
    expect((await sandpact(root, ["update", "--check"])).code).toBe(2);
  });
});
