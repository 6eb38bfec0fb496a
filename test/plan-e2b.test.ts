import { describe, expect, it } from "vitest";
import type { PlanReport } from "../src/generated/types.js";
import { reportOf, sandpact } from "./support/cli.js";
import { type Changes, egressTo, folderWith } from "./support/files.js";
import { rootWith, rulesFor } from "./support/judge.js";

const DENY_ALL = ["0.0.0.0/0"];

async function planOf(changes: Changes, approve?: string[]) {
  const root = rootWith(changes, { approve });
  const { code, report } = await reportOf<PlanReport>(root, ["plan", "subject"]);
  const row = (name: string) => report.enforcement.find(({ field }) => field === name);
  return { code, ...report, row };
}

const planEgress = (...hosts: string[]) =>
  planOf(
    { trustEnvelope: egressTo(...hosts) },
    hosts.length > 0 ? hosts.map((host) => `egress:${host}`) : ["egress:*"],
  );

it("plans e2b-default anywhere, with no key and nothing left to a default", async () => {
  const { code, report } = await reportOf<PlanReport>(folderWith(), ["plan", "e2b-default"]);
  expect([code, report.approved]).toEqual([0, true]);
  expect(report.options).toMatchObject({
    template: "base",
    timeoutMs: 300_000,
    allowInternetAccess: false,
    lifecycle: { onTimeout: "kill", autoResume: false },
  });
  expect(report.options.network).toEqual({ denyOut: DENY_ALL, allowPublicTraffic: false });
  expect(Object.fromEntries(report.enforcement.map((row) => [row.field, row.status]))).toEqual({
    ...{ image: "enforced", timeout: "enforced", egress: "enforced", mounts: "enforced" },
    ...{ secrets: "enforced", cpu: "partial", memory: "partial", ingress: "partial" },
    ...{ capabilities: "partial", root: "partial" },
  });
});

describe("egress", () => {
  it.each([
    [["API.Example.test."], ["api.example.test"], "partial", "DNS is open"],
    [["*.example.test"], ["*.example.test"], "partial", "DNS is open"],
    [["a.test", "*.b.test"], ["a.test", "*.b.test"], "partial", "a wildcard needs a resolver"],
    [["bücher.test"], ["xn--bcher-kva.test"], "partial", "DNS is open"],
    [["a.test:443"], ["a.test"], "partial", "80 and 443 always open together"],
    [["a.test:80", "a.test:443"], ["a.test"], "partial", /a boot reports which$/],
    [["a.test:*"], ["a.test"], "partial", "no other port"],
    [["203.0.113.9/24:*"], ["203.0.113.0/24"], "enforced", "DNS included"],
    [
      ["::ffff:203.0.113.9/128", "203.0.113.0/24:*"],
      ["203.0.113.9", "203.0.113.0/24"],
      "enforced",
      "DNS",
    ],
  ])("%j is sent as %j, with deny-all", async (hosts, allowOut, status, reason) => {
    const { code, options, row } = await planEgress(...hosts);
    const dnsServers = allowOut.every((host) => /^[^*]+test$/.test(host)) ? [] : undefined;
    expect(options.network).toEqual({
      allowOut,
      denyOut: DENY_ALL,
      dnsServers,
      allowPublicTraffic: false,
    });
    expect(row("egress")).toMatchObject({ status, reason: expect.stringMatching(reason) });
    expect(code).toBe(0);
  });

  it("is open only for an empty list, and inbound traffic stays closed", async () => {
    const { options } = await planEgress();
    expect(options.allowInternetAccess).toBe(true);
    expect(options.network).toEqual({ allowPublicTraffic: false });
  });

  it.each(["db.test:5432", "203.0.113.9", "203.0.113.9:443", "10.0.0.1:*", "[2001:db8::1]:*"])(
    "%s cannot be kept, so the plan is shown and refused",
    async (host) => {
      const { code, approved, options, row } = await planEgress(host);
      expect([code, approved, row("egress")?.status]).toEqual([1, false, "unsupported"]);
      expect(options.network).toMatchObject({ denyOut: DENY_ALL });
    },
  );

  it("stays off when no entry can be sent", async () => {
    const { options } = await planEgress("10.0.0.1:*");
    expect(options.allowInternetAccess).toBe(false);
    expect(options.network).not.toHaveProperty("allowOut");
  });

  it("stays closed when a lifted rule leaves a list of unreadable entries", async () => {
    const config = { rules: { "egress-invalid-entry": "off" } };
    const root = rootWith({ trustEnvelope: egressTo("git.test/team") }, { config });
    const { report } = await reportOf<PlanReport>(root, ["plan", "subject"]);
    expect(report.options.allowInternetAccess).toBe(false);
  });

  it("is not opened by an accepted gap", async () => {
    const acceptedGaps = [{ field: "egress", reason: "The address is ours on every port." }];
    const { code, options, row } = await planOf(
      { trustEnvelope: { ...egressTo("203.0.113.9:443"), acceptedGaps } },
      ["gap:egress", "egress:*"],
    );
    expect([code, row("egress")?.accepted]).toEqual([0, true]);
    expect(options.network).toMatchObject({ allowOut: ["203.0.113.9"], denyOut: DENY_ALL });
  });
});

it("keeps public traffic off with an ingress port", async () => {
  const { options } = await planOf({ trustEnvelope: { ingressPorts: [3000] } }, ["ingress:3000"]);
  expect(options.network).toMatchObject({ allowPublicTraffic: false });
});

it.each([
  [undefined, "base", "enforced"],
  [{ source: "ours", tag: "latest" }, "ours", "enforced"],
  [{ source: "ours", tag: "v2" }, "ours:v2", "enforced"],
  [{ source: "ours", digest: `sha256:${"0".repeat(64)}` }, "ours", "partial"],
])("boots %j as the template %s", async (baseImage, template, status) => {
  const { options, row } = await planOf({ baseImage });
  expect([options.template, row("image")?.status]).toEqual([template, status]);
});

it("accounts for disk and processes when they are set", async () => {
  const { code, row } = await planOf({ compute: { diskMb: 1024, maxProcesses: 64 } });
  expect([code, row("disk")?.status, row("processes")?.status]).toEqual([
    1,
    "partial",
    "unsupported",
  ]);
});

it("prices the size at the list price, not at the estimate", async () => {
  const compute = { cpu: 4, memoryMb: 2048, timeoutSeconds: 1800, estimatedHourlyCost: 0 };
  expect((await planOf({ baseImage: { source: "own" }, compute })).cost).toMatchObject({
    hourly: 0.234,
    worstCase: 0.117,
  });
});

it.each([
  ["cpu", [1, 2, 32], [0.5, 3, 34]],
  ["memoryMb", [128, 8192], [126, 513]],
  ["timeoutSeconds", [1, 86_400], [86_401]],
])("accepts the %s that E2B does", async (name, accepted, rejected) => {
  const rulesAt = (value: number) =>
    rulesFor({ baseImage: { source: "own" }, compute: { estimatedHourlyCost: 10, [name]: value } });
  for (const value of accepted) expect(await rulesAt(value)).toEqual([]);
  for (const value of rejected) expect(await rulesAt(value)).toEqual(["runtime-limit"]);
});

it.each(["text", "json"])("shows a slot's name and never its value, as %s", async (format) => {
  const env = { GH_TOKEN: "plainly-fake-value", E2B_API_KEY: "plainly-fake-key" };
  const args = ["plan", "e2b-github", "--format", format];
  const { code, stdout, stderr } = await sandpact(folderWith(), args, env);
  expect([code, stdout]).toEqual([0, expect.stringContaining("secret:GH_TOKEN")]);
  expect(stdout + stderr).not.toContain("plainly-fake");
});

it("sends env at create, and no slot", async () => {
  const changes = { env: { CI: "1" }, trustEnvelope: { secretSlots: ["DEPLOY_TOKEN"] } };
  const { code, approved, options } = await planOf(changes);
  expect([code, approved, options.envs]).toEqual([1, false, { CI: "1" }]);
  expect(JSON.stringify(options)).not.toContain("DEPLOY_TOKEN");
});

it("gives no options for a faulty template", async () => {
  const plan = await planOf({ trustEnvelope: { capAdd: ["SYS_ADMIN"] } });
  expect(plan).toMatchObject({ code: 1, findings: [{ rule: "capability-forbidden" }] });
  expect(plan).not.toHaveProperty("options");
});
