import { expect, test } from "vitest";
import { findingsFor } from "../support/judge.js";

test.each([
  [{ compute: { cpu: undefined, cpus: 2 } }, /^Rename it to cpu/],
  [{ compute: { cpu: undefined }, cpu: 2 }, /^Move it under "compute"/],
  [{ compute: { gpu: 1 } }, /^The keys here are/],
  [{ compute: { cpus: 2 } }, /^The keys here are/],
  [{ compute: { memory_mb: 512 } }, /^The keys here are/],
  [{ cpu: 2 }, /^The keys here are/],
  [{ gpu: 1 }, /^The keys here are/],
  [{ trustEnvelope: { capadd: [] } }, /^The keys here are/],
])("advice on %j never makes a duplicate key", async (changes, help) => {
  expect(await findingsFor(changes)).toMatchObject([
    { rule: "schema-unknown-key", help: expect.stringMatching(help) },
  ]);
});
