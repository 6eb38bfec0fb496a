import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { folderWith } from "../../test/support/files.js";
import { IS_WINDOWS } from "../../test/support/posix.js";
import { git } from "./git.js";

it.runIf(IS_WINDOWS)("does not run a git.exe that the repository brings", () => {
  const repository = folderWith();
  copyFileSync(process.execPath, join(repository, "git.exe"));
  expect(String(git(repository, ["--version"]))).toMatch(/^git version/);
});
