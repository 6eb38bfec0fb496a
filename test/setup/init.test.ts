import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import type { SetupReport } from "../../src/generated/types.js";
import { validate } from "../../src/index.js";
import { reportOf, sandpact } from "../support/cli.js";
import { egressTo, type Files, folderWith, templateFiles, writeFiles } from "../support/files.js";
import { needsPosix } from "../support/posix.js";
import { gitIn } from "../support/pull-request.js";
import { schemaOf } from "../support/setting-up.js";

const EVERYTHING = ["--workflow", "--hook", "--codeowners", "@test/security"];
const WIDENED = templateFiles("wide", { trustEnvelope: egressTo("a.test") });

const init = (cwd: string, ...args: string[]) => reportOf<SetupReport>(cwd, ["init", ...args]);
const read = (...path: string[]) => readFileSync(join(...path), "utf8");

function repositoryWith(files: Files = {}): string {
  const top = folderWith(files);
  gitIn(top, "init");
  return top;
}

function commit(top: string, ...paths: string[]): void {
  gitIn(top, "add", ...paths);
  gitIn(top, "commit", "--message=A change");
}

describe("init", () => {
  test("sets up a root that passes, and a second run changes nothing", async () => {
    const top = repositoryWith();
    const { code, report } = await init(top, ...EVERYTHING);
    expect([code, report.template]).toEqual([0, "default"]);
    expect(await validate([], { cwd: top })).toMatchObject({
      findings: [],
      summary: { checked: 1 },
    });

    const texts = () => report.files.map(({ file }) => read(top, file));
    const before = texts();
    const again = await init(top, ...EVERYTHING);
    expect([again.code, again.report.template]).toEqual([0, null]);
    expect(new Set(again.report.files.map(({ change }) => change))).toEqual(new Set(["kept"]));
    expect(texts()).toEqual(before);
  });

  test("writes files that fit the schemas that they point to", async () => {
    const root = folderWith();
    await init(root);
    const [template, config] = ["templates/default/template.yaml", "sandpact.yaml"].map((file) => ({
      data: parse(read(root, file)),
      schema: JSON.parse(read(schemaOf(join(root, file)))),
    }));
    const ajv = new Ajv({ strict: false, validateFormats: false });
    ajv.addSchema(template?.schema, "template.schema.json");
    expect(ajv.validate("template.schema.json", template?.data)).toBe(true);
    expect(ajv.validate(config?.schema, config?.data)).toBe(true);
    expect(ajv.validate(config?.schema, { policy: { runtimes: ["none"] } })).toBe(false);
  });

  test("offers a policy that is valid once it is uncommented", async () => {
    const root = folderWith();
    await init(root, "--runtime", "docker");
    const config = read(root, "sandpact.yaml").replace(/^# (?=policy| )/gm, "");
    writeFiles(root, { "sandpact.yaml": config });
    expect(parse(config)).toHaveProperty("policy.limits");
    expect((await validate([], { cwd: root })).findings).toEqual([]);
  });

  test("keeps the user's files, and brings its own copy of the schemas up to date", async () => {
    const own = {
      "sandpact.yml": "templates: [sandboxes] # mine\n",
      ".github/workflows/sandpact.yml": "# mine\n",
      ...templateFiles("mine", {}, "sandboxes"),
    };
    const top = repositoryWith({ ...own, ".sandpact-schema/template.schema.json": "{}" });
    const { report } = await init(join(top, "sandboxes/mine"), "--workflow");
    expect(report.files.map(({ change }) => change)).toEqual([
      "created",
      "changed",
      "kept",
      "kept",
    ]);
    for (const [file, text] of Object.entries(own)) expect(read(top, file)).toBe(text);
    expect(readdirSync(join(top, "sandboxes"))).toEqual(["mine"]);
  });

  test.each<[Files, string]>([
    [{ "templates/shop/index.html": "" }, "sandboxes/default"],
    [templateFiles("api", "apiVersion: scaffolder/v1"), "sandboxes/default"],
    [{ "templates/.gitkeep": "" }, "templates/default"],
    [templateFiles("mine"), "templates/mine"],
  ])("leaves another tool's templates/ out of the registry (%#)", async (files, folder) => {
    const top = repositoryWith(files);
    await init(top, "--hook");
    commit(top, ".");
    expect((await validate([], { cwd: top })).files).toEqual([`${folder}/template.yaml`]);
  });

  test("writes through no link", async () => {
    const top = repositoryWith({ "notes.txt": "mine", ".sandpact-schema/.keep": "" });
    for (const link of ["CODEOWNERS", ".sandpact-schema/config.schema.json"])
      symlinkSync(join(top, "notes.txt"), join(top, link));
    const { code, report } = await init(top, ...EVERYTHING);
    expect([code, report.undone.length, read(top, "notes.txt")]).toEqual([1, 2, "mine"]);
  });

  test.each([
    [".", "a b"],
    ["a b", "."],
  ])("says that the hook and workflow of the root %j do not check %j", async (first, second) => {
    const top = repositoryWith({ "a b/sandpact.yaml": "rules: {}" });
    const undone = async (root: string) =>
      (await init(join(top, root), "--workflow", "--hook")).report.undone;
    expect([await undone(first), await undone(first)]).toEqual([[], []]);
    expect(await undone(second)).toEqual(Array(2).fill(expect.stringContaining("another project")));
  });

  test("guards no other config than the root's", async () => {
    const top = repositoryWith({ "strict.yaml": "rules: {}" });
    const { code, stderr } = await sandpact(top, ["init", "--hook", "--config", "strict.yaml"]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("take no --config")]);
  });

  test.each([
    [["--hook"], /needs a git repository/],
    [["--codeowners", "security"], /takes @user/],
    [["--codeowners", "@a\n* @b"], /takes @user/],
    [["--runtime", "none"], /no runtime "none"/],
  ])("refuses %j before it writes anything", async (args, message) => {
    const root = folderWith();
    const { code, stderr } = await sandpact(root, ["init", ...args]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
    expect(readdirSync(root)).toEqual([]);
  });
});

describe("init --hook", () => {
  test.each([".", "it's $here"])("blocks a bad commit, with the root in %j", async (folder) => {
    const top = repositoryWith({ [`${folder}/notes.txt`]: "" });
    const root = join(top, folder);
    await init(root, "--hook");
    commit(root, "notes.txt");
    commit(root, ".");
    writeFiles(root, WIDENED);
    expect(() => commit(root, ".")).toThrow(/gate-unapproved/);
    expect(gitIn(top, "rev-list", "--count", "HEAD")).toBe("2\n");
  });

  test("still blocks once the config names another registry", async () => {
    const top = repositoryWith();
    await init(top, "--hook");
    writeFiles(top, {
      "sandpact.yaml": "templates: [boxes]",
      ...templateFiles("wide", { trustEnvelope: egressTo("a.test") }, "boxes"),
    });
    expect(() => commit(top, "sandpact.yaml", "boxes")).toThrow(/gate-unapproved/);
  });

  test.each([
    ["sandpact validate --staged", 0o755, 0],
    ["sandpact validate --staged", 0o644, 1],
    ["# sandpact validate --staged", 0o755, 1],
  ])("takes the hook %j for its own only if it runs (%#)", async (line, mode, code) => {
    needsPosix("files' modes");
    const top = repositoryWith();
    writeFiles(top, { ".git/hooks/.keep": "" });
    writeFileSync(join(top, ".git/hooks/pre-commit"), `#!/bin/sh\n${line}\n`, { mode });
    expect((await init(top, "--hook")).code).toBe(code);
  });

  test("follows core.hooksPath inside the repository", async () => {
    const top = repositoryWith(WIDENED);
    gitIn(top, "config", "core.hooksPath", ".githooks");
    await init(top, "--hook");
    expect(() => commit(top, ".")).toThrow(/gate-unapproved/);
  });

  test("keeps another tool's hook, and fails with what to add", async () => {
    const top = repositoryWith();
    writeFiles(top, { ".git/hooks/pre-commit": "#!/bin/sh\nmake lint\n" });
    const { code, report } = await init(top, "--hook");
    expect([code, report.undone]).toEqual([1, [expect.stringContaining("validate --staged")]]);
    expect(read(top, ".git/hooks/pre-commit")).toBe("#!/bin/sh\nmake lint\n");
  });

  test("leaves alone the hooks that other repositories share", async () => {
    const [top, shared] = [repositoryWith(), folderWith()];
    gitIn(top, "config", "core.hooksPath", shared);
    expect((await init(top, "--hook")).code).toBe(1);
    expect(readdirSync(shared)).toEqual([]);
  });
});

describe("init --codeowners", () => {
  test("appends what is missing to the file that is in use, with its line ends", async () => {
    const top = repositoryWith({ CODEOWNERS: "* @test/all\r\nsandpact.yaml @test/security" });
    await init(top, "--codeowners", "@test/security");
    expect(existsSync(join(top, ".github"))).toBe(false);
    const rules = read(top, "CODEOWNERS")
      .split("\r\n")
      .filter((line) => /^[^#]/.test(line));
    expect(rules.map((line) => line.split(" ")[0])).toEqual([
      "*",
      "sandpact.yaml",
      "trust-gate-v*.md",
      "sandpact.yml",
      "/.github/",
      "/CODEOWNERS",
    ]);
  });

  test.each([
    "* @test/all",
    "/templates/ @test/infra",
    "^[Optional]\nsandpact.yaml @test/security",
  ])("adds its lines again, once, after %j", async (later) => {
    const top = repositoryWith({ CODEOWNERS: "" });
    const guard = () => init(top, "--codeowners", "@test/security");
    await guard();
    const lines = read(top, "CODEOWNERS");
    writeFiles(top, { CODEOWNERS: `${lines}${later}\n` });
    expect((await guard()).report.notes).toEqual([expect.stringContaining("override")]);
    await guard();
    const again = later.startsWith("^") ? lines.replace("\n", "\n[sandpact]\n") : lines;
    expect(read(top, "CODEOWNERS")).toBe(`${lines}${later}\n\n${again}`);
  });

  test.each([
    ["latin1", 0],
    ["utf16le", 1],
  ] as const)("keeps every byte of a file in %s", async (encoding, expected) => {
    const before = Buffer.from("# Équipe\n* @test/all\n", encoding);
    const top = repositoryWith({ CODEOWNERS: before });
    const { code } = await init(top, "--codeowners", "@test/security");
    const after = readFileSync(join(top, "CODEOWNERS"));
    expect([code, expected ? after : after.subarray(0, before.length)]).toEqual([expected, before]);
  });

  test("writes where GitLab looks, and guards its pipeline", async () => {
    const top = repositoryWith({ ".gitlab-ci.yml": "" });
    await init(top, "--codeowners", "@test/security");
    expect(read(top, "CODEOWNERS")).toMatch(/^\/\.gitlab-ci\.yml +@test\/security$/m);
  });
});
