// Installs and builds whatever is missing or stale. It imports only Node's own modules, since it
// runs before anything is installed, and prints only to stderr, since pre-commit reads stdout.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");

function run(command, args, options) {
  const { status, error } = spawnSync(command, args, {
    cwd: root,
    stdio: ["ignore", 2, 2],
    ...options,
  });
  if (error) console.error(`cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

function modifiedAt(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  const children = readdirSync(path).map((name) => modifiedAt(join(path, name)));
  return Math.max(stats.mtimeMs, ...children);
}

const { devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
if (!Object.keys(devDependencies).every((name) => existsSync(join(root, "node_modules", name)))) {
  // The flags undo what a global or production install passes down through the environment.
  const flags = ["--global=false", "--include=dev", "--ignore-scripts", "--prefix", "."];
  run("npm", ["ci", ...flags], { shell: process.platform === "win32" });
}

const inputs = ["bin", "guest", "src", "schema", "scripts", "package.json", "package-lock.json"];
const builtAt = modifiedAt(join(root, "dist/index.js"));
const isStale = inputs.some((input) => modifiedAt(join(root, input)) > builtAt);
if (isStale || process.argv.includes("--force")) {
  run(process.execPath, ["scripts/build.js"]);
}
