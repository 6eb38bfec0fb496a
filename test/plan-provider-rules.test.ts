import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Brokered } from "../src/egress/brokered.js";
import { Invalid } from "../src/envelope/invalid.js";
import { type RequestRule, readingsOf } from "../src/envelope/request.js";
import { planE2b } from "../src/runtimes/e2b/plan.js";
import type { Spec } from "../src/runtimes/spec.js";
import { planVercel } from "../src/runtimes/vercel/plan.js";
import { handle, rulesFor } from "./stand-ins/vercel-rules.js";
import { targets } from "./support/cloud-boot.js";
import { closedSpec } from "./support/contract.js";

const SITE = { host: "a.test", port: 443 };
const KEY: Brokered = { ...SITE, name: "KEY", header: "x-api-key", scheme: "raw" };
const rule = (path: string, method = "GET"): RequestRule => ({ ...SITE, method, path });

describe("E2B's plan", () => {
  const planOf = (changes: Partial<Spec>) =>
    planE2b(closedSpec({ egress: targets("a.test"), ...changes }));

  it("refers to each secret by name, in one rule for each host, and names what it cannot keep", () => {
    const token: Brokered = { ...SITE, name: "TOKEN", header: "authorization", scheme: "basic" };
    const { options, enforcement } = planOf({ brokered: [KEY, token] });
    const stored = (name: string) => `\${e2b.secrets.${name}}`;
    expect(options.network.rules).toEqual({
      "a.test": [
        { transform: { headers: { "x-api-key": stored("KEY"), authorization: stored("TOKEN") } } },
      ],
    });
    expect(enforcement.brokering?.status).toBe("partial");
    expect(enforcement.brokering?.reason).toContain("in a TRACE too");
  });

  it("leads clients to the system's roots, unless the template leads them elsewhere", () => {
    expect(planOf({ brokered: [KEY], env: { SSL_CERT_FILE: "/own" } }).options.envs).toMatchObject({
      NODE_EXTRA_CA_CERTS: "/etc/ssl/certs/ca-certificates.crt",
      SSL_CERT_FILE: "/own",
    });
  });

  const many = (length: number, change: (n: number) => object) =>
    Array.from({ length }, (_, n) => ({ ...KEY, ...change(n) }));
  it.each([
    ["take no port", [{ ...KEY, port: 8443 }]],
    ["at most 10 hosts", many(11, (n) => ({ host: `h${n}.test` }))],
    ["at most 20 headers", many(21, (n) => ({ header: `h${n}` }))],
    ["a header's name 64", [{ ...KEY, header: "h".repeat(65) }]],
  ])("refuses what passes a limit: %s", (reason, brokered) => {
    const row = planOf({ brokered }).enforcement.brokering;
    expect([row?.status, row?.cause?.kind]).toEqual(["unsupported", "broker"]);
    expect(row?.reason).toContain(reason);
    expect(planOf({ brokered: brokered.slice(1) }).enforcement.brokering?.status).toBe("partial");
  });

  it("does not open a host that has request rules", () => {
    const { options, enforcement } = planOf({ egress: [], requests: [rule("/**")] });
    expect([enforcement.requests?.status, options.allowInternetAccess]).toEqual([
      "unsupported",
      false,
    ]);
  });
});

describe("Vercel's plan", () => {
  const planOf = (changes: Partial<Spec>) => planVercel(closedSpec(changes));
  function firewall(changes: Partial<Spec>, decodesPaths = false) {
    const rules = rulesFor(planOf(changes).options.networkPolicy, SITE.host);
    return (url: string, method = "GET", headersDistinct = {}) => {
      const handling = handle(rules, { method, url, headersDistinct }, decodesPaths);
      return "headers" in handling && !("statusCode" in handling) ? handling.headers : undefined;
    };
  }

  it.each([
    [
      "/a/**",
      ["/a", "/a/", "/a/b/c", "/a?b", "/a/.b/c..d", "/a/b%2Fc"],
      ["/ab", "/A", "/b/a", "/"],
    ],
    ["/a", ["/a", "/a?b=/.."], ["/a/", "/a/b", "/ab"]],
    ["/**", ["/", "/a/caf%C3%A9%20b"], ["/..", "/a/%2e"]],
    ["/a.(b|c)+$[d]/**", ["/a.(b|c)+$[d]/e"], ["/ax(b|c)+$[d]", "/a.b", "/c)+$[d]"]],
    ["/caf%C3%A9", ["/caf%C3%A9", "/caf%c3%a9"], ["/caf%C3%A9s"]],
    ["/a%2Fb", [], ["/a%2Fb", "/a/b"]],
  ])("reads %s exactly", (path, inside, outside) => {
    const passes = firewall({ requests: [rule(path)] });
    expect([...inside, ...outside].filter((each) => passes(each))).toEqual(inside);
    expect(inside.filter((each) => passes(each, "HEAD"))).toEqual([]);
  });

  it("allows an encoded slash where the decoded path is allowed too", () => {
    expect(firewall({ requests: [rule("/a%2Fb"), rule("/a/b/**")] })("/a%2fb")).toBeDefined();
  });

  it.each([false, true])(
    "refuses what could lead elsewhere, if it decodes paths: %s",
    (decodes) => {
      const passes = firewall({ requests: [rule("/a/**")] }, decodes);
      const paths = ["..", ".", "..;x", "%2e%2E", ".%2e%2fb", "b%2F..", "..%20", "%252e%252e"];
      paths.push("b\\c", "b%5Cc", "b%00", "%EF%BC%8E%ef%bc%8e", "%u002e", "%25%32%65%25%32%65");
      expect(paths.filter((path) => passes(`/a/${path}`))).toEqual([]);
      const headers = ["x-http-method-override", "x_http_method", "x-forwarded-host", "upgrade"];
      expect(headers.filter((name) => passes("/a", "GET", { [name]: [""] }))).toEqual([]);
      expect(passes("/a", "GET", { "upgrade-insecure-requests": ["1"] })).toBeDefined();
    },
  );

  it("passes no path that sandpact's own proxy would refuse", () => {
    const pieces = "a b / / . .. ; % 2e 25 %2e %2F %2f %25 %5c %20 %3B %c0%ae %EF%BC%8F \\".split(
      " ",
    );
    const passes = firewall({ requests: [rule("/a/**"), rule("/b")] });
    const tails = fc.array(fc.constantFrom(...pieces), { maxLength: 5 });
    const property = fc.property(fc.constantFrom("/a", "/a/", "/b"), tails, (start, tail) => {
      const path = start + tail.join("");
      // Invalid UTF-8 is refused only where it is an overlong form, as the docs say.
      fc.pre(passes(path) !== undefined && !/%b[\da-f]|%a[\da-f]/.test(path));
      const readings = readingsOf(path);
      return (
        !(readings instanceof Invalid) && readings.every((each) => /^\/(a$|a\/|b$)/.test(each))
      );
    });
    fc.assert(property, { seed: 14, numRuns: 2000 });
  });

  it.each([
    ["a whole host", { egress: targets("a.test") }],
    ["open egress", { egress: targets("*") }],
    ["a ruled host", { requests: [rule("/**"), rule("/**", "TRACE"), rule("/**", "TRACK")] }],
  ])("pins the Host on %s, and gives a TRACE no value", (_, changes) => {
    const passes = firewall({ ...changes, brokered: [KEY] });
    const bare = { Host: "a.test" };
    expect(passes("/")).toEqual({ ...bare, "x-api-key": "sandpact-placeholder-KEY" });
    expect([passes("/", "TRACE"), passes("/", "TRACK")]).toEqual([bare, bare]);
    expect(passes("/", "GET", { "x-http-method-override": ["trace"] }) ?? bare).toEqual(bare);
  });

  it("keeps the other hosts as they are, and opens none for a secret's sake", () => {
    const { networkPolicy } = planOf({ egress: targets("b.test"), brokered: [KEY] }).options;
    expect(networkPolicy).toEqual({ allow: { "b.test": [] } });
  });

  it.each([
    ["requests", "198.51.100.7", { requests: [rule("/a")], egress: targets("198.51.100.7:*") }],
    ["requests", "take no port", { requests: [{ ...rule("/a"), port: 8443 }] }],
    ["brokering", "take no port", { brokered: [{ ...KEY, port: 8443 }] }],
  ] as const)("finds %s unsupported: %s", (field, reason, changes) => {
    const row = planOf(changes).enforcement[field];
    expect(row.status).toBe("unsupported");
    expect(row.reason).toContain(reason);
  });
});
