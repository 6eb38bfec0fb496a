import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import type { ValidateReport } from "../src/generated/types.js";
import { findProgram } from "../src/host/child.js";
import { trustedIn } from "../src/sandbox/trusted-files.js";
import { guardOf } from "../src/workspace/runs/flags.js";
import { reportOf, sandpact } from "./support/cli.js";
import {
  egressTo,
  type Files,
  folderWith,
  gatedFiles,
  gateFile,
  templateFiles,
} from "./support/files.js";
import { describeUnless } from "./support/needs.js";
import {
  allowing,
  configFile,
  PolicyRepository,
  relock,
  updateIn,
} from "./support/policy-repository.js";
import { diffIn, PullRequest, QUIET } from "./support/pull-request.js";
import { under } from "./support/sharing.js";

const COPIED_CONFIG = "sandpact.shared/sandpact.yaml";
const AGENT = gatedFiles("agent", ["a.test"]);

async function errorsIn({ root }: PullRequest, ...args: string[]) {
  const { report } = await reportOf<ValidateReport>(root, ["validate", ...args]);
  return report.findings.flatMap(({ rule, severity }) => (severity === "error" ? rule : []));
}

async function moveTo(pr: PullRequest, config: Files) {
  expect((await updateIn(pr.write(config).root)).code).toBe(0);
  return pr;
}

const productOf = async (source: PolicyRepository, own?: object) =>
  (await moveTo(new PullRequest(), source.extendedAt("v1", own))).merge();

/** A child of the shared template that reaches some hosts, with its gate. */
function child(number: number, ...hosts: string[]): Files {
  const [version, trustEnvelope] = [`1.${number}.0`, egressTo(...hosts)];
  const fields = {
    id: "fixer",
    version,
    description: "Fixes.",
    status: "active",
    extends: "agent",
    trustEnvelope,
  };
  return {
    ...templateFiles("fixer", stringify(fields)),
    ...gateFile("fixer", allowing(...hosts).policy.grants, { number }),
  };
}

test("one policy rules two products", { timeout: 120_000 }, async () => {
  const policy = new PolicyRepository(configFile(allowing("a.test", "b.test")), AGENT);
  const app = new PullRequest(configFile({}), templateFiles("own"));
  const web = new PullRequest({ "index.html": "" });

  // Both adopt it, one with templates of its own and one with none.
  for (const product of [app, web]) {
    await moveTo(product, policy.extendedAt("v1"));
    const adoption = await product.commit().diff();
    expect(adoption).toMatchObject({ code: 0, widened: ["agent egress:a.test"] });
    expect(adoption.changed).toContain("extends.ref: null > v1");
    expect(await errorsIn(product.merge())).toEqual([]);
    expect(await product.diff()).toMatchObject(QUIET);
  }

  // One extends a shared template, whose gate does not approve the child.
  app.write(child(1, "a.test", "b.test")).remove("templates/fixer/trust-gate-v1.md");
  expect((await app.diff()).widened).toContain("fixer egress:a.test unapproved");
  expect(await app.write(child(1, "a.test", "b.test")).diff()).toMatchObject({ code: 0 });
  app.merge();

  // It cannot loosen the policy in its own config, even once that is merged.
  const loose = { ...allowing("a.test", "b.test", "c.test"), rules: { "policy-grant": "off" } };
  const beyond = child(2, "a.test", "c.test");
  app.write(policy.extendedAt("v1", loose), beyond);
  expect((await app.diff()).errors).toEqual(["policy-grant"]);
  expect(await errorsIn(app)).toContain("policy-grant");

  // Nor by editing the copy. With the lock edited too, diff and the scheduled check still fail.
  app.write(policy.extendedAt("v1"), { [COPIED_CONFIG]: stringify(allowing("a.test", "c.test")) });
  expect(await errorsIn(app)).toEqual(["shared-copy"]);
  expect(await app.diff()).toMatchObject({ code: 1, errors: ["shared-copy"] });
  relock(app.root);
  const forged = await app.diff();
  expect(forged).toMatchObject({ code: 1, errors: ["policy-grant"] });
  expect(forged.changed).toContainEqual(expect.stringContaining("though not its commit"));
  expect((await updateIn(app.root, "--check")).report.problems).toMatchObject([{ kind: "edited" }]);
  app.git("stash", "--include-untracked");

  // A tighter policy shows as what is lost, and fails the product that still needs it.
  policy.release("v2", configFile(allowing("a.test")));
  for (const [product, code] of [
    [app, 1],
    [web, 0],
  ] as const) {
    const tighter = await (await moveTo(product, policy.extendedAt("v2"))).diff();
    expect(tighter).toMatchObject({ code, widened: [], narrowed: ["null egress:b.test"] });
  }
  expect([await errorsIn(app), await errorsIn(web)]).toEqual([["policy-grant"], []]);
  expect(await errorsIn(app.write(child(2, "a.test")).merge())).toEqual([]);

  // A looser one does not judge the pull request that brings it, but does judge the next.
  policy.release("v3", configFile(allowing("a.test", "c.test")));
  await moveTo(app, policy.extendedAt("v3"));
  app.commit().write(child(3, "a.test", "c.test"));
  expect(await errorsIn(app)).toEqual([]);
  expect(await app.diff()).toMatchObject({
    widened: ["null egress:c.test", "fixer egress:c.test"],
    errors: ["policy-grant"],
  });
  app.git("branch", "--force", "main");
  expect(await app.diff()).toMatchObject({ code: 0, widened: ["fixer egress:c.test"] });
});

describe("a product that has just adopted a policy", () => {
  test("passes validate with no template, unless a folder that it lists is missing", async () => {
    const source = new PolicyRepository(configFile(allowing("a.test")));
    const pr = await productOf(source);
    for (const args of [[], ["--staged"]])
      expect(await sandpact(pr.root, ["validate", ...args])).toMatchObject({ code: 0 });
    pr.write(source.extendedAt("v1", { templates: ["tempaltes"] }));
    expect(await sandpact(pr.root, ["validate"])).toMatchObject({ code: 2 });
  });

  test("is sent to the source for a shared template's fault, and for its gate", async () => {
    const faulty = templateFiles("agent", { trustEnvelope: egressTo("a.test") });
    const source = new PolicyRepository(configFile({}), faulty);
    const { root } = await moveTo(new PullRequest(), source.extendedAt("v1"));
    for (const args of [["validate"], ["plan", "agent"], ["diff", "--base=main"]])
      expect((await sandpact(root, args)).stdout).toContain("change its source");
    expect((await sandpact(root, ["gate", "agent"])).stderr).toContain("gate it at its source");
    const shadow = await sandpact(root, ["new", "agent", "--runtime=e2b"]);
    expect(shadow.stderr).toContain("agent is a shared template");
  });

  test("is shown what its policy forbids in a shared or a built-in template", async () => {
    const source = new PolicyRepository(configFile({}), AGENT);
    const { root } = await productOf(source, allowing("b.test"));
    for (const id of ["agent", "e2b-github"]) {
      expect((await sandpact(root, ["show", id])).stdout).toContain(
        `\`sandpact plan ${id}\` shows`,
      );
      expect((await sandpact(root, ["plan", id])).stdout).toContain("policy-grant");
    }
  });

  test("is warned by gate of a grant that the policy forbids", async () => {
    const pr = await productOf(new PolicyRepository(configFile(allowing("a.test"))));
    pr.write(templateFiles("own", { trustEnvelope: egressTo("a.test", "b.test") }));
    expect(await sandpact(pr.root, ["gate", "own"])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/note: .*policy forbids egress:b\.test, and no gate/),
    });
  });

  test("is told how to approve an image, of its own or of a built-in template", async () => {
    const pr = await productOf(new PolicyRepository(configFile({ gates: { images: true } })));
    pr.write(templateFiles("own", { baseImage: { source: "base" } }));
    const plan = async (id: string) => (await sandpact(pr.root, ["plan", id])).stdout;
    expect(await plan("own")).toContain("Run `sandpact gate templates/own`");
    expect(await plan("e2b-default")).toContain("Extend it in your own templates folder");
  });
});

describe("diff", () => {
  const wider = {
    ...templateFiles("agent", { version: "1.1.0", trustEnvelope: egressTo("a.test", "b.test") }),
    ...gateFile("agent", ["egress:a.test", "egress:b.test"], { number: 2 }),
  };

  test.each([
    ["within the base's policy", ["a.test", "b.test"], []],
    ["that needs the new policy", ["a.test"], ["policy-grant"]],
  ])("shows what a shared template gains, %s", async (_, hosts, errors) => {
    const source = new PolicyRepository(configFile(allowing(...hosts)), AGENT);
    const [old, pr] = [await productOf(source), await productOf(source)];
    source.release("v2", wider, configFile(allowing("a.test", "b.test")));
    await moveTo(pr, source.extendedAt("v2"));
    const expected = { widened: expect.arrayContaining(["agent egress:b.test"]), errors };
    expect(await pr.diff()).toMatchObject(expected);
    expect(await diffIn(pr.root, [old.root, "."])).toMatchObject(expected);
  });

  test("says how to take a release that loosens the policy and uses it, and that works", async () => {
    const source = new PolicyRepository(configFile(allowing("a.test")), AGENT);
    const pr = await productOf(source);
    source.release("v2", configFile(allowing("a.test", "b.test"))).release("v3", wider);
    await moveTo(pr, source.extendedAt("v3"));
    expect(await sandpact(pr.root, ["diff", "--base=main"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("First merge the change to those alone"),
    });
    for (const release of ["v2", "v3"]) {
      expect((await (await moveTo(pr, source.extendedAt(release))).diff()).code).toBe(0);
      pr.merge();
    }
  });

  test("lets a tighter product take a template that it cannot use, unless it loosens too", async () => {
    const source = new PolicyRepository(configFile(allowing("a.test", "b.test")), AGENT);
    const pr = await productOf(source, allowing("a.test"));
    await moveTo(pr, source.release("v2", wider).extendedAt("v2", allowing("a.test")));
    expect((await pr.diff()).errors).toEqual([]);
    expect((await pr.write(source.extendedAt("v2")).diff()).errors).toEqual(["policy-grant"]);
  });

  test("keeps the base's policy over a change that drops extends, or adds a root", async () => {
    const pr = await productOf(new PolicyRepository(configFile(allowing("a.test"))));
    pr.write(configFile({}), { "svc/sandpact.yaml": "{}" }).remove("sandpact.shared");
    pr.write(gatedFiles("bot", ["b.test"], "svc/templates"));
    const { changed, errors } = await pr.diff();
    expect([changed, errors]).toEqual([
      expect.arrayContaining(["extends.ref: v1 > null"]),
      ["policy-grant"],
    ]);
  });

  test("fails a shared template with the id of a local one, which update names", async () => {
    const source = new PolicyRepository(configFile({}), templateFiles("default"));
    const local = [configFile({}), templateFiles("default")];
    const pr = new PullRequest(...local).write(source.extendedAt("v1"));
    const { code, report } = await updateIn(pr.root);
    expect([code, report.notes[0]]).toEqual([
      0,
      expect.stringMatching(/^templates.default .*rename/),
    ]);
    const clash = { code: 1, errors: ["id-duplicate"] };
    for (const args of [[], ["--changed"]]) expect(await pr.diff({ args })).toMatchObject(clash);
    expect(await diffIn(pr.root, [new PullRequest(...local).root, "."])).toMatchObject(clash);
    expect((await pr.remove("templates").diff()).code).toBe(0);
  });

  test.each<[string, Files, string]>([
    ["takes a local id", templateFiles("own"), "id-duplicate"],
    ["forbids a local grant", configFile(allowing("b.test")), "policy-grant"],
    ["forbids a local runtime", configFile({ policy: { runtimes: ["ssh"] } }), "policy-runtime"],
  ])("fails a release that %s", async (_, files, rule) => {
    const source = new PolicyRepository(configFile({}));
    const pr = (await productOf(source)).write(gatedFiles("own", ["a.test"])).merge();
    await moveTo(pr, source.release("v2", files).extendedAt("v2"));
    for (const args of [[], ["--changed"]])
      expect(await pr.diff({ args })).toMatchObject({ code: 1, errors: [rule] });
  });

  test("takes a shared template in the place of a local one", async () => {
    const source = new PolicyRepository(configFile({}), AGENT);
    const pr = new PullRequest(AGENT, wider).remove("templates");
    await moveTo(pr, source.extendedAt("v1"));
    expect(await pr.diff()).toMatchObject({ code: 0, narrowed: ["agent egress:b.test"] });
  });

  test("judges the repair of a base's copy by what the base's lock vouches for", async () => {
    const source = new PolicyRepository(configFile(allowing("a.test")), AGENT);
    const pr = await productOf(source);
    const loose = configFile(allowing("a.test", "b.test"));
    pr.write(under("sandpact.shared", loose)).merge();
    expect(await pr.write(gatedFiles("own", ["a.test"])).diff()).toMatchObject({
      errors: ["shared-copy"],
    });

    await updateIn(pr.root);
    expect(await pr.diff()).toMatchObject({ code: 0, widened: ["own egress:a.test"] });
    expect((await pr.write(gatedFiles("own", ["b.test"])).diff()).errors).toEqual(["policy-grant"]);

    // Nothing on the base vouches for a copy that is locked anew.
    pr.write(under("sandpact.shared", loose));
    relock(pr.root);
    expect(await sandpact(pr.root, ["diff", "--base", "main"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("`sandpact update --check`"),
    });
  });

  test("reports an edited copy of another root, which has no template", async () => {
    const source = new PolicyRepository(configFile(allowing("a.test")));
    const pr = new PullRequest(AGENT, {
      "svc/sandpact.yaml": source.extendedAt("v1")["sandpact.yaml"] ?? "",
    });
    await updateIn(join(pr.root, "svc"));
    pr.merge().write({ [`svc/${COPIED_CONFIG}`]: "{}" });
    expect((await pr.diff()).errors).toEqual(["shared-copy"]);
  });
});

describe("the copy and the signers", () => {
  const SIGNED = { gates: { signers: "keys/our signers", scope: "acme/app" } };
  async function guarded() {
    const source = new PolicyRepository(configFile({}), templateFiles("base"));
    const pr = new PullRequest({ "keys/our signers": "# nobody yet\n" });
    return (await moveTo(pr, source.extendedAt("v1", SIGNED))).merge();
  }

  test("get code owners", async () => {
    const { root } = await guarded();
    await sandpact(root, ["init", "--runtime=e2b", "--codeowners", "@test/security"]);
    const owners = readFileSync(join(root, ".github/CODEOWNERS"), "utf8");
    expect(owners).toMatch(/^sandpact\.shared\/ +@test\/security\n\/keys\/our\*signers +@test/m);
  });

  test("are flagged in a patch", async () => {
    const { root } = await guarded();
    const { trusted } = trustedIn(root, []);
    const paths = ["keys/our signers", "svc/sandpact.shared/lock.json", "keys/other"];
    expect(paths.map(guardOf(root, trusted))).toEqual([
      "the signers of gates",
      "the shared policy",
      undefined,
    ]);
  });

  test.each([
    ["sandpact.shared/lock.json", "shared-copy"],
    ["keys/our signers", "signers file"],
  ])("are watched by the hooks: %s", async (file, complaint) => {
    const pr = await guarded();
    const hook = (hook_event_name: string, tool_name: string, tool_input: object) => {
      const event = JSON.stringify({ hook_event_name, tool_name, tool_input });
      return sandpact(pr.root, ["hook", "claude-code"], {}, Readable.from([Buffer.from(event)]));
    };
    const edit = () => hook("PostToolUse", "Edit", { file_path: file });
    const blocked = (text: string) => ({ code: 2, stderr: expect.stringContaining(text) });
    expect((await edit()).code).toBe(0);
    const command = `echo more >> '${file}' && git commit -am More`;
    expect(await hook("PreToolUse", "Bash", { command })).toMatchObject(
      blocked(`may change ${file}`),
    );

    await sandpact(pr.root, ["init", "--runtime=e2b", "--hook"]);
    pr.remove(file);
    expect(await edit()).toMatchObject(blocked(complaint));
    expect(await hook("PreToolUse", "Bash", { command: "git commit -am Less" })).toMatchObject(
      blocked(complaint),
    );
    expect(() => pr.commit()).toThrow(complaint);
  });
});

const KEYGEN_LACK = findProgram("ssh-keygen", process) ? undefined : "ssh-keygen is not installed";

describeUnless(KEYGEN_LACK, "a pull request cannot bring its own key", () => {
  function newSigner(name: string) {
    const key = join(folderWith(), "key");
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key]);
    return {
      line: `${name} ${readFileSync(`${key}.pub`, "utf8")}`,
      fingerprint: execFileSync("ssh-keygen", ["-lf", key], { encoding: "utf8" }).split(" ")[1],
      async sign({ root }: PullRequest, id: string) {
        const outcome = await sandpact(root, ["gate", id, "--sign", key], {
          PATH: process.env.PATH,
        });
        expect(outcome.code, outcome.stderr).toBe(0);
      },
    };
  }
  const gates = (scope: string) => ({ gates: { signers: "signers", scope } });
  const BOT = gatedFiles("bot", ["a.test"]);

  test("in its signers file", async () => {
    const [ann, eve] = [newSigner("ann@a.test"), newSigner("eve@a.test")];
    const base = [configFile(gates("acme/app")), { signers: ann.line }, templateFiles("own")];
    const pr = new PullRequest(...base).write(BOT, { signers: ann.line + eve.line });
    await eve.sign(pr, "bot");
    expect(await errorsIn(pr)).toEqual([]);
    const refused = {
      code: 1,
      widened: ["bot egress:a.test unapproved"],
      changed: expect.arrayContaining([`signer eve@a.test: null > ssh-ed25519 ${eve.fingerprint}`]),
    };
    expect(await pr.diff()).toMatchObject(refused);
    expect(await diffIn(pr.root, [new PullRequest(...base).root, "."])).toMatchObject(refused);

    const unsigned = await pr.write(BOT, configFile({})).diff();
    expect(unsigned.widened).toEqual(refused.widened);
    expect(unsigned.changed).toContain("gates.signers: signers > null");
    await ann.sign(pr.write(...base), "bot");
    expect(await pr.diff()).toMatchObject({ code: 0, widened: ["bot egress:a.test"] });
  });

  test("or sign in the shared scope, and is told to set its own", async () => {
    const ann = newSigner("ann@a.test");
    const source = new PolicyRepository(configFile(gates("acme")), { signers: ann.line });
    const pr = (await productOf(source)).write(BOT);
    await expect(ann.sign(pr, "bot")).rejects.toThrow("gates: { scope: acme/app }");
    await ann.sign(pr.write(source.extendedAt("v1", { gates: { scope: "acme/app" } })), "bot");
  });

  test.each([".", "svc"])("or a scope, in a new copy at %s", async (folder) => {
    const ann = newSigner("ann@a.test");
    const other = new PolicyRepository(configFile(gates("other")), { signers: ann.line }, AGENT);
    await ann.sign(other, "agent");
    const base = [configFile(gates("acme/app")), { signers: ann.line }, templateFiles("own")];
    const config = other.release("v1").extendedAt("v1", { gates: { scope: "acme/svc" } });
    const pr = new PullRequest(...base).write(under(folder, config));
    await updateIn(join(pr.root, folder));
    expect(await pr.diff()).toMatchObject({ code: 1, widened: ["agent egress:a.test unapproved"] });
  });

  test("or in an update, and a shared gate holds only in the base's scope", async () => {
    const [ann, eve] = [newSigner("ann@a.test"), newSigner("eve@a.test")];
    const source = new PolicyRepository(configFile(gates("acme")), { signers: ann.line }, AGENT);
    await ann.sign(source, "agent");
    const own = { gates: { scope: "acme/app" } };
    const pr = await moveTo(new PullRequest(), source.release("v1").extendedAt("v1", own));
    expect(await pr.diff()).toMatchObject({ code: 0, widened: ["agent egress:a.test"] });
    pr.merge();

    const widenedBy = async (signer: typeof ann, files: Files) => {
      await signer.sign(source.write(BOT, files), "bot");
      await moveTo(pr, source.release("v2").extendedAt("v2", own));
      expect(await errorsIn(pr)).toEqual([]);
      return (await pr.diff()).widened;
    };
    const unapproved = ["bot egress:a.test unapproved"];
    expect(await widenedBy(eve, { signers: ann.line + eve.line })).toEqual(unapproved);
    expect(await widenedBy(ann, {})).toEqual(["bot egress:a.test"]);
    source.remove("templates/agent");
    expect(await widenedBy(ann, configFile(gates("other")))).toEqual(unapproved);
  });
});
