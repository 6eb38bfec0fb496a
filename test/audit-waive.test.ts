import { chmodSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import type { ValidateReport } from "../src/generated/types.js";
import { auditIn, compose, configIn, DEVCONTAINER, devcontainer } from "./support/auditing.js";
import { reportOf, sandpact } from "./support/cli.js";
import { folderWith, templateFiles, writeFiles } from "./support/files.js";
import { needsPosix } from "./support/posix.js";

const REASON = 'Known: "old" # config\nsecond line';
const WAIVE = ["--waive", REASON, "--until", "2999-01-31"];
const OLD = "{ rule: readme-missing, file: templates/a/template.yaml, reason: Later. }";

describe("audit --waive", () => {
  it("lets today's findings pass, and fails a new grant or another service", async () => {
    const app = { cap_add: ["SYS_ADMIN"], env_file: ".env" };
    const root = folderWith({ ...compose({ app }), [DEVCONTAINER]: "{ nope" });
    const { code, report } = await auditIn(root, ...WAIVE);
    expect({ code, ...report }).toMatchObject({
      code: 0,
      findings: [],
      recorded: [{ file: "sandpact.yaml", waivers: 3 }],
    });
    const written = configIn(root);
    for (const waiver of parse(written).waivers)
      expect(waiver).toMatchObject({
        subject: expect.any(String),
        reason: REASON,
        expires: "2999-01-31",
      });

    await auditIn(root, ...WAIVE);
    expect(configIn(root)).toBe(written);
    expect((await auditIn(root, "--no-waivers")).found).toHaveLength(3);

    writeFiles(
      root,
      compose({ app: { ...app, cap_add: ["SYS_ADMIN", "BPF"] }, db: { cap_add: ["SYS_ADMIN"] } }),
    );
    const later = await auditIn(root);
    expect(later.code).toBe(1);
    expect(later.report.findings).toMatchObject([
      { sandbox: "app", subject: "cap:BPF" },
      { sandbox: "db", subject: "cap:SYS_ADMIN" },
    ]);
  });

  it.each([
    ["no list", "# first\nrules: {  egress-open:  off }   # second", true],
    [
      "a list in the middle",
      `# first\nwaivers:\n    - ${OLD}   # second\n\n# third\nrules: {}\n`,
      true,
    ],
    [
      "an unindented list",
      `waivers: # first\n- rule: readme-missing\n  file: a\n  reason: |\n    Later.\nrules: {}\n`,
      true,
    ],
    [
      "a comment after the list",
      `waivers:\n  - rule: readme-missing\n    file: a\n    reason: x\n    # first\n  # second\nrules: {}\n...\n`,
      true,
    ],
    ["CRLF", `# first\r\nwaivers:\r\n  - ${OLD}\r\n`, true],
    ["an empty list", "# first\nwaivers: [] # second\n", false],
    ["flow style", `# first\n{ waivers: [${OLD}] }\n`, false],
  ])("keeps the settings, comments and mode of a config with %s", async (_, before, keepsLines) => {
    const root = folderWith({ ...devcontainer({ privileged: true }), "sandpact.yaml": before });
    chmodSync(join(root, "sandpact.yaml"), 0o600);
    expect(await auditIn(root, ...WAIVE)).toMatchObject({ code: 0, found: [] });
    const after = configIn(root);
    const { waivers = [], ...settings } = parse(before);
    expect(parse(after)).toEqual({
      ...settings,
      waivers: [
        ...waivers,
        expect.objectContaining({ file: DEVCONTAINER, subject: "host:privileged" }),
      ],
    });
    for (const kept of before.match(keepsLines ? /.+/g : /#.*/g) ?? [])
      expect(after).toContain(kept);
    expect(/[^\r]\n/.test(after)).toBe(!before.includes("\r"));
    needsPosix("files' modes");
    expect(statSync(join(root, "sandpact.yaml")).mode & 0o777).toBe(0o600);
    expect(readdirSync(root)).toEqual([".devcontainer", "sandpact.yaml"]);
  });

  it("writes to each repository that has a finding", async () => {
    const root = folderWith({
      ...devcontainer({ privileged: true }, `a/${DEVCONTAINER}`),
      ...devcontainer({}, `b/${DEVCONTAINER}`),
      "shared.yaml": "rules: {}\n",
    });
    expect((await sandpact(root, ["audit", ...WAIVE, "--config", "shared.yaml"])).code).toBe(2);
    const { report } = await auditIn(root, ...WAIVE);
    expect(report.recorded).toEqual([{ file: "a/sandpact.yaml", waivers: 1 }]);
    expect(report.repositories[0]).toMatchObject({ path: "a", routes: ["host:privileged"] });
    expect((await auditIn(join(root, "a"))).code).toBe(0);
  });

  it("waives the one finding that is chosen by what the text shows", async () => {
    const service = { cap_add: ["SYS_ADMIN", "SYS_PTRACE"], privileged: true };
    const root = folderWith(compose({ app: service, db: service }));
    const before = (await auditIn(root)).report.findings.length;
    const { stdout } = await sandpact(root, ["audit", "--verbose"]);
    expect(stdout).toContain("subject for a waiver: cap:SYS_PTRACE\n");
    expect((await sandpact(root, ["audit"])).stdout).toContain("waiver: host:privileged\n");

    const choice = ["--rule=audit-capability", "--subject=cap:SYS_PTRACE", "--sandbox=db"];
    const { code, report } = await auditIn(root, ...WAIVE, ...choice);
    expect([code, report.findings.length]).toEqual([1, before - 1]);
    expect(parse(configIn(root)).waivers).toMatchObject([
      { rule: "audit-capability", subject: "cap:SYS_PTRACE", sandbox: "db" },
    ]);
  });

  it.each([
    [["--rule", "audit-privileged"], "needs --waive"],
    [[...WAIVE, "--subject", "privileged"], 'the subject "privileged"; choose "host:privileged"'],
    [[...WAIVE, "--rule", ""], 'has the rule ""'],
    [["--waive", "x"], "go together"],
    [["--until", "2999-01-01"], "go together"],
    [["--waive", " ", "--until", "2999-01-01"], "needs a reason"],
    [["--waive", "x", "--until", "2999-02-30"], "YYYY-MM-DD"],
    [["--waive", "x", "--until", "2001-01-01"], "in the past"],
  ])("refuses %j, and writes nothing", async (args, message) => {
    const root = folderWith(devcontainer({ privileged: true }));
    const outcome = await sandpact(root, ["audit", ...args]);
    expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(readdirSync(root)).toEqual([".devcontainer"]);
  });
});

describe("a waiver", () => {
  const waiverOf = (more = "") =>
    `{ rule: audit-privileged, file: ${DEVCONTAINER}, reason: Old.${more} }`;

  it.each([
    ["privileged", '; did you mean the subject "host:privileged"?'],
    ["cap:SYS_ADMIN", ""],
  ])("with the subject %s is unused%s", async (subject, hint) => {
    const waivers = `waivers: [${waiverOf(`, subject: "${subject}"`)}]\n`;
    const root = folderWith({ ...devcontainer({ privileged: true }), "sandpact.yaml": waivers });
    const { findings } = (await auditIn(root)).report;
    expect(findings.find(({ rule }) => rule === "waiver-unused")?.message).toBe(
      `the waiver of audit-privileged matches nothing in ${DEVCONTAINER}${hint}`,
    );
  });

  it("is called unused only by the command that runs its rule, over the whole root", async () => {
    const root = folderWith({
      ...templateFiles("a"),
      ...devcontainer(),
      "sandpact.yaml": `waivers: [${OLD}, ${waiverOf()}]\n`,
    });
    const { report } = await reportOf<ValidateReport>(root, ["validate"]);
    expect(report.findings).toMatchObject([{ rule: "waiver-unused", subject: "readme-missing" }]);
    expect((await auditIn(root)).report.findings).toMatchObject([
      { rule: "waiver-unused", subject: "audit-privileged" },
    ]);
    expect((await auditIn(root, DEVCONTAINER)).found).toEqual([]);
  });

  it("hides nothing once it has expired", async () => {
    const config = `waivers: [${waiverOf(", expires: 2001-01-01")}]\n`;
    const root = folderWith({ ...devcontainer({ privileged: true }), "sandpact.yaml": config });
    expect((await auditIn(root)).found).toEqual(["error audit-privileged", "error waiver-expired"]);
  });
});
