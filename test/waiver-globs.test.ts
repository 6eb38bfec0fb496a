import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import type { ValidateReport } from "../src/generated/types.js";
import { auditIn, compose, configIn } from "./support/auditing.js";
import { reportOf } from "./support/cli.js";
import { folderWith, templateFiles } from "./support/files.js";
import { PullRequest } from "./support/pull-request.js";

const privilegedIn = (...folders: string[]) =>
  Object.assign(
    {},
    ...folders.map((folder) => compose({ app: { privileged: true } }, `${folder}/compose.yaml`)),
  );
const waiving = (rule: string, ...files: string[]) => ({
  "sandpact.yaml": stringify({ waivers: files.map((file) => ({ rule, file, reason: "Known." })) }),
});
const FOLDERS = ["ex/.a", "ex/b", "ex/b/deep", "ex/[b]", "ops"];

describe("a waiver's file", () => {
  it.each([
    ["ex/*/compose.yaml", ["ex/b/deep", "ops"]],
    [".\\ex\\**\\*.yaml", ["ops"]],
    ["{ops,ex/b/deep}/compose.yaml", ["ex/.a", "ex/[b]", "ex/b"]],
    ["ex/[b]/compose.yaml", ["ex/.a", "ex/b", "ex/b/deep", "ops"]],
  ])("%s hides only what it names", async (file, left) => {
    const files = { ...privilegedIn(...FOLDERS), ...waiving("audit-privileged", file) };
    const { report } = await auditIn(folderWith(files));
    const found = report.findings.map((each) => each.file.replace("/compose.yaml", ""));
    expect(found.sort()).toEqual(left);
  });

  it("is unused if it matches no finding, and a negation hides nothing", async () => {
    const globs = ["*.yaml", "!ex/*/compose.yaml", "ops/{", "ops/*"];
    const root = folderWith({ ...privilegedIn("ops"), ...waiving("audit-privileged", ...globs) });
    const { report } = await auditIn(root);
    expect(report.findings.map(({ message }) => message.split(" ").at(-1))).toEqual(
      globs.slice(0, 3),
    );
    expect((await auditIn(root, "ops")).found).toEqual([]);
  });

  it("is written exactly by --waive", async () => {
    const root = folderWith({ ...privilegedIn("ex/[b]", "ex/b"), ...waiving("audit-mount") });
    const { code } = await auditIn(root, "ex/[b]", "--waive", "Known.", "--until", "2999-01-31");
    expect([code, configIn(root)]).toEqual([0, expect.stringContaining("ex/[b]/compose.yaml")]);
    expect((await auditIn(root)).report.findings).toMatchObject([{ file: "ex/b/compose.yaml" }]);
  });

  it("may be a glob in validate", async () => {
    const faulty = { preinstalledTools: [{ name: "node", version: "latest" }] };
    const root = folderWith({
      ...templateFiles("one", faulty),
      ...templateFiles("two", faulty),
      ...waiving("tool-version-range", "templates/*/template.yaml"),
    });
    const { report } = await reportOf<ValidateReport>(root, ["validate"]);
    expect(report).toMatchObject({ findings: [], summary: { waived: 2 } });
  });

  it("may be a glob in diff, where it covers a file that the base lacks", async () => {
    const change = new PullRequest(waiving("audit-privileged", "ex/**"));
    const { report } = await change.write(privilegedIn("ex/new", "ops")).diff();
    expect(report.findings).toMatchObject([{ file: "ops/compose.yaml" }]);
  });
});
