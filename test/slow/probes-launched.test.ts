import { expect, it } from "vitest";
import { probe } from "../../src/probe/index.js";
import { driver } from "../../src/runtimes/bubblewrap/launch.js";
import type { Sandbox } from "../../src/runtimes/driver.js";
import type { Spec } from "../../src/runtimes/spec.js";
import { closedSpec, createSandbox } from "../support/contract.js";
import { busyboxRoot, LACKS_BUSYBOX, LACKS_BWRAP } from "../support/loose-sandbox.js";
import { describeUnless } from "../support/needs.js";

const subject = { runtime: "bubblewrap" as const, driver, machine: process };
const marker = { name: "SANDPACT_MARKER", value: "planted-marker-value" };
const LIMITS = ["cpu", "memory", "processes"];

const narrow = { compute: { ...closedSpec().compute, cpu: 0.5, maxProcesses: 20 } };
const wide = {
  compute: { ...narrow.compute, cpu: 1, memoryMb: 1024, maxProcesses: 40, timeoutSeconds: 300 },
  capabilities: ["NET_RAW"],
  root: true,
  env: { API_TOKEN: "plainly-fake" },
};

/** Each check that did not hold, with its verdict. */
async function faults(sandbox: Sandbox, changes: Partial<Spec>) {
  const signal = new AbortController().signal;
  const checks = await probe(sandbox, { spec: closedSpec(changes), promises: [], marker, signal });
  const failed = checks.filter(({ verdict }) => verdict !== "held");
  return Object.fromEntries(failed.map(({ check, verdict }) => [check, verdict]));
}

const allBroken = (checks: string[]) =>
  Object.fromEntries(checks.map((check) => [check, "broken"]));

const images = { host: () => undefined, busybox: () => ({ source: busyboxRoot() }) };

for (const [name, image] of Object.entries(images)) {
  const lack = LACKS_BWRAP ?? (name === "busybox" ? LACKS_BUSYBOX : undefined);
  describeUnless(lack, `a launched sandbox on the ${name} image`, () => {
    it.each([
      ["narrow", narrow],
      ["wide", wide],
    ])("keeps the %s spec that it was made from", async (_, changes) => {
      const sandbox = await createSandbox(subject, { ...changes, image: image() });
      const asked = { secretSlots: ["GH_TOKEN"], tools: [{ name: "sh" }] };
      // Where this user may make no cgroup, the limits are not kept, and no plan excuses that here.
      expect(await faults(sandbox, { ...changes, ...asked })).toEqual(
        allBroken(sandbox.sizedBy === "cgroup" ? [] : LIMITS),
      );
    });

    it("breaks each promise of a narrower spec", async () => {
      const sandbox = await createSandbox(subject, { ...wide, image: image() });
      expect(await faults(sandbox, narrow)).toEqual(
        allBroken(["secrets", "capabilities", "root", "timeout", ...LIMITS]),
      );
    });
  });
}
