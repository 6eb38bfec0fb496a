import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { GateReport, PlanReport } from "../src/generated/types.js";
import { reportOf, sandpact } from "./support/cli.js";
import { egressTo, folderWith, gateFile, templateFiles, writeFiles } from "./support/files.js";
import { findingsIn, rulesIn } from "./support/validated.js";

const AGENT = templateFiles("agent", {
  trustEnvelope: { ...egressTo("a.test"), secretSlots: ["TOKEN"] },
});
const GRANTS = ["egress:a.test", "secret:TOKEN"];
const V2 = "templates/agent/trust-gate-v2.md";
const gateWith = (header: object) => gateFile("agent", GRANTS, { number: 2, header })[V2] as string;

describe("validate", () => {
  test("reports each unapproved grant at its line, with the command that drafts the gate", async () => {
    const lines = String(AGENT["templates/agent/template.yaml"]).split("\n");
    const findings = await findingsIn(AGENT);
    expect(
      findings.map(({ rule, subject, line }) => [rule, subject, lines[line - 1]?.trim()]),
    ).toEqual([
      ["gate-unapproved", "egress:a.test", "- a.test"],
      ["gate-unapproved", "secret:TOKEN", "- TOKEN"],
    ]);
    expect(findings[0]?.help).toContain("`sandpact gate templates/agent`");
  });

  test("reports the default capabilities in one finding", async () => {
    const findings = await findingsIn(
      templateFiles("agent", { trustEnvelope: { capDrop: ["SYS_ADMIN"] } }),
    );
    const ungated = findings.filter(({ rule }) => rule === "gate-unapproved");
    expect(ungated.map(({ subject }) => subject?.split(", ").length)).toEqual([14]);
  });

  test("reports every kind of grant that has no gate", async () => {
    const trustEnvelope = {
      ...egressTo("a.test", "b.test"),
      ingressPorts: [8080],
      secretSlots: ["ONE", "TWO"],
      capAdd: ["CHOWN"],
      allowRoot: true,
    };
    const kinds = (await findingsIn(templateFiles("agent", { trustEnvelope }))).flatMap(
      ({ rule, subject }) => (rule === "gate-unapproved" ? subject?.split(":")[0] : []),
    );
    expect(kinds.sort().join(" ")).toBe("cap egress egress ingress root secret secret");
  });

  test.each([
    ["2030-06-15T23:59:59Z", { expires: "2030-06-15" }, []],
    ["2030-06-16T00:00:00Z", { expires: "2030-06-15" }, ["gate-expired"]],
    ["2030-06-15T12:00:00Z", { date: "2030-06-15", expires: "2030-06-15" }, []],
    // At 10:00 UTC, tomorrow begins at UTC+14.
    ["2030-06-15T10:00:00Z", { date: "2030-06-16" }, []],
    ["2030-06-15T09:59:59Z", { date: "2030-06-16" }, ["gate-invalid"]],
    ["2030-06-15T23:59:59Z", { date: "2030-06-17" }, ["gate-invalid"]],
    ["2030-06-15T12:00:00Z", { date: "2030-06-16", expires: "2030-06-15" }, ["gate-invalid"]],
    ["2030-06-15T12:00:00Z", { date: "2030-06-02", expires: "2030-06-01" }, ["gate-invalid"]],
    ["2030-06-15T12:00:00Z", { date: "2099-01-01", expires: "2098-01-01" }, ["gate-invalid"]],
  ])("at %s, a gate with %j gives %j", async (now, header, rules) => {
    vi.setSystemTime(now);
    onTestFinished(() => void vi.useRealTimers());
    const cwd = folderWith({ ...AGENT, ...gateFile("agent", GRANTS, { header }) });
    const { report } = await reportOf<PlanReport>(cwd, ["plan", "agent"]);
    expect(report.findings.map(({ rule }) => rule)).toEqual(rules);
    expect(report.approved).toBe(rules.length === 0);
  });

  test.each<[string, string | Uint8Array, string?]>([
    ["no approver", gateWith({ approvedBy: undefined })],
    ["a blank approver", gateWith({ approvedBy: "  " })],
    ["a placeholder for an approver", gateWith({ approvedBy: "TODO" })],
    ["no date", gateWith({ date: undefined })],
    ["an impossible date", gateWith({ date: "2026-02-30" })],
    ["no reason", gateWith({}).replace("The test needs these.", "")],
    [
      "only a heading and a comment",
      gateWith({}).replace("The test needs these.", "# Why\n<!-- Say why. -->"),
    ],
    ["another template", gateWith({ template: "other" })],
    ["another runtime", gateWith({ runtime: "docker" })],
    ["a misspelt key", gateWith({ expirse: "2001-01-01" })],
    ["a policy's wildcard", gateWith({ grants: ["egress:a.test", "secret:*"] })],
    ["an unresolved grant", gateWith({ grants: [...GRANTS, "unresolved:x"] })],
    ["no front matter", "Approved.\n"],
    ["text before its front matter", `Withdrawn.\n${gateWith({})}`],
    ["unclosed front matter", "---\ntemplate: agent\n"],
    ["broken YAML", "---\ngrants: [\n---\nNeeded.\n"],
    ["nothing in it", ""],
    ["a mebibyte of blank lines", "\n".repeat(2 ** 20)],
    ["binary data", new Uint8Array([45, 45, 45, 0, 255])],
    ["a past expiry", gateWith({ expires: "2026-01-02" }), "gate-expired"],
  ])(
    "a gate with %s is one error, and the older gate does not stand in",
    async (_, text, rule = "gate-invalid") => {
      const findings = await findingsIn(AGENT, gateFile("agent", GRANTS), { [V2]: text });
      expect(findings).toMatchObject([{ rule, severity: "error", file: V2 }]);
    },
  );

  const gate = (number: number, grants: string[], header = {}) =>
    gateFile("agent", grants, { number, header });
  test.each([
    ["a broader or respelt approval holds", gate(1, ["egress:*.TEST:*", "secret:TOKEN"]), []],
    ["a later expiry holds", gate(1, GRANTS, { expires: "2999-01-01" }), []],
    [
      "only the newest is judged",
      { ...gate(1, GRANTS, { approvedBy: "" }), ...gate(2, GRANTS) },
      [],
    ],
    [
      "v10 withdraws what v9 approved",
      { ...gate(9, GRANTS), ...gate(10, ["secret:TOKEN"]) },
      ["gate-unapproved"],
    ],
    [
      "v02 beside v2 is an error",
      { ...gate(2, GRANTS), [V2.replace("v2", "v02")]: gateWith({}) },
      ["gate-invalid"],
    ],
    [
      "a misnamed gate is noticed",
      { ...gate(1, GRANTS), [V2.replace("v2", "2")]: "" },
      ["gate-misnamed"],
    ],
  ])("%s", async (_, gates, rules) => {
    expect(await rulesIn(AGENT, gates)).toEqual(rules);
  });

  test("an approval that is no longer used is a warning", async () => {
    expect(await findingsIn(AGENT, gate(1, [...GRANTS, "root"]))).toMatchObject([
      { rule: "gate-unused", severity: "warning", subject: "root" },
    ]);
  });

  test("an archived template needs no gate", async () => {
    const changes = { status: "archived", trustEnvelope: egressTo("a.test") };
    expect(await rulesIn(templateFiles("old", changes, "templates/archive"))).toEqual([]);
  });
});

describe("gate", () => {
  test("drafts the full list, marks what is new, and fails until it has an approver", async () => {
    const first = gateFile("agent", ["egress:a.test", "root"]);
    const cwd = folderWith({ ...AGENT, ...first });
    const read = (file: string) => readFileSync(join(cwd, file), "utf8");
    const { code, report } = await reportOf<GateReport>(cwd, ["gate", "agent"]);
    expect({ code, ...report }).toMatchObject({
      code: 0,
      file: V2,
      grants: GRANTS,
      added: ["secret:TOKEN"],
    });
    expect(read(V2)).toContain("grants:\n  - egress:a.test\n  - secret:TOKEN # new\n---");
    for (const [file, text] of Object.entries(first)) expect(read(file)).toBe(text);

    expect(await sandpact(cwd, ["validate"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("approvedBy"),
    });
    writeFiles(cwd, { [V2]: read(V2).replace('approvedBy: ""', 'approvedBy: "@test/security"') });
    expect((await sandpact(cwd, ["validate", "--max-warnings", "0"])).code).toBe(0);
  });

  test.each([
    ["approves everything", GRANTS, {}, [expect.stringContaining("v1.md already approves")]],
    ["lacks a grant", ["egress:a.test"], {}, undefined],
    ["has expired", GRANTS, { expires: "2026-01-02" }, undefined],
  ])("after a gate that %s, says whether the draft is needed", async (_, grants, header, notes) => {
    const cwd = folderWith({ ...AGENT, ...gateFile("agent", grants, { header }) });
    const { code, report } = await reportOf<GateReport>(cwd, ["gate", "agent"]);
    expect([code, existsSync(join(cwd, V2)), report.notes]).toEqual([0, true, notes]);
  });

  test("overwrites no draft", async () => {
    const cwd = folderWith({ ...AGENT, [V2]: "Half written." });
    expect((await reportOf<GateReport>(cwd, ["gate", "agent"])).report.file).toBe(
      V2.replace("v2", "v3"),
    );
    expect(readFileSync(join(cwd, V2), "utf8")).toBe("Half written.");
  });

  test("renewing an expired gate marks only what that gate lacked", async () => {
    const expired = gateFile("agent", ["egress:a.test"], { header: { expires: "2026-01-02" } });
    const { report } = await reportOf<GateReport>(folderWith({ ...AGENT, ...expired }), [
      "gate",
      "agent",
    ]);
    expect(report.added).toEqual(["secret:TOKEN"]);
  });

  test("a draft approves grants that YAML would misread", async () => {
    const trustEnvelope = {
      ...egressTo("*.a.test:*", "[2001:db8::]:443", "2001:db9::"),
      allowHostMounts: true,
      readOnlyMounts: ["/data/a #b"],
    };
    const cwd = folderWith(templateFiles("null", { trustEnvelope }));
    const { file } = (await reportOf<GateReport>(cwd, ["gate", "null"])).report;
    writeFiles(cwd, { [file]: readFileSync(join(cwd, file), "utf8").replace('""', "security") });
    expect((await sandpact(cwd, ["validate"])).stdout).not.toContain("[gate-");
  });

  test.each([
    ["closed", 2, "needs no gate"],
    ["e2b-github", 2, "is built in"],
    ["admin", 1, "SYS_ADMIN"],
    ["broken", 1, "parse-error"],
  ])("drafts nothing for %s", async (id, code, message) => {
    const cwd = folderWith({
      ...templateFiles("closed"),
      ...templateFiles("admin", { trustEnvelope: { capAdd: ["SYS_ADMIN"] } }),
      ...templateFiles("broken", "id: ["),
    });
    const outcome = await sandpact(cwd, ["gate", id]);
    expect(outcome.code).toBe(code);
    expect(code === 1 ? outcome.stdout : outcome.stderr).toContain(message);
    expect(existsSync(join(cwd, "templates", id, "trust-gate-v1.md"))).toBe(false);
  });
});

test("plan prints the same options with and without the gate, and exits 1 without it", async () => {
  const cwd = folderWith(AGENT);
  const ungated = await reportOf<PlanReport>(cwd, ["plan", "agent"]);
  writeFiles(cwd, gateFile("agent", GRANTS));
  const gated = await reportOf<PlanReport>(cwd, ["plan", "agent"]);
  expect(ungated).toMatchObject({ code: 1, report: { approved: false, grants: GRANTS } });
  expect(gated).toMatchObject({
    code: 0,
    report: { approved: true, options: ungated.report.options },
  });
});

describe("a slip gives one finding, and no approval", () => {
  test.each(["pending", "not yet", false, "no"])("approvedBy: %s", async (approvedBy) => {
    expect(await rulesIn(AGENT, { [V2]: gateWith({ approvedBy }) })).toEqual(["gate-invalid"]);
  });

  test.each([
    ["egress-invalid-entry", "egress:a.test", egressTo("https://a.test")],
    ["egress-while-off", "egress:a.test", { allowedEgressDomains: ["a.test"] }],
    ["mount-while-off", "mount:ro:/data", { readOnlyMounts: ["/data"] }],
    ["capability-unknown", "cap:CHOWN", { capAdd: ["CHOWNN"] }],
    [
      "schema-unknown-key",
      "egress:a.test",
      { ...egressTo(), allowedEgressDomains: undefined, allowedDomains: ["a.test"] },
    ],
  ])("%s beside a gate for %s", async (rule, grant, trustEnvelope) => {
    expect(await rulesIn(templateFiles("a", { trustEnvelope }), gateFile("a", [grant]))).toEqual([
      rule,
    ]);
  });

  test.each([
    egressTo("*"),
    egressTo("localhost"),
    ...["~/.pgpass", "~/.config/git"].map((path) => ({
      allowHostMounts: true,
      readOnlyMounts: [path],
    })),
  ])("no gate is drafted for %j", async (trustEnvelope) => {
    const cwd = folderWith(templateFiles("a", { trustEnvelope }));
    expect((await sandpact(cwd, ["gate", "a"])).code).toBe(1);
    expect(existsSync(join(cwd, "templates/a/trust-gate-v1.md"))).toBe(false);
  });
});
