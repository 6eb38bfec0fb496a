import { excess } from "../../envelope/envelope.js";
import { SandpactError } from "../../finding/error.js";
import type { RuntimeName } from "../../generated/types.js";
import { policyGrant } from "../../lint/rules/policy-grant.js";
import { policyRuntime } from "../../lint/rules/policy-runtime.js";
import { findingsOf } from "../../project/findings.js";
import type { Project } from "../../registry/project.js";
import type { Template } from "../../registry/template.js";
import { RUNTIMES } from "../../runtimes/index.js";
import { fixedSizeOf } from "../../runtimes/planned.js";

/** It needs no account, so a new user can boot what they have just written. */
const USUAL_RUNTIME = "bubblewrap";

/** The built-in template that grants least on a runtime. */
export function starterFor({ builtIns }: Project, runtime: RuntimeName): Template {
  const starter = builtIns.folders
    .filter(({ id }) => id.endsWith("-default"))
    .map((folder) => builtIns.load(folder))
    .find(({ fields }) => fields.get("runtime").value === runtime);
  if (!starter) throw new SandpactError("usage", `the built-in template for ${runtime} is missing`);
  return starter;
}

/** The usual starter, or else the first one whose runtime, gaps and fixed size the policy allows. */
export async function allowedStarter(project: Project): Promise<Template> {
  for (const runtime of [USUAL_RUNTIME, ...Object.keys(RUNTIMES)] as RuntimeName[]) {
    const template = starterFor(project, runtime);
    const { limits } = project.config.ceiling;
    const size = { ...limits, ...fixedSizeOf(template)?.size };
    if (excess({ grants: [], limits: size }, { grants: [], limits }).length > 0) continue;
    const findings = await findingsOf({ project: project.builtIns, template });
    if (!findings.some(({ rule }) => rule === policyRuntime.id || rule === policyGrant.id))
      return template;
  }
  return starterFor(project, USUAL_RUNTIME);
}
