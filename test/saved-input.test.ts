import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import type { ShowReport } from "../src/generated/types.js";
import { reportOf, sandpact } from "./support/cli.js";
import { type Files, folderWith, gateFile, templateFiles } from "./support/files.js";
import { validated } from "./support/findings.js";
import { IS_WINDOWS } from "./support/posix.js";

const YAML = `id: a
version: 1.0.0
runtime: e2b
description: A café's template.
status: active
compute:
  cpu: 2
  memoryMb: 512
  timeoutSeconds: 300
  estimatedHourlyCost: 0.11
trustEnvelope:
  allowNetworkEgress: true
  allowedEgressDomains: [api.one.test]
  allowHostMounts: false
  capAdd: [CHOWN]
  secretSlots: []
  notes: The test needs this one host.
preinstalledTools:
  - { name: python3, version: "3.10" }
`;
const JSON_TEXT = JSON.stringify(parse(YAML), null, 2);
const GATE = gateFile("a", ["egress:api.one.test", "cap:CHOWN"]);

type Content = string | Uint8Array;
const filesWith = (content: Content, syntax = "yaml"): Files => ({
  ...GATE,
  "templates/a/README.md": "# a\n",
  [`templates/a/template.${syntax}`]: content,
});

/** All that a template means, and what is said of it. */
async function resultOf(files: Files) {
  const cwd = folderWith(files);
  const { report } = await reportOf<ShowReport>(cwd, ["show", "a"]);
  const { compute, runtime, status, description, preinstalledTools } = report.template;
  const { code, findings } = await validated(cwd);
  const rules = findings.map(({ rule }) => rule);
  const { grants } = report;
  return { code, rules, grants, compute, runtime, status, description, preinstalledTools };
}

async function expectCleanResult(files: Files) {
  const clean = await resultOf(filesWith(YAML));
  expect(clean).toMatchObject({ code: 0, rules: [] });
  expect(clean.grants.toSorted()).toEqual(["cap:CHOWN", "egress:api.one.test"]);
  expect(await resultOf(files)).toEqual(clean);
}

describe("gives the clean file's result", () => {
  const utf16 = (text: string) => Buffer.from(text, "utf16le");

  describe.each<[string, (text: string) => Content]>([
    ["a byte order mark", (text) => `\ufeff${text}`],
    ["UTF-16LE", (text) => utf16(`\ufeff${text}`)],
    ["UTF-16BE", (text) => utf16(`\ufeff${text}`).swap16()],
    ["UTF-16LE with no mark", utf16],
    ["UTF-16BE with no mark", (text) => utf16(text).swap16()],
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["CR", (text) => text.replaceAll("\n", "\r")],
    ["spaces at line ends", (text) => text.replaceAll("\n", "  \n").trimEnd()],
  ])("with %s", (_name, save) => {
    it.each([
      ["yaml", YAML],
      ["json", JSON_TEXT],
    ])("in a %s template, its gate and the config", async (syntax, text) => {
      const files = { ...filesWith(text, syntax), "sandpact.yaml": "templates:\n  - templates\n" };
      const saved = Object.entries(files).map(([name, each]) => [name, save(String(each))]);
      await expectCleanResult(Object.fromEntries(saved));
    });
  });

  it("with JSON comments and trailing commas", async () => {
    const loose = JSON_TEXT.replace(/\n( *[}\]])/g, ", // last\n$1").replace("[, ", "[");
    await expectCleanResult(filesWith(`/* top */\n${loose}`, "json"));
  });

  it.each([
    ["anchors", "compute:\n  cpu: 2", "x-size: &two 2\ncompute:\n  cpu: *two"],
    ["a merge key", "compute:\n  cpu: 2", "x-a: &a { cpu: 2, memoryMb: 1 }\ncompute:\n  <<: *a"],
    ["a list of merges", "  cpu: 2", "  <<: [{ cpu: 2 }, { cpu: 4 }]"],
    ["document markers", YAML, `%YAML 1.1\n---\n${YAML}...\n`],
    ["an empty last document", YAML, `${YAML}---\n`],
    ["yes", "Egress: true", "Egress: yes"],
    ["No", "Mounts: false", "Mounts: No"],
    ["a quoted true", "Egress: true", "Egress: ' True'"],
    ["a quoted false", "Mounts: false", 'Mounts: "false"'],
    ["a quoted whole number", "512", '" 512 "'],
    ["a quoted fraction", "0.11", "'0.11'"],
    ["a runtime in another case", "e2b", '" E2B "'],
    ["a status in another case", "active", '"Active "'],
    ["a capability in another case", "CHOWN", '" cap_chown "'],
    ["a host in another case", "api.one.test", '" API.One.Test "'],
    ["an empty list written as nothing", "secretSlots: []", "secretSlots:"],
    ["a tool's version 3.10", '"3.10"', "3.10"],
  ])("with %s", async (_name, clean, saved) => {
    expect(YAML).toContain(clean);
    await expectCleanResult(filesWith(YAML.replace(clean, saved)));
  });

  it("with a tool's version 3.10 in JSON", async () => {
    await expectCleanResult(filesWith(JSON_TEXT.replace('"3.10"', "3.10"), "json"));
  });
});

describe("gives one error with the cause and the line", () => {
  const edited = (from: string, to: string) => YAML.replace(from, to);

  it.each<[string, number, Content, string?]>([
    ['duplicate key "cpu"', 8, edited("cpu: 2", "cpu: 2\n  cpu: 4")],
    ['duplicate key "id"', 20, `${YAML}"id": a`],
    ['duplicate key "id"', 3, JSON_TEXT.replace('"version"', '"\\u0069d": "a", "version"'), "json"],
    ["several YAML documents", 20, `${YAML}---\n${YAML}`],
    ["a file holds one document", 2, "{}\n{}", "json"],
    ["a tab is used for indentation", 7, edited("  cpu", "\tcpu")],
    ["a tab is used for indentation", 8, edited("  memoryMb", "\tmemoryMb")],
    ["a tab is used for indentation", 8, edited("  memoryMb", "  \tmemoryMb")],
    ["a tab is used for indentation", 7, YAML.replace(/^ +/gm, "\t")],
    ['must be a whole number, not "2GB"', 8, edited("512", "2GB")],
    ['must be a whole number, not "1,024"', 8, edited("512", "1,024")],
    ["not .nan", 7, edited("cpu: 2", "cpu: .nan")],
    ["not .inf", 10, edited("0.11", ".inf")],
    ["has no value", 12, edited("Egress: true", "Egress:")],
    ['did you mean "e2b"', 3, edited("e2b", "ｅ２ｂ")],
    ["the file is empty", 1, ""],
    ["the file is empty", 1, "\ufeff\n# soon\n"],
    ["the file is empty", 1, " // soon", "json"],
    ["must be a map", 1, "- a\n"],
    ["a Markdown code fence", 1, `\`\`\`yaml\n${YAML}\`\`\`\n`],
    ["a Markdown code fence", 1, `\`\`\`json\n${JSON_TEXT}\n\`\`\`\n`, "json"],
    [
      "a merge conflict",
      7,
      edited("  cpu: 2", "<<<<<<< a\n  cpu: 2\n=======\n  cpu: 4\n>>>>>>> b"),
    ],
    ["a no-break space", 3, edited("runtime: ", "runtime:\u00a0")],
    ["a no-break space", 1, edited("id: ", "id:\u00a0")],
    ["no anchor before it", 13, edited("api.one.test", "*.one.test")],
    ["unresolved tag", 7, edited("cpu: 2", "cpu: !env CPU")],
    ["not valid UTF-8", 4, Buffer.from(YAML, "latin1")],
    ["a NUL character", 20, `${YAML}\0`],
    ["UTF-32", 1, Uint8Array.of(0xff, 0xfe, 0, 0, 0x61, 0, 0, 0)],
  ])("%s, on line %i", async (cause, line, content, syntax) => {
    expect(await validated(folderWith(filesWith(content, syntax)))).toMatchObject({
      code: 1,
      findings: [{ line, message: expect.stringContaining(cause) }],
    });
  });
});

describe.skipIf(IS_WINDOWS)("what is not a regular file", () => {
  const link = (target: string) => (path: string) => symlinkSync(target, path);
  const pipe = (path: string) => execFileSync("mkfifo", [path]);

  it.each<[string, (path: string) => unknown, string]>([
    ["b/template.yaml", link("template.yaml"), "leads back to itself"],
    ["b/template.yaml", link("gone.yaml"), "a link to nothing"],
    ["b/template.yaml", link("."), "not a regular file"],
    ["b/template.yaml", pipe, "not a regular file"],
    ["a/trust-gate-v1.md", pipe, "not a regular file"],
    ["loop", link("loop"), "leads back to itself"],
  ])("is a finding: %s, case %#", async (path, make, cause) => {
    const cwd = folderWith({ ...templateFiles("a"), "templates/b/README.md": "# b\n" });
    make(join(cwd, "templates", path));
    const { code, findings } = await validated(cwd);
    expect(code).toBe(1);
    expect(findings).toContainEqual(
      expect.objectContaining({
        file: `templates/${path}`,
        message: expect.stringContaining(cause),
      }),
    );
  });

  it("ends on a link to a parent folder", async () => {
    const cwd = folderWith(templateFiles("a"));
    symlinkSync("..", join(cwd, "templates/a/up"));
    for (const path of [".", "**/template.yaml"])
      expect(await validated(cwd, path)).toMatchObject({ code: 0, summary: { checked: 1 } });
  });

  it.each([
    ["templates/b", ""],
    ["templates/c/template.yaml", "template.yaml"],
  ])("does not read through %s out of the repository", async (path, target) => {
    const outside = folderWith({ "template.yaml": "private words: [" });
    const cwd = folderWith({ ".git/HEAD": "", "templates/c/README.md": "# c\n" });
    symlinkSync(join(outside, target), join(cwd, path));
    const { stdout } = await sandpact(cwd, ["validate"]);
    expect(stdout).toContain("leaves the repository");
    expect(stdout).not.toContain("private words");
  });

  it("follows a link that stays in the repository", async () => {
    const cwd = folderWith({
      ".git/HEAD": "",
      ...templateFiles("a", {}, "store"),
      ...templateFiles("b"),
    });
    symlinkSync("../store/a", join(cwd, "templates/a"));
    expect(await validated(cwd)).toMatchObject({ code: 0, summary: { checked: 2 } });
  });
});
