import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { folderWith, writeFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { box, runRepository } from "../support/running.js";

describeUnless(BUBBLEWRAP_LACK, "a mistake in a run's command line", () => {
  it.each([
    [["ls", "-la"], "Put -- before the command"],
    [["--prompt", "Fix it", "--model", "big"], "before the agent's own options"],
    [["--prompt", "Fix", "the", "test"], "put it in quotes"],
    [["Fix the test"], 'with --prompt "TEXT"'],
    [[], 'with --prompt "TEXT"'],
  ])("%j starts nothing, and is told what to do", async (words, advice) => {
    const repo = runRepository(box({ agent: "codex" }));
    const { code, stderr } = await repo.run(["box", ...words]);
    expect([code, stderr, await repo.runs()]).toEqual([125, expect.stringContaining(advice), []]);
  });

  it("says where this machine has a missing program, and nothing of an uncommitted template", async () => {
    const repo = runRepository();
    writeFiles(repo.root, box());
    const bin = folderWith({ "own-tool": "#!/bin/sh\n" });
    chmodSync(join(bin, "own-tool"), 0o755);
    const PATH = `${bin}:${process.env.PATH}`;
    const { code, stderr } = await repo.run(["box", "--", "own-tool"], { PATH });
    expect([code, stderr]).toEqual([
      127,
      expect.stringContaining("{ name: own-tool, fromHost: true }"),
    ]);
    expect(stderr).not.toContain("uncommitted");
  });
});
