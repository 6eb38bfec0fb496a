import { execFileSync, spawn } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import type { GateReport, ValidateReport } from "../src/generated/types.js";
import { reportOf, sandpact } from "./support/cli.js";
import {
  egressTo,
  type Files,
  folderWith,
  gateFile,
  templateFiles,
  writeFiles,
} from "./support/files.js";
import { describeUnless } from "./support/needs.js";
import { PullRequest } from "./support/pull-request.js";
import { lacksKeygen, newKey } from "./support/signing.js";

const CONFIG = { "sandpact.yaml": "gates: { signers: allowed_signers, scope: acme/app }\n" };
const agentWith = (...hosts: string[]) =>
  templateFiles("agent", { version: `1.${hosts.length}.0`, trustEnvelope: egressTo(...hosts) });
const AGENT = agentWith("a.test", "b.test");
const GRANTS = ["egress:a.test", "egress:b.test"];
const [V1, V2] = ["templates/agent/trust-gate-v1.md", "templates/agent/trust-gate-v2.md"];

/** The documented bytes, written out with no code of the product. */
const recordOf = (changes: object = {}) =>
  JSON.stringify({
    approvedBy: "ann@a.test",
    date: "2026-01-01",
    expires: null,
    grants: GRANTS,
    image: null,
    number: 1,
    runtime: "e2b",
    scope: "acme/app",
    template: "agent",
    version: 1,
    ...changes,
  });

const gateWith = (header: object, number = 1) =>
  gateFile("agent", GRANTS, { number, header: { approvedBy: "ann@a.test", ...header } });

async function errorsIn(root: string): Promise<string[]> {
  const { code, report } = await reportOf<ValidateReport>(root, ["validate"]);
  const errors = report.findings.filter(({ severity }) => severity === "error");
  expect(code).toBe(errors.length > 0 ? 1 : 0);
  return errors.map(({ message, help }) => `${message}. ${help}`);
}

function scene(...files: Files[]) {
  const ann = newKey("ann@a.test");
  const root = folderWith(
    Object.assign({ ...CONFIG, ...AGENT, allowed_signers: ann.line() }, ...files),
  );
  return {
    ann,
    root,
    write: (more: Files) => writeFiles(root, more),
    read: (path: string) => readFileSync(join(root, path), "utf8"),
    sign: (key = ann.path) => sandpact(root, ["gate", "agent", "--sign", key]),
    gates: () => readdirSync(join(root, "templates/agent")).filter((name) => name.includes("gate")),
    isRefused: async (why: string) =>
      expect(await errorsIn(root)).toEqual([expect.stringContaining(why)]),
    isApproved: async () => expect(await errorsIn(root)).toEqual([]),
  };
}

function programs(scripts: Record<string, string>): string {
  const folder = folderWith(scripts);
  for (const name of Object.keys(scripts)) chmodSync(join(folder, name), 0o755);
  return folder;
}

// No test may reach the agent of whoever runs it.
beforeEach(() => void vi.stubEnv("SSH_AUTH_SOCK", ""));
afterEach(() => void vi.unstubAllEnvs());

describeUnless(lacksKeygen, "a signed gate", () => {
  test("that is signed by hand approves, armoured or bare", async () => {
    const { ann, write, isApproved } = scene();
    const armoured = ann.sign(recordOf());
    const lines = armoured.trim().split("\n").slice(1, -1);
    for (const signature of [armoured, lines.join(""), lines.join("\n")]) {
      write(gateWith({ signature }));
      await isApproved();
    }
  });

  test("stays valid when it and the signers are reformatted", async () => {
    const { ann, write, isApproved } = scene();
    const text = [
      "\ufeff---",
      `signature: ${JSON.stringify(ann.sign(recordOf()))}`,
      `grants: ['egress:B.test', "egress:a.test", egress:b.test] # both`,
      `date: "2026-01-01"`,
      "approvedBy: 'ann@a.test'",
      "runtime: e2b",
      "template: agent",
      "---",
      "Other words.",
    ].join("\r\n");
    write({ [V1]: text, allowed_signers: `\ufeff${ann.line()}`.replace("\n", "\r\n") });
    await isApproved();
  });

  test("approves nothing without its signature", async () => {
    const { root, isRefused } = scene(gateWith({}));
    await isRefused("the gate is not signed");
    expect((await sandpact(root, ["plan", "agent"])).code).toBe(1);
  });

  test.each([
    { grants: [...GRANTS, "egress:c.test"] },
    { date: "2026-01-02" },
    { expires: "2999-01-01" },
    { image: "other" },
  ])("approves nothing once it is edited to %j", async (edit) => {
    const { ann, write, isRefused } = scene();
    write(gateWith({ signature: ann.sign(recordOf()), ...edit }));
    await isRefused("the gate was edited after it was signed");
  });

  test.each([
    [{ number: 2 }, "not for gate 1 "],
    [{ template: "other" }, "of the template agent"],
    [{ runtime: "docker" }, "on the runtime e2b"],
    [{ scope: "acme/web" }, 'in the scope "acme/app"'],
  ])("approves nothing with the signature of %j", async (origin, why) => {
    const { ann, write, isRefused } = scene();
    write(gateWith({ signature: ann.sign(recordOf(origin)) }));
    await isRefused(why);
  });

  test("cannot be brought back under a higher number", async () => {
    const { sign, write, read, isRefused } = scene();
    await sign();
    write({ [V2]: read(V1) });
    await isRefused("the signature is copied from trust-gate-v1.md");
  });

  test.each([
    ['valid-before="20260601"', "has expired, according to allowed_signers"],
    ['valid-after="29990101"', "is not valid yet"],
    ['namespaces="git"', "may not sign in the namespace gate@sandpact"],
    ["nonsense", "whose line 1 ssh-keygen cannot read"],
  ])("approves nothing by a key with %s, whatever its date", async (options, why) => {
    const { ann, write, isRefused } = scene();
    write({ allowed_signers: ann.line(options), ...gateWith({ signature: ann.sign(recordOf()) }) });
    await isRefused(why);
  });

  test("approves nothing by an unknown key, or under another signer's name", async () => {
    const { ann, write, isRefused } = scene();
    const bob = newKey("bob@a.test");
    write(gateWith({ signature: bob.sign(recordOf()) }));
    await isRefused("the key that signed the gate is not in allowed_signers");
    write({ allowed_signers: ann.line() + bob.line() });
    await isRefused('names "ann@a.test" as its approver, but is signed by "bob@a.test"');
    write({ allowed_signers: "" });
    await isRefused("is not in allowed_signers");
  });

  test("approves nothing with a signature for git, or a part of one", async () => {
    const { ann, write, isRefused } = scene();
    write(gateWith({ signature: ann.sign(recordOf(), "git") }));
    await isRefused("not made in the namespace gate@sandpact");
    for (const signature of [ann.sign(recordOf()).slice(0, 150), "signed!"]) {
      write(gateWith({ signature }));
      await isRefused("not a whole SSH signature");
    }
  });

  test.each([
    [{}, "not on the PATH"],
    [
      { "ssh-keygen": "#!/bin/sh\necho 'unknown option -- Y\nusage: ssh-keygen [-q]' >&2; exit 1" },
      "too old",
    ],
    [{ "ssh-keygen": "#!/bin/sh\nkill -9 $$" }, "did not finish"],
    [{ "ssh-keygen": "#!/bin/sh\nexit 0" }, "signed the gate"],
  ])("approves nothing without a working ssh-keygen: %j", async (scripts, why) => {
    const { sign, isRefused } = scene();
    await sign();
    vi.stubEnv("PATH", programs(scripts));
    await isRefused(why);
  });

  test("in a pull request is judged by the base's signers", async () => {
    const [ann, eve] = [newKey("ann@a.test"), newKey("eve@a.test")];
    const change = new PullRequest(CONFIG, agentWith("a.test"), { allowed_signers: ann.line() });
    const sign = (key: string) => sandpact(change.root, ["gate", "agent", "--sign", key]);
    await sign(ann.path);
    change.merge().write(AGENT, { allowed_signers: ann.line() + eve.line() });
    await sign(eve.path);
    expect(await errorsIn(change.root)).toEqual([]);
    const refused = {
      code: 1,
      widened: ["agent egress:b.test unapproved"],
      errors: ["gate-invalid"],
    };
    expect(await change.diff()).toMatchObject(refused);

    change.write({ "sandpact.yaml": "{}\n" }, gateWith({}, 2));
    expect(await change.diff()).toMatchObject(refused);

    await sandpact(change.remove(V2).write(CONFIG).root, ["gate", "agent", "--sign", ann.path]);
    expect(await change.diff()).toMatchObject({ code: 0, widened: ["agent egress:b.test"] });
  });

  test("is still needed by a template that moves out from under the signers", async () => {
    const inApp = (files: Files) =>
      Object.fromEntries(Object.entries(files).map(([path, text]) => [`app/${path}`, text]));
    const signers = { allowed_signers: newKey("ann@a.test").line() };
    const change = new PullRequest(inApp({ ...CONFIG, ...signers, ...agentWith("a.test") }), {
      "sandpact.yaml": "{}\n",
    });
    change.remove("app/templates").write(AGENT, gateWith({}));
    expect(await change.diff()).toMatchObject({ code: 1, errors: ["gate-invalid"] });
  });
});

describeUnless(lacksKeygen, "gate --sign", () => {
  test("drafts a gate, shows it, and signs it as the key's principal", async () => {
    const { sign, read, isApproved } = scene();
    const { code, stdout, stderr } = await sign();
    expect([code, stdout]).toEqual([0, expect.stringContaining(`Signed ${V1} as ann@a.test.\n`)]);
    expect(stderr).toMatch(
      /Scope +acme\/app\n.*Expires +never\n +Grants +egress:a.test \(new\)\n +egress:b.test/s,
    );
    expect(read(V1)).toContain('approvedBy: "ann@a.test"');
    await isApproved();
  });

  test.each(["", "TODO"])("is what a draft asks for, with approvedBy: %j", async (approvedBy) => {
    await scene(gateWith({ approvedBy })).isRefused(
      "the gate is not signed. Have an approver run `sandpact gate agent --sign KEY`.",
    );
  });

  test("writes nothing when a signed gate already approves, until the next is drafted", async () => {
    const { root, ann, sign, read, gates } = scene();
    await sign();
    const signed = read(V1);
    expect((await sign()).stdout).toContain(`${V1}, signed by ann@a.test, already approves`);
    expect(await reportOf(root, ["gate", "agent", "--sign", ann.path])).toMatchObject({
      code: 0,
      stderr: "",
      report: { file: V1, alreadySigned: true },
    });
    expect([gates().length, read(V1)]).toEqual([1, signed]);
    await sandpact(root, ["gate", "agent"]);
    expect((await sign()).stdout).toContain(`Signed ${V2}`);
  });

  test("signs again what a withdrawn key signed", async () => {
    const { sign, write, isApproved } = scene();
    await sign();
    const bob = newKey("bob@a.test");
    write({ allowed_signers: bob.line() });
    expect((await sign(bob.path)).stdout).toContain(`Signed ${V2} as bob@a.test.\n`);
    await isApproved();
  });

  test("says that the policy forbids a grant, the second time too", async () => {
    const config = `${CONFIG["sandpact.yaml"]}policy: { grants: [egress:a.test] }\n`;
    const { sign } = scene({ "sandpact.yaml": config });
    for (const { stdout } of [await sign(), await sign()])
      expect(stdout).toContain("note: the policy forbids egress:b.test");
  });

  test("says that a reason is only copied, and stays valid once that is rewritten", async () => {
    const { sign, write, read, isApproved } = scene();
    expect((await sign()).stdout).toContain("note: its reason is only copied");
    write({ [V1]: read(V1).replace(/-->.*/s, "-->\n\nIt fetches from both.\n") });
    expect((await sign()).stdout).not.toContain("note:");
    await isApproved();
  });

  test("signs the draft in place, with its comments, expiry and prose", async () => {
    const { ann, root, write, read, gates, isApproved } = scene();
    expect((await sandpact(root, ["gate", "agent"])).stdout).toContain("--sign KEY");
    const draft = `${read(V1).replace("grants:", "expires: 2999-01-01 # far off\ngrants:")}More.\n`;
    write({ [V1]: draft });
    const { report } = await reportOf<GateReport>(root, ["gate", "agent", "--sign", ann.path]);
    expect(report).toMatchObject({ file: V1, added: GRANTS, signed: { expires: "2999-01-01" } });
    expect(
      read(V1)
        .replace(/^signature: .*\n/m, "")
        .replace("ann@a.test", ""),
    ).toBe(draft);
    expect(gates()).toHaveLength(1);
    await isApproved();
  });

  test("leaves a draft that the template has outgrown, and signs the next gate", async () => {
    const stale = gateFile("agent", ["egress:a.test"], { header: { approvedBy: "" } });
    const { sign, read, isApproved } = scene(stale);
    expect((await sign()).stdout).toContain(V2);
    expect(read(V1)).toBe(stale[V1]);
    await isApproved();
  });

  test("carries a committed approval over to the next gate, with its expiry", async () => {
    const ann = newKey("ann@a.test");
    const old = gateWith({ approvedBy: "@acme/security", expires: "2999-01-01" });
    const change = new PullRequest(CONFIG, AGENT, old, { allowed_signers: ann.line() });
    await sandpact(change.root, ["gate", "agent", "--sign", ann.path]);
    expect(readFileSync(join(change.root, V2), "utf8")).toContain("expires: 2999-01-01");
    expect(await change.diff()).toMatchObject({ code: 0, errors: [] });
  });

  test("does not carry over what was slipped into a signed gate", async () => {
    const { sign, write, read } = scene();
    await sign();
    write({ [V1]: read(V1).replace("egress:a.test", "egress:*") });
    await sign();
    expect(read(V2)).not.toContain("egress:*");
  });

  test.each(["soon", "2026-01-02"])("refuses a draft that expires %s", async (expires) => {
    const draft = gateWith({ approvedBy: "", expires });
    const { sign, read, gates } = scene(draft);
    expect(await sign()).toMatchObject({ code: 1, stdout: expect.stringContaining("expires") });
    expect([gates().length, read(V1)]).toEqual([1, draft[V1]]);
  });

  test("writes nothing with a key that cannot approve", async () => {
    const { ann, sign, write, gates } = scene();
    const failure = (why: string) => ({ code: 2, stderr: expect.stringContaining(why) });
    expect(await sign(newKey("eve@a.test").path)).toMatchObject(
      failure("is not in allowed_signers"),
    );
    expect(await sign("absent")).toMatchObject(failure("the key absent cannot be read"));
    write({ allowed_signers: ann.line('valid-before="20260601"') });
    expect(await sign()).toMatchObject(failure("has expired"));
    write({ allowed_signers: ann.line('namespaces="git"') });
    expect((await sign()).stdout).toContain("may not sign in the namespace");
    write({ "sandpact.yaml": "{}\n" });
    expect(await sign()).toMatchObject(failure("--sign needs gates.signers"));
    expect(gates()).toEqual([]);
  });

  test("takes the name from the draft where the signers give a pattern", async () => {
    const { ann, sign, write, isApproved } = scene();
    write({ allowed_signers: `*@a.test ${ann.publicKey}\n` });
    expect((await sign()).stderr).toContain("put your name in the draft's approvedBy");
    write(gateWith({}));
    expect((await sign()).stdout).toBe(`Signed ${V1} as ann@a.test.\n`);
    await isApproved();
  });

  test("asks for a passphrase through ssh-keygen, and needs no .pub file", async () => {
    const key = newKey("bob@a.test", { type: "ecdsa", passphrase: "open sesame" });
    const { sign, isApproved } = scene({ allowed_signers: key.line() });
    rmSync(`${key.path}.pub`);
    vi.stubEnv("SSH_ASKPASS_REQUIRE", "force");
    vi.stubEnv("SSH_ASKPASS", join(programs({ ask: "#!/bin/sh\necho open sesame" }), "ask"));
    expect((await sign(key.path)).code).toBe(0);
    await isApproved();
  });

  test("signs with a key that only an agent holds", async () => {
    const { ann, sign, isApproved } = scene();
    const socket = join(folderWith(), "agent");
    const agent = spawn("ssh-agent", ["-D", "-a", socket], { stdio: "ignore" });
    onTestFinished(() => void agent.kill());
    await vi.waitUntil(() => existsSync(socket), 10_000);
    vi.stubEnv("SSH_AUTH_SOCK", socket);
    execFileSync("ssh-add", ["-q", ann.path]);
    rmSync(ann.path);
    expect((await sign(`${ann.path}.pub`)).code).toBe(0);
    await isApproved();
  });

  test("signs with a certificate of a listed authority", async () => {
    const { ann, sign, write, isApproved } = scene();
    const authority = newKey("*@a.test");
    execFileSync("ssh-keygen", [
      "-q",
      "-s",
      authority.path,
      "-I",
      "ann",
      "-n",
      "ann@a.test",
      ann.path,
    ]);
    write({ allowed_signers: authority.line("cert-authority") });
    expect((await sign(`${ann.path}-cert.pub`)).stdout).toContain("as ann@a.test");
    await isApproved();
  });
});

test.each([
  [{}, "it does not exist"],
  [{ "allowed_signers/file": "" }, "cannot be read"],
  [
    { allowed_signers: "", "sandpact.yaml": "gates: { signers: allowed_signers }" },
    "needs gates.scope",
  ],
])("signers that cannot be used stop the check: %j", async (files, why) => {
  const root = folderWith({ ...CONFIG, ...AGENT, ...gateWith({}), ...files });
  expect(await sandpact(root, ["validate"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(why),
  });
});

test("without signers, a gate approves with no ssh-keygen, whatever its signature", async () => {
  vi.stubEnv("PATH", programs({}));
  expect(await errorsIn(folderWith({ ...AGENT, ...gateWith({ signature: "anything" }) }))).toEqual(
    [],
  );
});
