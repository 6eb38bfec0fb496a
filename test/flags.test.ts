import { execFileSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import type { ReviewReport } from "../src/generated/types.js";
import { createRunStore } from "../src/workspace/runs/store.js";
import { reportOf } from "./support/cli.js";
import { type Files, folderWith, templateFiles, writeFiles } from "./support/files.js";
import { needsPosix } from "./support/posix.js";

const SANDBOX = "a sandbox's settings";
const INSTALL = "an install script";
const OUT = "a link out of the tree";
const json = JSON.stringify;

interface Step {
  readonly files?: Files;
  readonly shell?: string;
}

/** The flags that `review show` finds in a change, of which the record tells nothing. */
async function flagsFor(base: Step, change: Step) {
  needsPosix("sh");
  const cwd = folderWith();
  const sh = (line: string) => execFileSync("sh", ["-ec", line], { cwd, encoding: "utf8" });
  const take = ({ files = {}, shell = ":" }: Step) => {
    writeFiles(cwd, files);
    sh(`${shell}; git add -A`);
  };
  sh("git init -q");
  take(base);
  const commit = sh(
    "git -c user.name=T -c user.email=t@example.test commit -qm base; git rev-parse HEAD",
  );
  take(change);
  const text = sh("git diff --cached --binary; git reset -q --hard");
  const store = createRunStore(cwd);
  const folder = store.begin("one");
  const patch = join(folder, "change.patch");
  writeFileSync(patch, text);
  store.save({ id: "one", template: "t", base: commit.trim(), exitCode: 0, patch });
  const { report } = await reportOf<ReviewReport>(cwd, ["review", "show", "one"]);
  expect(readdirSync(folder).sort()).toEqual(["change.patch", "run.json"]);
  return Object.fromEntries(
    report.runs[0]?.flagged.map(({ path, reason }) => [path, reason]) ?? [],
  );
}

const each = (names: string, text: string) =>
  Object.fromEntries(names.split(" ").map((name) => [name, text]));

it("follows links to what is trusted, and flags a link out of the tree", async () => {
  const edited =
    "env.sh ci/flows/a.yml policy.yaml kept/gate.md real/boxes/t/Dockerfile real/app.ts";
  const shell = `ln -s tools/hop .envrc; mkdir tools; ln -s ../env.sh tools/hop; ln -s ci .github
    ln -s policy.yaml sandpact.yaml; ln -s real ops; ln -s ../../../kept/gate.md real/boxes/t/trust-gate-v1.md
    ln -s /srv/old old; ln -s turn/../env.sh bent; ln -s kept turn`;
  const policy = "templates: [ops/boxes]\n";
  const links = `ln -s /srv/x far; ln -s ../.. real/up; ln -s .git/config peek; ln -s real/app.ts near
    rm turn; ln -s . turn`;
  expect(
    await flagsFor(
      { files: each(edited, policy), shell },
      { files: each(edited, `${policy}# more\n`), shell: links },
    ),
  ).toEqual({
    "env.sh": "settings that run on opening the folder",
    "ci/flows/a.yml": "CI",
    "policy.yaml": "sandpact's config",
    ...each("kept/gate.md real/boxes/t/Dockerfile", "a template"),
    ...each("far real/up peek turn", OUT),
  });
});

it("flags what audit reads or would read, and every root's templates", async () => {
  const service = { build: { context: ".", dockerfile: "images/app" }, env_file: ["new.vars"] };
  const manifest = (kind: string, spec: object) =>
    json({ apiVersion: "v1", kind, metadata: { name: "a" }, spec });
  const read = {
    "compose.yaml": json({ include: ["parts/db.yaml"], services: { app: service } }),
    "parts/db.yaml": json({ services: { db: { image: "db:1" } } }),
    "images/app": "FROM a\n",
    "k8s/policy.yaml": manifest("NetworkPolicy", { podSelector: {} }),
  };
  const roots = {
    "team/sandpact.yaml": "templates: [boxes]\n",
    "broken/sandpact.yaml": "nonsense: [",
    ...templateFiles("t", {}, "team/boxes"),
    ...templateFiles("u", {}, "loose"),
  };
  const added = {
    "gpu.devcontainer.json": json({ image: "a" }),
    "deploy/job.yaml": manifest("Pod", { containers: [{ name: "a", image: "a" }] }),
    "new.vars": "A=1\n",
  };
  const ordinary = each("src/app.ts data.yaml tsconfig.json team/notes.md", "{}\n");
  const templates = "team/boxes/t/Dockerfile loose/u/Dockerfile";
  expect(
    await flagsFor(
      { files: { ...read, ...roots } },
      {
        files: { ...added, ...ordinary, ...each(templates, "FROM b\n") },
        shell: "echo >>parts/db.yaml; echo >>images/app; rm k8s/policy.yaml",
      },
    ),
  ).toEqual({
    ...each(`${Object.keys(added).join(" ")} parts/db.yaml images/app k8s/policy.yaml`, SANDBOX),
    ...each(templates, "a template"),
  });
});

it("flags what an install runs, and no other part of a manifest", async () => {
  const scripts = { prepare: "npm run build", build: "node tools/build.js", test: "node check.js" };
  const manifest = (more: object = {}) => json({ scripts, dependencies: { a: "^1" }, ...more });
  const toml = (backend: string, version: number) =>
    `[project]\nversion = "${version}"\n[build-system]\nbuild-backend = "${backend}"\n`;
  const base = {
    ...each("package.json a/package.json b/package.json c/package.json d/package.json", manifest()),
    ...each("py/pyproject.toml plain/pyproject.toml", toml("a", 1)),
    ...each("crate/Cargo.toml lib/__init__.py", ""),
    ".claude/settings.json": json({ hooks: { command: '"$CLAUDE_PROJECT_DIR"/tools/hook.sh' } }),
  };
  const run = {
    "a/package.json": manifest({ scripts: { ...scripts, build: "id" } }),
    "b/package.json": manifest({ dependencies: { a: "file:../a" } }),
    "c/package.json": manifest({ devDependencies: { sandpact: "0.0.1" } }),
    "d/package.json": "{",
    "new/package.json": json({ scripts: { postinstall: "id" } }),
    "package-lock.json": json({ packages: { "node_modules/a": { hasInstallScript: true } } }),
    "py/pyproject.toml": toml("b", 1),
    ...each("tools/build.js crate/build.rs py/setup.py", "x"),
  };
  const plain = {
    "package.json": manifest({ scripts: { ...scripts, lint: "id" }, dependencies: { a: "^2" } }),
    "plain/pyproject.toml": toml("a", 2),
    ...each("check.js crate/src/build.rs lib/setup.py", "x"),
  };
  expect(
    await flagsFor({ files: base }, { files: { ...run, ...plain, "tools/hook.sh": "" } }),
  ).toEqual({
    ...each(Object.keys(run).join(" "), INSTALL),
    "tools/hook.sh": "agent settings",
  });
});

it("flags a started file however its script spells the name", async () => {
  const postinstall = `node a/setup && node b && sh "c/my setup.sh"; node d/é+f.js; babel src`;
  const base = {
    "package.json": json({ scripts: { postinstall } }),
    ".husky/pre-commit": `. "$(dirname "$0")/../hook.sh"; echo "${"long ".repeat(2000)}" /${"x".repeat(300)}\n`,
  };
  const started = ["a/setup.js", "b/index.js", "c/my setup.sh", "d/é+f.js"];
  const files = Object.fromEntries([...started, "hook.sh", "src/index.js"].map((at) => [at, "x"]));
  expect(await flagsFor({ files: base }, { files })).toEqual({
    ...Object.fromEntries(started.map((at) => [at, INSTALL])),
    "hook.sh": "git hooks",
  });
});

it("flags what a script starts in another folder, or only in the checkout", async () => {
  const manifest = (postinstall: string) => ({
    "package.json": json({ scripts: { postinstall } }),
  });
  const files = { ...manifest("(cd web && node gen.js)"), ...each("web/gen.js web/app.js", "1") };
  const edits = each("web/gen.js web/app.js", "2");
  expect(await flagsFor({ files }, { files: edits })).toEqual({ "web/gen.js": INSTALL });
  expect(await flagsFor({ files }, { files: { ...manifest("true"), ...edits } })).toEqual(
    each("package.json web/gen.js", INSTALL),
  );
});

it("flags each agent's settings, and the scripts that their hooks and servers run", async () => {
  const scripts = "tools/a.sh tools/b.sh tools/c.js tools/d.py";
  const hooks = (command: string) => json({ hooks: { Stop: [{ hooks: [{ command }] }] } });
  const files = {
    ".codex/config.toml": '[mcp_servers.docs]\ncommand = "./tools/a.sh"\n',
    ".codex/hooks.json": hooks("sh tools/b.sh"),
    ".cursor/mcp.json": json({ mcpServers: { docs: { command: "node", args: ["tools/c.js"] } } }),
    ".gemini/settings.json": hooks("python3 $GEMINI_PROJECT_DIR/tools/d.py"),
    ...each(`${scripts} tools/other.sh`, ""),
  };
  const settings = ".srt-settings.json ops/managed-settings.json .cursor/sandbox.json .mcp.json";
  expect(
    await flagsFor({ files }, { files: each(`${scripts} ${settings} tools/other.sh`, "{}") }),
  ).toEqual(each(`${scripts} ${settings}`, "agent settings"));
});
