import { expect, it } from "vitest";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { describeUnless } from "../../support/needs.js";
import { startNetwork } from "../../support/network.js";
import { box, runRepository } from "../../support/running.js";
import { forThisTest, HOSTED_LACK } from "../../support/work-runtimes.js";

describeUnless(HOSTED_LACK, "an E2B template whose envd logs all output", () => {
  it("gets no work", async () => {
    const { env, bridge, account } = await startE2b({ envdVersion: "0.5.26" });
    const repo = runRepository(box({ runtime: "e2b" }));
    const via = [...(await forThisTest(startNetwork())).onNear(repo.root), ...bridge];
    const args = ["box", "--canary", "https://canary.test", "--", "cat", "a.txt"];
    const { code, stdout, stderr } = await repo.run(args, env, via);
    expect([code, stdout]).toEqual([125, ""]);
    expect(stderr).toContain("to E2B's logs; build the template again");
    expect(account.created.flatMap(({ log }) => log)).not.toContain("stdout one\n");
  });
});
