import { expect, test } from "vitest";
import { COMMANDS } from "../src/cli/commands/index.js";
import { sandpact } from "./support/cli.js";
import { folderWith } from "./support/files.js";

const printed = (...args: string[]) => sandpact(folderWith(), args);

test.each(COMMANDS.map(({ paths }) => paths[0] ?? []).map((path) => [path.join(" "), path]))(
  "%s prints its help wherever --help stands",
  async (name, path) => {
    const help = await printed(...path, "--help");
    expect(help).toMatchObject({ code: 0, stdout: expect.stringContaining(`sandpact ${name}`) });
    const lines = ["a --help", "a b c --help d", "--unknown --help", "a --help -- b", "-h", "a -h"];
    for (const rest of lines)
      expect(await printed(...path, ...rest.split(" ")), rest).toEqual(help);
    expect(await printed("help", ...path, "a")).toEqual(help);
  },
);

test.each([
  ["audit", "text (the default), markdown, html, json, sarif, github, gitlab or junit"],
  ["explain", "text (the default), markdown or json"],
  ["list", "text (the default) or json"],
])("the help of %s names the formats that it takes", async (name, formats) => {
  expect((await printed(name, "--help")).stdout).toContain(`Print ${formats}\n`);
  expect((await printed(name, "--format", "x")).stderr).toContain(
    `takes ${formats.replace(" (the default)", "")}, not`,
  );
});

test.each(["--help", "-h"])("%s after -- is an argument", async (flag) => {
  expect(await printed("run", "absent", "--", "ls", flag)).toMatchObject({
    code: 125,
    stdout: "",
    stderr: expect.stringContaining("absent"),
  });
});
