import { describe, expect, it } from "vitest";
import {
  readCodeQuality,
  readCommands,
  readJunit,
  readSarif,
} from "../../../test/support/ci-readers.js";
import type { BootResult, Check, Finding } from "../../generated/types.js";
import { RULES } from "../../lint/rules/index.js";
import { summarize } from "../../project/findings.js";
import { bootJunit } from "./boot-junit.js";
import { checkRun } from "./check-run.js";
import { github } from "./github.js";
import { gitlab } from "./gitlab.js";
import { junit } from "./junit.js";
import { sarif } from "./sarif.js";

const PLACE = { file: "a.yaml", line: 3, column: 5, endLine: 3, endColumn: 9 };

function finding(changes: Partial<Finding> = {}): Finding {
  const words = { message: "it is open", help: "Close it." };
  return { rule: "egress-open", severity: "error", ...words, ...PLACE, related: [], ...changes };
}

function runOf(findings: Finding[], files: string[] = []) {
  return checkRun(
    { formatVersion: 1, files, findings, summary: summarize(findings, files.length, 0) },
    { command: "validate", version: "1.2.3", rules: RULES },
    String,
  );
}

function booted(changes: Partial<BootResult>) {
  const facts = { readyMs: 1, destroyed: true, cost: 0, checks: [], notes: [], findings: [] };
  const result: BootResult = {
    template: "a",
    runtime: "e2b",
    verdict: "held",
    ...facts,
    ...changes,
  };
  return bootJunit({ formatVersion: 1, results: [result] });
}

describe.each([
  ["line ends", "a\n::error::b\r\nc", "a\\u000a::error::b\\u000d\\u000ac"],
  ["percent signs", "100% %0A %25"],
  ["separators", "a::b,line=9,c:d"],
  ["markup", `]]> <a b="c"> &amp; '`],
  ["spaces, # and ?", "my file #1?.yaml"],
  ["other scripts", "größe/模板/🙂"],
  ["control characters", "a\x00\x1b\x7f\u202e", "a\\u0000\\u001b\\u007f\\u202e"],
  ["lone surrogates", "a\ud800b\udfff", "a\ufffdb\ufffd"],
])("%s stay text", (_name, text, shown = text) => {
  const path = Buffer.from(text).toString();
  const excerpt = { before: text, text, after: text };
  const related = [{ ...PLACE, file: text, message: text }];
  const run = runOf([finding({ file: text, message: text, help: text, excerpt, related })]);

  it("in SARIF", () => {
    const [result] = readSarif(sarif(run)).results;
    const uri = result?.locations[0]?.physicalLocation.artifactLocation.uri ?? "";
    expect(decodeURIComponent(new URL(uri, "file:///").pathname)).toBe(`/${path}`);
    expect(result?.message.text.split("\n")).toEqual([shown, expect.any(String), shown]);
  });

  it("in an annotation", () => {
    expect(readCommands(Buffer.from(github(run)).toString())).toEqual([
      {
        command: "error",
        file: /[\r\n]/.test(text) ? text : shown,
        line: "3",
        endLine: "3",
        col: "5",
        endColumn: "9",
        title: "sandpact egress-open",
        message: `${shown}\n${shown}:3:5: ${shown}\nhelp: ${shown}`,
      },
    ]);
  });

  it("in Code Quality", () => {
    expect(readCodeQuality(gitlab(run))).toEqual([
      {
        description: shown,
        check_name: "egress-open",
        fingerprint: expect.stringMatching(/^[\da-f]{32}$/),
        severity: "major",
        location: { path, lines: { begin: 3 } },
      },
    ]);
  });

  it("in JUnit", () => {
    expect(readJunit(junit(run)).cases).toMatchObject([
      {
        classname: shown,
        file: shown,
        name: `egress-open: ${shown}`,
        text: expect.stringContaining(`help: ${shown}`),
      },
    ]);
  });

  it("in a boot's JUnit", () => {
    const checks: Check[] = [{ check: text, verdict: "broken", declared: text, observed: text }];
    expect(readJunit(booted({ template: text, checks })).cases[0]).toMatchObject({
      classname: `${shown} on e2b`,
      name: shown,
      text: `broken\ndeclared: ${shown}\nobserved: ${shown}`,
    });
  });
});

describe("a fingerprint", () => {
  const prints = (...findings: Finding[]) => runOf(findings).findings.map((f) => f.fingerprint);

  it("outlasts a move within the file, a new severity and a new neighbour", () => {
    const moved = finding({ line: 40, endLine: 40, column: 1, severity: "warning" });
    expect(prints(finding({ subject: "other" }), moved)[1]).toBe(prints(finding())[0]);
  });

  it("outlasts a new message about the same subject", () => {
    expect(prints(finding({ subject: "root", message: "new" }))).toEqual(
      prints(finding({ subject: "root" })),
    );
  });

  it("differs with the rule, file, sandbox, subject or message", () => {
    const others = ["rule", "file", "sandbox", "subject", "message"].map((key) => ({ [key]: key }));
    expect(new Set([{}, ...others].flatMap((each) => prints(finding(each)))).size).toBe(6);
  });

  it("differs between twins", () => {
    expect(new Set(prints(finding(), finding(), finding())).size).toBe(3);
  });
});

describe("SARIF", () => {
  it("is checked by a schema that can refuse it", () => {
    expect(() => readSarif(sarif(runOf([finding({ line: 0 })])))).toThrow("startLine");
  });

  it("describes every built-in rule within GitHub's limits", () => {
    const { tool } = readSarif(sarif(runOf(RULES.map(({ id }) => finding({ rule: id })))));
    const text = { text: expect.stringMatching(/^.{1,1024}$/s) };
    expect(tool.driver.rules).toMatchObject(
      RULES.map(({ id }) => ({ id, shortDescription: text, fullDescription: text, help: text })),
    );
  });

  it("ranks only the rules on security, by their worst finding", () => {
    const findings = [
      finding({ severity: "warning" }),
      finding(),
      finding({ rule: "audit-mount", severity: "warning" }),
      finding({ rule: "readme-missing" }),
      finding({ rule: "secret-own-check", message: "x".repeat(2000) }),
    ];
    const [open, mount, readme, own] = readSarif(sarif(runOf(findings))).tool.driver.rules;
    expect(open).toHaveProperty("properties", { tags: ["security"], "security-severity": "8.0" });
    expect(mount).toHaveProperty("properties.security-severity", "5.0");
    for (const rule of [readme, own]) expect(rule).not.toHaveProperty("properties");
    expect(own?.fullDescription.text).toHaveLength(1024);
  });

  it("links to related places, and to nothing that a file names", () => {
    const related = [{ ...PLACE, message: "hosts[0]" }];
    const run = runOf([finding({ message: "[see](https://one.test) {0}", related })]);
    expect(readSarif(sarif(run)).results).toMatchObject([
      {
        message: { text: "\\[see\\](https://one.test) {{0}}\n[hosts\\[0\\]](1)\nClose it." },
        relatedLocations: [{ id: 1 }],
      },
    ]);
  });
});

it("annotations put errors first, and give no columns across lines", () => {
  const run = runOf([finding({ severity: "warning" }), finding({ endLine: 4 })]);
  const [first, second] = readCommands(github(run));
  expect([first?.command, first?.endLine, first?.col]).toEqual(["error", "4", undefined]);
  expect([second?.command, second?.col]).toEqual(["warning", "5"]);
});

it("JUnit passes only a file with no finding, and names twins apart", () => {
  const findings = [finding(), finding(), finding({ file: "b.yaml", severity: "warning" })];
  const { totals, cases } = readJunit(junit(runOf(findings, ["a.yaml", "b.yaml", "c.yaml"])));
  expect(cases.map(({ classname, name, outcome }) => [classname, name, outcome])).toEqual([
    ["a.yaml", "egress-open: it is open", "failure"],
    ["a.yaml", "egress-open: it is open (2)", "failure"],
    ["b.yaml", "egress-open: it is open", "skipped"],
    ["c.yaml", "no findings", "passed"],
  ]);
  expect(totals).toMatchObject({ tests: "4", failures: "2", errors: "0", skipped: "1" });
});

it("JUnit stays XML with the characters that XML lacks", () => {
  const { cases } = readJunit(junit(runOf([finding({ message: "\ufffe\uffff" })])));
  expect(cases[0]?.name).toBe("egress-open: \ufffd\ufffd");
});

describe("a boot's JUnit", () => {
  const outcomes = (changes: Partial<BootResult>) =>
    readJunit(booted(changes)).cases.map(({ name, outcome }) => `${name} ${outcome}`);
  const check = (verdict: Check["verdict"], optional?: true): Check => ({
    check: "cpu",
    verdict,
    declared: "2",
    observed: "4",
    optional,
  });

  it.each([
    [check("held"), "passed"],
    [check("broken"), "failure"],
    [check("unproven"), "error"],
    [check("conceded"), "skipped"],
    [check("broken", true), "skipped"],
    [check("unproven", true), "skipped"],
  ])("gives %j as %s", (each, outcome) => {
    expect(outcomes({ checks: [each] })[0]).toBe(`cpu ${outcome}`);
  });

  it.each<[string, Partial<BootResult>, string[]]>([
    ["no checks", { verdict: "unproven" }, ["boot error"]],
    [
      "a leak",
      { verdict: "error", destroyed: false, checks: [check("held")] },
      ["cpu passed", "boot error"],
    ],
    [
      "a refusal",
      { verdict: "refused", findings: [finding()] },
      ["egress-open: it is open failure", "boot failure"],
    ],
  ])("does not pass with %s", (_name, changes, expected) => {
    expect(outcomes(changes)).toEqual(expected);
  });
});
