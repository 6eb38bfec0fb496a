import { expect, it } from "vitest";
import type { BootReport } from "../../../src/generated/types.js";
import { sandpact } from "../../support/cli.js";
import { folderWith } from "../../support/files.js";

// Not describeUnless: this one is billed, so CI too leaves it out unless it is asked for.
it.runIf(process.env.SANDPACT_LIVE_E2B === "1")(
  "boots e2b-default in E2B's cloud (needs SANDPACT_LIVE_E2B=1 and E2B_API_KEY)",
  { timeout: 300_000 },
  async () => {
    const cwd = folderWith();
    const env = { ...process.env, XDG_STATE_HOME: cwd };
    const { code, stdout, stderr } = await sandpact(cwd, ["boot", "e2b-default", "--json"], env);
    expect(code, stdout + stderr).toBe(0);
    const { results }: BootReport = JSON.parse(stdout);
    expect(results).toMatchObject([{ verdict: "held", destroyed: true }]);
  },
);
