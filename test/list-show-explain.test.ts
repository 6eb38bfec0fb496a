import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import type { ExplainReport, ListReport, ShowReport } from "../src/generated/types.js";
import { RULES } from "../src/lint/rules/index.js";
import { reportOf, sandpact } from "./support/cli.js";
import { egressTo, folderWith, templateFiles } from "./support/files.js";
import { rootWith } from "./support/judge.js";

describe("list", () => {
  const root = () =>
    folderWith({
      ...templateFiles("e2b-default"),
      ...templateFiles("broken", "id: [\n"),
      ...templateFiles("old", { status: "archived" }, "templates/archive"),
    });
  const listed = async (...paths: string[]) =>
    (await reportOf<ListReport>(root(), ["list", ...paths])).report.templates;

  it("shows the user's templates, then the built-in ones that they do not shadow", async () => {
    const templates = await listed();
    expect(templates.slice(0, 3)).toMatchObject([
      { id: "broken", valid: false, builtIn: false },
      { id: "e2b-default", valid: true, builtIn: false },
      { id: "old", status: "archived", valid: true },
    ]);
    expect(templates.filter(({ id }) => id === "e2b-default")).toHaveLength(1);
    expect(templates.find(({ id }) => id === "e2b-github")).toMatchObject({
      builtIn: true,
      grants: ["egress:api.github.com", "secret:GH_TOKEN"],
    });
  });

  it("shows each template under the paths once", async () => {
    expect(await listed("templates/broken")).toMatchObject([{ id: "broken" }]);
    expect(await listed("templates", "templates/broken")).toHaveLength(3);
  });

  it("marks an invalid template in text", async () => {
    expect((await sandpact(root(), ["list"])).stdout).toMatch(/^broken +\? +\? +invalid +yours/m);
  });
});

describe("show", () => {
  it("gives inherited values, defaults and grants, in JSON and as YAML", async () => {
    const root = folderWith();
    const { report } = await reportOf<ShowReport>(root, ["show", "e2b-github"]);
    expect(report).toMatchObject({
      template: { runtime: "e2b", trustEnvelope: { capDrop: ["ALL"], allowRoot: false } },
      grants: ["egress:api.github.com", "secret:GH_TOKEN"],
    });
    expect(parse((await sandpact(root, ["show", "e2b-github"])).stdout)).toEqual(report.template);
  });

  it("spells each grant one way, and shows an ungated template with its findings", async () => {
    const trustEnvelope = { ...egressTo("B.Test.", "a.test:443"), capAdd: ["cap_kill"] };
    const { code, report } = await reportOf<ShowReport>(rootWith({ trustEnvelope }), [
      "show",
      "subject",
    ]);
    expect(report.grants).toEqual(["cap:KILL", "egress:a.test:443", "egress:b.test"]);
    expect([code, report.findings[0]?.rule]).toEqual([0, "gate-unapproved"]);
  });

  it("refuses a template that cannot be read in full", async () => {
    const root = rootWith({ compute: { memoryMb: "2GB" } });
    const { code, stdout } = await sandpact(root, ["show", "subject"]);
    expect([code, stdout]).toEqual([1, expect.stringContaining("[schema-invalid-value]")]);
  });
});

it.each(["list", "show subject"])("%s prints no secret or control character", async (command) => {
  const token = `ghp_${"x".repeat(36)}`;
  const root = rootWith({ description: `Marked \u001b[2J\u009b ${token}` });
  const { stdout } = await sandpact(root, command.split(" "));
  expect(stdout).toContain("Marked");
  for (const hidden of [token, "\u001b", "\u009b"]) expect(stdout).not.toContain(hidden);
});

describe("explain", () => {
  it.each([
    ["set-widens", ["plan", "agent", "--set", "compute.cpu=4"], {}],
    [
      "template-archived",
      ["plan", "old"],
      templateFiles("old", { status: "archived" }, "templates/archive"),
    ],
    ["config", ["validate"], { "sandpact.yaml": "polcy: {}" }],
  ])("knows %s, which a command reports by itself", async (id, args, files) => {
    const refused = await sandpact(folderWith({ ...templateFiles("agent"), ...files }), args);
    expect(refused.stdout + refused.stderr).toContain(`[${id}]`);
    expect(await sandpact(folderWith(), ["explain", id])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("What to do"),
    });
  });

  it("takes no check of the user's for a built-in rule, whatever its id", async () => {
    const check = "{ id: gate-keeper, message: Name an owner., schema: { required: [x-owner] } }";
    const root = folderWith({ ...templateFiles("agent"), "sandpact.yaml": `checks: [${check}]` });
    const { stdout } = await sandpact(root, ["plan", "agent", "--json"]);
    expect(JSON.parse(stdout)).toMatchObject({ findings: [{ rule: "gate-keeper" }] });
    expect(JSON.parse(stdout)).not.toHaveProperty("options");
  });

  it("lists every rule, and the user's own checks", async () => {
    const checks = [{ id: "has-owner", message: "Name an owner.", schema: {} }];
    const root = rootWith({}, { config: { checks } });
    const { report } = await reportOf<ExplainReport>(root, ["explain"]);
    expect(report.rules.map(({ id }) => id)).toEqual([
      ...RULES.map(({ id }) => id),
      "has-owner",
      "config",
      "shared-copy",
      "set-widens",
      "template-archived",
      "gate-untracked",
    ]);
  });

  it("gives a rule's reason, remedy and cases", async () => {
    const { stdout } = await sandpact(folderWith(), ["explain", "capability-forbidden"]);
    expect(stdout).toMatch(
      /\(error, locked, fixable\).*Why:.*What to do:.*With --fix:.*Reported:.*Not reported:/s,
    );
    expect(stdout).toContain("trustEnvelope.capAdd: [SYS_ADMIN]");
  });
});

it.each([
  ["explain", "mount-forbiden", "mount-forbidden"],
  ["show", "e2b-defualt", "e2b-default"],
])("%s %s suggests %s", async (command, name, meant) => {
  const { code, stderr } = await sandpact(folderWith(), [command, name]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(meant)]);
});
