import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { AddressSet, intervalOf, PUBLIC_ADDRESSES, parseRange } from "../src/envelope/address.js";
import { ANYWHERE } from "../src/envelope/target.js";
import type { AuditReport, PlanReport } from "../src/generated/types.js";
import type { Manifests, NameMatch } from "../src/runtimes/kubernetes/manifests.js";
import { objectName, planKubernetes } from "../src/runtimes/kubernetes/plan.js";
import { reportOf, sandpact } from "./support/cli.js";
import { closedSpec } from "./support/contract.js";
import { type Changes, egressTo, folderWith, gateFile, templateFiles } from "./support/files.js";
import { planAllowsNoMore, type Reading } from "./support/plan-property.js";
import { hostMatches } from "./support/proxy-reading.js";
import { rulesIn } from "./support/validated.js";

const runtime = "kubernetes";
const cilium = { cilium: true };

function rootWith(changes: Changes, grants: string[] = []): string {
  return folderWith({
    ...templateFiles("pod", { runtime, ...changes }),
    ...(grants.length > 0 && gateFile("pod", grants, { header: { runtime } })),
  });
}

const yamlIn = (root: string, id = "pod") => sandpact(root, ["plan", id, "--format", "yaml"]);

/** To Cilium, `*` stays within a label and a leading `**.` is one label or more. */
function matches(match: NameMatch, host: string): boolean {
  if ("matchName" in match) return match.matchName === host;
  const source = match.matchPattern.replaceAll(".", "\\.").replace(/^\*\*|\*/g, (stars) => {
    return stars === "*" ? "[a-z0-9-]*" : "[a-z0-9.-]+";
  });
  return new RegExp(`^${source}$`).test(host);
}

/** Policies add up, and a list that is empty or absent means everything. */
function read({ items }: Manifests): Reading {
  const some = <Item>(list: readonly Item[] | undefined, test: (item: Item) => boolean) =>
    !list?.length || list.some(test);
  const allows = (host: string, port: number) =>
    items.some((item) => {
      const address = host.endsWith(".test") ? "192.0.2.1" : host;
      const isIn = ({ cidr, except = [] }: { cidr: string; except?: readonly string[] }) =>
        !cidr.includes(":") &&
        hostMatches(cidr, address) &&
        !except.some((range) => hostMatches(range, address));
      if (item.kind === "NetworkPolicy") {
        return item.spec.egress.some(
          ({ to, ports }) =>
            some(ports, (each) => each.port === port) &&
            some(to, (peer) => "ipBlock" in peer && isIn(peer.ipBlock)),
        );
      }
      if (item.kind === "Pod") return false;
      return item.spec.egress.some(
        ({ toEndpoints, toFQDNs, toPorts }) =>
          !toEndpoints &&
          some(toFQDNs, (match) => matches(match, host)) &&
          some(toPorts, ({ ports }) => some(ports, (each) => Number(each.port) === port)),
      );
    });
  const text = JSON.stringify(items);
  return {
    allows,
    mounts: (text.match(/"hostPath".*?}/g) ?? []).map((hostPath) => ({ hostPath, writable: true })),
    secrets: text.match(/\w+_TOKEN|"secret\w*"/g) ?? [],
  };
}

describe("without Cilium", () => planAllowsNoMore(planKubernetes, read));
describe("with Cilium", () => planAllowsNoMore(planKubernetes, read, { options: cilium }));

it("gives Cilium a wildcard of any depth, and lets only the allowed names be looked up", async () => {
  const root = rootWith({ runtimeOptions: cilium, trustEnvelope: egressTo("*.a.test") }, [
    "egress:*.a.test",
  ]);
  const manifests = parse((await yamlIn(root)).stdout);
  const allowed = ["a.test", "x.a.test", "y.x.a.test", "xa.test"].filter((host) =>
    read(manifests).allows(host, 443),
  );
  expect(allowed).toEqual(["x.a.test", "y.x.a.test"]);
  expect(manifests.items[1].spec.egress[0].toPorts[0].rules.dns).toEqual([
    { matchPattern: "**.a.test" },
  ]);
});

it("opens exactly the public addresses for open egress", () => {
  const setOf = (cidrs: readonly string[] = []) =>
    new AddressSet(cidrs.flatMap((cidr) => parseRange(cidr) ?? []).map(intervalOf));
  const opened = planKubernetes(closedSpec({ egress: [ANYWHERE] }))
    .options.items.flatMap((item) => (item.kind === "NetworkPolicy" ? item.spec.egress : []))
    .flatMap(({ to }) => to.flatMap((peer) => ("ipBlock" in peer ? peer.ipBlock : [])))
    .flatMap(({ cidr, except }) => setOf([cidr]).without(setOf(except)).intervals);
  expect(opened).toEqual(PUBLIC_ADDRESSES.intervals);
});

it("gives each id a valid name of its own", () => {
  const long = "x".repeat(99);
  const names = ["a-b", "a_b", "a.b", "A-b", "a-", `${long}a`, `${long}b`].map(objectName);
  expect(new Set(names).size).toBe(names.length);
  for (const name of names) expect(name).toMatch(/^[a-z][a-z0-9-]{0,61}[a-z0-9]$/);
});

// https://github.com/opensandbox-group/OpenSandbox/issues/1315
it("refuses a host allowlist that the runtime cannot enforce, and drops no field", async () => {
  const root = rootWith({ trustEnvelope: egressTo("api.test") }, ["egress:api.test"]);
  const { code, report } = await reportOf<PlanReport>(root, ["plan", "pod"]);
  expect(code).toBe(1);
  expect(report.findings).toMatchObject([
    { rule: "runtime-unsupported", message: expect.stringContaining("egress") },
  ]);
  expect(report.enforcement.map(({ field, status }) => `${field} ${status}`)).toEqual(
    "image cpu memory timeout egress ingress mounts secrets capabilities root"
      .split(" ")
      .map((field) => `${field} ${field === "egress" ? "unsupported" : "enforced"}`),
  );
  expect((await sandpact(root, ["boot", "pod", "--canary=http://127.0.0.1:1"])).code).toBe(1);
});

it.each<[string, Changes]>([
  ["runtime-limit", { compute: { cpu: 0.0625 } }],
  ["runtime-unsupported", { compute: { maxProcesses: 64 } }],
  ["runtime-option", { runtimeOptions: { namespace: "Not A Name" } }],
  ["runtime-option", { runtimeOptions: { hostNetwork: true } }],
])("reports %s for %j", async (rule, changes) => {
  expect(await rulesIn(templateFiles("pod", { runtime, ...changes }))).toEqual([rule]);
});

describe("plan --format yaml", () => {
  it.each(["kubernetes-default", "e2b-default", "docker-default"])(
    "prints the options of %s",
    async (id) => {
      const root = folderWith();
      const { code, stdout } = await yamlIn(root, id);
      const { report } = await reportOf<PlanReport>(root, ["plan", id]);
      expect([code, parse(stdout, { version: "1.1" })]).toEqual([0, report.options]);
    },
  );

  it.each<[string, Changes, string[]?]>([
    ["gate-unapproved", { trustEnvelope: { secretSlots: ["A_TOKEN"] } }],
    ["runtime-unsupported", { trustEnvelope: egressTo("api.test") }, ["egress:api.test"]],
    ["schema-unknown-key", { privileged: true }],
  ])("prints nothing, and %s on stderr", async (rule, changes, grants) => {
    expect(await yamlIn(rootWith(changes, grants))).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(`[${rule}]`),
    });
  });

  const hosts = ["*.a.test:443", "198.51.100.0/24:*", "b.test:8443"];
  it.each<[object, string[], string[]?]>([
    [{}, []],
    [{ secretSlots: ["A_TOKEN"] }, ["secret:A_TOKEN"], []],
    [{ allowRoot: true, capAdd: ["CHOWN"] }, ["cap:CHOWN", "root"]],
    // The second is the public IPv6 addresses, which the first covers.
    [egressTo(), ["egress:*"], ["egress:*", "egress:[2000::/3]:*"]],
    [egressTo(...hosts), hosts.map((host) => `egress:${host}`)],
  ])(
    "of %j shows an audit no more than is granted",
    async (trustEnvelope, grants, shown = grants) => {
      const { stdout } = await yamlIn(rootWith({ runtimeOptions: cilium, trustEnvelope }, grants));
      const { report } = await reportOf<AuditReport>(folderWith({ "pod.yaml": stdout }), ["audit"]);
      expect(report.sandboxes.map((sandbox) => sandbox.grants)).toEqual([shown]);
    },
  );
});
