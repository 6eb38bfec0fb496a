import { expect, it } from "vitest";
import type { BootResult, Verdict } from "../../generated/types.js";
import { type Booted, statementOf } from "./statement.js";
import { worstOf } from "./verdict.js";

it.each<[Record<string, Verdict[]>, string, string[], string[], string[]]>([
  [{ a: ["held"] }, "PASSED", ["a"], [], []],
  [{ a: ["held"], b: ["conceded"] }, "WARNED", ["a"], ["b"], []],
  [{ a: ["held"], b: ["unproven"] }, "FAILED", ["a"], [], ["b"]],
  [{ a: ["held", "conceded"], b: ["held", "broken"] }, "FAILED", [], ["a"], ["b"]],
])("lists %j as %s", (verdicts, result, passedTests, warnedTests, failedTests) => {
  const checks = Object.entries(verdicts).flatMap(([check, each]) =>
    each.map((verdict) => ({ check, verdict, declared: "", observed: "" })),
  );
  const booted = {
    result: { checks, verdict: worstOf(checks) } as BootResult,
    template: {},
    subject: {},
  };
  expect(statementOf(booted as Booted).predicate).toMatchObject({
    result,
    passedTests,
    warnedTests,
    failedTests,
  });
});
