import { readFileSync } from "node:fs";
import ts from "typescript";
import { afterAll, beforeAll, expect, it } from "vitest";
import { SANDBOX, SETTINGS } from "../../../src/native/agents/claude-code/schema.js";
import type { Shape } from "../../../src/native/agents/sandbox-runtime/shape.js";
import { GIT, readingOf } from "../../support/agent-reading.js";
import { CLAUDE, claude, hook, hosts } from "../../support/agent-settings.js";
import { type Files, folderWith } from "../../support/files.js";
import { askMakers, MAKERS } from "../../support/makers-code.js";
import { AGENTS_LACK } from "../../support/model.js";
import { describeUnless } from "../../support/needs.js";
import { type Network, networkLack, startNetwork } from "../../support/network.js";

const LOCAL = ".claude/settings.local.json";
const CAREFUL = `${claude()[CLAUDE]}`;
const RESOLVE = `theirs.filterEscalatingDefaultMode(
  await theirs.resolveSettings({ cwd: input, settingSources: ["project", "local"] }))`;

interface Effective {
  sandbox?: { enabled?: boolean; network?: object };
  permissions?: object;
}

function pathsOf({ keys = {} }: Shape): string[][] {
  return Object.entries(keys).flatMap(([key, shape]) => [
    [key],
    ...pathsOf(shape).map((path) => [key, ...path]),
  ]);
}

const nested = (path: string[], value: unknown) =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value) as { sandbox?: object };

/** The keys that the SDK's `Settings` type has at a path. */
function declaredIn(types: ts.SourceFile, ...path: string[]): string[] {
  const nameOf = ({ name }: ts.TypeElement) => name?.getText(types) ?? "";
  let members: readonly ts.TypeElement[] =
    types.statements.filter(ts.isInterfaceDeclaration).find(({ name }) => name.text === "Settings")
      ?.members ?? [];
  for (const step of path) {
    const type = members.filter(ts.isPropertySignature).find((each) => nameOf(each) === step)?.type;
    members = type && ts.isTypeLiteralNode(type) ? type.members : [];
  }
  return members.filter(ts.isPropertySignature).map(nameOf).sort();
}

describeUnless(AGENTS_LACK ?? networkLack(), "the Claude Agent SDK", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork();
  });
  afterAll(() => network.stop());

  const resolve = (projects: Files[]) =>
    askMakers<Effective>(
      network,
      "claude-agent-sdk/sdk.mjs",
      RESOLVE,
      projects.map((files) => folderWith({ ...GIT, ...files })),
    );

  async function expectSameFilesLoaded(cases: [name: string, files: Files][]) {
    const answers = await resolve(cases.map(([, files]) => files));
    const theirs = cases.filter((_, index) => answers[index]?.sandbox?.enabled === true);
    const ours = cases.filter(([, files]) => readingOf(files).grants.includes("mount:rw:."));
    expect(ours.map(([name]) => name)).toEqual(theirs.map(([name]) => name));
    expect(ours.length).toBeGreaterThan(0);
    expect(ours.length).toBeLessThan(cases.length);
  }

  it("declares the keys that we know", () => {
    const text = readFileSync(`${MAKERS}/claude-agent-sdk/sdk.d.ts`, "utf8");
    const types = ts.createSourceFile("sdk.d.ts", text, ts.ScriptTarget.Latest);
    const known = (shape?: Shape) => Object.keys(shape?.keys ?? {}).sort();
    expect(declaredIn(types)).toEqual(expect.arrayContaining(known(SETTINGS)));
    expect(known(SANDBOX)).toEqual(declaredIn(types, "sandbox"));
    for (const key of ["network", "filesystem", "credentials"])
      expect(known(SANDBOX.keys?.[key])).toEqual(declaredIn(types, "sandbox", key));
  });

  it("loads the files that we say it does, however they are saved", async () => {
    const marked = `\ufeff${CAREFUL}`;
    const saved = {
      crlf: CAREFUL.replaceAll("\n", "\r\n"),
      marked,
      utf16le: Buffer.from(marked, "utf16le"),
      utf16be: Buffer.from(marked, "utf16le").swap16(),
      unmarked16: Buffer.from(CAREFUL, "utf16le"),
      comment: `// ours\n${CAREFUL}`,
      comma: CAREFUL.replace(/\}$/, ",}"),
    };
    await expectSameFilesLoaded(
      Object.entries(saved).map(([name, text]) => [name, { [CLAUDE]: text }]),
    );
  });

  it.each([[null], [1.5], ["true"], [true], [[1]], [["a.test"]], [{}]])(
    "drops a file for %j at just the keys where we say it does",
    async (value) => {
      const cases = pathsOf(SETTINGS)
        .filter((path) => !["sandbox", "sandbox.enabled"].includes(path.join(".")))
        .map((path): [string, Files] => {
          const { sandbox, ...beside } = nested(path, value);
          return [path.join("."), claude(sandbox, beside)];
        });
      await expectSameFilesLoaded(cases);
    },
  );

  it("drops a file for just the faulty hooks that we say it does", () => {
    const run = { type: "command", command: "a" };
    const hooks = [
      ...[run, "a", { command: "a" }, { type: "new" }, { type: "http", url: "a" }],
      ...["command", "http", "prompt", "agent", "mcp_tool"].map((type) => ({ type })),
      ...["prompt", "agent"].map((type) => ({ type, prompt: "a" })),
      { type: "http", url: "https://allowed.test" },
      { type: "mcp_tool", server: "a", tool: "b" },
      ...["timeout", "args", "async", "shell", "if", "other"].flatMap((key) =>
        [0, 0.5, "bash", true].map((value) => ({ ...run, [key]: value })),
      ),
    ];
    const groups = [{ hooks: [run] }];
    const lists = [null, {}, [], [run], groups, [{ matcher: null, hooks: [run] }]];
    const settings = [
      ...hooks.map((each) => ({ hooks: { PreToolUse: [{ hooks: [each] }] } })),
      ...["PreToolUse", "PermissionRequest", "PreSkillShellCommand", "Stop"].flatMap((event) => [
        ...lists.map((list) => ({ hooks: { [event]: list } })),
        { [event]: groups },
        { hooks: { hooks: { [event]: groups } } },
      ]),
      ...[1, [], groups].map((value) => ({ hooks: value })),
    ];
    return expectSameFilesLoaded(settings.map((each) => [JSON.stringify(each), claude({}, each)]));
  });

  it("merges two files into one that grants what we say they do", async () => {
    const shared = claude(
      { ...hosts("a.test", "b.test"), excludedCommands: ["make"], enableWeakerNestedSandbox: true },
      { ...hook("shared"), apiKeyHelper: "shared-key", permissions: { allow: ["Bash(ls)"] } },
    );
    const projects = [
      { sandbox: { network: { allowedDomains: ["c.test"], deniedDomains: ["a.test"] } } },
      { sandbox: { enableWeakerNestedSandbox: false, excludedCommands: [] } },
      { sandbox: { allowUnsandboxedCommands: true }, permissions: { allow: ["Edit(//srv)"] } },
      { sandbox: { enabled: false } },
      { sandbox: { enabled: "false" } },
      { ...hook("local"), apiKeyHelper: "local-key" },
    ].map((local) => ({ ...shared, [LOCAL]: JSON.stringify(local) }));
    const summary = (files: Files) => {
      const { grants, asks, denies } = readingOf(files);
      return { grants, asks, denies };
    };
    const merged = (await resolve(projects)).map((each) => ({ [CLAUDE]: JSON.stringify(each) }));
    expect(projects.map(summary)).toEqual(merged.map(summary));
  });

  it("takes no strict allowlist and no bypass from a project, and neither do we", async () => {
    const files = claude(
      { network: { strictAllowlist: true, allowedDomains: ["a.test"] } },
      { permissions: { defaultMode: "bypassPermissions", allow: [] } },
    );
    const [effective] = await resolve([files]);
    expect(effective?.sandbox?.network).toEqual({ allowedDomains: ["a.test"] });
    expect(effective?.permissions).toEqual({ allow: [] });
    expect(readingOf(files)).toMatchObject({ asked: ["egress:a.test:*"], asks: ["egress:*"] });
  });
});
