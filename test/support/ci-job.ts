// Stand-ins for GitHub's and GitLab's runners. git, npm, bash and the job's own steps are real.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "yaml";
import { expanded, runAction, type Values } from "./action.js";
import { execute } from "./cli.js";
import { folderWith } from "./files.js";
import { gitIn, type PullRequest } from "./pull-request.js";

interface Step {
  readonly uses?: string;
  readonly run?: string;
  readonly with?: Values;
  readonly "working-directory"?: string;
}

export interface Trigger {
  readonly name: string;
  /** The commit under test. */
  readonly sha: string;
  /** The branch that was pushed to. */
  readonly branch?: string;
  /** The branch that a pull request is for. */
  readonly target?: string;
  readonly event?: object;
}

/** A machine with nothing of the developer's, whose npm has no registry. */
export const offlineEnv = (home = folderWith()) => ({
  PATH: process.env.PATH,
  HOME: home,
  TMPDIR: home,
  GIT_CONFIG_GLOBAL: "/dev/null",
  npm_config_registry: "http://127.0.0.1:1",
  npm_config_offline: "true",
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
});

async function bash(script: string, cwd: string, env: NodeJS.ProcessEnv) {
  const flags = ["--norc", "-eo", "pipefail", "-c"];
  const { code, stdout, stderr } = await execute("bash", [...flags, script], { cwd, env });
  return { code, log: stdout + stderr };
}

function checkOut(origin: PullRequest, folder: string, ref: string, wanted: readonly string[]) {
  mkdirSync(folder, { recursive: true });
  gitIn(folder, "init");
  gitIn(folder, "remote", "add", "origin", pathToFileURL(origin.root).href);
  const commit = origin.git("rev-parse", "--verify", `${ref}^{commit}`).trim();
  gitIn(folder, "fetch", "origin", commit, ...wanted);
  gitIn(folder, "checkout", "--detach", commit);
}

function flattened(name: string, value: unknown): [string, unknown][] {
  if (typeof value !== "object" || value === null) return [[name, value]];
  return Object.entries(value).flatMap(([key, each]) => flattened(`${name}.${key}`, each));
}

/** Runs the job `sandpact` of a GitHub workflow, up to the first step that fails. */
export async function runWorkflow(workflow: string, origin: PullRequest, trigger: Trigger) {
  const { name, sha, branch = "1/merge", target = "" } = trigger;
  const event = { repository: { default_branch: "main" }, ...trigger.event };
  const context = new Map(flattened("github", { sha, base_ref: target, ref_name: branch, event }));
  const workspace = folderWith();
  const env = {
    ...offlineEnv(),
    GITHUB_EVENT_NAME: name,
    GITHUB_BASE_REF: target,
    GITHUB_REF: `refs/${target ? "pull" : "heads"}/${branch}`,
  };

  async function runStep(step: Step) {
    const inputs = expanded(step.with, context);
    if (step.run) return bash(step.run, join(workspace, step["working-directory"] ?? "."), env);
    if (step.uses?.startsWith("./"))
      return runAction(join(workspace, step.uses), { workspace, inputs, event, env });
    if (!step.uses?.startsWith("actions/checkout@")) throw new Error(`cannot run ${step.uses}`);
    const wanted =
      inputs["fetch-depth"] === "0" ? "+refs/heads/*:refs/remotes/origin/*" : "--depth=1";
    checkOut(origin, join(workspace, inputs.path ?? "."), inputs.ref || sha, [wanted]);
    return { code: 0, log: "" };
  }

  let log = "";
  for (const step of parse(workflow).jobs.sandpact.steps) {
    const outcome = await runStep(step);
    log += outcome.log;
    if (outcome.code !== 0) return { code: outcome.code, log };
  }
  return { code: 0, log };
}

/** Runs the job `sandpact` of a GitLab pipeline, for a merge request from `change` to `main`. */
export async function runPipeline(pipeline: string, origin: PullRequest) {
  const folder = folderWith();
  checkOut(origin, folder, "change", []);
  const outcome = await bash(parse(pipeline).sandpact.script.join("\n"), folder, {
    ...offlineEnv(),
    CI_PROJECT_DIR: folder,
    CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "main",
  });
  return { ...outcome, folder };
}
