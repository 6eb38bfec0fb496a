import fc from "fast-check";
import { expect, it } from "vitest";
import { formatHostPath, type HostPath, parseHostPath } from "../../src/envelope/host-path.js";
import { parseTarget, type Target } from "../../src/envelope/target.js";
import type { FieldEnforcement, Plan } from "../../src/runtimes/runtime.js";
import type { Spec } from "../../src/runtimes/spec.js";
import { closedSpec } from "./contract.js";

/** What a provider would make of some create options. Write it from its documentation, not from the plan. */
export interface Reading {
  allows(host: string, port: number): boolean;
  readonly mounts: readonly { readonly hostPath: string; readonly writable: boolean }[];
  /** The names of the secrets that the options put inside. */
  readonly secrets: readonly string[];
  /** Whether a host that it allows gets this HTTPS request. Without this, it gets every one. */
  passes?(host: string, method: string, path: string): boolean;
  /** Each header that is set to a secret outside the sandbox, in lower case. */
  readonly brokered?: readonly { readonly host: string; readonly header: string }[];
}

const NAMES = ["a.test", "x.a.test", "y.x.a.test", "xa.test", "b.test"];
const ADDRESSES = ["198.51.100.7", "198.51.100.200", "203.0.113.1"];
/** No entry below stands for it, not even `*`. */
export const PRIVATE_ADDRESS = "10.0.0.5";
const PORTS = [22, 80, 443, 8443];

/** Each entry's host, with the sampled hosts that it stands for. */
const HOSTS: Readonly<Record<string, readonly string[]>> = {
  "*": [...NAMES, ...ADDRESSES],
  "a.test": ["a.test"],
  "b.test": ["b.test"],
  "*.a.test": ["x.a.test", "y.x.a.test"],
  "*.x.a.test": ["y.x.a.test"],
  "198.51.100.7": ["198.51.100.7"],
  "198.51.100.0/24": ["198.51.100.7", "198.51.100.200"],
};
const SUFFIXES: Readonly<Record<string, readonly number[]>> = {
  "": [80, 443],
  ":443": [443],
  ":8443": [8443],
  ":*": PORTS,
};

/** Each rule's path, with the sampled paths that it stands for. */
const PATHS: Readonly<Record<string, readonly string[]>> = {
  "/**": ["/", "/a", "/a/b", "/ab", "/a.b", "/axb"],
  "/a": ["/a"],
  "/a/**": ["/a", "/a/b"],
  "/a.b": ["/a.b"],
};
const METHODS = ["GET", "HEAD", "POST"];

const allowlists = fc.array(
  fc.tuple(fc.constantFrom(...Object.keys(HOSTS)), fc.constantFrom(...Object.keys(SUFFIXES))),
  { maxLength: 3 },
);
type Entries = readonly [host: string, suffix: string][];

const targetsOf = (entries: Entries) =>
  entries.map(([host, suffix]) => parseTarget(host + suffix) as Target);

const listing = (entries: Entries) => (host: string, port: number) =>
  entries.some(
    ([entry, suffix]) =>
      HOSTS[entry]?.includes(host) && (entry + suffix === "*" || SUFFIXES[suffix]?.includes(port)),
  );

const templates = fc.record({
  rules: fc.array(
    fc.record({
      host: fc.constantFrom("a.test", "b.test"),
      method: fc.constantFrom(...METHODS),
      path: fc.constantFrom(...Object.keys(PATHS)),
    }),
    { maxLength: 3 },
  ),
  brokeredHosts: fc.subarray(["a.test", "x.a.test"]),
  entries: allowlists,
  setupEntries: fc.option(allowlists),
  mounts: fc.uniqueArray(
    fc.record({
      hostPath: fc.constantFrom("/srv/a", "/srv/a/b", "./data"),
      writable: fc.boolean(),
    }),
    {
      selector: ({ hostPath }) => hostPath,
    },
  ),
  secretSlots: fc.subarray(["A_TOKEN", "B_TOKEN"]),
});

/** No plan's options allow a host, a request, a mount or a secret that the template does not, unless it names that gap. */
export function planAllowsNoMore<Options extends object>(
  plan: (spec: Spec) => Plan<Options>,
  read: (options: Options) => Reading,
  base: Partial<Spec> = {},
): void {
  function expectOnlyOwnHosts(setupEntries: Entries, spec: Spec) {
    const { options, enforcement } = plan(spec);
    // A plan with no row for set-up gives it no host.
    if ((enforcement.setup?.status ?? "unsupported") === "unsupported") return;
    const inSetup = read(asInSetup(options));
    const { egress } = plan({ ...spec, egress: targetsOf(setupEntries) }).enforcement;
    expect(hostsBeyond(listing(setupEntries), inSetup, egress)).toEqual([]);
    expect(inSetup.brokered ?? []).toEqual([]);
  }

  it("allows no host, request, mount or secret beyond the template, unless the plan names the gap", () => {
    const property = fc.property(templates, (template) => {
      const { entries, setupEntries, mounts, secretSlots } = template;
      const isListed = listing(entries);
      // No plan is made of a void rule, or of a secret whose host is out of reach.
      const rules = template.rules.filter(({ host }) => !isListed(host, 443));
      const isGranted = (host: string, port: number) =>
        isListed(host, port) || (port === 443 && rules.some((rule) => rule.host === host));
      const brokered = template.brokeredHosts
        .filter((host) => isGranted(host, 443))
        .map((host) => ({ host, header: "x-key" }));
      const spec = closedSpec({
        ...base,
        secretSlots,
        requests: rules.map((rule) => ({ ...rule, port: 443 })),
        brokered: brokered.map((to) => ({ ...to, port: 443, name: "C_TOKEN", scheme: "raw" })),
        egress: targetsOf(entries),
        ...(setupEntries && {
          setup: { run: "", egress: targetsOf(setupEntries), cacheKey: [], cachePaths: [] },
        }),
        mounts: mounts.map(({ hostPath, writable }, index) => ({
          path: parseHostPath(hostPath) as HostPath,
          guestPath: `/mnt/${index}`,
          mode: writable ? "rw" : "ro",
        })),
      });
      const { options, enforcement } = plan(spec);
      const reading = read(options);

      // So set-up's hosts are closed to the work.
      if (enforcement.egress.status !== "unsupported")
        expect(hostsBeyond(isGranted, reading, enforcement.egress)).toEqual([]);

      if (setupEntries) expectOnlyOwnHosts(setupEntries, spec);

      // A plan with no row for rules does not support them.
      const keepsRules = (enforcement.requests?.status ?? "unsupported") !== "unsupported";
      if (keepsRules && enforcement.egress.status !== "unsupported")
        expect(requestsBeyond(rules, reading)).toEqual([]);
      expect(brokered).toEqual(expect.arrayContaining([...(reading.brokered ?? [])]));

      // An accepted gap excuses a missing mount or secret, never one that was not asked for.
      const asked = spec.mounts.map(({ path, mode }) => ({
        hostPath: formatHostPath(path),
        writable: mode === "rw",
      }));
      expect(asked).toEqual(expect.arrayContaining([...reading.mounts]));
      expect(secretSlots).toEqual(expect.arrayContaining([...reading.secrets]));
    });
    fc.assert(property, { seed: 6, numRuns: 300 });
  });
}

/** Each option that set-up has in place of one of the work's. */
const IN_SETUP = {
  proxyAllowsInSetup: "proxyAllows",
  setupNetworkPolicy: "networkPolicy",
  setupNetwork: "network",
};

function asInSetup<Options extends object>(options: Options): Options {
  const given: Record<string, object | undefined> = { ...(options as object) };
  const swapped = Object.entries(IN_SETUP).flatMap(([own, replaced]) =>
    given[own] ? [[replaced, given[own]]] : [],
  );
  // E2B's update also holds allowInternetAccess.
  return { ...options, ...given.setupNetwork, ...Object.fromEntries(swapped) };
}

function hostsBeyond(
  isGranted: (host: string, port: number) => boolean,
  { allows }: Reading,
  { concedes }: FieldEnforcement,
): string[] {
  const isNamedShortfall = (host: string, port: number) =>
    port === 80 && isGranted(host, 443) && concedes?.includes("80-beside-443");
  return [...NAMES, ...ADDRESSES, PRIVATE_ADDRESS].flatMap((host) =>
    PORTS.filter(
      (port) => allows(host, port) && !isGranted(host, port) && !isNamedShortfall(host, port),
    ).map((port) => `${host}:${port}`),
  );
}

function requestsBeyond(
  rules: readonly { host: string; method: string; path: string }[],
  { allows, passes = () => true }: Reading,
): string[] {
  const isRuledIn = (host: string, method: string, path: string) =>
    rules.some(
      (rule) => rule.host === host && rule.method === method && PATHS[rule.path]?.includes(path),
    );
  return rules
    .filter(({ host }) => allows(host, 443))
    .flatMap(({ host }) =>
      METHODS.flatMap((method) =>
        (PATHS["/**"] ?? [])
          .filter((path) => passes(host, method, path) && !isRuledIn(host, method, path))
          .map((path) => `${method} ${host}${path}`),
      ),
    );
}
