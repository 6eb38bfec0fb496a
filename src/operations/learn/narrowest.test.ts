import fc from "fast-check";
import { expect, it } from "vitest";
import { stringify } from "yaml";
import { folderWith, templateData, writeFiles } from "../../../test/support/files.js";
import { Bound } from "../../envelope/bound.js";
import { excess, excessGrants } from "../../envelope/envelope.js";
import { formatGrants, type Grant, parseGrant } from "../../envelope/grant.js";
import { perPort } from "../../envelope/target.js";
import type { RunRecord } from "../../generated/types.js";
import { locatorFor, selectTemplate } from "../../project/select.js";
import { envelopeOf } from "../../runtimes/planned.js";
import { digestOf } from "../../workspace/runs/record.js";
import { narrowest } from "./narrowest.js";
import { observed } from "./observed.js";

const ENTRIES = ["*", "a.test", "b.test:443", "*.a.test", "*.a.test:*", "198.51.100.0/24"];
const HOSTS = ["a.test", "b.test", "x.a.test", "git.test", "198.51.100.7"];
const RULES = ["GET", "POST"].flatMap((method) =>
  ["/a", "/b/**"].map((path) => ({ host: "git.test", methods: [method], paths: [path] })),
);

const templates = fc
  .record({
    memoryMb: fc.constantFrom(256, 512),
    isOn: fc.boolean(),
    hosts: fc.subarray(ENTRIES, { maxLength: 3 }),
    rules: fc.subarray(RULES),
    brokered: fc.subarray(["a.test", "git.test"]),
    setup: fc.subarray(ENTRIES, { maxLength: 2 }),
    secretSlots: fc.subarray(["ONE", "TWO"]),
    ingressPorts: fc.subarray([3000]),
    capAdd: fc.subarray(["CHOWN", "KILL"]),
    allowRoot: fc.boolean(),
    mount: fc.constantFrom("readOnlyMounts", "writableMounts"),
    fromHost: fc.boolean(),
  })
  .map(({ memoryMb, isOn, hosts, rules, brokered, setup, mount, fromHost, ...rest }) =>
    templateData("t", {
      runtime: "docker",
      compute: { memoryMb },
      preinstalledTools: [{ name: "node", fromHost }],
      setup: { run: "true", allowedEgressDomains: setup },
      trustEnvelope: {
        ...{ ...rest, allowHostMounts: true, [mount]: ["/srv/data"] },
        ...{ allowNetworkEgress: isOn, allowedEgressDomains: hosts },
        allowedRequests: hosts.includes("*") ? [] : rules,
        brokeredSecrets: brokered.map((host) => ({ name: "KEY", hosts: [host] })),
      },
    }),
  );

const connections = fc.array(
  fc.record({
    host: fc.constantFrom(...HOSTS, "*", "*.a.test", '"\n- evil.test'),
    port: fc.constantFrom(80, 443, 8443),
    allowed: fc.boolean(),
    count: fc.constant(1),
    setup: fc.constantFrom(true as const, undefined),
  }),
);
const requests = fc.subarray(
  RULES.map(({ host, methods, paths }) => `request:${methods}:${host}${paths}`),
);

const record = (more: Partial<RunRecord>): RunRecord => ({
  ...{ formatVersion: 1, id: "r1", template: "t", runtime: "docker", base: null },
  ...{ exitCode: 0, patch: null, savedAt: "", ...more },
});

it("never widens, grants no connection that was not made, and covers each that was", () => {
  const cwd = folderWith();
  const load = (data: object) => {
    writeFiles(cwd, { "templates/t/template.yaml": stringify(data) });
    const { template } = selectTemplate(locatorFor({ cwd }), "t");
    expect(template.problems).toEqual([]);
    return template;
  };
  const runs = fc.array(fc.tuple(templates, connections, requests), { minLength: 1, maxLength: 2 });
  const property = fc.property(templates, runs, (data, drawn) => {
    const today = load(data);
    const seen = drawn.map(([then, connections, used]) => {
      const { grants, limits = {} } = envelopeOf(load(then));
      const ranUnder = { grants: formatGrants(grants), limits, used, setup: digestOf("true") };
      return observed(record({ connections, ranUnder }));
    });
    const learned = envelopeOf(load({ ...data, ...narrowest(today, seen).fields }));
    const had = seen.flatMap(({ grants }) => grants);
    const memoryMb = Math.max(...seen.map(({ limits }) => limits.memoryMb ?? 0));
    expect(excess(learned, envelopeOf(today))).toEqual([]);
    expect(excess(learned, { grants: had, limits: { memoryMb } })).toEqual([]);

    const made = drawn.flatMap(([, connections, used]) => [
      ...used,
      ...connections
        .filter(({ allowed, host }) => allowed && HOSTS.includes(host))
        .map(({ host, port, setup }) => `${setup ? "setup:" : ""}egress:${host}:${port}`),
    ]);
    const ofNetwork = learned.grants.flatMap((grant): Grant[] => {
      if ("target" in grant) return perPort(grant.target).map((target) => ({ ...grant, target }));
      return grant.kind === "request" ? [grant] : [];
    });
    expect(made).toEqual(expect.arrayContaining(formatGrants(ofNetwork)));
    const bounds = [new Bound(had), new Bound(envelopeOf(today).grants)];
    const owed = made
      .filter((text) => text !== "egress:git.test:443")
      .map((text) => parseGrant(text) as Grant)
      .filter((grant) => bounds.every((bound) => bound.covers(grant)));
    expect(excessGrants(owed, learned.grants)).toEqual([]);
  });
  fc.assert(property, { seed: 15, numRuns: 80 });
});

it.each([
  ["its connections were not recorded", {}],
  ["does not see the connections on docker", { connections: [], connectionsMissing: "unseen" }],
  ["more hosts than its record holds", { connections: [], connectionsMissing: "allowed" }],
] as [string, Partial<RunRecord>][])("does not take silence for no use: %s", (why, more) => {
  const ranUnder = { grants: ["egress:*"], limits: {}, used: [] };
  expect(() => observed(record({ ranUnder, ...more }))).toThrow(why);
});
