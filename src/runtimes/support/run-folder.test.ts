import { mkdirSync, readdirSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { folderWith } from "../../../test/support/files.js";
import { needsPosix } from "../../../test/support/posix.js";
import { createRunFolder, listRunFolders, removeRunFolder, runFolder } from "./run-folder.js";

it("lists and removes a folder that a kill left without its record", () => {
  needsPosix("TMPDIR");
  const tmp = folderWith();
  vi.stubEnv("TMPDIR", tmp);
  onTestFinished(() => void vi.unstubAllEnvs());
  const labels = { run: "a", owner: "me", process: "1-2-3", template: "box" };
  createRunFolder("docker", { ...labels, run: "ab" });
  mkdirSync(`${runFolder("a,bubblewrap,me,1-2-3,box")}/home`, { recursive: true });

  expect(listRunFolders("bubblewrap", { owner: "me" })).toEqual([{ id: "sandpact-a", labels }]);
  expect(listRunFolders("bubblewrap", { owner: "another" })).toEqual([]);
  removeRunFolder("a");
  expect(readdirSync(tmp)).toEqual(["sandpact-run-ab"]);
});
