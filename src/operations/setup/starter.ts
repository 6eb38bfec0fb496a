import { excess } from "../../envelope/envelope.js";
import { SandpactError } from "../../finding/error.js";
import { listed } from "../../finding/words.js";
import type { RuntimeName } from "../../generated/types.js";
import { policyGrant } from "../../lint/rules/policy-grant.js";
import { policyRuntime } from "../../lint/rules/policy-runtime.js";
import { findingsOf } from "../../project/findings.js";
import type { Project } from "../../registry/project.js";
import { lowestLimits } from "../../registry/shared/bind.js";
import type { Template } from "../../registry/template.js";
import type { Machine } from "../../runtimes/driver.js";
import { RUNTIMES } from "../../runtimes/index.js";
import { fixedSizeOf } from "../../runtimes/planned.js";

/** What a new template is copied from. */
export interface Source {
  readonly template: Template;
  /** Why it is this one, where the user would expect another. */
  readonly note?: string;
}

/** They need no account, so a new user can boot what they have just written. */
const LOCAL = ["bubblewrap", "docker", "podman"] as const;

/** The built-in template that grants least on a runtime. */
export function starterFor({ builtIns }: Project, runtime: RuntimeName): Template {
  const starter = builtIns.folders
    .filter(({ id }) => id.endsWith("-default"))
    .map((folder) => builtIns.load(folder))
    .find(({ fields }) => fields.get("runtime").value === runtime);
  if (!starter) throw new SandpactError("usage", `the built-in template for ${runtime} is missing`);
  return starter;
}

/** Of the starters that the policy allows, the first local one that works here, or else the first of `others`. */
export async function workingStarter(
  project: Project,
  machine: Machine,
  others = Object.keys(RUNTIMES) as readonly RuntimeName[],
): Promise<Source> {
  const failed: { runtime: RuntimeName; why: string }[] = [];
  const reasons = () => failed.map(({ runtime, why }) => `${runtime}: ${why}.`).join(" ");
  for (const runtime of LOCAL) {
    if (!(await isAllowed(project, runtime))) continue;
    const { lacks } = await (await RUNTIMES[runtime].driver()).diagnose(machine);
    if (lacks.length === 0) {
      const names = listed(failed.map((each) => each.runtime));
      const note = `The runtime is ${runtime}, since ${names} cannot boot here. ${reasons()}`;
      return { template: starterFor(project, runtime), note: failed.length > 0 ? note : undefined };
    }
    failed.push({ runtime, why: lacks.join("; ") });
  }

  const runtime = failed[0]?.runtime;
  if (!runtime) return { template: starterFor(project, await firstAllowed(project, others)) };
  return {
    template: starterFor(project, runtime),
    note: `The runtime is ${runtime}, though no local one can boot here yet. ${reasons()} For a hosted one, see \`sandpact doctor\`.`,
  };
}

async function firstAllowed(
  project: Project,
  runtimes: readonly RuntimeName[],
): Promise<RuntimeName> {
  for (const runtime of runtimes) if (await isAllowed(project, runtime)) return runtime;
  return LOCAL[0];
}

/** Whether the policy allows the runtime, and its starter's gaps and fixed size. */
async function isAllowed(project: Project, runtime: RuntimeName): Promise<boolean> {
  const template = starterFor(project, runtime);
  const limits = lowestLimits(project.config);
  const size = { ...limits, ...fixedSizeOf(template)?.size };
  if (excess({ grants: [], limits: size }, { grants: [], limits }).length > 0) return false;
  const findings = await findingsOf({ project: project.builtIns, template });
  return !findings.some(({ rule }) => rule === policyRuntime.id || rule === policyGrant.id);
}
