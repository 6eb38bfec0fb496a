import { it } from "vitest";
import { expectNoLeaks, FAULTS, SUBJECTS } from "../support/faults.js";
import { describeUnless } from "../support/needs.js";

for (const subject of SUBJECTS) {
  describeUnless(subject.lack, `boots on ${subject.runtime}, with faults and signals`, () => {
    const faults = subject.image ? (["answer-lost", "SIGINT", "SIGKILL"] as const) : FAULTS;
    it("leave no sandbox, process, socket or folder", { timeout: 180_000 }, () =>
      expectNoLeaks(subject, faults, 4),
    );
  });
}
