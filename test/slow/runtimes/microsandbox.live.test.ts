// It needs KVM and pulls an image, so it runs only with SANDPACT_LIVE_MICROSANDBOX=1.
import { describe, expect, it } from "vitest";
import { driver } from "../../../src/runtimes/microsandbox/launch.js";
import { bootRoot } from "../../support/booting.js";
import { runtimeContract } from "../../support/contract.js";

describe.runIf(process.env.SANDPACT_LIVE_MICROSANDBOX === "1")(
  "a real microsandbox VM",
  { timeout: 300_000 },
  () => {
    it("boots the built-in template", async () => {
      const outcome = await bootRoot().run(["boot", "microsandbox-default", "--json"]);
      expect(JSON.parse(outcome.stdout).results).toMatchObject([
        { verdict: "held", destroyed: true },
      ]);
    });

    runtimeContract(() => ({ runtime: "microsandbox", driver, machine: { env: process.env } }));
  },
);
