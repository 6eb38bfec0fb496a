import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import type { SetupReport } from "../../src/generated/types.js";
import { reportOf } from "../support/cli.js";
import { type Files, folderWith } from "../support/files.js";
import { blocksIn, textOf } from "../support/manual.js";
import { gitIn } from "../support/pull-request.js";

const OURS = ".github/workflows/sandpact.yml";
const CHECKOUT = { uses: "actions/checkout@v4" };
const INSTALLED = { uses: "./node_modules/sandpact" };
const REMOTE = { uses: "acme/sandpact@v1" };
const EXPOSED = expect.stringMatching(/a change can pass itself; re/);

const workflow = (...steps: unknown[]) => stringify({ jobs: { check: { steps } } });
const gitlab = (...script: string[]) => ({ ".gitlab-ci.yml": stringify({ check: { script } }) });
const other = (...steps: unknown[]) => ({ ".github/workflows/ci.yaml": workflow(...steps) });

function repositoryWith(files: Files) {
  const top = folderWith(files);
  gitIn(top, "init");
  // With its runtime named, init has no note about this machine.
  const init = (...args: string[]) =>
    reportOf<SetupReport>(top, ["init", "--runtime", "bubblewrap", ...args]);
  return { top, init };
}

describe("init, on a workflow that lets a change alter its check", () => {
  const installing = workflow(CHECKOUT, { run: "npm ci" }, INSTALLED);

  test("says how to mend it, and that works", async () => {
    const { top, init } = repositoryWith({ [OURS]: installing });
    expect(await init()).toMatchObject({ code: 0, report: { notes: [EXPOSED] } });
    expect(await init("--workflow")).toMatchObject({ code: 1, report: { undone: [EXPOSED] } });
    rmSync(join(top, OURS));
    expect(await init("--workflow")).toMatchObject({ code: 0, report: { undone: [] } });
  });

  test.each<[string, Files]>([
    ["a BOM and CRLF", { [OURS]: `\uFEFF${installing.replaceAll("\n", "\r\n")}` }],
    ["no install scripts", other(CHECKOUT, { run: "npm ci --ignore-scripts" }, INSTALLED)],
    ["a committed copy", other(CHECKOUT, { uses: "./vendor/sandpact" })],
    ["an install before a remote action", other(CHECKOUT, { run: "pnpm install" }, REMOTE)],
    ["a local action first", other(CHECKOUT, { uses: "./tools/prepare" }, REMOTE)],
    [
      "yarn's cache",
      other(CHECKOUT, { uses: "actions/setup-node@v4", with: { cache: "yarn" } }, REMOTE),
    ],
    ["npx", other(CHECKOUT, { run: "npx sandpact diff --base origin/main" })],
    [
      "a checkout in a folder",
      other({ ...CHECKOUT, with: { path: "pr" } }, { uses: "./pr/node_modules/sandpact" }),
    ],
    ["GitLab", gitlab("npm ci", "node_modules/.bin/sandpact diff --base main")],
  ])("sees it with %s", async (_name, files) => {
    expect((await repositoryWith(files).init()).report.notes).toEqual([EXPOSED]);
  });

  const [shown, pipeline] = blocksIn(textOf("docs/ci.md")).map(({ text }) => text);

  test.each<[string, Files]>([
    ["the manual's jobs", { [OURS]: shown ?? "", ".gitlab-ci.yml": pipeline ?? "" }],
    ["a remote action alone", other(CHECKOUT, REMOTE)],
    ["an install after the check", other(CHECKOUT, REMOTE, { run: "npm ci" })],
    ["a job without sandpact", other(CHECKOUT, { run: "npm ci" })],
    ["steps of no known shape", other(null, 7, { uses: [] })],
    ["a file that is not YAML", { [OURS]: "jobs: [*absent" }],
  ])("says nothing of %s", async (_name, files) => {
    expect((await repositoryWith(files).init()).report.notes).toEqual([]);
  });
});

test.each(["pnpm-lock.yaml", "yarn.lock"])("init says that %s is no pin", async (name) => {
  const { code, report } = await repositoryWith({ [name]: "" }).init("--workflow");
  expect([code, report.undone]).toEqual([1, [expect.stringContaining(`does not read ${name}`)]]);
});
