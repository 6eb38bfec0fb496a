import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, it } from "vitest";
import { runAction } from "./support/action.js";
import { BUBBLEWRAP_LACK } from "./support/bubblewrap.js";
import { CHECKOUT, execute } from "./support/cli.js";
import { folderWith, templateFiles, writeFiles } from "./support/files.js";
import { describeUnless } from "./support/needs.js";
import { scratchFolder, snapshotInto, succeed, USER_ENV } from "./support/package.js";
import { followReadme, WHOLE_PATH } from "./support/readme-path.js";

const scratch = scratchFolder();
const repository = join(scratch, "repository");
const gitUrl = `git+${pathToFileURL(repository)}`;

beforeAll(() => snapshotInto(repository));

async function tarball(): Promise<string> {
  // pre-commit takes all that `npm pack` prints as the file's name, and so does this.
  return join(repository, (await succeed(repository, "npm", "pack")).trim());
}

const CONSUMER = {
  ...templateFiles("mine", { extends: "e2b-default" }),
  ...templateFiles("bad", { compute: { memoryMb: "2GB" } }, "others"),
  "package.json": JSON.stringify({ private: true, type: "module" }),
  "tsconfig.json": JSON.stringify({
    compilerOptions: { module: "nodenext", strict: true, skipLibCheck: false, types: [] },
    files: ["main.ts"],
  }),
  "main.ts": `
    import { loadTemplate, plan, SandpactError, validate } from "sandpact";

    const checked: number = (await validate("templates")).summary.checked;
    const loaded = await loadTemplate("mine");
    const cpu: number = loaded.template.compute.cpu;
    const { approved } = await plan(loaded, { set: { "compute.timeoutSeconds": 60 } });
    const code = await loadTemplate("others/bad").catch((e) => e instanceof SandpactError && e.code);
    // @ts-expect-error: this would compile if the types had decayed to any.
    loaded.template.compute.cpus;
    console.log(JSON.stringify({ checked, cpu, approved, code }));
  `,
};

const ACTION_PASSED = { code: 0, summary: expect.stringContaining("✓ 1 template checked") };

it("builds itself as a GitHub action, from its source alone", async () => {
  const [action, workspace] = [join(scratch, "action"), join(scratch, "workspace")];
  await snapshotInto(action);
  rmSync(join(action, ".git"), { recursive: true });
  writeFiles(workspace, templateFiles("mine"));
  // In a pull request of this repository, the base branch would be sought in the workspace.
  const env = { ...USER_ENV, GITHUB_BASE_REF: "" };
  expect(await runAction(action, { workspace, env })).toMatchObject(ACTION_PASSED);
});

describe.each([
  ["a git URL", async () => gitUrl],
  ["npm pack", tarball],
])("installed from %s", (_name, source) => {
  const project = mkdtempSync(join(scratch, "project-"));
  const bin = join(project, "node_modules/.bin/sandpact");

  beforeAll(async () => {
    writeFiles(project, CONSUMER);
    await succeed(project, "npm", "install", await source());
  });

  it("validates a registry", async () => {
    expect(await succeed(project, bin, "validate")).toContain("1 template checked: 0 errors");
    expect(await execute(bin, ["validate", "others"], { cwd: project })).toMatchObject({ code: 1 });
  });

  describeUnless(BUBBLEWRAP_LACK, "in an empty repository", () => {
    it("follows the README from init to an applied patch", async () => {
      const empty = folderWith({ "package.json": "{}" });
      await succeed(empty, "npm", "install", "--save-dev", await source());
      expect(await followReadme(empty, WHOLE_PATH.heading)).toBe(WHOLE_PATH.commands);
    });
  });

  it("plans e2b-default", async () => {
    const report = JSON.parse(await succeed(project, bin, "plan", "e2b-default", "--json"));
    expect(report).toMatchObject({ approved: true, options: { allowInternetAccess: false } });
  });

  it("serves a strict TypeScript program", async () => {
    await succeed(project, process.execPath, join(CHECKOUT, "node_modules/typescript/bin/tsc"));
    const result = JSON.parse(await succeed(project, process.execPath, "main.js"));
    expect(result).toEqual({ checked: 1, cpu: 2, approved: true, code: "refused" });
  });

  it("is a GitHub action", async () => {
    const action = join(project, "node_modules/sandpact");
    expect(await runAction(action, { workspace: project })).toMatchObject(ACTION_PASSED);
  });

  it("has a command that npm's shim for Windows can start", async () => {
    const cmdShim = createRequire(process.env.npm_execpath ?? "")("cmd-shim");
    const shim = join(project, "shims/sandpact-node");
    await cmdShim(join(project, "node_modules/sandpact/bin/sandpact-node.js"), shim);
    expect(readFileSync(`${shim}.cmd`, "utf8")).toContain('SET "_prog=node"');
    // The shim for Git Bash is made from the same line, and runs here too.
    for (const command of [shim, `${bin}-node`])
      expect(await succeed(project, command, "validate")).toContain("1 template checked");
  });

  it("keeps --env-file from Node, also under BusyBox's shell", async () => {
    writeFiles(project, { "a.env": "NODE_OPTIONS=--require=./a.cjs", "a.cjs": "process.exit(7)" });
    const args = [bin, "run", "nowhere", "--env-file", "a.env", "--", "true"];
    const exitOf = async (command: string, ...first: string[]) =>
      (await execute(command, [...first, ...args], { cwd: project })).code;
    expect(await exitOf("node")).toBe(7);
    expect(await exitOf("env")).toBe(125);
    expect(await exitOf("busybox", "sh")).toBe(125);
  });

  it("has the same SBOM as any other build of this source", () => {
    const sbomOf = (top: string) => readFileSync(join(top, "dist/sbom.cdx.json"), "utf8");
    expect(sbomOf(join(project, "node_modules/sandpact"))).toBe(sbomOf(CHECKOUT));
  });

  it("brings no other package", () => {
    const installed = readdirSync(join(project, "node_modules"));
    expect(installed.filter((name) => !/^[.@]/.test(name))).toEqual(["sandpact"]);
  });
});
