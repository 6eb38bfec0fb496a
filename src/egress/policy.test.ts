import { execFileSync, spawnSync } from "node:child_process";
import { posix, win32 } from "node:path";
import { unescape as decoded } from "node:querystring";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { describeUnless } from "../../test/support/needs.js";
import { ProxyPolicy } from "./policy.js";

const SITE = { host: "a.test", port: 443 };
const policy = new ProxyPolicy(
  {
    egress: [],
    brokered: [],
    requests: ["/a/b/**", "/c/d"].map((path) => ({ ...SITE, method: "GET", path })),
  },
  {},
);
/** The same rules, written apart from the code that is tested. */
const isWithinRules = (path: string) => /^\/a\/b(?:\/|$)|^\/c\/d$/.test(path);

const DOTS = [".", ".", "%2e", "%2E", "%252e", "%c0%ae", "%u002e", "%ef%bc%8e", "%e2%80%a4"];
const SLASHES = ["//", "\\", "%2f", "%5c", "%252f", "%c0%af", "%ef%bc%8f"];
const TAILS = [";", ";x=1", "%3b", "%20", "%09", "%00", "%0a", "#", "%23", "%3f", "%", "%25", "."];
const one = (choices: string[]) => fc.constantFrom(...choices);
const joined = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((all) => all.join(""));
const perhaps = (choices: string[]) => fc.oneof({ arbitrary: one([""]), weight: 3 }, one(choices));
const word = one(["a", "b", "c", "d", "x", "%61", "B", "", "%c3%a9", "%e2%80%a5", "%%32%65"]);
const segment = joined(
  fc.oneof(one(["/"]), one(SLASHES)),
  perhaps(TAILS),
  fc.oneof(word, word, word, one(DOTS), joined(one(DOTS), one(DOTS))),
  perhaps(TAILS),
);
const path = joined(
  one(["/a/b", "/a/b", "/a/b/x", "/%61/%62", "/c/d", "/a", ""]),
  fc.array(segment, { minLength: 1, maxLength: 3 }).map((segments) => segments.join("")),
);
const passed = [...new Set(fc.sample(path, { seed: 14, numRuns: 30_000 }))].filter(
  (each) => policy.objectionTo(SITE, "GET", each) === undefined,
);

/** What servers do to a path. Each does some of these, and a chain of servers does some twice. */
const STEPS: Record<string, (path: string) => string> = {
  "WHATWG URL": (path) => new URL(`https://a.test${path}`).pathname,
  decode: decoded,
  "decode %u": unescape,
  normalise: posix.normalize,
  "strip parameters": (path) => path.replace(/;[^/]*/g, ""),
  "read as Windows": (path) =>
    win32.normalize(path.replace(/ +(?=[/\\]|$)/g, "")).replaceAll("\\", "/"),
  "fold look-alikes": (path) => path.normalize("NFKC"),
  "end at NUL": (path) => path.replace(/\0.*/s, ""),
};

/** Each reading that up to that many steps give, with the steps. */
function readings(sent: string, most: number): Map<string, string> {
  const found = new Map([[sent, sent]]);
  for (let round = 0; round < most; round++)
    for (const [reading, how] of [...found])
      for (const [name, step] of Object.entries(STEPS))
        if (!found.has(step(reading))) found.set(step(reading), `${how}, ${name}`);
  return found;
}

const strays = (sent: string) =>
  [...readings(sent, 4)]
    .filter(([reading]) => !isWithinRules(decoded(reading)))
    .map(([, how]) => how);

describe("a path that the rules let through", () => {
  it("is within them, however a server reads it", () => {
    expect(passed.length).toBeGreaterThan(1000);
    expect(passed.flatMap(strays).slice(0, 10)).toEqual([]);
  });

  it.each([
    "/a/b/..",
    "/a/b/%2e%2e/x",
    "/a/b/..;/x",
    "/a/b/..%5cx",
    "/a/b/%252e%252e",
    "/a/b/%e2%80%a5",
  ])("would be caught by that oracle if it were %s", (sent) =>
    expect(strays(sent)).not.toEqual([]),
  );
});

const pythonLack =
  spawnSync("python3", ["--version"]).status === 0 ? undefined : "python3 is missing";

describeUnless(pythonLack, "a path that the rules let through, as Python's server reads it", () => {
  it("is within them", () => {
    const served: string[] = JSON.parse(
      execFileSync("python3", ["test/support/path-server.py"], {
        input: JSON.stringify(passed),
        encoding: "utf8",
      }),
    );
    expect(passed.filter((_, index) => !isWithinRules(served[index] ?? ""))).toEqual([]);
  });
});
