import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import type { ListReport, PickReport, PlanReport, ShowReport } from "../src/generated/types.js";
import { plan } from "../src/index.js";
import { reportOf, sandpact } from "./support/cli.js";
import {
  type Changes,
  egressTo,
  folderWith,
  gateFile,
  templateFiles,
  writeFiles,
} from "./support/files.js";
import { validated } from "./support/findings.js";
import { diffIn } from "./support/pull-request.js";

const READ = { host: "git.test", methods: ["GET"], paths: ["/acme/**"] };
const KEY = { name: "KEY", hosts: ["git.test"] };
const RULED = { ...egressTo(), allowedRequests: [READ] };
const BROKERED = { ...RULED, brokeredSecrets: [KEY] };
const GRANTS = ["broker:KEY@git.test", "request:GET:git.test/acme/**"];
const WHOLE_HOSTS = [{ field: "requests", reason: "The test accepts this gap." }];

const local = (trustEnvelope: object, changes: Changes = {}, id = "agent", registry?: string) =>
  templateFiles(id, { runtime: "bubblewrap", trustEnvelope, ...changes }, registry);
const gate = (grants: string[], id = "agent") =>
  gateFile(id, grants, { header: { runtime: "bubblewrap" } });
/** Under a gate that approves far more, so that other faults stand alone. */
const rootWith = (trustEnvelope: object, changes?: Changes) =>
  folderWith({
    ...local(trustEnvelope, changes),
    ...gate(["egress:*", "secret:KEY", "secret:OTHER"]),
    "sandpact.yaml": "rules: { gate-unused: off }\n",
  });
const textOf = (root: string, file = "agent/template.yaml") =>
  readFileSync(join(root, "templates", file), "utf8");

describe("validate", () => {
  const rule = (change: object) => ({ ...RULED, allowedRequests: [{ ...READ, ...change }] });
  const secret = (change: object) => ({ ...RULED, brokeredSecrets: [{ ...KEY, ...change }] });

  test.each<[object, string, string]>([
    [rule({ host: "https://git.test" }), "request-invalid-entry", "is a URL"],
    [rule({ host: "git.test/acme" }), "request-invalid-entry", "is more than a host"],
    [rule({ host: "203.0.113.5" }), "request-invalid-entry", "not one exact host"],
    [rule({ host: "git.test:*" }), "request-invalid-entry", "one port"],
    [rule({ methods: ["GET POST"] }), "request-invalid-entry", "one HTTP method"],
    [rule({ paths: ["acme"] }), "request-invalid-entry", "start with /"],
    [rule({ paths: ["/a/../b"] }), "request-invalid-entry", "dot segment"],
    [rule({ paths: ["/a?b"] }), "request-invalid-entry", "query"],
    [{ ...rule({ host: "*" }), brokeredSecrets: [KEY] }, "request-invalid-entry", "exact host"],
    [{ ...RULED, ...egressTo("GIT.test.") }, "request-void", "egress:git.test allows"],
    [{ ...RULED, ...egressTo("git.test:*") }, "request-void", "egress:git.test:* allows"],
    [rule({ host: "metadata.google.internal" }), "egress-local-target", "link-local"],
    [{ ...BROKERED, allowNetworkEgress: false }, "egress-while-off", "allowedRequests"],
    [{ ...RULED, notes: undefined }, "egress-unexplained", "at least 20 characters"],
    [secret({ hosts: ["*.test"] }), "broker-invalid-entry", "exact host"],
    [secret({ header: "x key" }), "broker-invalid-entry", "name of a header"],
    [secret({ hosts: ["git.test:8443"] }), "broker-unreachable", "nothing allows it"],
    [{ brokeredSecrets: [KEY] }, "broker-unreachable", "egress is off"],
    [secret({ hosts: ["localhost"] }), "egress-local-target", "loopback"],
    [secret({ hosts: ["git.test", "Git.test:443"] }), "broker-conflict", "already set"],
    [{ ...BROKERED, secretSlots: ["KEY"] }, "broker-readable", "lets the sandbox read"],
  ])("%j has the one fault %s", async (envelope, rule, words) => {
    const { findings } = await validated(rootWith(envelope));
    expect(findings).toMatchObject([{ rule, message: expect.stringContaining(words) }]);
  });

  const value = ["plainly", "fake"].join("-");
  test.each([
    [`KEY=${value}`],
    [{ ...KEY, name: `KEY=${value}` }],
    [{ ...KEY, value }],
    [{ ...KEY, header: `x-key: ${value}` }],
    [{ ...KEY, scheme: "basic", username: `bot:${value}` }],
    [{ ...KEY, hosts: [`bot:${value}@git.test`] }],
  ])("reports the value in %j, and never prints it", async (entry) => {
    const root = rootWith({ ...RULED, brokeredSecrets: [entry] });
    const { stdout } = await sandpact(root, ["validate"]);
    expect(stdout).toContain("[secret-value]");
    expect(stdout).not.toContain(value);
  });

  test("--fix removes only the rules, paths and methods that allow nothing more", async () => {
    const at = (methods: string[], ...paths: string[]) => ({ host: "git.test", methods, paths });
    const overlapping = at(["GET", "PUT"], "/acme/x", "/b");
    const allowedRequests = [
      ...[READ, READ, at(["GET"], "/acme/a", "/acme/b"), overlapping],
      ...[at(["GET", "POST", "post"], "/acme/a"), at(["HEAD"], "/c/d", "/c/**")],
    ];
    const root = rootWith({ ...RULED, allowedRequests });
    expect(await validated(root, "--fix")).toMatchObject({ code: 0, findings: [] });
    expect(parse(textOf(root)).trustEnvelope.allowedRequests).toEqual([
      READ,
      overlapping,
      at(["POST"], "/acme/a"),
      at(["HEAD"], "/c/**"),
    ]);
  });

  test("--fix keeps a last rule, without which egress would be open", async () => {
    const { findings } = await validated(rootWith(rule({ host: "localhost" })), "--fix");
    expect(findings[0]?.fix?.refused).toBe("it would widen agent by egress:*");
  });
});

test("a drafted gate approves the grants, whatever their text", async () => {
  const paths = ["/a:", "/a%20b", "/{a},[b]", `/"'`, "/é/**", "/%7e", "/@a%2fb", "/@a/b"];
  const root = folderWith(
    local({
      ...egressTo(),
      allowedRequests: [{ host: "git.test:8443", methods: ["get"], paths }],
      brokeredSecrets: [{ name: "API_TOKEN", hosts: ["git.test:8443"], header: "X-Api-Key" }],
    }),
  );
  await sandpact(root, ["gate", "agent"]);
  const draft = textOf(root, "agent/trust-gate-v1.md");
  expect(draft).toContain("broker:API_TOKEN@git.test:8443/x-api-key");
  writeFiles(root, { "templates/agent/trust-gate-v1.md": draft.replace('""', "security") });
  expect(await validated(root)).toMatchObject({ code: 0, findings: [] });
});

describe("diff", () => {
  const between = (old: object, now: object) => {
    const sides = { ...local(old, {}, "agent", "old"), ...local(now, {}, "agent", "now") };
    return diffIn(folderWith(sides), ["old/agent", "now/agent"]);
  };
  const wider = { ...RULED, allowedRequests: [{ ...READ, paths: undefined }] };
  const otherHeader = { ...RULED, brokeredSecrets: [{ ...KEY, header: "x-key" }] };

  test.each<[string, object, object]>([
    ["egress:git.test:443", RULED, egressTo("git.test:443")],
    ["egress:*", RULED, egressTo()],
    ["egress:git.test:443", RULED, { ...RULED, acceptedGaps: WHOLE_HOSTS }],
    ["request:GET:git.test/**", RULED, wider],
    ["secret:KEY", BROKERED, { ...RULED, secretSlots: ["KEY"] }],
  ])("%s widens, and the way back does not", async (grant, narrow, wide) => {
    expect((await between(narrow, wide)).widened).toContain(`agent ${grant} unapproved`);
    expect((await between(wide, narrow)).widened).toEqual([]);
  });

  test("another header is another grant", async () => {
    const { widened } = await between(BROKERED, otherHeader);
    expect(widened).toEqual(["agent broker:KEY@git.test/x-key unapproved"]);
  });

  test("lists a new scheme or username, and not a default that is spelt out", async () => {
    const as = (how: object) => ({ ...RULED, brokeredSecrets: [{ ...KEY, ...how }] });
    const changes = async (old: object, now: object) =>
      (await between(as(old), as(now))).report.changed;
    const bot = { scheme: "basic", username: "bot" };
    const what = "scheme of broker:KEY@git.test";
    expect(await changes({}, bot)).toMatchObject([{ what, from: "bearer", to: 'basic as "bot"' }]);
    expect(await changes(bot, { ...bot, username: "root" })).toMatchObject([{ what }]);
    expect(await changes({}, { scheme: "bearer", header: "AUTHORIZATION" })).toEqual([]);
  });
});

describe("--set", () => {
  const planWith = (setting: string) =>
    plan("agent", { cwd: rootWith(BROKERED), set: [`trustEnvelope.${setting}`] });

  test.each([
    ["allowNetworkEgress=false", []],
    ["brokeredSecrets=[]", ["request:GET:git.test/acme/**"]],
    [
      "allowedRequests=[{host: git.test, methods: [GET], paths: [/acme/a]}]",
      ["broker:KEY@git.test", "request:GET:git.test/acme/a"],
    ],
  ])("%s narrows", async (setting, grants) => {
    expect(await planWith(setting)).toMatchObject({ approved: true, grants });
  });

  test.each([
    ["allowedRequests=[]", "egress:*"],
    ["allowedRequests=[{host: git.test, methods: [GET]}]", "request:GET:git.test/**"],
    ["allowedEgressDomains=[git.test]", "egress:git.test"],
    ["secretSlots=[KEY]", "secret:KEY"],
    ["brokeredSecrets=[{name: KEY, hosts: [git.test], header: x}]", "broker:KEY@git.test/x"],
  ])("%s is refused", async (setting, subject) => {
    await expect(planWith(setting)).rejects.toMatchObject({
      findings: [{ rule: "set-widens", subject }],
    });
  });
});

describe("plan", () => {
  test("has both rows on every runtime, and is refused where one is unsupported", async () => {
    const args = ["plan", "agent", "--compare"];
    const { report } = await reportOf<{ runtimes: PlanReport[] }>(rootWith(BROKERED), args);
    const lacking = report.runtimes.filter(({ enforcement, findings, approved }) => {
      const rows = enforcement.filter(({ field }) => ["requests", "brokering"].includes(field));
      expect(rows).toHaveLength(2);
      const gaps = rows.filter(({ status }) => status === "unsupported");
      for (const { field } of gaps) {
        expect(findings.map(({ subject }) => subject)).toContain(`gap:${field}`);
        expect(approved).toBe(false);
      }
      return gaps.length === 2 && gaps.every(({ reason }) => !reason.includes("no way to give"));
    });
    expect(lacking.map(({ runtime }) => runtime).sort()).toEqual([
      "daytona",
      "devcontainer",
      "fly-machines",
      "kubernetes",
      "microsandbox",
      "sprites",
    ]);
  });

  test("with a gap in requests, plans the whole host only where rules cannot be kept", async () => {
    const planOn = async (runtime: string) => {
      const cwd = folderWith(local({ ...RULED, acceptedGaps: WHOLE_HOSTS }, { runtime }));
      const { grants, options, enforcement } = await plan("agent", { cwd });
      expect(grants).toContain("egress:git.test:443");
      return { options, row: enforcement.find(({ field }) => field === "requests") };
    };
    const [whole, ruled] = [await planOn("microsandbox"), await planOn("bubblewrap")];
    expect(whole.row).toMatchObject({ status: "unsupported", accepted: true });
    expect(JSON.stringify(whole.options)).toContain("git.test");
    expect(ruled).toMatchObject({
      row: { status: "enforced" },
      options: {
        proxyAllows: [],
        proxyAllowsOnly: expect.arrayContaining([expect.stringMatching(/^request:/)]),
      },
    });
  });
});

test("show, list, extends and new --from keep both fields", async () => {
  const spelt = {
    ...egressTo(),
    allowedRequests: [{ host: "Git.test:443", methods: ["get"], paths: ["/%61cme/**"] }],
    brokeredSecrets: [{ name: "KEY", hosts: ["GIT.test."] }],
  };
  const child = { id: "child", version: "1.0.0", description: "A child.", extends: "agent" };
  const cwd = folderWith({ ...local(spelt), ...templateFiles("child", JSON.stringify(child)) });
  await sandpact(cwd, ["new", "copy", "--from", "child"]);
  const { templates } = (await reportOf<ListReport>(cwd, ["list", "templates"])).report;
  expect(templates.map(({ grants }) => grants)).toEqual([GRANTS, GRANTS, GRANTS]);
  const { report } = await reportOf<ShowReport>(cwd, ["show", "copy"]);
  expect(report.template.trustEnvelope).toMatchObject(BROKERED);
});

test("pick prefers rules and the broker where they meet the need, and only there", async () => {
  const cwd = folderWith({
    ...local(BROKERED),
    ...gate(GRANTS),
    ...local({ ...egressTo("git.test"), secretSlots: ["KEY"] }, {}, "a-wide"),
    ...gate(["egress:git.test", "secret:KEY"], "a-wide"),
  });
  const picked = async (...needs: string[]) =>
    (await reportOf<PickReport>(cwd, ["pick", "work", ...needs])).report.template;
  expect(await picked("--request", "GET:git.test/acme/a", "--secret", "KEY@git.test")).toBe(
    "agent",
  );
  expect(await picked("--request", "PUT:git.test/acme/a")).toBe("a-wide");
  expect(await picked("--egress", "git.test:443")).toBe("a-wide");
  expect(await picked("--secret", "KEY")).toBe("a-wide");
});
