import type { Destination, NetworkPolicy } from "microsandbox";
import { expect, it } from "vitest";
import { closedSpec } from "../../../test/support/contract.js";
import { planAllowsNoMore } from "../../../test/support/plan-property.js";
import { hostMatches } from "../../../test/support/proxy-reading.js";
import { parseTarget, type Target } from "../../envelope/target.js";
import { planMicrosandbox } from "./plan.js";

function matches(destination: Destination, host: string): boolean {
  if (destination.kind === "domain") return host === destination.domain;
  if (destination.kind === "domainSuffix") return `.${host}`.endsWith(`.${destination.suffix}`);
  if (destination.kind === "cidr") return hostMatches(destination.cidr, host);
  return destination.kind === "any" || (destination.group === "public" && hostMatches("*", host));
}

/** As microsandbox documents it: the first match wins, and no ports means all. */
function allows(policy: NetworkPolicy | null, host: string, port: number): boolean {
  const rule = policy?.rules.find(
    ({ direction, destination, ports }) =>
      direction !== "ingress" &&
      matches(destination, host) &&
      (ports.length === 0 || ports.some(({ start, end }) => start <= port && port <= end)),
  );
  return (rule?.action ?? policy?.defaultEgress) === "allow";
}

planAllowsNoMore(planMicrosandbox, ({ network, volumes, envs }) => ({
  allows: (host, port) => allows(network, host, port),
  mounts: volumes.map(({ hostPath, readonly }) => ({ hostPath, writable: !readonly })),
  secrets: Object.keys(envs).filter((name) => name.endsWith("_TOKEN")),
}));

const planFor = (...entries: string[]) =>
  planMicrosandbox(closedSpec({ egress: entries.map((entry) => parseTarget(entry) as Target) }));

it.each([
  [["*.a.test"], "a.test", false],
  [["*.a.test"], "x.a.test", true],
  [["*.a.test", "a.test"], "a.test", true],
  [["*.x.a.test", "*.a.test"], "x.a.test", true],
  [["*.a.test", "*"], "a.test", true],
])("with %j, allows %s: %s", (entries, host, expected) => {
  expect(allows(planFor(...entries).options.network, host, 443)).toBe(expected);
});

it("names a suffix that microsandbox refuses, and then has no network", () => {
  const target: Target = { host: { kind: "subdomains", name: "test" }, port: "web" };
  expect(planMicrosandbox(closedSpec({ egress: [target] }))).toMatchObject({
    options: { network: null },
    enforcement: { egress: { status: "unsupported" } },
  });
});

it("shows a fraction of a CPU as asked and as granted", () => {
  const plan = planMicrosandbox(closedSpec({ compute: { ...closedSpec().compute, cpu: 1.5 } }));
  expect(plan).toMatchObject({
    limits: { cpu: 2 },
    enforcement: {
      cpu: { status: "partial", reason: expect.stringContaining("1.5 vCPU asked, 2 vCPU granted") },
    },
  });
});

it.each(["/", "./rootfs", "../disk.qcow2", ".", "~/rootfs"])(
  "refuses the host path %s as an image",
  (source) => {
    expect(planMicrosandbox(closedSpec({ image: { source } })).enforcement.image.status).toBe(
      "unsupported",
    );
  },
);
