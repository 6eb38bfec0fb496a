import { describe, expect, it } from "vitest";
import type { ValidateReport } from "../../src/generated/types.js";
import { reportOf } from "../support/cli.js";
import { rootWith, SUBJECT_FILE } from "../support/judge.js";

const rule = "tool-version-range";
const FAULTY = { preinstalledTools: [{ name: "node", version: "latest" }] };

async function under(changes: object, ...flags: string[]) {
  const waivers = [{ rule, file: SUBJECT_FILE, reason: "It is being replaced.", ...changes }];
  const root = rootWith(FAULTY, { config: { waivers } });
  const { code, report } = await reportOf<ValidateReport>(root, ["validate", ...flags]);
  const found = report.findings.map((finding) => `${finding.severity} ${finding.rule}`);
  return { code, found, waived: report.summary.waived };
}

// https://github.com/bridgecrewio/checkov/issues/7104
// https://github.com/bridgecrewio/checkov/issues/4027
// https://github.com/bridgecrewio/checkov/issues/6536
describe("waivers are counted, expire, go stale and can be ignored", () => {
  const VALID = [
    {},
    { expires: "2999-01-01" },
    { subject: "latest" },
    { file: `./${SUBJECT_FILE}` },
  ];

  it.each(VALID)("a valid one, %j, omits the finding and counts it", async (waiver) => {
    expect(await under(waiver)).toEqual({ code: 0, found: [], waived: 1 });
  });

  it.each(VALID)("--no-waivers shows what %j hides", async (waiver) => {
    const expected = { code: 1, found: [`error ${rule}`], waived: 0 };
    expect(await under(waiver, "--no-waivers")).toEqual(expected);
  });

  it("an expired one is an error, and hides nothing", async () => {
    expect(await under({ expires: "2000-01-01" })).toEqual({
      code: 1,
      found: ["error waiver-expired", `error ${rule}`],
      waived: 0,
    });
  });

  it.each([
    { rule: "readme-missing" },
    { rule: "no-such-rule" },
    { subject: "newest" },
    { file: "templates/gone/template.yaml" },
    { file: "templates/*/README.md" },
  ])("one that matches nothing, %j, is a warning", async (waiver) => {
    expect((await under(waiver)).found).toEqual(["warning waiver-unused", `error ${rule}`]);
  });

  it("one for a template that was not checked is not called unused", async () => {
    const { found } = await under({ file: "templates/other/template.yaml" }, SUBJECT_FILE);
    expect(found).toEqual([`error ${rule}`]);
  });
});

it.each([
  ["warning", 0, ["warning"]],
  ["off", 0, []],
  ["error", 1, ["error"]],
])("a rule set to %s exits %i", async (level, exit, severities) => {
  const root = rootWith(FAULTY, { config: { rules: { [rule]: level } } });
  const { code, report } = await reportOf<ValidateReport>(root, ["validate"]);
  expect([code, report.findings.map(({ severity }) => severity)]).toEqual([exit, severities]);
});
