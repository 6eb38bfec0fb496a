import { runInNewContext } from "node:vm";
import fc from "fast-check";
import ts from "typescript";
import { expect, it } from "vitest";
import { type CodePlan, planForCode } from "../src/operations/plan.js";
import { planPython, planTypescript } from "../src/report/plan-code.js";
import { rootWith } from "./support/judge.js";
import { describeWithPython, runPython, toJavaScript } from "./support/plan-code.js";

const AWKWARD = [
  ...['"', "'", '"""', "`", "${0}", "{0}", "\\", "\\u", "\\N{", "\n", "\r", "\f", "\0", "\x85"],
  ...["\u2028", "\u2029", "\u202e", "\ud800", "\udc00", "😀", "é", "*/", "/*", "#", "##[", "::"],
  ...["__proto__", "coding: utf-16", "\nthrow 1\n", "\nraise SystemExit(1)\n", "a", " "],
];
const text = fc.string({
  unit: fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ unit: "binary", maxLength: 1 })),
});

/** Each text is in every place that a template can reach: a value, a key and each comment. */
async function awkwardPlans(): Promise<CodePlan[]> {
  const plan = await planForCode("subject", { cwd: rootWith({}) });
  return [...AWKWARD, ...fc.sample(text, { seed: 17, numRuns: 200 })].map((each) => ({
    ...plan,
    ...{ template: each, grants: [each], notes: [each] },
    call: {
      ...plan.call,
      create: { ...plan.call.create, template: each, envs: { [each]: each } },
      caveats: [each],
    },
  }));
}

/** As entries, since a key that became a prototype would be missing from them. */
const textsIn = ({ template, envs }: Record<string, unknown>) => [
  template,
  Object.entries(envs as object),
];

it("keeps any text a string in TypeScript", async () => {
  for (const plan of await awkwardPlans()) {
    const code = planTypescript(plan);
    expect(code).toMatch(/^[ -~\n]*$/);
    const script = toJavaScript(code, ts.ModuleKind.CommonJS);
    const sent = await runInNewContext(`(async () => {${script}; return exports.sandbox})()`, {
      exports: {},
      require: () => ({ Sandbox: { create: (options: object) => options } }),
    });
    expect(textsIn(sent)).toEqual(textsIn(plan.call.create));
  }
});

describeWithPython("in Python", () => {
  it("keeps any text a string", async () => {
    const plans = await awkwardPlans();
    expect(runPython(plans.map(planPython)).map(({ create }) => textsIn(create))).toEqual(
      plans.map(({ call }) => textsIn(call.create)),
    );
  });

  // Through JSON, a pair of surrogates would look the same as the character.
  it("writes a character past U+FFFF as one", async () => {
    const plan = await planForCode("subject", { cwd: rootWith({ env: { FACE: "😀" } }) });
    const check = 'assert sandbox["envs"]["FACE"] == chr(0x1F600)';
    expect(runPython([planPython(plan) + check])).toHaveLength(1);
  });
});
