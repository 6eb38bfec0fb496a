import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { box, runRepository } from "../support/running.js";
import { AWKWARD_EDITS, AWKWARD_TREE, FINGERPRINT, sh } from "../support/workspace.js";

function repository(files = box()) {
  const repo = runRepository(files);
  async function turn(line: string, ...flags: string[]) {
    const ended = await repo.run(["box", ...flags, "--shell", "--", line], { TOKEN: "hunter-two" });
    const [[record], [patch]] = [await repo.runs(), await repo.patches()];
    return { ...ended, id: record?.id ?? "", base: record?.base, patch };
  }
  return { ...repo, turn };
}

describeUnless(BUBBLEWRAP_LACK, "run --continue", () => {
  it("starts from the very tree that the run left, and gives the same patch if it changes nothing", async () => {
    const repo = repository();
    sh(repo.root, `${AWKWARD_TREE}\necho '* text eol=crlf export-ignore' >.gitattributes`);
    sh(repo.root, "mkdir -p deep/er; echo x >deep/er/gone; git add -A; git commit -qm Awkward");
    const first = await repo.turn(`${AWKWARD_EDITS}; rm -r deep\n${FINGERPRINT}`);
    const second = await repo.turn(`[ ! -e deep ] && {\n${FINGERPRINT}\n}`, "--continue", first.id);
    expect([second.code, second.stdout, second.patch]).toEqual([0, first.stdout, first.patch]);
    expect(second.id).not.toBe(first.id);
  });

  it("forks, and makes each patch against the first base though HEAD has moved", async () => {
    const repo = repository();
    const first = await repo.turn("echo two >>a.txt");
    repo.git("commit", "--allow-empty", "-qm", "Later");
    const left = await repo.turn("echo left >>a.txt", "--continue", first.id.slice(0, 6));
    const right = await repo.turn("echo right >>a.txt", "--continue", first.id);
    const third = await repo.turn("cat a.txt; git checkout -q a.txt", "--continue", left.id);
    expect(left.patch).toContain(" one\n+two\n+left\n");
    expect(right.patch).toContain(" one\n+two\n+right\n");
    expect([left.base, right.base]).toEqual([first.base, first.base]);
    expect([third.stdout, third.patch]).toEqual(["one\ntwo\nleft\n", null]);
  });

  it("applies only the rest of a run whose earlier turn is applied, and finds a run by its name", async () => {
    const repo = repository();
    await repo.turn("echo two >>a.txt; echo draft >draft", "--name", "first try");
    expect((await repo.sandpact(["review", "apply", "first try"])).code).toBe(0);
    const second = await repo.turn("echo three >>a.txt", "--continue", "first try");
    expect(second.stderr).not.toContain("uncommitted");
    const third = await repo.turn("rm draft", "--continue", second.id);
    const applied = await repo.sandpact(["review", "apply", third.id]);
    expect([applied.code, applied.stdout]).toEqual([0, expect.stringContaining("there already")]);
    expect(sh(repo.root, "cat a.txt; git status --short")).toBe("one\ntwo\nthree\n M a.txt\n");
    const again = await repo.sandpact(["review", "apply", third.id]);
    expect([again.code, again.stdout]).toEqual([1, expect.stringContaining("already has")]);
  });

  it("keeps a file that was added by force, and one that --copy also brings", async () => {
    const repo = repository({ ...box(), ".gitignore": "*.gen\n" });
    const first = await repo.turn("echo x >':a.gen'; git add -f ./:a.gen; echo two >a.txt");
    writeFileSync(join(repo.root, "a.txt"), "two\n");
    const same = await repo.turn("true", "--continue", first.id, "--copy", "a.txt");
    expect(same.patch).toBe(first.patch);
    writeFileSync(join(repo.root, "a.txt"), "mine\n");
    const other = await repo.turn("true", "--continue", first.id, "--copy", "a.txt");
    expect(other.stderr).toContain('replace your --copy of: "a.txt"');
  });

  it("names what the earlier run had by --copy, and this one lacks", async () => {
    const repo = repository();
    writeFileSync(join(repo.root, "local.conf"), "x\n");
    const first = await repo.turn("true", "--copy", "local.conf");
    const second = await repo.turn("true", "--continue", first.id);
    expect(second.stderr).toMatch(/had these by --copy.*"local.conf"/);
  });

  it("refuses, and saves no run, for another base, a lost one, a secret or a damaged patch", async () => {
    const repo = repository(box({ trustEnvelope: { secretSlots: ["TOKEN"] } }, ["secret:TOKEN"]));
    const leaked = await repo.turn('echo "$TOKEN" >a.txt');
    const damaged = await repo.turn("echo two >a.txt");
    writeFileSync(join(repo.root, ".sandpact/runs", damaged.id, "change.patch"), "nonsense\n");
    const refusal = async (...flags: string[]) => {
      const { code, stderr, id } = await repo.turn("true", "--continue", ...flags);
      expect([code, id]).toEqual([125, damaged.id]);
      return stderr;
    };
    expect(await refusal(damaged.id, "--base", "HEAD")).toContain("leave out --base");
    expect(await refusal(leaked.id)).toContain("its patch holds a secret");
    expect(await refusal(damaged.id)).toContain("is damaged");
    expect(await refusal("nope")).toContain('there is no run "nope"');
    repo.git("commit", "--amend", "-qm", "Rewritten");
    sh(repo.root, "git reflog expire --expire=now --all; git prune");
    expect(await refusal(damaged.id)).toContain("is no longer in this repository");
  });
});

describeUnless(BUBBLEWRAP_LACK, "run --history", () => {
  const HISTORY = `git tag -am First v1; echo two >a.txt; git commit -qam Two; git tag light
git checkout -qb other; echo private >p; git add p; git commit -qm Other; git tag elsewhere
git checkout -q main; git commit -q --allow-empty -m Three`;

  it("gives the commits and tags before the base, and nothing of another branch", async () => {
    const repo = repository();
    sh(repo.root, HISTORY);
    const look = `git log --format=%s; git tag; git describe --abbrev=0; git show v1:a.txt
git rev-parse --is-shallow-repository; git fsck 2>&1; ! git cat-file -e ${repo.git("rev-parse", "other:p")}`;
    const first = await repo.turn(look, "--history");
    expect([first.code, first.stdout]).toEqual([
      0,
      "Three\nTwo\nStart\nlight\nv1\nv1\none\nfalse\n",
    ]);
    expect((await repo.turn(look, "--continue", first.id)).stdout).toBe(first.stdout);
    expect((await repo.turn("git log --format=%s; git tag")).stdout).toBe("Three\n");

    await repo.turn("git revert --no-edit light", "--history", "--branch", "undone");
    expect(repo.git("log", "-2", "--format=%s", "undone")).toBe('Revert "Two"\nThree');
  });

  it("gives what a shallow clone has", async () => {
    const repo = repository();
    sh(repo.root, HISTORY);
    const clone = folderWith();
    sh(clone, 'git clone -q --depth 2 "file://$1" .; rm -rf "$1/.git"; mv .git "$1"', repo.root);
    const { code, stdout } = await repo.turn("git log --format=%s; git fsck 2>&1", "--history");
    expect([code, stdout]).toEqual([0, "Three\nTwo\n"]);
  });
});
