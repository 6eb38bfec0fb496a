import type { Preset } from "../../../agents/preset.js";
import { SandpactError } from "../../../finding/error.js";
import { listed } from "../../../finding/words.js";
import type { Compute, RuntimeName } from "../../../generated/types.js";
import { policyLimit } from "../../../lint/rules/policy-limit.js";
import { runtimeLimit } from "../../../lint/rules/runtime-limit.js";
import { findingsOf } from "../../../project/findings.js";
import { AGENT_RUNTIMES, runtimeNamed } from "../../../project/with-runtime.js";
import { overridden } from "../../../registry/override.js";
import type { Project } from "../../../registry/project.js";
import { lowestLimits } from "../../../registry/shared/bind.js";
import type { Template } from "../../../registry/template.js";
import { fixedSizeOf, planOf } from "../../../runtimes/planned.js";
import type { Content } from "../content.js";
import { type Source, starterFor, workingStarter } from "../starter.js";
import { withinLimits } from "../template-copy.js";
import { type AgentOptions, chooseAgent } from "./choice.js";
import { type AgentDraft, agentReadme, agentYaml, runCommand } from "./text.js";

type Request = AgentOptions & { readonly runtime?: string };

/** An agent and the tests that it starts are many threads. */
const PROCESSES = 2048;

/** An ordinary template in which an agent reaches its model, and nothing else. */
export async function agentContent(
  project: Project,
  id: string,
  options: Request,
): Promise<Content> {
  const choice = chooseAgent(options);
  const { template: starter, note } = await starterOf(project, options);
  const draft = { ...choice, id, starter, compute: await sizeFor(project, starter, choice.preset) };
  return {
    yaml: () => agentYaml(draft),
    readme: agentReadme(draft),
    notes: [note, choice.note, sizeNote(draft)].filter((each) => each !== undefined),
    steps: [toolStep(draft), keyStep(draft), `Run \`${runCommand(id)}\`.`],
  };
}

async function starterOf(project: Project, options: Request): Promise<Source> {
  if (options.runtime === undefined)
    return workingStarter(project, options.machine, AGENT_RUNTIMES);
  const runtime: RuntimeName = runtimeNamed(options.runtime);
  if (AGENT_RUNTIMES.includes(runtime)) return { template: starterFor(project, runtime) };
  throw new SandpactError(
    "usage",
    `${runtime} cannot keep the agent's key outside the sandbox; use ${listed(AGENT_RUNTIMES, "or", AGENT_RUNTIMES.length)}`,
  );
}

/** The agent's size, cut to the policy. If that costs too much or is rounded past it, the starter's. */
async function sizeFor(project: Project, starter: Template, preset: Preset): Promise<Compute> {
  const own = starter.fields.get("compute").value;
  const sized = (wanted: Compute) => {
    const asked = { ...own, ...(own?.maxProcesses && { maxProcesses: PROCESSES }), ...wanted };
    const { compute } = withinLimits({ compute: asked }, lowestLimits(project.config));
    const size = { ...compute, ...fixedSizeOf(starter)?.size };
    const settings = Object.entries(size).map(([key, value]) => `compute.${key}=${value}`);
    const template = overridden(starter, settings);
    const price = planOf(template)?.plan.price.hourly;
    const estimatedHourlyCost = price ? Math.ceil(price * 100) / 100 : size.estimatedHourlyCost;
    return { template, compute: { ...size, estimatedHourlyCost } };
  };
  const { template, compute } = sized(preset.compute);
  const findings = await findingsOf({ project: project.builtIns, template });
  const fits = !findings.some(({ rule }) => rule === policyLimit.id || rule === runtimeLimit.id);
  return fits ? compute : sized({ timeoutSeconds: preset.compute.timeoutSeconds }).compute;
}

function sizeNote({ preset, compute, starter }: AgentDraft): string | undefined {
  const short = (["cpu", "memoryMb", "timeoutSeconds"] as const).filter(
    (name) => (compute[name] ?? 0) < (preset.compute[name] ?? 0),
  );
  if (short.length === 0) return undefined;
  const fixed = fixedSizeOf(starter);
  const cause = fixed && short.includes("memoryMb") ? `The image ${fixed.image}` : "The policy";
  const wanted = short.map((name) => `${name} ${preset.compute[name]}`);
  return `${cause} allows less than suits ${preset.title}, which is ${listed(wanted)}.`;
}

function toolStep({ preset, starter }: AgentDraft): string {
  const install = `\`npm install -g ${preset.npmPackage}\``;
  const tools = listed([preset.tool, ...preset.otherTools]);
  switch (starter.fields.get("runtime").value) {
    case "bubblewrap":
      return `Have ${preset.tool} on your PATH: ${install}.`;
    case "ssh":
      return `Have ${tools} under /usr on the remote host: ${install}.`;
    default:
      return `Name an image in baseImage that has ${tools}, which the default one may lack: ${install}.`;
  }
}

function keyStep({ preset: { subscription }, key }: AgentDraft): string {
  const from = key === subscription?.key ? `what \`${subscription.command}\` prints` : "your key";
  return `Set ${key.name} to ${from}. The sandbox never sees it.`;
}
