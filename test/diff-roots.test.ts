import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compose } from "./support/auditing.js";
import { sandpact } from "./support/cli.js";
import {
  egressTo,
  type Files,
  folderWith,
  gatedFiles,
  gateFile,
  templateFiles,
} from "./support/files.js";
import { PullRequest, QUIET } from "./support/pull-request.js";

const POLICY = "policy: { grants: [egress:a.test] }\n";
const TOP = { "sandpact.yaml": POLICY, ...gatedFiles("agent", ["a.test"]) };
const NOTES = { "notes.txt": "words" };
const ungated = (id: string, registry: string) =>
  templateFiles(id, { version: "2.0.0", trustEnvelope: egressTo("b.test") }, registry);

describe("diff --base covers every root", () => {
  const SVC = {
    "svc/sandpact.yaml": "templates: [boxes]",
    ...templateFiles("bot", {}, "svc/boxes"),
  };

  test.each([".", "svc", "templates/agent", "docs"])("from %s", async (from) => {
    const pr = new PullRequest(TOP, SVC, { "docs/a.md": "" }, compose({ app: {} })).write(NOTES);
    expect(await pr.diff({ from })).toMatchObject(QUIET);
    pr.write(ungated("bot", "svc/boxes"), compose({ app: { privileged: true } }));
    expect((await pr.diff({ from })).errors).toEqual([
      "audit-policy",
      "audit-privileged",
      "gate-unapproved",
    ]);
  });

  test.each(["svc/templates", "elsewhere", "a/b/archive/..", "."])(
    "and a template in %s, which no config lists",
    async (registry) => {
      const pr = new PullRequest(TOP).write(gatedFiles("bot", ["b.test"], registry));
      expect(await pr.diff()).toMatchObject({
        widened: ["bot egress:b.test"],
        errors: ["policy-grant"],
      });
    },
  );

  test("and one whose keys are written with escapes", async () => {
    const [[path = "", text = ""] = []] = Object.entries(ungated("bot", "elsewhere"));
    const hidden = String(text).replace("trustEnvelope", String.raw`"trust\u0045nvelope"`);
    const { widened } = await new PullRequest(TOP).write({ [path]: hidden }).diff();
    expect(widened).toEqual(["bot egress:b.test unapproved"]);
  });

  test("each under its own config, and with its own ids", async () => {
    const pr = new PullRequest(TOP, { "svc/sandpact.yaml": "policy: { grants: [egress:b.test] }" });
    pr.write(gatedFiles("agent", ["b.test"], "svc/templates"));
    expect(await pr.diff()).toMatchObject({ code: 0, widened: ["agent egress:b.test"] });
  });

  test("and lists a change to each one's config", async () => {
    const pr = new PullRequest(TOP, { "svc/sandpact.yaml": POLICY });
    const { changed } = await pr
      .write({ "svc/sandpact.yaml": "{}", "x/sandpact.yml": "{}" })
      .diff();
    expect(changed).toEqual(Array(2).fill("policy.grants: [egress:a.test] > null"));
  });

  test("an old error in another root counts once its template changes", async () => {
    const pr = new PullRequest(TOP, ungated("bot", "svc/templates")).write(NOTES);
    expect(await pr.diff()).toMatchObject(QUIET);
    pr.remove("svc/templates/bot/README.md");
    expect((await pr.diff()).errors).toEqual(["readme-missing"]);
  });

  test("a sample config that is not valid stops only a change to what it rules", async () => {
    const sample = { "t/sandpact.yaml": "polcy: {}", ...templateFiles("bot", {}, "t/templates") };
    const pr = new PullRequest(TOP, sample, { ".gitlab/sandpact.yml": "job: {}" });
    expect(await pr.write({ ".gitlab/other.txt": "" }).diff()).toMatchObject(QUIET);
    pr.write(ungated("bot", "t/templates"));
    expect((await sandpact(pr.root, ["diff", "--base", "main"])).code).toBe(2);
  });

  test("a file under such a config is still compared", async () => {
    const pr = new PullRequest(compose({ app: {} }, "shared/s.yaml"), {
      "t/sandpact.yaml": "polcy: {}",
      "t/compose.yaml": "include: [../shared/s.yaml]",
    });
    pr.write(compose({ app: { privileged: true } }, "shared/s.yaml"));
    expect((await pr.diff()).errors).toEqual(["audit-privileged"]);
  });

  test("a clone that stands in the working tree is no part of the change", async () => {
    const pr = new PullRequest(TOP).write(
      ungated("bot", "clone/templates"),
      compose({ app: { privileged: true } }, "clone/compose.yaml"),
    );
    pr.git("init", "clone");
    expect(await pr.diff()).toMatchObject(QUIET);
  });

  test("a sparse checkout that hides an edit is refused", async () => {
    const pr = new PullRequest(TOP, SVC).write(ungated("bot", "svc/boxes")).commit();
    pr.git("sparse-checkout", "set", "templates");
    const { code, stderr } = await sandpact(pr.root, ["diff", "--base", "main"]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("svc/boxes/bot") });
  });
});

describe("nothing leaves the policy", () => {
  test("by a new nested root", async () => {
    const pr = new PullRequest(TOP).write(gatedFiles("bot", ["b.test"], "svc/templates"), {
      "svc/sandpact.yaml": "rules: { readme-missing: 'off' }",
    });
    expect((await pr.diff()).errors).toEqual(["policy-grant"]);
  });

  test.each([
    ["out of any root", "loose", {}],
    ["to a root that allows more", "lax/templates", { "lax/sandpact.yaml": "{}" }],
  ])("by a move %s", async (_, registry, other) => {
    const strict = {
      "infra/sandpact.yaml": POLICY,
      ...gatedFiles("bot", ["a.test"], "infra/templates"),
    };
    const pr = new PullRequest(strict, other).move("infra/templates/bot", `${registry}/bot`);
    expect(await pr.diff()).toMatchObject({
      ...QUIET,
      changed: [expect.stringMatching(/^config: infra.sandpact.yaml > /)],
    });
    pr.write(ungated("bot", registry), gateFile("bot", ["egress:b.test"], { number: 2, registry }));
    expect((await pr.diff()).errors).toEqual(["policy-grant"]);
  });
});

describe("--config", () => {
  const WIDE = gatedFiles("bot", ["b.test"]);

  test("is read from the base's commit of a submodule", async () => {
    const pr = new PullRequest(templateFiles("agent"));
    pr.addSubmodule(new PullRequest({ "sandpact.yaml": POLICY }), "org").merge();
    pr.write(WIDE, { "org/sandpact.yaml": "{}" }).git("-C", "org", "commit", "-am", "Loosen");
    const { errors } = await pr.commit().diff({ args: ["--config", "org/sandpact.yaml"] });
    expect(errors).toEqual(["policy-grant"]);
  });

  test("is read from the base though its path goes through a link", async () => {
    const pr = new PullRequest({ "ci/p.yaml": POLICY }).write(WIDE, { "ci/p.yaml": "{}" });
    const via = join(folderWith(), "via");
    symlinkSync(pr.root, via);
    const { errors } = await pr.diff({ args: ["--config", join(via, "ci/p.yaml")] });
    expect(errors).toEqual(["policy-grant"]);
  });

  test.each([
    ["{}", POLICY],
    [POLICY, "{}"],
  ])("%s binds another root beside its own %s", async (given, own) => {
    const pr = new PullRequest({ "sandpact.yaml": given, "svc/sandpact.yaml": own });
    pr.write(gatedFiles("bot", ["b.test"], "svc/templates"));
    const { errors } = await pr.diff({ args: ["--config", "sandpact.yaml"] });
    expect(errors).toEqual(["policy-grant"]);
  });
});

describe("a templates folder that holds no template", () => {
  const FOREIGN: Files[] = [
    { "templates/emails/welcome.html": "hello", "templates/emails/template.html": "hello" },
    { "templates/mail/template.json": '{ "id": "mail", "subject": "Hello" }' },
    { "templates/app/template.yaml": "apiVersion: backstage.io/v1\nkind: Template\n" },
    { "templates/mail/template.json": '[{ "type": "text" }]' },
    { "templates/mail/template.yaml": "{% if x %}\nsubject: {{ s }}\n{% endif %}\n" },
    { "templates/template.yaml": "Resources: {}\n" },
  ];

  test.each(FOREIGN)("is no registry: %j", async (files) => {
    const pr = new PullRequest(files, compose({ app: {} })).write(NOTES);
    expect(await pr.diff()).toMatchObject(QUIET);
    pr.write({ "sandpact.yaml": "templates: [boxes]" }, templateFiles("bot", {}, "boxes"));
    expect(await pr.diff()).toMatchObject({ code: 0, errors: [] });
  });

  test.each([
    ["a config lists it", { "sandpact.yaml": "templates: [templates]" }],
    ["it has a gate", gateFile("emails", [])],
    ["it has a misnamed template", { "templates/emails/templat.yaml": "trustEnvelope: {}" }],
  ])("is one if %s", async (_, files) => {
    const cwd = folderWith({ "templates/emails/welcome.html": "hello", ...files });
    const { code, stdout } = await sandpact(cwd, ["validate"]);
    expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringContaining("template-file") });
  });
});
