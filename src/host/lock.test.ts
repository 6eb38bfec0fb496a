import { readdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, it } from "vitest";
import { folderWith } from "../../test/support/files.js";
import { withLock } from "./lock.js";
import { thisProcess } from "./process.js";

/** No system gives out a process id this high. */
const DEAD = thisProcess().replace(/-\d+-/, "-99999999-");

it("breaks a dead holder's lock, also after a waiter died in doing so", async () => {
  const folder = folderWith();
  for (const name of ["lock", "lock.stale"]) symlinkSync(DEAD, join(folder, name));
  const holder = await withLock(join(folder, "lock"), async () =>
    readlinkSync(join(folder, "lock")),
  );
  expect([holder, readdirSync(folder)]).toEqual([thisProcess(), []]);
});

it("leaves a dead holder's lock to the waiter that is breaking it", async () => {
  const path = join(folderWith(), "lock");
  symlinkSync(DEAD, path);
  const { waiting } = await withLock(`${path}.stale`, async () => {
    const waiting = withLock(path, async () => "taken");
    await delay(120);
    expect(readlinkSync(path)).toBe(DEAD);
    return { waiting };
  });
  expect(await waiting).toBe("taken");
});
