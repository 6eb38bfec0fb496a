import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import tar from "tar-stream";
import { expect, it } from "vitest";
import { captureWorkspace } from "../../../src/workspace/capture.js";
import { copyOut } from "../../../src/workspace/copy.js";
import type { Exec } from "../../../src/workspace/transport.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { folderWith } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { repositoryWith, roundTrip, sh } from "../../support/workspace.js";

const mentioning = (...texts: string[]) => texts.map((text) => expect.stringContaining(text));

describeUnless(BUBBLEWRAP_LACK, "the workspace", () => {
  it.each([
    ["a branch", "", "."],
    ["a detached HEAD", "git checkout -q --detach", "."],
    ["a subfolder", "", "sub"],
    ["a linked worktree", "git worktree add -q linked", "linked/sub"],
    ["a shallow clone", 'git clone -q --depth 1 "file://$PWD" clone', "clone"],
  ])("is a clean repository of one commit, from %s", async (_name, setUp, cwd) => {
    const top = repositoryWith("git commit -qm older --allow-empty; mkdir sub; echo 1 >sub/a");
    const head = sh(top, `${setUp}\ngit rev-parse HEAD`);
    const run = await roundTrip(join(top, cwd), "git status -s; git fsck; git rev-list --all; ls");
    expect(run.stdout).toBe(`${head}${cwd.endsWith("sub") ? "a" : "sub"}\n`);
    expect(run).toMatchObject({
      patch: null,
      notes: [],
      workspace: { base: head.trim(), notes: [] },
    });
  });

  it("starts from --base, and refuses one that is no commit", async () => {
    const top = repositoryWith();
    sh(top, "echo later >a; git commit -qam later");
    expect((await roundTrip(top, "cat a", { base: "HEAD~" })).stdout).toBe("one\n");
    await expect(roundTrip(top, "", { base: "--all" })).rejects.toThrow("is not a commit");
  });

  it("says what to do when a partial clone lacks the base's files", async () => {
    const top = repositoryWith();
    sh(
      top,
      `echo later >a; git commit -qam later; git config uploadpack.allowFilter true
      git clone -q --filter=blob:none "file://$PWD" clone`,
    );
    await expect(roundTrip(join(top, "clone"), "", { base: "HEAD~" })).rejects.toThrow(
      "partial clone",
    );
  });

  it("is an empty folder outside a repository", async () => {
    expect(await roundTrip(folderWith({ a: "" }), "ls -A")).toMatchObject({
      stdout: "",
      patch: null,
    });
  });

  it.each(["sha1", "sha256"])("starts empty in a %s repository with no commit", async (format) => {
    const top = folderWith();
    sh(top, `git init -q --object-format=${format}`);
    const run = await roundTrip(top, "echo 1 >a; git add a; git commit -qm first; echo 2 >b");
    expect(run).toMatchObject({
      changed: ["a", "b"],
      workspace: { base: null, notes: mentioning("no commit") },
    });
  });

  it("has a blob's own bytes, whatever the attributes say", async () => {
    const top = repositoryWith(
      String.raw`printf '$Id$\n' >a; echo '* eol=crlf ident export-ignore' >.gitattributes`,
    );
    sh(top, "git config core.autocrlf true");
    const run = await roundTrip(top, String.raw`cat a; git status -s; printf 'x\r\n' >new`);
    expect(run).toMatchObject({ stdout: "$Id$\n", changed: ["new"] });
    expect(readFileSync(run.patch ?? "", "utf8")).toContain("+x\r\n");
  });

  it("says what is uncommitted, and keeps unchanged copies out of the patch", async () => {
    const top = repositoryWith();
    sh(
      top,
      "echo mine >a; echo mine >b; mkdir é; echo 1 >é/same; echo 1 >é/edited; ln -s same é/link",
    );
    const run = await roundTrip(top, "cat a b é/link; echo 2 >é/edited", { copy: ["a", "é"] });
    expect(run).toMatchObject({ stdout: "mine\ntwo\n1\n", changed: ["é/edited"] });
    expect(run.workspace.notes).toEqual(['uncommitted work is left out (--copy adds it): "b"']);
    expect(run.notes).toEqual([expect.stringMatching(/stash that.*: "é\/edited"$/)]);
  });

  it("says that a copy brings no deletion, and that other branches do not come back", async () => {
    const top = repositoryWith();
    sh(top, "rm b");
    const script = `git checkout -qb aside; echo 1 >a; git commit -qam aside
      git checkout -q sandbox; echo 2 >a; git stash -q`;
    const { workspace, notes } = await roundTrip(top, script, { copy: ["."] });
    expect([...workspace.notes, ...notes]).toEqual(mentioning('"b"', '"aside", "stash"'));
  });

  it.each([
    ["absent", "does not exist"],
    ["..", "is outside"],
    ["up/etc", "is outside"],
    [".git/config", "is in .git"],
  ])("refuses --copy %s", async (path, why) => {
    await expect(roundTrip(repositoryWith("ln -s / up"), "", { copy: [path] })).rejects.toThrow(
      why,
    );
  });

  it.each([
    ["git add -f forced.log", ["built/kept", "forced.log", "sub/wanted.log"]],
    ["rm .git/index", ["built/kept", "sub/wanted.log"]],
    ["rm -rf .git", ["built/kept", "sub/wanted.log"]],
  ])("leaves out ignored files but not tracked ones, after %s", async (last, changed) => {
    const top = repositoryWith(String.raw`mkdir built sub; echo 1 >built/kept; git add built
      printf '*.log\nbuilt/\ndeps/\n' >.gitignore; echo '!wanted.log' >sub/.gitignore`);
    const edits =
      "mkdir deps; for f in deps/x built/kept built/new forced.log sub/wanted.log; do echo 2 >$f; done";
    const run = await roundTrip(top, `${edits}; ${last}`);
    expect(run).toMatchObject({
      changed,
      notes: mentioning('ignored files are left out: "built/new", "deps'),
    });
  });

  it("captures what the command made unreadable", async () => {
    const run = await roundTrip(
      repositoryWith(),
      "mkdir shut; echo 1 >shut/x; chmod 0 shut/x shut",
    );
    expect(run.changed).toEqual(["shut/x"]);
  });

  it("reports submodules, LFS, nested repositories and pipes", async () => {
    const top = repositoryWith(`git init -q module; git -C module commit -qm m --allow-empty
      echo '*.psd filter=lfs' >.gitattributes`);
    const run = await roundTrip(
      top,
      "echo 1 >module/x; git init -q nested; echo 1 >nested/x; mkfifo pipe",
    );
    expect(run.workspace.notes).toEqual(mentioning('empty folders: "module"', "LFS"));
    expect(run).toMatchObject({
      changed: ["nested/x"],
      notes: mentioning('"nested"', '"module/x"', '"pipe"'),
    });
  });

  it("leaves the host's .git as it was when the command prunes worktrees and deletes branches", async () => {
    const top = repositoryWith();
    const state = "find .git -type f -exec md5sum {} + | sort";
    const before = sh(
      top,
      `git branch other; git worktree add -q linked; rm -r linked; touch a; ${state}`,
    );
    const script =
      "git worktree prune; git checkout -q --detach; git branch -D sandbox other || true; echo 1 >a";
    expect((await roundTrip(top, script)).changed).toEqual(["a"]);
    expect(sh(top, state)).toBe(before);
  });

  it("runs no monitor, filter or hook on the host, be it the command's or the user's", async () => {
    const [top, marker] = [repositoryWith(), join(folderWith(), "marker")];
    const plant = String.raw`for key in core.fsmonitor filter.x.clean filter.x.smudge; do git config $key 'touch ${marker}; cat'; done
      echo '* filter=x' >.gitattributes; touch a; mkdir -p .git/hooks; cd .git/hooks
      printf '#!/bin/sh\ntouch ${marker}' >reference-transaction; chmod +x *`;
    sh(top, plant);
    const run = await roundTrip(top, plant);
    await run.keep("work");
    expect([run.changed, existsSync(marker)]).toEqual([[".gitattributes"], false]);
    sh(top, "git status");
    expect(existsSync(marker)).toBe(true);
  });
});

/** A guest that answers every request for a tar with these bytes. */
function guestSending(archive: Buffer): Exec {
  return async ({ argv, onStdout }) => {
    const script = argv.join(" ");
    if (script.includes("tar -cf")) onStdout?.(archive);
    onStdout?.(Buffer.from(script.includes("echo folder") ? "folder\n\xff" : "exit 000", "latin1"));
    return { exitCode: 0, timedOut: false };
  };
}

describeUnless(BUBBLEWRAP_LACK, "an archive from the guest", () => {
  it("writes nothing outside its folder, and puts no such path in the patch", async () => {
    const { workspace, folder } = await roundTrip(repositoryWith("echo 1 >good"), "");
    const outside = folderWith({ private: "1" });
    const pack = tar.pack();
    pack.entry({ name: "door", type: "symlink", linkname: outside }, "");
    pack.entry({ name: "hard", type: "link", linkname: `${outside}/private` }, "");
    const up = "../".repeat(12);
    for (const start of [
      outside,
      up + outside,
      `.sandpact-capture/${up}${outside}`,
      "door",
      ".GIT",
      "git~1",
    ])
      pack.entry({ name: `${start}/.gitignore` }, "planted");
    pack.entry({ name: "good" }, "2");
    pack.finalize();
    const guest = guestSending(await buffer(pack as AsyncIterable<Buffer>));
    expect(
      await captureWorkspace(guest, { ...workspace, stamps: undefined }, folder),
    ).toMatchObject({
      changed: ["door", "good"],
      notes: [expect.stringMatching(/cannot hold.*"\.\.\//)],
      errors: mentioning('did not come out: "hard"'),
    });
    const to = folderWith();
    await copyOut(guest, "/any", to);
    expect(sh(to, "find . ! -type d | sort")).toBe("./door/.gitignore\n./good\n");
    expect(sh(outside, "ls -A")).toBe("private\n");
  });

  it.each([
    ["garbled", 0],
    ["cut short", 700],
  ])("is kept when it is %s", async (_name, length) => {
    const { workspace, folder } = await roundTrip(repositoryWith("seq 999 >a"), "");
    const whole = Buffer.from(sh(workspace.checkout?.top ?? "", "tar -cf - a"));
    const archive = length ? whole.subarray(0, length) : Buffer.alloc(2000, "x");
    const kept = join(folder, "tree.tar");
    await expect(
      captureWorkspace(guestSending(archive), { ...workspace, stamps: undefined }, folder),
    ).rejects.toThrow(`kept in ${kept}`);
    expect(readFileSync(kept)).toEqual(archive);
  });
});
