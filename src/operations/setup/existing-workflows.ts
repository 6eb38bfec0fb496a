import { join, posix } from "node:path";
import { parse } from "yaml";
import { entriesOf } from "../../registry/layout.js";
import { labelOf, type Tree } from "../../source/tree.js";
import type { Writer } from "./writer.js";

export const WORKFLOWS = ".github/workflows";
export const GITLAB_CI = ".gitlab-ci.yml";

const DIFF = /sandpact\S* diff\b/;
/** Each of these obeys files of the folder that it runs in. */
const USES_PROJECT = /(?:^|[\s;&|(])(?:(?:npm|npx|pnpm|yarn|bunx?|make)\b|\.\/|node_modules\/)/;

/** A step of a GitHub workflow that judges a change. */
export interface Check {
  /** Where the change is checked out, from the workspace. */
  readonly checkout: string;
  /** Where the action runs, if that is spelt out. */
  readonly folder: string | undefined;
  /** Something of the change runs before it, or as it. */
  readonly isExposed: boolean;
}

/** Says which of the repository's workflows let a change alter its own check, and what to do. */
export function exposedWorkflows(writer: Writer, tree: Tree, top: string): string[] {
  const fault = (path: string) =>
    `${labelOf(tree, path)} runs a pull request's own scripts or its copy of sandpact, so a change can pass itself`;
  const read = (path: string) => (tree.kind(path) === "file" ? writer.read(path).toString() : "");
  const github = entriesOf(tree, join(top, WORKFLOWS))
    .filter(({ name }) => /\.ya?ml$/.test(name))
    .map(({ name }) => join(top, WORKFLOWS, name))
    .filter((path) => checksIn(read(path)).some(({ isExposed }) => isExposed))
    .map(
      (path) =>
        `${fault(path)}; remove its sandpact job, or the file if that is all, and run \`sandpact init --workflow\`.`,
    );
  const gitlab = join(top, GITLAB_CI);
  const isExposed = read(gitlab)
    .split("\n")
    .some((line) => DIFF.test(line) && USES_PROJECT.test(line) && !/^\s*#/.test(line));
  return isExposed
    ? [...github, `${fault(gitlab)}; replace its sandpact job with that of sandpact's docs/ci.md.`]
    : github;
}

/** A workflow that cannot be parsed has none, and GitHub does not run it either. */
export function checksIn(workflow: string): Check[] {
  let jobs: unknown;
  try {
    jobs = at(parse(workflow, { logLevel: "error" }), "jobs");
  } catch {
    return [];
  }
  return Object.values(jobs ?? {}).flatMap((job) => checksOf([at(job, "steps")].flat()));
}

function checksOf(steps: readonly unknown[]): Check[] {
  const start = steps.findIndex(checksOutChange);
  const checkout = folderOf(textAt(steps[start], "with", "path"));
  return steps.flatMap((step, index) => {
    const isAction = /sandpact/.test(textAt(step, "uses"));
    if (!isAction && !DIFF.test(textAt(step, "run"))) return [];
    const folder = textAt(step, "with", "working-directory");
    const sinceCheckout = steps.slice(start + 1, index + 1);
    return {
      checkout,
      folder: isAction && !folder.includes("${{") ? folderOf(folder) : undefined,
      isExposed: sinceCheckout.some((each) => runsFrom(checkout, each)),
    };
  });
}

function checksOutChange(step: unknown): boolean {
  return (
    textAt(step, "uses").startsWith("actions/checkout@") &&
    /^$|head|github\.repository\b/.test(textAt(step, "with", "repository")) &&
    /^$|head|\/merge|github\.(?:sha|ref)\b/.test(textAt(step, "with", "ref"))
  );
}

function runsFrom(checkout: string, step: unknown): boolean {
  const isInside = (path: string) =>
    checkout === "." || `${folderOf(path)}/`.startsWith(`${checkout}/`);
  const uses = textAt(step, "uses");
  if (uses.startsWith("./")) return isInside(uses);
  // To find its cache it starts the package manager, which for yarn is a file of the project.
  if (uses.startsWith("actions/setup-node@"))
    return isInside(".") && textAt(step, "with", "cache") !== "";
  return USES_PROJECT.test(textAt(step, "run")) && isInside(textAt(step, "working-directory"));
}

const folderOf = (path: string) => posix.join(path, ".").replace(/\/$/, "");

function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((each, key) => Object(each)[key], value);
}

function textAt(value: unknown, ...keys: string[]): string {
  const found = at(value, ...keys);
  return typeof found === "string" ? found : "";
}
