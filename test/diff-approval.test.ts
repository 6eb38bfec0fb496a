import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compose } from "./support/auditing.js";
import { CHECKOUT, sandpact } from "./support/cli.js";
import { egressTo, type Files, gatedFiles, gateFile, templateFiles } from "./support/files.js";
import { PullRequest, QUIET } from "./support/pull-request.js";

const BASE = { ".gitignore": "vendor/\n", ...templateFiles("closed") };
const NOTES = { "notes.txt": "words" };
const BOTH = ["egress:a.test", "egress:b.test"];
const wider = (registry = "templates") =>
  templateFiles("bot", { version: "2.0.0", trustEnvelope: egressTo("a.test", "b.test") }, registry);
const REFUSED = { code: 1, widened: ["bot egress:a.test unapproved"], errors: ["gate-untracked"] };

describe("a link", () => {
  test.each([
    ["to an ignored template", "templates/bot", "../vendor/bot", "vendor"],
    [
      "to a package that is not ignored",
      "templates/bot",
      "../node_modules/p/bot",
      "node_modules/p",
    ],
    ["to an ignored registry", "svc/templates", "../vendor", "vendor"],
  ])("%s brings no approval", async (_, path, target, registry) => {
    const pr = new PullRequest(BASE).link(path, target).commit();
    expect(await pr.write(gatedFiles("bot", ["a.test"], registry)).diff()).toMatchObject(REFUSED);
  });

  test.each(["trust-gate-v1.md", "template.yaml"])("in place of %s brings none", async (name) => {
    const pr = new PullRequest(BASE).write(gatedFiles("bot", ["a.test"]));
    pr.move(`templates/bot/${name}`, "vendor/file").link(
      `templates/bot/${name}`,
      "../../vendor/file",
    );
    expect(await pr.commit().diff()).toMatchObject(REFUSED);
  });

  test("to a gate that was approved for another place brings none", async () => {
    const pr = new PullRequest(BASE, gatedFiles("bot", ["a.test"], "samples"));
    expect(await pr.link("templates/bot", "../samples/bot").commit().diff()).toMatchObject(REFUSED);
  });

  test("to a gate that the change adds is approved by it", async () => {
    const pr = new PullRequest(BASE).write(gatedFiles("bot", ["a.test"], "kept"));
    expect(await pr.link("templates/bot", "../kept/bot").commit().diff()).toMatchObject({
      code: 0,
      widened: ["bot egress:a.test"],
    });
  });

  test("that is unchanged is no change, until the change supplies its target", async () => {
    const pr = new PullRequest(BASE).link("templates/bot", "../vendor/bot").merge();
    pr.write(gatedFiles("bot", ["a.test"], "vendor"), NOTES);
    expect(await pr.diff()).toMatchObject(QUIET);
    pr.git("add", "--force", "vendor");
    expect((await pr.diff()).widened).toEqual(["bot egress:a.test"]);
  });
});

test.each([
  ["conf.yaml", process.execPath],
  ["sandpact.yaml", "vendor/policy.yaml"],
])("an unchanged link %s to a file that git does not hold is no change", async (path, target) => {
  const pr = new PullRequest(BASE, { "vendor/policy.yaml": "{}" }).link(path, target).merge();
  expect(await pr.write(NOTES).diff()).toMatchObject(QUIET);
});

describe("a gate that git does not track", () => {
  const NEXT = gateFile("bot", BOTH, { number: 2 });

  test("approves nothing if it is ignored", async () => {
    const pr = new PullRequest(gatedFiles("bot", ["a.test"]));
    pr.write(wider(), NEXT, { ".gitignore": "*-v2.md\n" });
    expect((await pr.diff()).errors).toEqual(["gate-untracked"]);
  });

  test("approves a draft of the change, and no commit", async () => {
    const pr = new PullRequest(gatedFiles("bot", ["a.test"])).write(wider(), NEXT);
    expect((await pr.diff()).code).toBe(0);
    pr.git("commit", "--all", "--message=Widen");
    const { errors, report } = await pr.diff();
    expect(errors).toEqual(["gate-untracked"]);
    pr.git(...(/`git (.*)`/.exec(report.findings[0]?.help ?? "")?.[1]?.split(" ") ?? []));
    expect((await pr.diff()).code).toBe(0);
  });

  test("fails the change that lists its registry, which is then named as not compared", async () => {
    const pr = new PullRequest(BASE).write(gatedFiles("bot", ["a.test"], "vendor"), {
      "sandpact.yaml": "templates: [templates, vendor]",
    });
    expect(await pr.diff()).toMatchObject(REFUSED);
    expect(await pr.merge().diff()).toMatchObject({
      code: 0,
      changed: [expect.stringContaining("not compared")],
    });
  });
});

describe("a submodule", () => {
  const LISTED = { "sandpact.yaml": "templates: [templates, org/templates]" };
  const org = (...more: Files[]) => new PullRequest(gatedFiles("bot", ["a.test"]), ...more);
  const pinned = (...more: Files[]) =>
    new PullRequest(BASE, LISTED).addSubmodule(org(...more), "org").merge();
  const bump = (pr: PullRequest, ...files: Files[]) => {
    pr.write(...files).git("-C", "org", "add", "--all");
    pr.git("-C", "org", "commit", "--message=Bump");
    return pr.commit();
  };
  const NEXT = gateFile("bot", BOTH, { number: 2, registry: "org/templates" });

  test("that is new approves nothing, whether or not a config lists it", async () => {
    for (const config of [LISTED, {}]) {
      const pr = new PullRequest(BASE, config).addSubmodule(org(), "org").commit();
      expect(await pr.diff()).toMatchObject(REFUSED);
    }
  });

  test("that is unchanged is no change, whatever it holds", async () => {
    const pr = pinned(compose({ app: { privileged: true } }), { "sandpact.yaml": "{}" });
    expect(await pr.write(NOTES).diff()).toMatchObject(QUIET);
  });

  test.each<[string, Files[], string[]]>([
    ["widens under its own next gate", [wider("org/templates"), NEXT], ["gate-untracked"]],
    ["adds a gate for later", [NEXT], ["gate-untracked"]],
    [
      "edits a gate",
      [gateFile("bot", BOTH, { registry: "org/templates" })],
      ["gate-edited", "gate-untracked"],
    ],
    ["narrows", [templateFiles("bot", {}, "org/templates")], []],
    [
      "adds a privileged service under a lax config",
      [compose({ app: { privileged: true } }, "org/compose.yaml")],
      ["audit-privileged"],
    ],
  ])("that moves and %s", async (_, files, errors) => {
    const pr = pinned({ "sandpact.yaml": "rules: { audit-privileged: 'off' }" });
    const result = await bump(pr, ...files).diff();
    expect(result.errors).toEqual(errors);
    expect(result.changed).toContainEqual(expect.stringMatching(/^submodule: \w{12} > \w{12}$/));
  });

  test("that only gets another folder approves nothing new", async () => {
    const pr = new PullRequest(BASE).addSubmodule(org(), "org").merge();
    pr.git("mv", "org", "other");
    expect(await pr.commit().diff()).toMatchObject({ code: 0, widened: [] });
  });

  test("inside another, that moves and is not checked out, is named", async () => {
    const outer = new PullRequest(NOTES).commit();
    const pr = new PullRequest(BASE).addSubmodule(outer, "org").merge();
    pr.git("-C", "org", "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},inner`);
    pr.git("-C", "org", "commit", "--message=Add");
    expect((await pr.commit().diff()).changed[1]).toContain("not compared");
  });

  test("that moves and is not checked out stops diff, or is named if it holds no registry", async () => {
    const pr = bump(pinned(), wider("org/templates"), NEXT);
    pr.git("submodule", "deinit", "org");
    const { code, stderr } = await sandpact(pr.root, ["diff", "--base", "main"]);
    expect({ code, stderr }).toEqual({
      code: 2,
      stderr: expect.stringContaining("submodule update"),
    });

    const other = new PullRequest(BASE).addSubmodule(org(), "lib").commit();
    other.git("submodule", "deinit", "lib");
    expect((await other.diff()).changed).toEqual([expect.stringContaining("not compared")]);
  });
});

describe("a built-in's example gate", () => {
  const builtIn = join(CHECKOUT, "templates/e2b-github");

  test.each<[string, (pr: PullRequest) => unknown]>([
    [
      "a copy",
      ({ root }) => cpSync(builtIn, join(root, "templates/e2b-github"), { recursive: true }),
    ],
    [
      "a link to an installed copy",
      (pr) => {
        cpSync(builtIn, join(pr.root, "vendor/e2b-github"), { recursive: true });
        pr.link("templates/e2b-github", "../vendor/e2b-github");
      },
    ],
  ])("does not approve %s", async (_, reach) => {
    const pr = new PullRequest(BASE);
    reach(pr);
    expect((await pr.commit().diff()).errors).toContain("gate-invalid");
    const { code, stdout } = await sandpact(pr.root, ["validate"]);
    expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringContaining("example gate") });
  });
});
