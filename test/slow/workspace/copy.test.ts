import { join } from "node:path";
import { expect, it } from "vitest";
import { copyIn, copyOut } from "../../../src/workspace/copy.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { folderWith } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { FINGERPRINT, sandboxFor, sh } from "../../support/workspace.js";

describeUnless(BUBBLEWRAP_LACK, "copying", () => {
  it.each(["in", "in/é/run"])("takes %s in and out unchanged", async (path) => {
    const { exec } = await sandboxFor();
    const from = folderWith({ "in/é/run": new Uint8Array([0, 255, 13, 10]) });
    const to = folderWith();
    sh(from, "chmod +x in/é/run");
    await copyIn(exec, join(from, path), "/tmp/new/place");
    expect(await copyOut(exec, "/tmp/new/place", join(to, path))).toEqual([]);
    expect(sh(to, FINGERPRINT)).toBe(sh(from, FINGERPRINT));
  });

  it("brings out no link and no .git, and follows no link that is here", async () => {
    const { exec, shell } = await sandboxFor();
    const [to, outside] = [folderWith(), folderWith()];
    sh(to, 'ln -s "$1" door', outside);
    await shell(
      "/tmp",
      "git init -q out; cd out; mkdir door; echo 1 >door/x; echo 1 >a; ln a b; ln -s / root",
    );
    expect(await copyOut(exec, "/tmp/out", to)).toEqual([
      expect.stringContaining('".git", "door", "door/x", "root"'),
    ]);
    expect(sh(to, "ls -A . door/; cat a b")).toBe(".:\na\nb\ndoor\n\ndoor/:\n1\n1\n");
  });

  it.each([
    ["/tmp/file", "folder"],
    ["/tmp", "folder/kept"],
  ])("refuses to put %s in the place of %s, and leaves that", async (from, place) => {
    const { exec, shell } = await sandboxFor();
    const to = folderWith({ "folder/kept": "" });
    await shell("/tmp", "touch file");
    await expect(copyOut(exec, from, join(to, place))).rejects.toMatchObject({ code: "usage" });
    expect(sh(to, "find . -type f")).toBe("./folder/kept\n");
  });

  it("names a path that is missing, on either side", async () => {
    const { exec } = await sandboxFor();
    const absent = join(folderWith(), "absent");
    await expect(copyIn(exec, absent, "/tmp/x")).rejects.toThrow("does not exist");
    await expect(copyOut(exec, "/tmp/x", absent)).rejects.toThrow('could not copy "/tmp/x" out');
  });
});
