import { symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { BIN, execute, sandpact } from "./support/cli.js";
import {
  egressTo,
  type Files,
  folderWith,
  gateFile,
  templateData,
  templateFiles,
} from "./support/files.js";
import { validated } from "./support/findings.js";

const CLEAN = stringify(templateData("a"));
const TIGHT_POLICY = "policy: { limits: { cpu: 1 } }\n";

// Each template has one fault under the root's policy, so the findings show what was checked, and how.
describe.each(["templates", "infra/boxes"])("paths, with a registry in %s", (registry) => {
  const config = `templates: [${registry}]\n${TIGHT_POLICY}`;
  const registryFiles = {
    ...templateFiles("a", {}, registry),
    ...templateFiles("b", {}, registry),
    ...templateFiles("child", { extends: "b" }, registry),
    ...templateFiles("old", { status: "active" }, `${registry}/archive`),
    [`${registry}/a/scripts/start.sh`]: "",
    [`${registry}/README.md`]: "",
    [`${registry}/.github/CODEOWNERS`]: "",
    "src/main.js": "",
  };
  const ALL = ["a", "old", "b", "child"];
  const inRegistry = (path: string) => path.replace("@", registry);

  async function expectChecked(cwd: string, args: string[], ids: string[]) {
    const { findings, summary } = await validated(cwd, ...args.map(inRegistry));
    expect(summary.checked).toBe(ids.length);
    expect(findings.map(({ file }) => basename(join(cwd, file, "..")))).toEqual(ids);
  }

  it.each<[string[], string[]]>([
    [[], ALL],
    [["."], ALL],
    [["sandpact.yaml"], ALL],
    [["@"], ALL],
    [["./@/"], ALL],
    [["@/README.md"], ALL],
    [["@/.github/CODEOWNERS"], ALL],
    [["@/a"], ["a"]],
    [["@/a/template.yaml"], ["a"]],
    [["@/a/README.md"], ["a"]],
    [["@/a/scripts/start.sh"], ["a"]],
    [["@/archive/old"], ["old"]],
    [["@/b"], ["b", "child"]],
    [
      ["@/a", "@/a/README.md", "@/child"],
      ["a", "child"],
    ],
    [["@/a", "."], ALL],
    [["@/{a,child}/template.*"], ["a", "child"]],
    [["**/template.yaml"], ALL],
  ])("%j checks %j", async (args, ids) => {
    await expectChecked(folderWith({ ...registryFiles, "sandpact.yaml": config }), args, ids);
    const elsewhere = folderWith({ ...registryFiles, "ci/strict.yaml": config });
    if (args[0] !== "sandpact.yaml")
      await expectChecked(elsewhere, [...args, "--config", "ci/strict.yaml"], ids);
  });

  it("finds the root from any folder below it, and from outside", async () => {
    const root = folderWith({ ...registryFiles, "sandpact.yaml": config });
    await expectChecked(join(root, "src"), [], ALL);
    await expectChecked(join(root, registry, "a"), ["."], ["a"]);
    await expectChecked(folderWith(), [root], ALL);
  });

  it.each(["@", "@/a", "@/a/scripts"])("reports a config in %s, and ignores it", async (folder) => {
    const planted = inRegistry(`${folder}/sandpact.yaml`);
    const cwd = folderWith({ ...registryFiles, "sandpact.yaml": config, [planted]: "rules: {}" });
    for (const path of [".", `${registry}/a`, planted]) {
      const { places } = await validated(cwd, path);
      expect(places).toContain(`config-misplaced ${planted}:1:1`);
      expect(places).toContain(`policy-limit ${registry}/a/template.yaml:7:8`);
    }
  });
});

describe("roots", () => {
  it("checks a registry of any name with no config", async () => {
    const cwd = folderWith(templateFiles("a", {}, "boxes"));
    for (const path of ["boxes", "boxes/a"])
      expect(await validated(cwd, path)).toMatchObject({ code: 0, summary: { checked: 1 } });
    expect(await validated(join(cwd, "boxes"))).toMatchObject({ code: 0 });
  });

  it("judges each root by its own config, and stops at the top of a repository", async () => {
    const cwd = folderWith({
      "sandpact.yaml": TIGHT_POLICY,
      ...templateFiles("a", {}, "one/templates"),
      ...templateFiles("a", {}, "two/templates"),
      "two/.git/HEAD": "",
    });
    expect(await validated(cwd, "one", "two")).toMatchObject({
      places: ["policy-limit one/templates/a/template.yaml:7:8"],
      summary: { checked: 2 },
    });
  });

  it("takes --config in place of the root's own", async () => {
    const files = { ...templateFiles("a"), "sandpact.yaml": TIGHT_POLICY, "loose.yaml": "{}" };
    expect(await validated(folderWith(files), "--config", "loose.yaml")).toMatchObject({ code: 0 });
  });
});

describe("exit codes and streams", () => {
  const WARNED = {
    ...templateFiles("a", { trustEnvelope: egressTo() }),
    ...gateFile("a", ["egress:*"]),
  };

  it("prints a finding with its place, excerpt and help, from the real program", async () => {
    const cwd = folderWith(templateFiles("a", CLEAN.replace("memoryMb", "memoryMB")));
    const env = { PATH: process.env.PATH };
    expect(await execute(process.execPath, [BIN, "validate"], { cwd, env })).toEqual({
      code: 1,
      stderr: "",
      stdout: `templates/a/template.yaml:8:3: error: unknown key "memoryMB" in "compute"; did you mean "memoryMb"? [schema-unknown-key]
    8 |   memoryMB: 512
      |   ^^^^^^^^
  help: Rename it to memoryMb.
  validate --fix: rename memoryMB to memoryMb

✗ 1 template checked: 1 error, 0 warnings
`,
    });
  });

  it.each([
    [[], 0],
    [["--max-warnings", "1"], 0],
    [["--max-warnings", "0"], 1],
    [["--max-warnings=0", "--format", "json"], 1],
  ])("with one warning, %j exits %i", async (args, code) => {
    const outcome = await sandpact(folderWith(WARNED), ["validate", ...args]);
    expect(outcome).toMatchObject({ code, stdout: expect.stringContaining("egress-open") });
    expect(outcome.stderr.includes("--max-warnings")).toBe(code === 1);
  });

  it.each([
    [["--max-warnings", "few"], "takes a whole number"],
    [["--format", "xml"], "takes text, markdown, json, sarif, github, gitlab or junit"],
    [["--json", "--format", "text"], "contradicts"],
    [["--nonsense"], "--nonsense"],
  ])("%j is bad usage", async (args, cause) => {
    await expectUnusable(folderWith(WARNED), ["validate", ...args], cause);
  });

  it.each<[string[], NodeJS.ProcessEnv, boolean]>([
    [[], {}, false],
    [["--color"], { NO_COLOR: "1" }, true],
    [[], { FORCE_COLOR: "1" }, true],
    [[], { FORCE_COLOR: "0" }, false],
    [["--no-color"], { FORCE_COLOR: "1" }, false],
    [["--color", "--json"], {}, false],
  ])("with %j and %j, colour in a pipe is %s", async (args, env, isColoured) => {
    const { stdout } = await sandpact(folderWith(WARNED), ["validate", ...args], env);
    expect(stdout.includes("\x1b[")).toBe(isColoured);
  });
});

async function expectUnusable(cwd: string, args: string[], cause: string) {
  const outcome = await sandpact(cwd, args);
  expect(outcome).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
  expect(outcome.stderr).not.toMatch(/unexpected error|\n +at /);
}

// https://github.com/anthropic-experimental/sandbox-runtime/issues/434
describe("a misspelt or repeated key never loads cleanly", () => {
  it("reports each with its place, and suggests the right key", async () => {
    const text = `${CLEAN}  allowedEgresDomains: []
  readOnlyMounts: [{ hostPath: ., containerPath: /a, readOnyl: true }]
  allowNetworkEgress: false
  timeoutSeconds: 5
`;
    const { findings } = await validated(folderWith(templateFiles("a", text)));
    expect(findings.filter(({ rule }) => /^(?:schema|parse)-/.test(rule))).toMatchObject([
      { line: 14, column: 3, message: expect.stringContaining('mean "allowedEgressDomains"') },
      { line: 15, column: 54, message: expect.stringContaining('mean "readOnly"') },
      { line: 16, column: 3, rule: "parse-duplicate-key", related: [{ line: 12 }] },
      { line: 17, column: 3, message: expect.stringContaining('belongs under "compute"') },
    ]);
  });

  const FULL = {
    ...templateFiles("a", {
      baseImage: { source: "base" },
      trustEnvelope: {
        ...egressTo("one.test"),
        acceptedGaps: [{ field: "disk", reason: "The runtime has no quota." }],
      },
      preinstalledTools: [{ name: "git", version: "2", required: true }],
    }),
    ...gateFile("a", ["egress:one.test", "gap:disk"]),
    "sandpact.yaml": stringify({
      policy: { minIsolation: "vm", limits: { memoryMb: 512 } },
      waivers: [{ rule: "egress-open", file: "a", reason: "A test.", expires: "2999-01-01" }],
    }),
  };
  const keys = Object.entries(FULL).flatMap(([file, text]) =>
    Array.from(String(text).matchAll(/^([ -]*)(\w+):(?=\s)/gm), (match) => {
      const [, lead = "", key = ""] = match;
      const edited = (put: string): Files => ({
        ...FULL,
        [file]:
          String(text).slice(0, match.index) +
          put +
          String(text).slice(match.index).slice(match[0].length),
      });
      return { file, key, lead, edited };
    }),
  );

  it.each(keys)("$key in $file", async ({ key, lead, edited }) => {
    const typo = `${key}${key.at(-1)}`;
    const twice = `${lead}${key}: 1\n${" ".repeat(lead.length)}${key}:`;
    for (const [put, cause] of [
      [`${lead}${typo}:`, `did you mean "${key}"`],
      [twice, `duplicate key "${key}"`],
    ] as const) {
      const { code, stdout, stderr } = await sandpact(folderWith(edited(put)), ["validate"]);
      expect(code).toBeGreaterThan(0);
      expect((stdout + stderr).match(/: error: .*/g)).toEqual([expect.stringContaining(cause)]);
    }
  });
});

// https://github.com/anthropic-experimental/sandbox-runtime/issues/122
describe.each([["validate"], ["plan", "a"], ["plan", "e2b-default"], ["show", "a"], ["list"]])(
  "an unusable config never falls back to defaults: %s %s",
  (...command) => {
    it.each([
      ["", "the file is empty"],
      ["# later\n", "the file is empty"],
      ["policy: [", "invalid YAML"],
      ["- policy", "must be a map"],
      ["polcy: {}", 'did you mean "policy"'],
      ["templates: [..]", "not a folder inside the project"],
    ])("%j", async (text, cause) => {
      const rootWith = (name: string) => folderWith({ ...templateFiles("a"), [name]: text });
      await expectUnusable(rootWith("sandpact.yaml"), command, cause);
      await expectUnusable(rootWith("ci.yaml"), [...command, "--config", "ci.yaml"], cause);
    });

    it("one that is missing, a folder, a dead link, or one of two", async () => {
      const cwd = folderWith(templateFiles("a"));
      await expectUnusable(cwd, [...command, "--config", "gone.yaml"], "does not exist");
      await expectUnusable(cwd, [...command, "--config", "templates"], "not a regular file");
      symlinkSync("gone.yaml", join(cwd, "sandpact.yaml"));
      await expectUnusable(cwd, command, "a link to nothing");
      symlinkSync("gone.yaml", join(cwd, "sandpact.yml"));
      await expectUnusable(cwd, command, "keep one");
    });
  },
);

// https://github.com/stackrox/kube-linter/issues/272
// https://github.com/stackrox/kube-linter/pull/209
describe("what cannot be checked never passes", () => {
  it("reads a file that is blank lines up to the limit", async () => {
    const cwd = folderWith(templateFiles("blank", "\n".repeat(2 ** 20)));
    expect((await validated(cwd)).places).toEqual([
      "parse-error templates/blank/template.yaml:1:1",
    ]);
  });

  it("reports every bad file, and still checks the others", async () => {
    const cwd = folderWith({
      ...templateFiles("a"),
      ...templateFiles("binary", "\0\0\0\0"),
      ...templateFiles("broken", "id: a: b"),
      ...templateFiles("gigs", { compute: { memoryMb: "2 gigs" } }),
      ...templateFiles("huge", "#".repeat(2 ** 20 + 1)),
      "templates/misnamed/README.md": "# misnamed\n",
      "templates/misnamed/Template.yaml.txt": CLEAN,
      ...templateFiles("parsed", { id: "other" }),
    });
    expect(await validated(cwd)).toMatchObject({
      code: 1,
      summary: { checked: 7 },
      places: [
        "parse-error templates/binary/template.yaml:1:1",
        "parse-error templates/broken/template.yaml:1:5",
        "schema-invalid-value templates/gigs/template.yaml:8:13",
        "parse-error templates/huge/template.yaml:1:1",
        "template-file templates/misnamed:1:1",
        "id-mismatch templates/parsed/template.yaml:1:5",
      ],
    });
  });

  it.each([
    ["nowhere/*.yaml", "matches no file"],
    ["src/main.js/*", "not a folder"],
    ["templates/gone", "does not exist"],
    ["src/main.js", "nothing to check"],
    ["", "a path is empty"],
  ])("fails on %j, also beside a good path", async (path, cause) => {
    const cwd = folderWith({ ...templateFiles("a"), "src/main.js": "" });
    await expectUnusable(cwd, ["validate", "templates", path], cause);
  });

  it.each<Files>([{}, { "templates/README.md": "" }])(
    "tells a repository with only a policy a step that works: %j",
    async (files) => {
      const cwd = folderWith({ ...files, "sandpact.yaml": "policy: { grants: [] }" });
      await expectUnusable(cwd, ["validate"], "Add a template with `sandpact new NAME`");
      await sandpact(cwd, ["new", "base", "--runtime", "e2b"]);
      expect((await sandpact(cwd, ["validate"])).code).toBe(0);
    },
  );

  it.each<[string, Files]>([
    ["an empty folder", {}],
    ["an empty registry", { "templates/README.md": "" }],
    ["a config with no registry", { ...templateFiles("a"), "sandpact.yaml": "templates: []" }],
    ["a missing registry", { ...templateFiles("a"), "sandpact.yaml": "templates: [templates, b]" }],
  ])("fails on %s", async (_name, files) => {
    await expectUnusable(folderWith(files), ["validate"], "nothing to check");
  });
});
