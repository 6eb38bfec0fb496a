import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { expect, it } from "vitest";
import type { ReviewReport } from "../src/generated/types.js";
import { createRunStore } from "../src/workspace/runs/store.js";
import { wrapped } from "./support/booting.js";
import { BIN, execute, reportOf, sandpact } from "./support/cli.js";
import { type Files, folderWith } from "./support/files.js";
import { needsPosix } from "./support/posix.js";
import { PullRequest } from "./support/pull-request.js";

const BASE = { "a.txt": "one\n", "sub/b.txt": "two\n", "old/c.txt": "three\n" };

function save({ root }: PullRequest, id: string, text: string | null) {
  const store = createRunStore(root);
  const patch = join(store.begin(id), "change.patch");
  if (text !== null) writeFileSync(patch, text);
  store.save({ id, template: "t", base: null, exitCode: 3, patch: text === null ? null : patch });
}

function treeOf(repo: PullRequest): string {
  repo.git("add", "--all");
  return repo.git("write-tree");
}

/** A checkout with one run, `abc123`, whose patch makes an edit. */
function runThat(edit: (repo: PullRequest) => unknown, files: Files = {}) {
  const repo = new PullRequest(BASE, files);
  edit(repo);
  const tree = treeOf(repo);
  const patch = repo.git("diff", "--cached", "--binary", "--find-renames");
  repo.git("reset", "--hard");
  save(repo, "abc123", patch);
  return { repo, root: repo.root, tree };
}

const review = (cwd: string, ...args: string[]) => reportOf<ReviewReport>(cwd, ["review", ...args]);
const adding = (path: string, mode = "100644", text = "x") =>
  `diff --git a/${path} b/${path}\nnew file mode ${mode}\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+${text}\n\\ No newline at end of file\n`;

it("lists nothing, and makes no store, where nothing has run", async () => {
  const folder = folderWith();
  expect(await sandpact(folder, ["review"])).toMatchObject({ code: 0, stdout: "0 saved runs.\n" });
  expect(readdirSync(folder)).toEqual([]);
});

it("lists runs from a subfolder beside unfinished and damaged ones, and drops one", async () => {
  const { repo, root } = runThat((repo) => repo.remove("a.txt"));
  createRunStore(root).begin("going");
  const { code, report } = await review(join(root, "sub"));
  const patch = "../.sandpact/runs/abc123/change.patch";
  expect({ code, ...report }).toMatchObject({
    code: 0,
    runs: [{ id: "abc123", template: "t", base: null, exitCode: 3, patch }],
    unfinished: ["going"],
  });
  repo.write({ ".sandpact/runs/newer/run.json": '{"formatVersion":2}' });
  expect(await sandpact(root, ["review"])).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/abc123.*going.*by a newer sandpact/s),
  });
  expect((await review(root, "drop", "ab")).report.dropped).toBe("abc123");
  expect((await sandpact(root, ["review", "show", "ab"])).stderr).toContain("there is no run");
});

it("shows flags first, then a patch that a terminal does not obey", async () => {
  const { root } = runThat(
    (repo) =>
      repo
        .move(".GitHub/workflows/ci.yml", "harmless.yml")
        .move("a.txt", "boxes/é.txt")
        .write({ "x\u001b[2J": "\thid\rden\u001b]0;\u009b\u202e\n", blob: new Uint8Array(99) }),
    { ".GitHub/workflows/ci.yml": "on: push\n", "sandpact.yaml": "templates: [boxes]\n" },
  );
  const { code, stdout } = await sandpact(join(root, "sub"), ["review", "show", "abc"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^FLAGGED +.GitHub\S+ +CI\nFLAGGED +boxes\/é.txt +a template\nrun /);
  expect(stdout).toContain("+\thid\\u000dden\\u001b]0;\\u009b\\u202e\n");
  expect(stdout).toContain("literal 99 (binary data, not shown)\n\n");
  expect(stdout).not.toMatch(/[^\P{Cc}\n\t]/u);
  expect((await review(root, "show", "abc")).report.runs[0]?.changed).toContain("a.txt");
});

it("ends quietly when the reader of a long patch has seen enough", async () => {
  needsPosix("sh");
  const { root } = runThat((repo) => repo.write({ long: "line\n".repeat(100_000) }));
  const script = '{ "$0" "$1" review show abc; echo "exit $?" >&2; } | head -1';
  const { stderr } = await execute("sh", ["-c", script, process.execPath, BIN], { cwd: root });
  expect(stderr).toBe("exit 0\n");
});

it("applies every kind of change from a subfolder, whatever git's whitespace settings", async () => {
  const { repo, root, tree } = runThat((repo) => {
    repo.move("a.txt", "ü/名 前").remove("old");
    repo.write({ old: "now a file \r\n", blob: new Uint8Array([0, 255, 1]), "...": "", "x\\": "" });
    chmodSync(join(repo.root, "sub/b.txt"), 0o755);
    symlinkSync("sub/b.txt", join(repo.root, "link"));
  });
  repo.git("config", "apply.whitespace", "fix");
  expect((await review(join(root, "sub"), "apply", "a")).report.applied).toBe(true);
  expect(repo.git("diff", "--cached")).toBe("");
  expect(treeOf(repo)).toBe(tree);
  expect(readdirSync(join(root, ".sandpact/runs/abc123"))).toEqual(["change.patch", "run.json"]);
});

it.each([
  ["a conflict", { "sub/b.txt": "mine\n" }, "sub/b.txt"],
  ["a file that git's check overlooks", { z: "in the way\n" }, "unable to write file 'z/new'"],
])("changes nothing after %s", async (_, mine, named) => {
  const { repo, root } = runThat((repo) =>
    repo.remove("old").write({ "a.txt": "1\n", "new/d": "", "sub/b.txt": "2\n", "z/new": "z\n" }),
  );
  const before = [treeOf(repo.write(mine)), readdirSync(root)];
  const { code, report } = await review(root, "apply", "abc");
  expect({ code, ...report }).toMatchObject({ code: 1, reason: expect.stringContaining(named) });
  expect([treeOf(repo), readdirSync(root)]).toEqual(before);
});

it.each([
  ["applies all when Ctrl-C comes", 'kill -INT -$PPID; exec "$REAL" "$@"', 0],
  ["undoes it all when git is ended too", '"$REAL" "$@" --exclude="sub/*"; kill $PPID $$', 1],
])("%s", async (_, whileWriting, code) => {
  const { repo, root, tree } = runThat((repo) =>
    repo.remove("old").write({ "a.txt": "1\n", "new/d": "", "sub/b.txt": "2\n" }),
  );
  const before = treeOf(repo);
  const git = wrapped(
    "git",
    `case "$*" in *--check*|*--numstat*) ;; *" apply "*) ${whileWriting} ;; esac; exec "$REAL" "$@"`,
  );
  const env = { ...process.env, ...git };
  const child = spawn(BIN, ["review", "apply", "abc"], { cwd: root, env, detached: true });
  expect(await once(child, "close")).toEqual([code, null]);
  expect(treeOf(repo)).toBe(code === 0 ? tree : before);
  expect(readdirSync(join(root, ".sandpact/runs/abc123"))).toEqual(["change.patch", "run.json"]);
});

it("refuses each path that is not in the working tree", async () => {
  const [repo, outside] = [new PullRequest(BASE), folderWith()];
  symlinkSync(outside, join(repo.root, "mine"));
  const patches = [
    adding(`../${basename(outside)}/x`),
    adding(`${outside}/x`),
    adding("mine/x"),
    adding("link", "120000", outside) + adding("link/x"),
    adding(".Git/hooks/pre-commit"),
    adding(".sandpact/runs/forged/run.json"),
  ];
  const before = treeOf(repo);
  for (const [index, patch] of patches.entries()) {
    save(repo, `r${index}`, adding("fine") + patch);
    expect((await sandpact(repo.root, ["review", "apply", `r${index}`])).code, patch).not.toBe(0);
  }
  expect([treeOf(repo), readdirSync(outside)]).toEqual([before, []]);
});

it("runs no filter, though the patch brings its script and turns it on", async () => {
  needsPosix("sh");
  const { repo, root } = runThat(
    (repo) =>
      repo.write({ "f.sh": "touch ran; cat\n", "z/.gitattributes": "* filter=f\n", "zz/x": "x\n" }),
    { ".gitattributes": "zz/* filter=f\n" },
  );
  repo.git("config", "filter.f.smudge", "sh f.sh");
  repo.git("config", "filter.f.required", "true");
  const { stdout } = await sandpact(root, ["review", "apply", "abc"]);
  expect(stdout).toMatch(/^FLAGGED +z\/.gitattributes.*\nApplied run abc123: 3 paths/);
  expect(readFileSync(join(root, "zz/x"), "utf8")).toBe("x\n");
  expect(existsSync(join(root, "ran"))).toBe(false);
});

it("applies a run with no change, and names a damaged patch", async () => {
  const repo = new PullRequest(BASE);
  save(repo, "none", null);
  save(repo, "cut", "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n");
  expect((await review(repo.root, "apply", "none")).code).toBe(0);
  expect((await sandpact(repo.root, ["review", "apply", "cut"])).stderr).toContain("is damaged");
});
