import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { BIN, CHECKOUT, execute } from "../support/cli.js";
import { folderWith, gatedFiles } from "../support/files.js";
import { blocksIn, PAGES, textOf } from "../support/manual.js";
import { describeUnless } from "../support/needs.js";

const APP = "templates/app/template.yaml";

const probe = ["--clean", "--headless", "-c", "if has('nvim-0.11') | quit | else | cquit | endif"];
const lack = spawnSync("nvim", probe).status === 0 ? undefined : "Neovim 0.11 is not on the PATH";

describeUnless(lack, "Neovim, set up as the manual says", () => {
  test("shows a finding as it is typed, hovers, and applies the quick fix", async () => {
    const setUp = PAGES.flatMap((page) => blocksIn(textOf(page))).find(
      ({ language }) => language === "lua",
    );
    const home = folderWith({ "init.lua": setUp?.text ?? "" });
    symlinkSync(BIN, join(home, "sandpact"));
    const files = gatedFiles("app", ["api.example.com"]);
    const lines = ["# é😀", ...String(files[APP]).trimEnd().split("\n")];
    const saved = `\ufeff${lines.join("\r\n")}\r\n`;
    const cwd = folderWith({ ...files, [APP]: saved, "sandpact.yaml": "rules: {}\n" });

    const session = join(CHECKOUT, "test/support/neovim-session.lua");
    const { code, stdout, stderr } = await execute(
      "nvim",
      ["--headless", "-n", "-u", join(home, "init.lua"), "-l", session, APP],
      { cwd, env: { HOME: home, PATH: home + delimiter + process.env.PATH } },
    );
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout)).toEqual({
      rule: "redundant-entry",
      linesBelow: 1,
      marked: "api.example.com",
      hover: expect.stringContaining("is approved in `trust-gate-v1.md` by `@test/security`"),
      lines,
    });
  });
});
