// Advice that is followed must not lead to another finding.
import { expect, test } from "vitest";
import type { Changes } from "../support/files.js";
import { findingsFor, rulesFor, type Setting } from "../support/judge.js";

const helpOf = async (rule: string, changes: Changes, setting?: Setting) =>
  (await findingsFor(changes, setting)).find((finding) => finding.rule === rule)?.help;

test("a secret whose name no slot can have is offered one that it can", async () => {
  const help = await helpOf("secret-in-env", { env: { "db.password": "some words" } });
  const slot = /put (\S+) in secretSlots/.exec(help ?? "")?.[1];
  const followed = { trustEnvelope: { secretSlots: [slot] } };
  expect(await rulesFor(followed, { approve: [`secret:${slot}`] })).toEqual([]);
});

test.each([
  ["a slot already", "A_TOKEN", ["A_TOKEN"]],
  ["a provider's key", "E2B_API_KEY", []],
])("a secret that is %s is not sent to secretSlots", async (_, name, secretSlots) => {
  const changes = { env: { [name]: "some words" }, trustEnvelope: { secretSlots } };
  expect(await helpOf("secret-in-env", changes)).toMatch(/^Remove it/);
});

test.each([
  [undefined, true],
  [["gap:disk"], true],
  [["gap:image"], false],
])("under the policy's grants %j, a gap is offered only if it passes", async (grants, passes) => {
  const changes = { runtime: "bubblewrap", compute: { diskMb: 1024 } };
  const config = { policy: { grants } };
  const help = await helpOf("runtime-unsupported", changes, { config });
  const trustEnvelope = { acceptedGaps: [{ field: "disk", reason: "The host has room." }] };
  const left = await rulesFor({ ...changes, trustEnvelope }, { config, approve: ["gap:disk"] });
  expect([help?.includes("acceptedGaps"), left.length === 0]).toEqual([passes, passes]);
});
