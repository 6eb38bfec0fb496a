import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { type Checkout, findCheckout } from "../../../src/source/checkout.js";
import { checkBranchName } from "../../../src/workspace/branch.js";
import { mergeBranch } from "../../../src/workspace/merge.js";
import { tidyWorkspace } from "../../../src/workspace/store.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { folderWith } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { FINGERPRINT, repositoryWith, roundTrip, sh } from "../../support/workspace.js";

async function branchAfter(script: string, top = repositoryWith()) {
  const { workspace, folder, keep } = await roundTrip(top, script);
  const kept = await keep("work");
  const merge = () => mergeBranch(workspace, folder, "work");
  return { ...kept, top, folder, merge, checkout: workspace.checkout as Checkout };
}

describeUnless(BUBBLEWRAP_LACK, "a branch", () => {
  it("has the command's commits, and the rest as one more", async () => {
    const run = await branchAfter("echo 1 >a; git commit -qam first; echo 2 >new");
    expect(sh(run.top, "git log --format=%s work; git show work:new; git status -s")).toBe(
      "Keep what the command left uncommitted\nfirst\nbase\n2\n",
    );
    await expect(checkBranchName(run.checkout, "work")).rejects.toThrow("already exists");
    expect(await run.merge()).toEqual({ merged: true });
    expect(sh(run.top, "cat a new; git status -s; git fsck")).toBe("1\n2\n");
    tidyWorkspace(run.folder);
    expect(readdirSync(run.folder).sort()).toEqual([".keep", "change.patch"]);
  });

  it("says that it undoes a submodule's new pin", async () => {
    const top = repositoryWith("git init -q module; git -C module commit -qm m --allow-empty");
    const pin = `git update-index --cacheinfo 160000,${"1".repeat(40)},module; git commit -qm bump`;
    const { notes } = await branchAfter(pin, top);
    expect(notes).toEqual([expect.stringMatching(/undoes.*"module"/)]);
  });

  it("is not made when nothing changed", async () => {
    const { commit, top } = await branchAfter("true");
    expect([commit, sh(top, "git branch")]).toEqual([null, "* main\n"]);
  });

  it("goes to only one of two runs that want its name", async () => {
    const top = repositoryWith();
    const runs = await Promise.all(["echo 1 >a", "echo 2 >a"].map((edit) => roundTrip(top, edit)));
    const kept = await Promise.allSettled(runs.map((run) => run.keep("work")));
    const commits = kept.flatMap((each) =>
      each.status === "fulfilled" ? [each.value.commit] : [],
    );
    expect(commits).toEqual([sh(top, "git rev-parse work").trim()]);
  });

  it.each(["main/x", "team"])("cannot be named %s beside main and team/x", async (name) => {
    const top = repositoryWith();
    sh(top, "git branch team/x");
    await expect(checkBranchName(findCheckout(top) as Checkout, name)).rejects.toThrow("rules out");
  });

  it.each([
    ["echo 2 >z", { merged: false, reason: expect.stringMatching(/git filter.*"z"/) }],
    ["true", { merged: true }],
  ])("runs no filter whose script the command replaced, after %s", async (edit, outcome) => {
    const top = repositoryWith("echo cat >f.sh; echo 1 >z; echo 'z filter=f' >.gitattributes");
    sh(top, "for key in clean smudge; do git config filter.f.$key 'sh f.sh'; done");
    const { merge } = await branchAfter(`echo 'touch ran; cat' >f.sh; ${edit}`, top);
    expect(await merge()).toEqual(outcome);
    expect(readdirSync(top)).not.toContain("ran");
  });

  it.each(["-f", "a..b", "HEAD", "a b"])("cannot be named %s", async (name) => {
    const checkout = findCheckout(repositoryWith()) as Checkout;
    await expect(checkBranchName(checkout, name)).rejects.toThrow("not a valid name");
  });

  it.each([
    ["do not build on the base", "git commit -qa --amend -m other"],
    [
      "do not pass git's checks",
      String.raw`tree=$(printf '040000 tree %s\t.git\n' $(git write-tree) | git mktree)
      git update-ref HEAD $(git commit-tree -p HEAD -m planted $tree)`,
    ],
  ])("has the work as one commit when the command's %s", async (why, script) => {
    const { notes, top } = await branchAfter(`echo 1 >a; ${script}`);
    expect(notes).toEqual([expect.stringContaining(why)]);
    expect(sh(top, "git rev-list --count work; git show work:a; git fsck --strict")).toBe("2\n1\n");
  });

  it("can be a repository's first", async () => {
    const top = folderWith();
    sh(top, "git init -qb main");
    const { merge } = await branchAfter("echo 1 >a; git add a; git commit -qm first", top);
    expect(await merge()).toEqual({ merged: true });
    expect(sh(top, "git log --format=%s; cat a")).toBe("first\n1\n");
  });

  it("merges into a branch that has moved on, beside uncommitted work", async () => {
    const { top, merge } = await branchAfter("echo 1 >a");
    sh(top, "echo 2 >b; git commit -qam later; echo 3 >b");
    expect(await merge()).toEqual({ merged: true });
    expect(sh(top, "cat a b; git log -1 --format=%s")).toBe("1\n3\nMerge branch 'work'\n");
  });

  it.each([
    ['there is a conflict: "a"', "echo 2 >a; git commit -qam later"],
    ["would be overwritten", "echo 2 >a"],
    ["would be overwritten", "echo new >.git/info/exclude; echo mine >new"],
    ["HEAD is detached", "git checkout -q --detach"],
    ["another branch was checked out", "git checkout -qb other"],
  ])("is kept, and the checkout left as it was: %s (%s)", async (reason, meanwhile) => {
    const { top, merge } = await branchAfter("echo 1 >a; echo 1 >new");
    const state = `git status; git show-ref --head; ${FINGERPRINT}`;
    const before = sh(top, `${meanwhile}; ${state}`);
    expect(await merge()).toEqual({
      merged: false,
      reason: expect.stringContaining(reason),
    });
    expect(sh(top, state)).toBe(before);
  });
});
