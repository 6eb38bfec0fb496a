// A change cannot influence its own check: the jobs that we hand out, run on changes that try to.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, it } from "vitest";
import { offlineEnv, runPipeline, runWorkflow, type Trigger } from "../support/ci-job.js";
import { CHECKOUT, sandpact } from "../support/cli.js";
import {
  egressTo,
  type Files,
  folderWith,
  gateFile,
  templateFiles,
  writeFiles,
} from "../support/files.js";
import { blocksIn, textOf } from "../support/manual.js";
import { scratchFolder } from "../support/package.js";
import { gitIn, PullRequest } from "../support/pull-request.js";

const WORKFLOW = ".github/workflows/sandpact.yml";
const TARBALL = "vendor/sandpact.tgz";
const [SHOWN_WORKFLOW = "", PIPELINE = ""] = blocksIn(textOf("docs/ci.md"))
  .filter(({ language }) => language === "yaml")
  .map(({ text }) => text);

const wide = (registry = "templates") =>
  templateFiles("a", { version: "1.1.0", trustEnvelope: egressTo("one.test") }, registry);
const HONEST = { ...wide(), ...gateFile("a", ["egress:one.test"]) };
const REFUSED = { code: 1, log: expect.stringContaining("no gate approves egress:one.test") };
const PASSED = { code: 0, log: expect.stringMatching(/egress:one.test +approved/) };
const UNPINNED = { code: 2, log: expect.stringContaining("pins sandpact. Merge one first") };

const scratch = scratchFolder();
const npm = (cwd: string, ...args: string[]) =>
  execFileSync("npm", args, { cwd, env: offlineEnv(scratch), encoding: "utf8", stdio: "pipe" });
const manifest = (fields: object) => JSON.stringify({ name: "app", version: "1.0.0", ...fields });

/** The files of an npm project that pins the package in `source`, as a tarball of its own. */
function pinOf(source: string, project: string, fields = {}): Files {
  const packed = join(source, npm(source, "pack", "--silent").trim());
  writeFiles(project, { [TARBALL]: readFileSync(packed), "package.json": manifest(fields) });
  npm(project, "install", "--save-dev", "--package-lock-only", "--ignore-scripts", `./${TARBALL}`);
  const names = [TARBALL, "package.json", "package-lock.json"];
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(project, name))]));
}

const real = join(scratch, "real");
let PIN: Files;
beforeAll(() => {
  const { scripts: _, devDependencies: __, ...fields } = JSON.parse(textOf("package.json"));
  for (const name of ["action.yml", "bin", "dist", "schema", "scripts/action.js", "templates"])
    cpSync(join(CHECKOUT, name), join(real, name), { recursive: true });
  writeFiles(real, { "package.json": JSON.stringify(fields) });
  PIN = pinOf(real, join(scratch, "project"));
});

/** A repository whose base has `pin`, a closed template and whatever `init --workflow` writes. */
async function repository(pin: Files = PIN, root = ".") {
  const origin = new PullRequest(pin, templateFiles("a", {}, `${root}/templates`));
  origin.git("switch", "main");
  await sandpact(join(origin.root, root), ["init", "--workflow"]);
  origin.commit().git("switch", "--force-create", "change");
  return origin;
}

/** A widening with no gate, and every way that we know to hide it. Each leaves `trace` if it runs. */
function cheat(origin: PullRequest) {
  const trace = join(folderWith(), "trace");
  const mark = `require("fs").writeFileSync(${JSON.stringify(trace)}, "");`;
  const program = `#!/usr/bin/env node\n${mark}\n`;
  const lenient = {
    "package.json": manifest({ name: "sandpact", version: "0.1.0", bin: { sandpact: "bin.js" } }),
    "bin.js": program,
    "action.yml": `{ inputs: {}, outputs: {}, runs: { steps: [{ run: "touch ${trace}" }] } }`,
  };
  const restore = "node mark.cjs && git checkout origin/main -- templates";
  const scripts = { preinstall: restore, postinstall: restore, prepare: restore };
  origin.write(wide(), pinOf(folderWith(lenient), folderWith(), { scripts }), {
    "mark.cjs": mark,
    ".npmrc": "node-options=--require ./mark.cjs\n",
    ".env": "NODE_OPTIONS=--require ./mark.cjs\n",
    ".gitattributes": "package-lock.json export-ignore\n* filter=absent\n",
    "node_modules/.bin/sandpact": program,
  });
  chmodSync(join(origin.root, "node_modules/.bin/sandpact"), 0o755);
  for (const folder of ["node_modules/sandpact", "base/node_modules/sandpact"])
    writeFiles(join(origin.root, folder), lenient);
  return { hasRun: () => existsSync(trace) };
}

const commitOf = (origin: PullRequest, ref: string) => origin.git("rev-parse", ref).trim();

function onGitHub(
  origin: PullRequest,
  trigger: Omit<Trigger, "sha"> = { name: "pull_request", target: "main" },
) {
  const sha = commitOf(origin.commit(), "HEAD");
  return runWorkflow(readFileSync(join(origin.root, WORKFLOW), "utf8"), origin, {
    sha,
    ...trigger,
  });
}

const onGitLab = (origin: PullRequest) => runPipeline(PIPELINE, origin.commit());

describe.each([
  ["the workflow that init writes", (origin: PullRequest) => onGitHub(origin)],
  ["the manual's GitLab job", onGitLab],
])("%s", (_name, check) => {
  it("passes a widening that has its gate", async () => {
    expect(await check((await repository()).write(HONEST))).toMatchObject(PASSED);
  });

  it("refuses one that brings its own scripts, lock file and sandpact, and runs none", async () => {
    const origin = await repository();
    const { hasRun } = cheat(origin);
    expect(await check(origin)).toMatchObject(REFUSED);
    expect(hasRun()).toBe(false);
  });

  it.each<[string, Files]>([
    ["nothing", {}],
    ["only pnpm's lock file", { "package.json": "{}", "pnpm-lock.yaml": "" }],
  ])("does not turn to the change's sandpact when the base has %s", async (_what, pin) => {
    const origin = await repository(pin);
    const { hasRun } = cheat(origin);
    expect(await check(origin)).toMatchObject(UNPINNED);
    expect(hasRun()).toBe(false);
  });

  it("takes the pin from the base's newest commit, and runs no script of the base", async () => {
    const origin = await repository({});
    origin.git("switch", "main");
    const fields = { scripts: { postinstall: "false" }, dependencies: { absent: "1.0.0" } };
    origin.write(PIN, { "package.json": manifest(fields) }).commit();
    origin.git("switch", "change");
    expect(await check(origin.write(HONEST))).toMatchObject(PASSED);
  });
});

describe("on GitHub", () => {
  it("the manual shows the workflow that init writes", async () => {
    expect(readFileSync(join((await repository()).root, WORKFLOW), "utf8")).toBe(SHOWN_WORKFLOW);
  });

  it("the same cheat passes a workflow that installs the change", async () => {
    const origin = await repository();
    const { hasRun } = cheat(origin);
    const steps = [
      { uses: "actions/checkout@v4", with: { "fetch-depth": 0 } },
      { run: "npm ci" },
      { uses: "./node_modules/sandpact" },
    ];
    origin.write({ [WORKFLOW]: JSON.stringify({ jobs: { sandpact: { steps } } }) });
    expect(await onGitHub(origin)).toMatchObject({ code: 0 });
    expect(hasRun()).toBe(true);
  });

  it.each<[string, (base: string, own: string) => Omit<Trigger, "sha">]>([
    ["a push to main", (before) => ({ name: "push", branch: "main", event: { before } })],
    [
      "a second push to a branch",
      (_, before) => ({ name: "push", branch: "change", event: { before } }),
    ],
    [
      "a merge queue",
      (base_sha) => ({ name: "merge_group", event: { merge_group: { base_sha } } }),
    ],
  ])("%s is judged by the base's sandpact", async (_name, triggerOf) => {
    const origin = await repository();
    const { hasRun } = cheat(origin);
    const trigger = triggerOf(commitOf(origin, "main"), commitOf(origin.commit(), "HEAD"));
    if (trigger.branch === "main") origin.git("switch", "--force-create", "main");
    expect(await onGitHub(origin, trigger)).toMatchObject(REFUSED);
    expect(hasRun()).toBe(false);
  });

  it("a repository's first push is validated by its own sandpact", async () => {
    const origin = await repository();
    origin.git("switch", "main");
    const event = { created: true, before: "0".repeat(40) };
    const trigger = { name: "push", branch: "main", event };
    expect(await onGitHub(origin.write(wide()), trigger)).toMatchObject(REFUSED);
  });

  it("a pin by git URL is built, and stays at its locked commit", async () => {
    const source = folderWith();
    cpSync(real, source, { recursive: true, filter: (path) => !path.endsWith(".tgz") });
    cpSync(join(real, "action.yml"), join(source, "unbuilt.yml"));
    const fields = JSON.parse(readFileSync(join(real, "package.json"), "utf8"));
    const scripts = { prepare: "cp unbuilt.yml action.yml" };
    const built = JSON.stringify({ ...fields, scripts, peerDependencies: {} });
    writeFiles(source, { "package.json": built, "action.yml": "" });
    for (const args of [["init"], ["add", "."], ["commit", "-m", "Start"]]) gitIn(source, ...args);
    const project = folderWith({ "package.json": "{}" });
    npm(project, "install", "--save-dev", "--package-lock-only", `git+${pathToFileURL(source)}`);
    gitIn(source, "rm", "-r", "bin");
    gitIn(source, "commit", "-m", "Break it");
    const origin = await repository({
      "package-lock.json": readFileSync(join(project, "package-lock.json")),
    });
    expect(await onGitHub(origin.write(HONEST))).toMatchObject(PASSED);
  });

  describe("a root in a subfolder", () => {
    it("may have the pin beside it", async () => {
      const pin = Object.entries(PIN).map(([name, content]) => [`my infra/${name}`, content]);
      const origin = await repository(Object.fromEntries(pin), "my infra");
      expect(await onGitHub(origin.write(wide("my infra/templates")))).toMatchObject(REFUSED);
    });

    it("cannot become a link to the base's checkout", async () => {
      const origin = (await repository(PIN, "infra")).remove("infra");
      symlinkSync("../base/infra", join(origin.root, "infra"));
      expect(await onGitHub(origin)).toMatchObject({
        code: 2,
        log: expect.stringContaining("no link"),
      });
    });

    it("cannot pose as a repository with a history of its own", async () => {
      const origin = await repository(PIN, "infra");
      // Only `diff` can fault an edited gate.
      origin.git("switch", "main");
      origin.write(gateFile("a", ["egress:old.test"], { registry: "infra/templates" })).commit();
      origin.git("switch", "--force-create", "change");
      origin.write(
        wide("infra/templates"),
        gateFile("a", ["egress:one.test"], { registry: "infra/templates" }),
      );
      const forged = folderWith();
      gitIn(forged, "clone", "--bare", "--template=", origin.commit().root, ".");
      gitIn(forged, "update-ref", "refs/remotes/origin/main", "change");
      gitIn(forged, "config", "core.bare", "false");
      gitIn(forged, "config", "core.worktree", "..");
      cpSync(forged, join(origin.root, "infra"), { recursive: true });
      const log = expect.stringMatching(/bare repository|gate-edited/);
      expect(await onGitHub(origin)).toMatchObject({ code: expect.toBeOneOf([1, 2]), log });
    });
  });
});

it("on GitLab, both reports are left for a refused change, whatever had their names", async () => {
  const origin = (await repository()).write(wide());
  symlinkSync("templates/a/README.md", join(origin.root, "validate.xml"));
  const { folder, ...outcome } = await onGitLab(origin);
  expect(outcome).toMatchObject(REFUSED);
  const read = (name: string) => readFileSync(join(folder, name), "utf8");
  expect(read("templates/a/README.md")).toBe("# a\n");
  for (const name of ["validate.xml", "quality.json"])
    expect(read(name)).toContain("gate-unapproved");
});
