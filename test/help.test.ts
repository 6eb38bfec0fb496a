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
    for (const rest of ["a --help", "a b c --help d", "--unknown --help", "a --help -- b"])
      expect(await printed(...path, ...rest.split(" ")), rest).toEqual(help);
    expect(await printed("help", ...path, "a")).toEqual(help);
  },
);

test("--help after -- is an argument", async () => {
  expect(await printed("run", "absent", "--", "ls", "--help")).toMatchObject({
    code: 125,
    stdout: "",
    stderr: expect.stringContaining("absent"),
  });
});
