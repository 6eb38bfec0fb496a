import { mkdirSync, readdirSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, it } from "vitest";
import { folderWith } from "../../../test/support/files.js";
import { thisProcess } from "../../host/process.js";
import { SetupCache } from "./cache.js";

const LABEL = { repository: "/app", template: "box", paths: ["deps"] };
const keyOf = (letter: string) => letter.repeat(64);

function cacheOfOneMib() {
  const cache = new SetupCache({ env: { XDG_STATE_HOME: folderWith(), SANDPACT_CACHE_MB: "1" } });
  const write = (letter: string, size = 400_000) =>
    cache.write(keyOf(letter), LABEL, async (file) => writeFileSync(file, letter.repeat(size)));
  const read = (letter: string) => cache.read(keyOf(letter), (archive) => buffer(archive));
  const held = () =>
    readdirSync(cache.folder)
      .map((name) => name[0])
      .sort()
      .join("");
  return { cache, write, read, held };
}

it("makes room by dropping what was used longest ago, and takes nothing larger than itself", async () => {
  const { cache, write, read, held } = cacheOfOneMib();
  for (const [index, letter] of ["a", "b"].entries()) {
    await write(letter);
    utimesSync(join(cache.folder, keyOf(letter)), index, index);
  }
  expect(String(await read("a"))).toBe("a".repeat(400_000));
  await write("c");
  expect(held()).toBe("ac");
  await expect(write("e", 2 ** 20)).rejects.toThrow("SANDPACT_CACHE_MB");
  expect([held(), await read("b")]).toEqual(["ac", undefined]);
});

it("gives a reader the whole entry though it is cleared meanwhile", async () => {
  const { cache, write } = cacheOfOneMib();
  await write("a");
  const read = await cache.read(keyOf("a"), (archive) => {
    cache.clear();
    return buffer(archive);
  });
  expect([read?.length, await cache.list()]).toEqual([400_000, []]);
});

it.each([0, 5, 399_000, 400_020])("drops an entry that is cut to %d bytes", async (size) => {
  const { cache, write, read, held } = cacheOfOneMib();
  await write("a");
  truncateSync(join(cache.folder, keyOf("a")), size);
  expect(await cache.list()).toMatchObject([{ bytes: size }]);
  await expect(read("a")).rejects.toThrow("damaged");
  expect(held()).toBe("");
});

it("removes the draft of a run that was killed, and not that of a live one", async () => {
  const { cache, write } = cacheOfOneMib();
  const [live, dead] = [thisProcess(), thisProcess().replace(/-\d+-/, "-99999999-")];
  mkdirSync(cache.folder, { recursive: true });
  for (const holder of [live, dead]) writeFileSync(join(cache.folder, `draft.${holder}.x`), "");
  await write("a");
  expect(readdirSync(cache.folder).sort()).toEqual([keyOf("a"), `draft.${live}.x`]);
});

it("refuses a limit that is no number", () => {
  expect(() => new SetupCache({ env: { SANDPACT_CACHE_MB: "2G" } })).toThrow("not a whole number");
});
