import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Envelope, excess, excessName } from "./envelope.js";
import { type Grant, parseGrant } from "./grant.js";
import { Invalid } from "./invalid.js";
import { unusedGrants } from "./unused.js";

function grant(text: string): Grant {
  const parsed = parseGrant(text, { wildcards: true });
  if (parsed instanceof Invalid) throw new Error(`${text} ${parsed.reason}`);
  return parsed;
}

const grants = (words: string) => words.split(" ").filter(Boolean).map(grant);

describe("excess", () => {
  test.each([
    // [grant, bound, whether the bound covers it]
    ["egress:a.test:443", "egress:a.test", true],
    ["egress:a.test", "egress:a.test:443", false],
    ["egress:a.test", "egress:a.test:80 egress:*.test:443", true],
    ["egress:a.test:22", "egress:a.test", false],
    ["egress:a.test:*", "egress:a.test", false],
    ["egress:x.y.a.test", "egress:*.a.test", true],
    ["egress:a.test", "egress:*.a.test", false],
    ["egress:xa.test", "egress:*.a.test", false],
    ["egress:*.a.test", "egress:a.test egress:x.a.test", false],
    ["egress:10.0.0.0/24", "egress:10.0.0.0/25 egress:10.0.0.128/25", true],
    ["egress:10.0.0.0/24", "egress:10.0.0.0/25 egress:10.0.0.128/25:443", false],
    ["egress:[2001:db8::1]:443", "egress:2001:db8::/32", true],
    ["egress:::1", "egress:0.0.0.0/0", false],
    ["egress:a.test", "egress:0.0.0.0/0 egress:::/0", false],
    ["egress:203.0.113.7:22", "egress:*", true],
    ["egress:127.0.0.1", "egress:*", false],
    ["egress:::ffff:10.0.0.1", "egress:*", false],
    ["egress:169.254.0.0/16", "egress:*", false],
    ["egress:*", "egress:*:443", false],
    ["mount:ro:/data/x", "mount:rw:/data", true],
    ["mount:rw:/data", "mount:ro:/data", false],
    ["mount:ro:/database", "mount:ro:/data", false],
    ["mount:ro:/data/../etc", "mount:ro:/data", false],
    ["mount:ro:../x", "mount:ro:.", false],
    ["mount:ro:./x", "mount:ro:..", true],
    ["mount:ro:~/x", "mount:ro:/home mount:ro:.", false],
    ["mount:ro:~/x", "mount:ro:/", true],
    ["secret:A", "secret:a", false],
    ["secret:A", "secret:*", true],
    ["request:GET:a.test/a", "request:GET:a.test:443/a/**", true],
    ["request:GET:a.test/ab", "request:GET:a.test/a/**", false],
    ["request:GET:a.test/a%2Fb", "request:GET:a.test/a/**", false],
    ["request:get:a.test/%61", "request:GET:a.test/a", true],
    ["request:HEAD:a.test/a", "request:GET:a.test/**", false],
    ["request:GET:a.test:8443/a", "egress:a.test", false],
    ["egress:a.test:443", "request:GET:a.test/**", false],
    ["broker:A@a.test", "broker:A@a.test:443/Authorization", true],
    ["broker:A@a.test/x-key", "broker:*", true],
    ["broker:A@a.test", "secret:*", true],
    ["broker:A@a.test", "egress:*", false],
    ["secret:A", "broker:*", false],
    ["cap:cap_chown", "cap:CHOWN", true],
    ["root", "cap:* gap:*", false],
  ])("%s within [%s]: %s", (one, bound, isCovered) => {
    expect(excess({ grants: grants(one) }, { grants: grants(bound) })).toHaveLength(
      isCovered ? 0 : 1,
    );
  });

  test.each<[Partial<Envelope>, string[]]>([
    [{ limits: { cpu: 2, diskMb: 9, memoryMb: 1e6 }, isolation: "vm" }, []],
    [{ limits: { cpu: 2.5, diskMb: 10 }, isolation: "container" }, ["limit:cpu"]],
    [{ limits: { cpu: 1 }, isolation: "process" }, ["limit:diskMb", "isolation"]],
    [{}, ["limit:cpu", "limit:diskMb", "isolation"]],
  ])("%j exceeds its limits by %j", (envelope, names) => {
    const bound: Envelope = { grants: [], limits: { cpu: 2, diskMb: 10 }, isolation: "container" };
    expect(excess({ grants: [], ...envelope }, bound).map(excessName)).toEqual(names);
  });
});

test.each([
  ["egress:a.test secret:A", "egress:a.test:443", "secret:A"],
  ["egress:a.test:80 egress:a.test:443 egress:a.test:22", "egress:a.test", "egress:a.test:22"],
  [
    "egress:10.0.0.0/25 egress:10.0.0.128/25 egress:10.0.1.0/25",
    "egress:10.0.0.0/24",
    "egress:10.0.1.0/25",
  ],
])("of [%s], [%s] leaves [%s] unused", (bound, used, unused) => {
  expect(unusedGrants(grants(bound), grants(used))).toEqual(grants(unused));
});

// The oracle: what a grant's text allows, worked out on strings, with none of the product's code.

/** Without a method it is a bare connection, which may carry anything. */
type Connection = { host: string; port: number; method?: string; url?: string };
type Request =
  | Connection
  | { path: string; write: boolean }
  | { secret: string; host: string; port: number; header: string }
  | { other: string };

const toBits = (address: string) =>
  address
    .split(".")
    .map((byte) => Number(byte).toString(2).padStart(8, "0"))
    .join("");
const isAddress = (host: string) => /^\d/.test(host);

function hostAllows(pattern: string, host: string): boolean {
  if (pattern === "*") return !/^(?:10|127)\./.test(host);
  if (isAddress(pattern) !== isAddress(host)) return false;
  if (!isAddress(host))
    return pattern.startsWith("*.") ? host.endsWith(pattern.slice(1)) : host === pattern;
  const [address = "", prefix = "32"] = pattern.split("/");
  return toBits(host).startsWith(toBits(address).slice(0, Number(prefix)));
}

function ruleAllows(text: string, { host, port, method, url }: Connection): boolean {
  const start = `request:${method}:${host}${port === 443 ? "" : `:${port}`}/`;
  if (!text.startsWith(start)) return false;
  const path = text.slice(start.length - 1);
  return path.endsWith("/**") ? `${url}/`.startsWith(path.slice(0, -2)) : url === path;
}

function allows(text: string, request: Request): boolean {
  const [kind, first = "", second] = text.split(":");
  if ("other" in request) return text === request.other;
  if ("path" in request) {
    const isInside = second === "/" || `${request.path}/`.startsWith(`${second}/`);
    return kind === "mount" && isInside && (first === "rw" || !request.write);
  }
  if ("secret" in request) {
    const { secret, host, port, header } = request;
    const place = `${host}${port === 443 ? "" : `:${port}`}${header}`;
    return [`secret:${secret}`, `broker:${secret}@${place}`].includes(text);
  }
  if (kind === "request") return ruleAllows(text, request);
  const ports = second ?? (first === "*" ? "*" : "80,443");
  const isOpen = ports === "*" || ports.split(",").includes(String(request.port));
  return kind === "egress" && isOpen && hostAllows(first, request.host);
}

const NAMES = ["a.test", "x.a.test", "y.x.a.test", "xa.test", "b.test"];
const NETWORKS = ["10.0.0", "203.0.113"];
const HOSTS = [
  ...["*", "*.test", "*.a.test", "*.x.a.test", "127.0.0.1", ...NAMES],
  ...NETWORKS.flatMap((net) =>
    ["0/24", "0/25", "128/25", "64/26", "70"].map((end) => `${net}.${end}`),
  ),
];
const PATHS = ["/", "/data", "/data/x", "/database", "~", "~/x", ".", "./x"];
const OTHERS = ["root", "secret:A", "secret:B", "cap:CHOWN", "ingress:80"];

const SITES = ["a.test", "x.a.test"].flatMap((host) => [443, 22].map((port) => ({ host, port })));
const RULE_PATHS = ["/**", "/", "/a", "/a/", "/a/**", "/a/b", "/a/b/**", "/ab"];
const URLS = ["/", "/new", "/a", "/a/", "/a/new", "/a/b", "/a/b/new", "/ab"];
const METHODS = ["GET", "HEAD"];
const HEADERS = ["", "/x-key"];

/** One request from each region that the grants above can tell apart. */
const REQUESTS: Request[] = [
  ...[
    ...[...NAMES, "new.test", "new.a.test", "new.x.a.test", "new.example", "127.0.0.1"],
    ...NETWORKS.flatMap((net) => [1, 65, 70, 200].map((end) => `${net}.${end}`)),
  ].flatMap((host) => [80, 443, 22, 9999].map((port) => ({ host, port }))),
  ...PATHS.flatMap((path) => [true, false].map((write) => ({ path, write }))),
  ...OTHERS.map((other) => ({ other })),
  ...SITES.flatMap((site) => [
    ...METHODS.flatMap((method) => URLS.map((url) => ({ ...site, method, url }))),
    ...["A", "B"].flatMap((secret) => HEADERS.map((header) => ({ ...site, secret, header }))),
  ]),
];

const site = fc.constantFrom("a.test", "a.test", "a.test:22", "x.a.test");
const requestText = fc
  .tuple(fc.constantFrom(...METHODS), site, fc.constantFrom(...RULE_PATHS))
  .map(([method, to, path]) => `request:${method}:${to}${path}`);
const brokerText = fc
  .tuple(fc.constantFrom("A", "B"), site, fc.constantFrom(...HEADERS))
  .map(([name, to, header]) => `broker:${name}@${to}${header}`);

const grantText = fc.oneof(
  { weight: 2, arbitrary: requestText },
  { weight: 1, arbitrary: brokerText },
  {
    weight: 4,
    arbitrary: fc
      .tuple(fc.constantFrom(...HOSTS), fc.constantFrom("", ":80", ":443", ":22", ":*"))
      .map(([host, port]) => `egress:${host}${port}`),
  },
  {
    weight: 2,
    arbitrary: fc
      .tuple(fc.constantFrom("ro", "rw"), fc.constantFrom(...PATHS))
      .map(([mode, path]) => `mount:${mode}:${path}`),
  },
  { weight: 1, arbitrary: fc.constantFrom(...OTHERS) },
);
const some = (minLength: number, maxLength: number) =>
  fc.array(grantText, { minLength, maxLength, size: "max" });
const isWithin = (a: Envelope, b: Envelope) => excess(a, b).length === 0;
const of = (texts: readonly string[]): Envelope => ({ grants: texts.map(grant) });
const hasNew = (a: readonly string[], b: readonly string[]) => a.some((text) => !b.includes(text));
const seed = 20261225;

const amounts = fc.record(
  {
    limits: fc.record({ cpu: fc.integer({ min: 1, max: 2 }) }, { requiredKeys: [] }),
    isolation: fc.constantFrom(...(["vm", "container", "process"] as const)),
  },
  { requiredKeys: [] },
);

describe("the order", () => {
  test("is reflexive, whatever the order of the grants", () => {
    const property = fc.property(some(0, 12), amounts, (texts, rest) =>
      isWithin({ ...of(texts), ...rest }, { ...of(texts.toReversed()), ...rest }),
    );
    fc.assert(property, { seed, numRuns: 300 });
  });

  test("is transitive for grants", () => {
    let strictChains = 0;
    const within = (texts: string[], bound: string[]) => {
      const beyond = excess(of(texts), of(bound)).map(excessName);
      return texts.filter(
        (text) => !beyond.includes(excessName({ kind: "grant", grant: grant(text) })),
      );
    };
    const property = fc.property(some(20, 30), some(20, 30), some(3, 12), (small, middle, c) => {
      const b = within(middle, c);
      const a = within(small, b);
      if (hasNew(a, [...b, ...c]) && hasNew(b, c)) strictChains++;
      return isWithin(of(a), of(c));
    });
    fc.assert(property, { seed, numRuns: 300 });
    expect(strictChains).toBeGreaterThan(100);
  });

  test("is transitive for limits and isolation", () => {
    let chains = 0;
    const envelope = amounts.map((rest): Envelope => ({ grants: [], ...rest }));
    const property = fc.property(envelope, envelope, envelope, (a, b, c) => {
      if (!isWithin(a, b) || !isWithin(b, c)) return true;
      chains++;
      return isWithin(a, c);
    });
    fc.assert(property, { seed, numRuns: 2000 });
    expect(chains).toBeGreaterThan(100);
  });

  const rules = (minLength: number, maxLength: number) =>
    fc.array(requestText, { minLength, maxLength, size: "max" });

  // Among all kinds, a whole host would cover most rules before a wider path could.
  test.each([
    ["all kinds", some(1, 3), some(4, 24)],
    ["request rules alone", rules(1, 2), rules(4, 16)],
  ])(
    "of %s says within exactly when the bound allows all that the envelope allows",
    (_, own, bound) => {
      const seen = { withinByMeaning: 0, beyond: 0 };
      const property = fc.property(own, bound, (a, b) => {
        const allowedBy = (texts: string[], request: Request) =>
          texts.some((text) => allows(text, request));
        const escaping = REQUESTS.filter(
          (request) => allowedBy(a, request) && !allowedBy(b, request),
        );
        if (escaping.length > 0) seen.beyond++;
        else if (hasNew(a, b)) seen.withinByMeaning++;
        return isWithin(of(a), of(b)) === (escaping.length === 0);
      });
      fc.assert(property, { seed, numRuns: 3000 });
      expect(seen.withinByMeaning).toBeGreaterThan(400);
      expect(seen.beyond).toBeGreaterThan(400);
    },
  );
});
