import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { PlanReport, ValidateReport } from "../src/generated/types.js";
import { CHECKOUT, reportOf, sandpact } from "./support/cli.js";
import { egressTo, folderWith, gateFile, templateFiles } from "./support/files.js";
import { findingsIn, rulesIn } from "./support/validated.js";

const GATED = {
  ...templateFiles("agent", { trustEnvelope: { ...egressTo("x.a.test"), secretSlots: ["TOKEN"] } }),
  ...gateFile("agent", ["egress:x.a.test", "secret:TOKEN"]),
};
const config = (text: string) => ({ "sandpact.yaml": text });

describe("policy", () => {
  test("is named before a gate is advised for what it forbids", async () => {
    const root = folderWith({
      "sandpact.yaml": "policy: { grants: [egress:a.test] }",
      ...templateFiles("a", { trustEnvelope: egressTo("a.test", "b.test") }),
    });
    const { report } = await reportOf<ValidateReport>(root, ["validate"]);
    const advice = report.findings.flatMap(({ rule, help }) =>
      rule === "gate-unapproved" ? help : [],
    );
    expect(advice).toEqual([
      expect.stringMatching(/^Run `sandpact gate/),
      expect.stringMatching(/^A gate does not lift the policy/),
    ]);
  });

  test.each([
    ["{}", []],
    [
      "{ grants: ['egress:*.a.test', 'secret:*'], runtimes: [e2b], minIsolation: vm, limits: { cpu: 2, hourlyCost: 1 } }",
      [],
    ],
    ["{ grants: ['secret:*'] }", ["policy-grant egress:x.a.test"]],
    ["{ grants: [] }", ["policy-grant egress:x.a.test", "policy-grant secret:TOKEN"]],
    ["{ grants: }", ["policy-grant egress:x.a.test", "policy-grant secret:TOKEN"]],
    ["{ runtimes: [vercel] }", ["policy-runtime e2b"]],
    ["{ limits: { timeoutSeconds: 299 } }", ["policy-limit limit:timeoutSeconds"]],
    ["{ limits: { maxProcesses: 64 } }", ["policy-limit limit:maxProcesses"]],
    ["{ limits: { hourlyCost: 0.01 } }", ["policy-limit limit:hourlyCost"]],
  ])("under %s, a gated template gets %j", async (policy, expected) => {
    const findings = await findingsIn(GATED, config(`policy: ${policy}`));
    expect(findings.map(({ rule, subject }) => `${rule} ${subject}`)).toEqual(expected);
    for (const { related } of findings) expect(related[0]?.file).toBe("sandpact.yaml");
  });

  test.each([
    ["vercel", "memoryMb: 1024", "memoryMb 4096 (at most 1024), which is what vercel gives"],
    ["sprites", "cpu: 4", "cpu 8 (at most 4), which is what sprites gives"],
    [
      "sprites",
      "timeoutSeconds: 600",
      "no timeoutSeconds (at most 600), which is what sprites gives",
    ],
  ])("on %s, the limit %s binds what is granted", async (runtime, limit, message) => {
    const acceptedGaps = [{ field: "timeout", reason: "A sprite has no lifetime." }];
    const files = {
      ...templateFiles("job", { runtime, trustEnvelope: { acceptedGaps } }),
      ...gateFile("job", ["gap:timeout"], { header: { runtime } }),
    };
    const findings = await findingsIn(files, config(`policy: { limits: { ${limit} } }`));
    expect(findings.filter(({ severity }) => severity === "error")).toMatchObject([
      { rule: "policy-limit", message: `the policy forbids ${message}` },
    ]);
  });

  test("minIsolation refuses a weaker runtime", async () => {
    const local = templateFiles("local", { runtime: "bubblewrap" });
    expect(await rulesIn(local, config("policy: { minIsolation: container }"))).toEqual([
      "policy-runtime",
    ]);
  });

  test("a template's own estimate is not its price", async () => {
    const free = templateFiles("free", { compute: { estimatedHourlyCost: 0 } });
    expect(await rulesIn(free, config("policy: { limits: { hourlyCost: 0.01 } }"))).toContain(
      "policy-limit",
    );
  });

  test.each([
    "rules: { policy-grant: 'off' }",
    "waivers: [{ rule: policy-grant, file: templates/agent/template.yaml, reason: Please. }]",
  ])("%s does not lift it", async (lift) => {
    const rules = await rulesIn(GATED, config(`policy: { grants: ['secret:*'] }\n${lift}`));
    expect(rules).toEqual(expect.arrayContaining(["config-locked-rule", "policy-grant"]));
  });

  test.each(["e2b-github", join(CHECKOUT, "templates/e2b-github")])(
    "binds the built-in %s",
    async (name) => {
      const cwd = folderWith(config("policy: { grants: ['secret:*'] }"));
      const { code, report } = await reportOf<PlanReport>(cwd, ["plan", name]);
      expect([code, report.approved]).toEqual([1, false]);
      expect(report.findings.map(({ rule }) => rule)).toContain("policy-grant");
    },
  );
});

describe("own checks", () => {
  const OWNER =
    "checks: [{ id: has-owner, message: Name an owner., schema: { required: [x-owner] } }]\n";

  test.each([
    ["", ["error"]],
    ["rules: { has-owner: warning }", ["warning"]],
    ["waivers: [{ rule: has-owner, file: templates/a/template.yaml, reason: Soon. }]", []],
  ])("with %j, a failed check gives %j", async (more, severities) => {
    const findings = await findingsIn(
      templateFiles("a"),
      templateFiles("b", { "x-owner": "ops" }),
      config(OWNER + more),
    );
    expect(findings).toMatchObject(
      severities.map((severity) => ({
        rule: "has-owner",
        severity,
        message: "Name an owner.",
        file: "templates/a/template.yaml",
      })),
    );
  });

  test("a check sees inherited values, and points to them", async () => {
    const schema = "{ properties: { compute: { properties: { cpu: { maximum: 1 } } } } }";
    const child = templateFiles(
      "a",
      "{ id: a, version: 1.0.0, description: A child., extends: e2b-default }",
    );
    const [finding] = await findingsIn(
      child,
      config(`checks: [{ id: small, message: One CPU., schema: ${schema} }]`),
    );
    expect(finding?.help).toContain("compute.cpu must be <= 1");
    expect(finding?.related[0]?.file).toMatch(/e2b-default\/template.yaml$/);
  });
});

describe("a config that cannot be trusted exits 2", () => {
  const check = (id: string, schema: string) => `{ id: ${id}, message: No., schema: ${schema} }`;
  test.each([
    ["", "is empty"],
    ["# Nothing yet.\n", "is empty"],
    ["polcy: {}", 'did you mean "policy"'],
    ["policy: { limits: { cpus: 1 } }", 'did you mean "cpu"'],
    ["policy: { grants: [egres:a.test] }", "egres:a.test"],
    ["policy: { grants: [] }\npolicy: {}", "policy"],
    ["rules: { image-unpined: error }", 'did you mean "image-unpinned"'],
    ["templates: [../elsewhere]", "inside the project"],
    [`checks: [${check("a", "{ requird: [x] }")}]`, "requird"],
    [`checks: [${check("a", "{ $ref: other.json }")}]`, "other.json"],
    [`checks: [${check("a", "{}")}, ${check("a", "{}")}]`, "used twice"],
    [`checks: [${check("gate-unapproved", "{}")}]`, "a built-in rule has its id"],
  ])("%j", async (text, message) => {
    const outcome = await sandpact(folderWith({ ...GATED, ...config(text) }), ["validate"]);
    expect(outcome).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  });

  test.each([["validate"], ["plan", "e2b-default"], ["gate", "agent"], ["diff", "agent", "agent"]])(
    "%s with a missing or empty --config",
    async (...args) => {
      const cwd = folderWith({ ...GATED, "empty.yaml": "" });
      for (const file of ["missing.yaml", "empty.yaml"]) {
        const outcome = await sandpact(cwd, [...args, "--config", file]);
        expect(outcome).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(file) });
      }
    },
  );
});
