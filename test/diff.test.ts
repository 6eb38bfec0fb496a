import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { sandpact } from "./support/cli.js";
import {
  type Changes,
  egressTo,
  folderWith,
  gateFile,
  templateData,
  templateFiles,
} from "./support/files.js";
import { diffIn, gitIn, PullRequest, QUIET } from "./support/pull-request.js";

const reaching = (hosts: string[], changes: Changes = {}, id = "agent", registry = "templates") =>
  templateFiles(id, { trustEnvelope: egressTo(...hosts), ...changes }, registry);
const GATED = { ...reaching(["a.test"]), ...gateFile("agent", ["egress:a.test"]) };
const BOTH = ["egress:a.test", "egress:b.test"];
const RAISED = { version: "1.1.0" };
const WIDER = reaching(["a.test", "b.test"], RAISED);
const NEXT_GATE = gateFile("agent", BOTH, { number: 2 });
const POLICY = "policy: { grants: [egress:a.test] }\n";

describe("what widens", () => {
  const mounts = (list: string, path: string) => ({ allowHostMounts: true, [list]: [path] });
  test.each<[string, object, object, string]>([
    ["emptying the allowlist", egressTo("a.test"), egressTo(), "egress:*"],
    ["a wildcard", egressTo("x.a.test"), egressTo("*.a.test"), "egress:*.a.test"],
    // https://github.com/anthropic-experimental/sandbox-runtime/issues/274
    [
      "dropping the port of an allowed host",
      egressTo("good.test:443"),
      egressTo("good.test"),
      "egress:good.test",
    ],
    [
      "a shorter prefix",
      egressTo("203.0.113.0/25"),
      egressTo("203.0.113.0/24"),
      "egress:203.0.113.0/24",
    ],
    ["dropping ALL from capDrop", { capDrop: ["ALL"] }, { capDrop: ["NET_RAW"] }, "cap:SETUID"],
    [
      "a writable mount",
      mounts("readOnlyMounts", "/data"),
      mounts("writableMounts", "/data"),
      "mount:rw:/data",
    ],
    [
      "a mount's parent",
      mounts("readOnlyMounts", "/data/x"),
      mounts("readOnlyMounts", "/data"),
      "mount:ro:/data",
    ],
    [
      "an accepted egress gap",
      {},
      { acceptedGaps: [{ field: "egress", reason: "The test accepts this gap." }] },
      "egress:*",
    ],
  ])("%s widens, and the way back does not", async (_, narrow, wide, grant) => {
    const cwd = folderWith({
      ...templateFiles("agent", { trustEnvelope: narrow }, "narrow"),
      ...templateFiles("agent", { trustEnvelope: wide }, "wide"),
    });
    const there = await diffIn(cwd, ["narrow/agent", "wide/agent"]);
    expect(there).toMatchObject({ code: 1, narrowed: [] });
    expect(there.widened).toContain(`agent ${grant} unapproved`);
    const back = await diffIn(cwd, ["wide/agent", "narrow/agent"]);
    expect(back.widened).toEqual([]);
    expect(back.narrowed).toContain(`agent ${grant}`);
  });

  test("a removed limit and weaker isolation widen, and need a version but no gate", async () => {
    const pr = new PullRequest(templateFiles("agent", { compute: { maxProcesses: 64 } }));
    const { report, errors } = await pr
      .write(templateFiles("agent", { runtime: "bubblewrap" }))
      .diff();
    expect(report.widened).toMatchObject([
      { grant: "limit:maxProcesses", from: 64, to: null, approved: true },
      { grant: "isolation", from: "vm", to: "process", approved: true },
    ]);
    expect(errors).toEqual(["version-not-raised"]);
  });

  test("reordering, respelling and YAML to JSON change nothing", async () => {
    const pr = new PullRequest(WIDER, gateFile("agent", BOTH));
    const trustEnvelope = { capDrop: ["all"], ...egressTo("B.test.", "a.test:443", "a.test:80") };
    const json = JSON.stringify(templateData("agent", { ...RAISED, trustEnvelope }));
    pr.remove("templates/agent/template.yaml").write({ "templates/agent/template.json": json });
    expect(await pr.diff()).toMatchObject(QUIET);
  });
});

describe("gates and versions", () => {
  test("a widening fails until it has both a gate and a higher version", async () => {
    const pr = new PullRequest(GATED).write(reaching(["a.test", "b.test"]));
    expect(await pr.diff()).toMatchObject({
      code: 1,
      widened: ["agent egress:b.test unapproved"],
      errors: ["gate-unapproved", "version-not-raised"],
    });
    pr.write(NEXT_GATE, reaching(["a.test", "b.test"], { version: "0.9.0" }));
    expect(await pr.diff()).toMatchObject({ code: 1, errors: ["version-not-raised"] });
    expect(await pr.write(WIDER).commit().diff()).toMatchObject({
      code: 0,
      widened: ["agent egress:b.test"],
    });
  });

  test("a fault in the old template does not excuse the version", async () => {
    const pr = new PullRequest(GATED, reaching(["a.test"], { status: "actve" }));
    pr.write(reaching(["a.test", "b.test"]), NEXT_GATE);
    expect((await pr.diff()).errors).toEqual(["version-not-raised"]);
  });

  test("narrowing needs nothing, and another image is listed", async () => {
    const pr = new PullRequest(GATED).write(
      templateFiles("agent", { baseImage: { source: "mine" } }),
    );
    expect(await pr.diff()).toMatchObject({
      code: 0,
      narrowed: ["agent egress:a.test"],
      changed: ["image: null > mine"],
    });
  });

  test.each<[string, (pr: PullRequest) => PullRequest]>([
    ["editing an older gate", (pr) => pr.write(gateFile("agent", BOTH))],
    ["deleting an older gate", (pr) => pr.remove("templates/agent/trust-gate-v1.md")],
    ["deleting the newest gate", (pr) => pr.remove("templates/agent/trust-gate-v2.md")],
    [
      "renumbering a gate",
      (pr) => pr.move("templates/agent/trust-gate-v1.md", "templates/agent/trust-gate-v3.md"),
    ],
  ])("%s fails", async (_, change) => {
    const pr = change(new PullRequest(GATED, NEXT_GATE));
    expect(await pr.diff()).toMatchObject({ code: 1, errors: ["gate-edited"] });
  });
});

describe("a template's life", () => {
  test("all the grants of a new one widen, committed or not", async () => {
    const pr = new PullRequest({ "README.md": "No template yet.\n" }).write(reaching(["a.test"]));
    expect(await pr.diff()).toMatchObject({ code: 1, widened: ["agent egress:a.test unapproved"] });
    expect(await pr.write(GATED).diff()).toMatchObject({
      code: 0,
      widened: ["agent egress:a.test"],
    });
  });

  test("a deleted one takes its gates along", async () => {
    expect(await new PullRequest(GATED).remove("templates").diff()).toMatchObject({
      code: 0,
      narrowed: ["agent egress:a.test"],
      changed: ["template: active > null"],
    });
  });

  test("archiving narrows, and recalling widens", async () => {
    const archived = reaching(["a.test"], { status: "archived" }, "agent", "templates/archive");
    const archive = new PullRequest(GATED)
      .move("templates/agent", "templates/archive/agent")
      .write(archived);
    expect(await archive.diff()).toMatchObject({ code: 0, narrowed: ["agent egress:a.test"] });
    const recall = new PullRequest(archived)
      .remove("templates/archive")
      .write(reaching(["a.test"]));
    expect(await recall.diff()).toMatchObject({
      code: 1,
      widened: ["agent egress:a.test unapproved"],
    });
  });

  test("a renamed one is followed, and needs a new gate", async () => {
    const pr = new PullRequest(GATED)
      .move("templates/agent", "templates/bot")
      .write(reaching(["a.test"], {}, "bot"));
    expect(await pr.diff()).toMatchObject({
      widened: [],
      changed: ["id: agent > bot"],
      errors: ["gate-invalid"],
    });
    pr.write(
      reaching(["a.test"], { description: "The agent template." }, "bot"),
      gateFile("bot", ["egress:a.test"]),
    );
    expect((await pr.diff()).errors).toEqual(["gate-edited"]);
    pr.remove("templates/bot/trust-gate-v1.md").write(
      gateFile("bot", ["egress:a.test"], { number: 2 }),
    );
    expect(await pr.diff()).toMatchObject({ code: 0, widened: [], narrowed: [] });
  });

  test("a child widens with its parent", async () => {
    const child = templateFiles(
      "child",
      "{ id: child, version: 1.0.0, description: A child., extends: agent }",
    );
    const pr = new PullRequest(GATED, child, gateFile("child", ["egress:a.test"])).write(
      WIDER,
      NEXT_GATE,
    );
    const { report, widened, errors } = await pr.diff();
    expect(widened).toEqual(["agent egress:b.test", "child egress:b.test unapproved"]);
    expect(report.widened[1]?.inheritedFrom).toBe("templates/agent/template.yaml");
    expect(errors).toEqual(["gate-unapproved", "version-not-raised"]);
  });
});

describe("the base's config is the judge", () => {
  test.each([".", "templates/agent", "docs"])(
    "widening, editing the gate and loosening the policy at once fails, from %s",
    async (from) => {
      const pr = new PullRequest(GATED, { "sandpact.yaml": POLICY, "docs/a.md": "" });
      pr.write(WIDER, gateFile("agent", BOTH), {
        "sandpact.yaml": "policy: { grants: ['egress:*'] }",
      }).commit();
      expect((await sandpact(pr.root, ["validate"])).code).toBe(0);
      const { code, errors, changed } = await pr.diff({ from });
      expect({ code, errors }).toEqual({ code: 1, errors: ["gate-edited", "policy-grant"] });
      expect(changed).toContain("policy.grants: [egress:a.test] > [egress:*]");
    },
  );

  const waiver = (expires: string) =>
    `{ rule: readme-missing, file: templates/agent/template.yaml, reason: Later., expires: ${expires} }`;
  test.each([
    ["a waiver", "{}", `waivers: [${waiver("2999-01-01")}]`, /^waiver of readme-missing.*2999/],
    [
      "a waiver beside its expired twin",
      `waivers: [${waiver("2001-01-01")}]`,
      `waivers: [${waiver("2999-01-01")}, ${waiver("2001-01-01")}]`,
      /^waiver of readme-missing.*2999/,
    ],
    [
      "a lower severity",
      "{}",
      "rules: { readme-missing: 'off' }",
      /^rules.readme-missing: null > off/,
    ],
    ["a dropped folder", "{}", "templates: [other]", /^templates: \[templates\] > \[other\]/],
  ])("%s is listed, and lifts nothing yet", async (_, before, after, listed) => {
    const pr = new PullRequest(GATED, { "sandpact.yaml": before });
    pr.remove("templates/agent/README.md").write({ "sandpact.yaml": after });
    expect(await pr.diff()).toMatchObject({
      code: 1,
      errors: ["readme-missing"],
      changed: [expect.stringMatching(listed)],
    });
  });

  test("a deleted config still judges, with its checks", async () => {
    const checks =
      "checks: [{ id: old-version, message: Stay at 1.0.0., schema: { properties: { version: { const: 1.0.0 } } } }]";
    const pr = new PullRequest(GATED, { "sandpact.yaml": POLICY + checks });
    const { errors, changed } = await pr.remove("sandpact.yaml").write(WIDER, NEXT_GATE).diff();
    expect(errors).toEqual(["old-version", "policy-grant"]);
    expect(changed).toContain("policy.grants: [egress:a.test] > null");
  });

  const inTeam = (registry = "team/templates") => ({
    ...reaching(["b.test"], {}, "bot", registry),
    ...gateFile("bot", ["egress:b.test"], { registry }),
  });
  const TWO_FOLDERS = { "sandpact.yaml": `${POLICY}templates: [templates, team/templates]` };

  test.each([
    [".", "team/templates"],
    ["team", "team/templates"],
    [".", "team/more"],
  ])("a nearer config lifts nothing, from %s for %s", async (from, registry) => {
    const pr = new PullRequest(GATED, TWO_FOLDERS);
    pr.write(inTeam(registry), { "team/sandpact.yaml": "templates: [templates, more]" });
    const { errors, report } = await pr.diff({ from });
    expect(errors).toEqual(["policy-grant"]);
    expect(report.changed).toContainEqual(
      expect.objectContaining({
        file: expect.stringContaining("sandpact.yaml"),
        what: "policy.grants",
        to: null,
      }),
    );
  });

  test("a nearer config that the base already has judges its own folder", async () => {
    const pr = new PullRequest(GATED, TWO_FOLDERS, {
      "team/sandpact.yaml": "policy: { grants: [egress:b.test] }",
    });
    expect(await pr.write(inTeam()).diff()).toMatchObject({
      code: 0,
      widened: ["bot egress:b.test"],
    });
  });

  test("listing a folder widens by its grants, and its gates were already on record", async () => {
    const pr = new PullRequest(GATED, inTeam("drafts")).write({
      "sandpact.yaml": "templates: [templates, drafts]",
    });
    expect(await pr.diff()).toMatchObject({ code: 0, widened: ["bot egress:b.test"] });
    pr.write(gateFile("bot", BOTH, { registry: "drafts" }));
    expect((await pr.diff()).errors).toEqual(["gate-edited"]);
  });

  test("dropping the folder that hid a built-in parent widens the child", async () => {
    const pr = new PullRequest(
      templateFiles("e2b-github", {}, "bases"),
      templateFiles(
        "child",
        "{ id: child, version: 1.0.0, description: A child., extends: e2b-github }",
      ),
      { "sandpact.yaml": "templates: [templates, bases]" },
    );
    const { widened } = await pr.write({ "sandpact.yaml": "templates: [templates]" }).diff();
    expect(widened).toContain("child secret:GH_TOKEN unapproved");
  });

  test.each([
    ["sandpact.yaml", []],
    ["ci/policy.yaml", ["--config", "ci/policy.yaml"]],
  ])("a template that moves to a folder listed in %s keeps its gates", async (file, args) => {
    const pr = new PullRequest(GATED, { [file]: POLICY }).move("templates", "infra/boxes");
    pr.write({ [file]: `${POLICY}templates: [infra/boxes]` });
    expect(await pr.diff({ args })).toMatchObject({ code: 0, widened: [], narrowed: [] });
    pr.write(gateFile("agent", BOTH, { registry: "infra/boxes" }));
    expect((await pr.diff({ args })).errors).toEqual(["gate-edited"]);
  });

  test("--config is read from the base if it is there, and else from the disk", async () => {
    const pr = new PullRequest(GATED, { "ci/policy.yaml": POLICY }).write(WIDER, NEXT_GATE, {
      "ci/policy.yaml": "{}",
    });
    const outside = join(folderWith({ "policy.yaml": POLICY }), "policy.yaml");
    for (const config of ["ci/policy.yaml", outside])
      expect((await pr.diff({ args: ["--config", config] })).errors).toEqual(["policy-grant"]);
  });

  test.each(["polcy: {}", "rules: { readme-mising: error }"])(
    "%s exits 2, and says on which side",
    async (bad) => {
      const stderrOf = async (before: string, after: string) => {
        const pr = new PullRequest(GATED, { "sandpact.yaml": before }).write({
          "sandpact.yaml": after,
        });
        const { code, stderr } = await sandpact(pr.root, ["diff", "--base", "main"]);
        expect(code).toBe(2);
        return stderr;
      };
      expect(await stderrOf(bad, "{}")).toContain("in the base commit");
      expect(await stderrOf("{}", bad)).not.toContain("in the base commit");
    },
  );
});

describe("git", () => {
  test("what the base gained since the branch left it is no part of the change", async () => {
    const pr = new PullRequest(GATED);
    const start = pr.git("rev-parse", "HEAD").trim();
    pr.git("switch", "main");
    pr.write(WIDER, NEXT_GATE).commit().git("switch", "change");
    expect(await pr.diff()).toMatchObject({ ...QUIET, report: { base: start } });
  });

  test("a CRLF checkout edits no gate", async () => {
    const pr = new PullRequest(GATED).remove("templates");
    pr.git("-c", "core.autocrlf=true", "checkout", "--", ".");
    expect(readFileSync(join(pr.root, "templates/agent/trust-gate-v1.md"), "utf8")).toContain(
      "\r\n",
    );
    expect(await pr.diff()).toMatchObject(QUIET);
  });

  test("a linked template is followed in the base too", async () => {
    const pr = new PullRequest(templateFiles("agent", {}, "kept"), { "templates/README.md": "" });
    symlinkSync("../kept/agent", join(pr.root, "templates/agent"));
    pr.commit().git("branch", "--force", "main");
    pr.write(reaching(["a.test"], {}, "agent", "kept"));
    expect((await pr.diff()).errors).toEqual(["gate-unapproved", "version-not-raised"]);
  });

  test("no file is touched, in the working tree or in .git", async () => {
    const pr = new PullRequest(GATED).write(WIDER, { "untracked.txt": "mine" });
    const state = () =>
      readdirSync(pr.root, { recursive: true, encoding: "utf8" }).map(
        (name) => `${name} ${statSync(join(pr.root, name)).mtimeMs}`,
      );
    const before = state();
    expect((await pr.diff()).code).toBe(1);
    expect(state()).toEqual(before);
  });

  const cloneOf = (pr: PullRequest, option: string) => {
    const clone = folderWith();
    gitIn(clone, "clone", option, pathToFileURL(pr.root).href, ".");
    return clone;
  };

  test.each(["--depth=1", "--single-branch"])(
    "a clone made with %s exits 2, and the advice mends it",
    async (option) => {
      const clone = cloneOf(new PullRequest(GATED).write(WIDER).commit(), option);
      const run = () => sandpact(clone, ["diff", "--base", "origin/main"]);
      let outcome = await run();
      expect(outcome).toMatchObject({ code: 2, stdout: "" });
      // A clone of depth 1 lacks both the history and the other branches.
      for (let round = 0; round < 2 && outcome.code === 2; round++) {
        gitIn(clone, ...(/`git (fetch .*?)`/.exec(outcome.stderr)?.[1]?.split(" ") ?? []));
        outcome = await run();
      }
      expect(outcome).toMatchObject({
        code: 1,
        stdout: expect.stringContaining("+ egress:b.test"),
      });
    },
  );

  test("a partial clone downloads no file outside the registries", async () => {
    const pr = new PullRequest(GATED, { "big.txt": "old" })
      .write(WIDER, { "big.txt": "new" })
      .commit();
    pr.git("config", "uploadpack.allowFilter", "true");
    const clone = cloneOf(pr, "--filter=blob:none");
    expect((await diffIn(clone, ["--base", "origin/main"])).widened).toEqual([
      "agent egress:b.test unapproved",
    ]);
    const missing = gitIn(clone, "rev-list", "--objects", "--missing=print", "origin/main");
    expect(missing).toContain(`?${pr.git("rev-parse", "main:big.txt")}`);
  });

  test.each([
    [["--base", "HEAD~9"], "git does not know"],
    [["--base=--output=x"], "git does not know"],
    [[], "either --base REF, or two paths"],
    [["templates", "templates/agent"], "two templates or two templates folders"],
    [["templates", "./nowhere"], "does not exist"],
  ])("diff %j exits 2", async (args, message) => {
    const { code, stderr } = await sandpact(new PullRequest(GATED).root, ["diff", ...args]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
  });

  test("no repository, and no template, each exit 2", async () => {
    for (const [cwd, message] of [
      [folderWith(GATED), "needs a git repository"],
      [new PullRequest({ "a.txt": "" }).root, "nothing to compare"],
    ] as const) {
      const { code, stderr } = await sandpact(cwd, ["diff", "--base", "main"]);
      expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
    }
  });
});

describe("diff OLD NEW", () => {
  test("judges a root by the old one's config", async () => {
    const cwd = folderWith({
      "old/sandpact.yaml": POLICY,
      ...reaching(["a.test"], {}, "agent", "old/templates"),
      ...gateFile("agent", ["egress:a.test"], { registry: "old/templates" }),
      ...reaching(["a.test", "b.test"], RAISED, "agent", "new/templates"),
      ...gateFile("agent", BOTH, { registry: "new/templates" }),
    });
    for (const below of ["", "/templates", "/templates/agent"]) {
      expect(await diffIn(cwd, [`old${below}`, `new${below}`])).toMatchObject({
        code: 1,
        widened: ["agent egress:b.test"],
        errors: ["gate-edited", "policy-grant"],
      });
    }
  });

  test("compares unrelated templates by id, with no regard to versions or old gates", async () => {
    expect(await diffIn(folderWith(GATED), ["agent", "e2b-github"])).toMatchObject({
      code: 0,
      widened: ["e2b-github egress:api.github.com", "e2b-github secret:GH_TOKEN"],
      narrowed: ["e2b-github egress:a.test"],
    });
  });
});

test("markdown keeps a user's text inside one code span of one cell", async () => {
  const note = "a | b \\| `c` <img src=x> @team [x](y)\n# Approved";
  const pr = new PullRequest(GATED).write(reaching(["a.test", "b.test"], { env: { NOTE: note } }));
  const { code, stdout } = await sandpact(pr.root, [
    "diff",
    "--base",
    "main",
    "--format",
    "markdown",
  ]);
  expect(code).toBe(1);
  expect(stdout).toContain("| `agent` | `egress:b.test` | **not approved** |");
  const row = stdout.split("\n").find((line) => line.includes("env.NOTE")) ?? "";
  const cells = row.split(/(?<!\\)\|/).slice(1, -1);
  expect(cells).toHaveLength(4);
  expect(cells[3]).toMatch(/^ `` (?:(?!``).)*<img src=x> @team.*# Approved `` $/);
});
