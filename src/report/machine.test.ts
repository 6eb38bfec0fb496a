import { expect, test } from "vitest";
import { doctorText } from "./machine.js";
import { styleFor } from "./style.js";

const textOf = (lacks: string[], caveats: string[]) =>
  doctorText(
    { formatVersion: 1, runtimes: [{ runtime: "ssh", works: lacks.length === 0, lacks, caveats }] },
    styleFor(false),
  );

test("doctor tells what stops a runtime from what only limits it, and where to read on", () => {
  expect(textOf(["no host"], ["no limits"])).toMatch(
    /^ssh +does not work +no host\n +note: no limits\n\n.*docs\/troubleshooting\.md/,
  );
  expect(textOf([], [])).toMatch(/^ssh +works\s*$/);
});
