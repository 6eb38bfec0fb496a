import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { validate } from "../src/index.js";
import { RULES } from "../src/lint/rules/index.js";
import { sandpact } from "./support/cli.js";
import {
  type Changes,
  egressTo,
  type Files,
  folderWith,
  gateFile,
  templateData,
  templateFiles,
} from "./support/files.js";
import { validated } from "./support/findings.js";
import { needsPosix } from "./support/posix.js";

const FILE = "templates/agent/template.yaml";
const textOf = (root: string, file = FILE) => readFileSync(join(root, file), "utf8");
const envelope = (trustEnvelope: object): Changes => ({ trustEnvelope });
const mounts = (lists: object) => envelope({ allowHostMounts: true, ...lists });
const childWith = (fields: object, id = "child", parent = "agent") =>
  templateFiles(
    id,
    JSON.stringify({ id, version: "1.0.0", description: "A child.", extends: parent, ...fields }),
  );

async function fixed(...files: Files[]) {
  const root = folderWith(Object.assign({}, ...files));
  const report = await validated(root, "--fix");
  const refusals = report.findings.flatMap(({ fix }) => fix?.refused ?? []);
  return { ...report, root, refusals: [...new Set(refusals)] };
}

describe("validate --fix", () => {
  const data = { hostPath: "/srv/data", containerPath: "/data" };
  const node = { name: "node", version: ">=20" };
  const CASES: [rule: string, before: Changes, after: Changes][] = [
    [
      "redundant-entry",
      envelope(egressTo("a.test", "b.test", "A.test.")),
      envelope(egressTo("a.test", "b.test")),
    ],
    [
      "redundant-entry",
      envelope({ secretSlots: ["A", "A", "A"], ingressPorts: [80, 80] }),
      envelope({ secretSlots: ["A"], ingressPorts: [80] }),
    ],
    ["redundant-entry", envelope({ capDrop: ["ALL", "all"] }), envelope({ capDrop: ["ALL"] })],
    [
      "redundant-entry",
      mounts({ readOnlyMounts: [data, { ...data }] }),
      mounts({ readOnlyMounts: [data] }),
    ],
    ["redundant-entry", { preinstalledTools: [node, { ...node }] }, { preinstalledTools: [node] }],
    ["capability-forbidden", envelope({ capAdd: ["SYS_ADMIN"] }), {}],
    [
      "capability-forbidden",
      envelope({ capAdd: ["ALL", "CHOWN"] }),
      envelope({ capAdd: ["CHOWN"] }),
    ],
    [
      "egress-local-target",
      envelope(egressTo("localhost", "a.test")),
      envelope(egressTo("a.test")),
    ],
    [
      "mount-mode-conflict",
      mounts({ readOnlyMounts: [{ ...data, readOnly: false }] }),
      mounts({ readOnlyMounts: [{ ...data, readOnly: true }] }),
    ],
    ["id-mismatch", { id: "copied" }, {}],
    ["schema-missing-key", envelope({ capAdd: undefined, allowNetworkEgress: undefined }), {}],
    [
      "schema-unknown-key",
      {
        compute: { memoryMb: undefined, memory_mb: 512 },
        trustEnvelope: { capAdd: undefined, "cap-add": [] },
      },
      {},
    ],
  ];

  describe.each(["yaml", "json"])("in %s", (syntax) => {
    it.each(CASES)("fixes %s in %j, and nothing on a second run", async (rule, before, after) => {
      const file = `templates/agent/template.${syntax}`;
      const content =
        syntax === "json"
          ? JSON.stringify(templateData("agent", before), null, 2)
          : templateFiles("agent", before)[FILE];
      const { root, fixed: made } = await fixed({ [file]: content ?? "" });
      expect(new Set(made?.map((each) => each.rule))).toEqual(new Set([rule]));
      expect(parse(textOf(root, file))).toEqual(templateData("agent", after));

      const { ino } = statSync(join(root, file));
      expect((await validated(root, "--fix")).fixed).toEqual([]);
      expect(statSync(join(root, file)).ino).toBe(ino);
    });
  });

  it("is tested for exactly the rules that explain calls fixable", async () => {
    const { stdout } = await sandpact(folderWith(), ["explain"]);
    const marked = Array.from(stdout.matchAll(/^(\S+) .*, fixable/gm), ([, id]) => id);
    expect(new Set(marked)).toEqual(new Set(CASES.map(([rule]) => rule)));
    expect(marked).toHaveLength(RULES.filter(({ fix }) => fix).length);
  });

  const WRITTEN = `\ufeff# The agent.
id:      agent
version: "1.0.0"
runtime: e2b
description: Calls one API.
status: active
compute: { cpu: 2, memory_mb: 512, timeoutSeconds: 300, estimatedHourlyCost: 0.11 }

trustEnvelope:
    allowNetworkEgress: yes
    allowedEgressDomains:
    - api.acme.test   # for comments
    - api.acme.test   # for reviews
    capAdd: [ SYS_ADMIN ]
    notes: The agent calls the API.
`.replaceAll("\n", "\r\n");
  const GATE = gateFile("agent", ["egress:api.acme.test"]);

  it("keeps comments, layout, line ends, the byte order mark and the mode", async () => {
    const text = WRITTEN.replace("memory_mb", "memoryMb");
    const root = folderWith({ ...templateFiles("agent", text), ...GATE });
    chmodSync(join(root, FILE), 0o676);
    const { ino } = statSync(join(root, FILE));
    expect(await sandpact(root, ["validate", "--fix"])).toEqual({
      code: 0,
      stdout: `${FILE}: fixed: remove egress:api.acme.test from allowedEgressDomains [redundant-entry]
${FILE}: fixed: remove SYS_ADMIN from capAdd [capability-forbidden]

✓ 1 template checked: 0 errors, 0 warnings
`,
      stderr: "",
    });
    expect(textOf(root)).toBe(
      text.replace("- api.acme.test   # for reviews", "# for reviews").replace(" SYS_ADMIN", ""),
    );
    needsPosix("files' modes");
    expect(statSync(join(root, FILE)).mode & 0o777).toBe(0o676);
    expect(statSync(join(root, FILE)).ino, "it is replaced, and not written over").not.toBe(ino);
    expect(readdirSync(join(root, "templates/agent"))).toHaveLength(3);
  });

  it("offers each fix as data, and writes nothing, when it is not asked for", async () => {
    const root = folderWith(templateFiles("agent", WRITTEN));
    const { findings } = await validate([], { cwd: root });
    expect(findings.flatMap(({ fix }) => fix?.edits ?? [])).toEqual([
      { action: "rename", path: ["compute", "memory_mb"], to: "memoryMb" },
      { action: "remove", path: ["trustEnvelope", "allowedEgressDomains", 1] },
      { action: "remove", path: ["trustEnvelope", "capAdd", 0] },
    ]);
    expect((await sandpact(root, ["validate"])).stdout).toContain(
      "validate --fix: rename memory_mb to memoryMb",
    );
    expect(textOf(root)).toBe(WRITTEN);
  });

  it("names its changes on stderr beside a format that has no place for them", async () => {
    const root = folderWith(templateFiles("agent", { id: "copied" }));
    const { stdout, stderr } = await sandpact(root, ["validate", "--fix", "--format", "gitlab"]);
    expect(JSON.parse(stdout)).toEqual([]);
    expect(stderr).toBe(`${FILE}: fixed: set id to "agent" [id-mismatch]\n`);
  });

  it("fixes an inherited fault in the parent, and only if the parent is checked", async () => {
    const root = folderWith({
      ...templateFiles("agent", envelope({ capAdd: ["SYS_ADMIN"] })),
      ...childWith({}),
    });
    expect(await validated(root, "--fix", "templates/child")).toMatchObject({ code: 1, fixed: [] });
    expect(await validated(root, "--fix")).toMatchObject({ code: 0, fixed: [{ file: FILE }] });
  });

  it("removes a covered host only once the broader entry has no error", async () => {
    const files = templateFiles("agent", envelope(egressTo("api.acme.test", "*.acme.test")));
    expect((await fixed(files)).fixed).toEqual([]);
    const { root } = await fixed(files, gateFile("agent", ["egress:*.acme.test"]));
    expect(parse(textOf(root)).trustEnvelope.allowedEgressDomains).toEqual(["*.acme.test"]);
  });

  it("refuses to work with --staged", async () => {
    const root = folderWith(templateFiles("agent", WRITTEN));
    const { code, stderr } = await sandpact(root, ["validate", "--fix", "--staged"]);
    expect({ code, text: textOf(root) }).toEqual({ code: 2, text: WRITTEN });
    expect(stderr).toContain("--fix cannot change what --staged checks");
  });
});

describe("validate --fix leaves alone", () => {
  const agent = (changes: Changes) => templateFiles("agent", changes);
  const local = { allowedEgressDomains: ["localhost"] };
  const text = String(agent({})[FILE]);

  it.each<[string, Files, string | undefined]>([
    ["the last host", agent(envelope(egressTo("localhost"))), "it would widen agent by egress:*"],
    [
      "the last host, though a gap grants all egress",
      agent(
        envelope({
          ...egressTo("localhost"),
          acceptedGaps: [{ field: "egress", reason: "The test needs it." }],
        }),
      ),
      "it would widen agent by egress:*",
    ],
    [
      "a key that would grant something",
      agent(envelope({ allow_root: true })),
      "it would widen agent by root",
    ],
    [
      "a key that would grant something only to a grandchild",
      {
        ...agent(envelope({ writable_mounts: ["/srv/data"] })),
        ...childWith({}),
        ...childWith(envelope({ allowHostMounts: true }), "grandchild", "child"),
      },
      "it would widen grandchild by mount:rw:/srv/data",
    ],
    [
      "a key that would lift the parent's limit",
      { ...agent({}), ...childWith({ compute: { CPU: 4 } }) },
      "it would widen child by cpu 4 (at most 2)",
    ],
    [
      "a key that would weaken the parent's isolation",
      { ...agent({}), ...childWith({ Runtime: "docker" }) },
      "it would widen child by container isolation (at least vm)",
    ],
    [
      "a template that cannot be read in full",
      agent(envelope({ ...local, allowNetworkEgress: "maybe" })),
      "agent cannot be read in full; correct its other errors first",
    ],
    [
      "the parent of one",
      { ...agent({ id: "copied" }), ...childWith({ status: "gone" }) },
      "child cannot be read in full; correct its other errors first",
    ],
    [
      "a list that an alias shares",
      templateFiles("agent", `${text}  secretSlots: &slots [A, A]\nx-slots: *slots\n`),
      "the edit would change more than it should, as it does through an alias",
    ],
    ["a key whose meaning is a guess", agent({ compute: { diskGb: 10 } }), undefined],
    ["a key that would give it a parent", agent({ Extends: "e2b-default" }), undefined],
    [
      "hosts that lack the switch",
      agent(envelope({ allowNetworkEgress: undefined, allowedEgressDomains: ["a.test"] })),
      undefined,
    ],
    [
      "two tools that differ",
      agent({ preinstalledTools: [{ name: "node" }, { name: "node", version: "22" }] }),
      undefined,
    ],
    [
      "a waived finding",
      {
        ...agent({ id: "copied" }),
        "sandpact.yaml": `waivers: [{ rule: id-mismatch, file: ${FILE}, reason: It is meant. }]`,
      },
      undefined,
    ],
  ])("%s", async (_name, files, why) => {
    const { root, refusals, fixed: made } = await fixed(files);
    expect({ made, refusals }).toEqual({ made: [], refusals: why ? [why] : [] });
    for (const [file, content] of Object.entries(files)) expect(textOf(root, file)).toBe(content);
  });

  it("only what it must, and says why", async () => {
    const root = folderWith(
      agent({ id: "copied", trustEnvelope: egressTo("localhost", "127.0.0.1") }),
    );
    const { code, stdout } = await sandpact(root, ["validate", "--fix"]);
    expect(parse(textOf(root))).toEqual(templateData("agent", envelope(egressTo("127.0.0.1"))));
    expect(stdout).toContain("  not fixed: it would widen agent by egress:*\n");
    expect(code).toBe(1);
  });

  it("a file that two templates share through a link", async () => {
    const files = agent(envelope({ capAdd: ["SYS_ADMIN"] }));
    const root = folderWith(files);
    symlinkSync("agent", join(root, "templates/alias"));
    for (const path of ["templates/agent", "templates/alias"]) {
      const { stdout } = await sandpact(root, ["validate", "--fix", path]);
      expect(stdout).toContain("not fixed: a template reaches this file through a link");
    }
    expect(textOf(root)).toBe(files[FILE]);
  });
});
