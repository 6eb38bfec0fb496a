import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { Bound } from "../../../src/envelope/bound.js";
import { parseGrant } from "../../../src/envelope/grant.js";
import { Invalid } from "../../../src/envelope/invalid.js";
import { CONFIG } from "../../../src/native/agents/sandbox-runtime/schema.js";
import { readingOf } from "../../support/agent-reading.js";
import { hosts, SRT, srt } from "../../support/agent-settings.js";
import { folderWith } from "../../support/files.js";
import { askMakers } from "../../support/makers-code.js";
import { AGENTS_LACK } from "../../support/model.js";
import { describeUnless } from "../../support/needs.js";
import { type Network, networkLack, startNetwork } from "../../support/network.js";

const keysOf = (section?: string) =>
  Object.keys((section ? CONFIG.keys?.[section] : CONFIG)?.keys ?? {}).sort();

const SECTIONS = ["network", "filesystem", "credentials"];

describeUnless(AGENTS_LACK ?? networkLack(), "the real sandbox-runtime", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork();
  });
  afterAll(() => network.stop());

  const ask = <Answer>(module: string, expression: string, inputs: unknown[]) =>
    askMakers<Answer>(network, `sandbox-runtime/dist/${module}.js`, expression, inputs);

  /** Its loader parses the file, and then applies the schema that it exports. */
  async function expectSameFilesRefused(texts: string[]) {
    const paths = texts.map((text) => join(folderWith({ [SRT]: text }), SRT));
    const kinds = await ask<string>("utils/config-loader", "theirs.loadConfig(input).kind", paths);
    const theirs = texts.filter((_, index) => kinds[index] !== "ok");
    const ours = texts.filter((text) =>
      readingOf({ [SRT]: text }).remarks.includes("false-limit file"),
    );
    const compact = (text: string) => text.replace(/\s+/g, " ");
    expect(ours.map(compact)).toEqual(theirs.map(compact));
    expect(ours.length).toBeGreaterThan(0);
    expect(ours.length).toBeLessThan(texts.length);
  }

  it("has the keys that we know", async () => {
    const expression = `Object.keys(input.reduce(
      (shape, key) => (function bare(each) {
        return each.shape ?? bare(each._def.schema ?? each._def.innerType);
      })(shape[key]),
      { top: theirs.SandboxRuntimeConfigSchema },
    )).sort()`;
    const paths = [["top"], ...SECTIONS.map((section) => ["top", section])];
    const theirs = await ask("index", expression, paths);
    expect([keysOf(), ...SECTIONS.map(keysOf)]).toEqual(theirs);
  });

  it("refuses the texts that we say it does", () =>
    expectSameFilesRefused([
      ...[srt(), srt().replaceAll("\n", "\r\n"), srt({ unknown: 1 })],
      ...["", "{}", `\ufeff${srt()}`, `// ours\n${srt()}`, srt().replace(/\}$/, ",}")],
      srt({ default: "allow" }),
      srt({ credentials: { unknown: 1 } }),
      srt({ credentials: { envVars: [{ name: "A", mode: "mask" }] } }),
      ...["/a/*/", "/a/", "a/*/", ""].map((path) => srt({ filesystem: { denyRead: [path] } })),
    ]));

  it.each([[undefined], [null], [1.5], ["true"], [true], [[1]], [[]]])(
    "refuses %j at just the keys where we say it does",
    (value) =>
      expectSameFilesRefused([
        srt(),
        ...keysOf().map((key) => JSON.stringify({ ...JSON.parse(srt()), [key]: value })),
        ...SECTIONS.flatMap((section) =>
          keysOf(section).map((key) => srt({ [section]: { [key]: value } })),
        ),
      ]),
  );

  it("refuses the hosts that we say it does", () => {
    const names = [
      ...["*", "*:22", "*.test", "*.a.test", "**.a.test", "a*.test", "a", "localhost", ".a.test"],
      ...["a.test.", "a.test:443", "a.test:0", "a.test:65536", "a.test:*", "a.test/x", ""],
      ...["https://a.test", "192.0.2.1", "192.0.2.0/24", "::1", "[::1]", "[::1]:443"],
    ];
    return expectSameFilesRefused(
      names.flatMap((name) => [srt(hosts(name)), srt({ network: { deniedDomains: [name] } })]),
    );
  });

  it("matches the hosts that our grants cover", async () => {
    const patterns = ["a.test", "A.Test", "a.test:443", "*.a.test", "*.a.test:22", "192.0.2.1"];
    const names = ["a.test", "b.a.test", "c.b.a.test", "ba.test", "192.0.2.1"];
    const cases = patterns.flatMap((pattern) =>
      names.flatMap((name) => [22, 443].map((port) => [name, port, pattern] as const)),
    );
    const matches = await ask<boolean>(
      "sandbox/domain-pattern",
      "theirs.matchesDomainPatternWithPort(...input)",
      cases,
    );
    const ours = cases.filter(([name, port, pattern]) => {
      const { granted = [] } = readingOf({ [SRT]: srt(hosts(pattern)) }).sandbox ?? {};
      const wanted = parseGrant(`egress:${name}:${port}`);
      const bound = new Bound(granted.map(({ grant }) => grant));
      return !(wanted instanceof Invalid) && bound.covers(wanted);
    });
    expect(ours).toEqual(cases.filter((_, index) => matches[index]));
    expect(ours).toHaveLength(13);
  });
});
