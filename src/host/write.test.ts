import { lstatSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { folderWith } from "../../test/support/files.js";
import { replaceFile } from "./write.js";

it("writes through a link, which stays one", () => {
  const folder = folderWith({ real: "old" });
  symlinkSync("real", join(folder, "link"));
  replaceFile(join(folder, "link"), "new");
  expect(readFileSync(join(folder, "real"), "utf8")).toBe("new");
  expect(lstatSync(join(folder, "link")).isSymbolicLink()).toBe(true);
});

it("leaves no draft behind when it fails", () => {
  const folder = folderWith();
  mkdirSync(join(folder, "taken"));
  expect(() => replaceFile(join(folder, "taken"), "new")).toThrow(/EISDIR|EPERM/);
  expect(readdirSync(folder)).toEqual(["taken"]);
});
