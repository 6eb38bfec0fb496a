import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, it } from "vitest";
import { open, run } from "../../src/index.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { box, runRepository } from "../support/running.js";

describeUnless(BUBBLEWRAP_LACK, "the library's sandboxes", () => {
  it("closes with its block, and may be closed again", async () => {
    const use = async () => {
      await using sandbox = await open("local-default", { cwd: folderWith() });
      return sandbox;
    };
    const closed = await use();
    await expect(closed.exec(["true"])).rejects.toThrow("is closed");
    await closed.close();
  });

  it("stops a command that is late, prints without end, or whose input fails", async () => {
    await using sandbox = await open("local-default", { cwd: folderWith() });
    expect(await sandbox.exec(["sleep", "99"], { timeoutMs: 50 })).toMatchObject({
      timedOut: true,
    });
    await expect(sandbox.exec(["yes"])).rejects.toThrow("pass onStdout");
    const stdin = new Readable({ read: () => void stdin.destroy(new Error("no input")) });
    await expect(sandbox.exec(["cat"], { stdin })).rejects.toThrow("no input");
  });

  it("takes a folder and plain variables, and runs nothing with an option it does not know", async () => {
    await using sandbox = await open("local-default", { cwd: folderWith() });
    const unknown = { cwd: "/tmp", user: "root" };
    await expect(sandbox.exec(["touch", "ran"], unknown)).rejects.toMatchObject({ code: "usage" });
    const argv = ["sh", "-c", 'echo "$PWD $MODE"; ls'];
    const { stdout } = await sandbox.exec(argv, { cwd: "/tmp", env: { MODE: "a b" } });
    expect(stdout).toBe("/tmp a b\n");
  });

  it("does not carry a gate to another runtime", async () => {
    const files = box({ runtime: "e2b", trustEnvelope: { secretSlots: ["T"] } }, ["secret:T"]);
    const opening = open("box", { cwd: folderWith(files), runtime: "bubblewrap" });
    await expect(opening).rejects.toMatchObject({ code: "refused" });
  });

  it("refuses a writable mount of a linked worktree's repository", async () => {
    const repo = runRepository();
    const mount = {
      allowHostMounts: true,
      writableMounts: [{ hostPath: repo.root, containerPath: "/m" }],
    };
    const cwd = join(folderWith(), "linked");
    repo.git("worktree", "add", "-q", cwd);
    const elsewhere = folderWith(box({ trustEnvelope: mount }, [`mount:rw:${repo.root}`]));
    await expect(open(join(elsewhere, "templates/box"), { cwd })).rejects.toThrow(
      `change ${repo.root}/.git`,
    );
  });

  it("runs on a copy, and gives the patch", async () => {
    const { root: cwd, env } = runRepository();
    const result = await run("local-default", ["tee", "b.txt"], { cwd, env, stdin: "new\n" });
    expect(result).toMatchObject({ exitCode: 0, changed: ["b.txt"], errors: [] });
    expect(readFileSync(String(result.patch), "utf8")).toContain("+new");
  });
});
