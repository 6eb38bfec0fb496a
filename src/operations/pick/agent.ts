import { basename } from "node:path";
import { AGENTS } from "../../agents/index.js";
import { Bound } from "../../envelope/bound.js";
import { STRENGTH } from "../../envelope/envelope.js";
import { parseGrant } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import { listed } from "../../finding/words.js";
import type { AgentName, PickReport, RuntimeName } from "../../generated/types.js";
import { AGENT_RUNTIMES } from "../../project/with-runtime.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Project } from "../../registry/project.js";
import { rulingConfigs } from "../../registry/shared/bind.js";
import type { Template } from "../../registry/template.js";
import { RUNTIMES } from "../../runtimes/index.js";
import { runtimeOf } from "../../runtimes/planned.js";
import { matchesIn } from "./words.js";

const NAMES = Object.keys(AGENTS) as AgentName[];
const ANY_AGENT = ["coding agent", "coding agents", "code agent", "coding assistant"];

/** The agents that would do for a task. Undefined if it asks for none. */
export function agentsIn(task: string): AgentName[] | undefined {
  const named = NAMES.filter((name) => matchesIn(task, AGENTS[name].preset.words).length > 0);
  if (named.length > 0) return named;
  return matchesIn(task, ANY_AGENT).length > 0 ? NAMES : undefined;
}

export const canRun = (template: Template, agents: readonly AgentName[]) =>
  agents.some((name) => runs(template, name));

/** Its author says that it is for the task's agent, which may be one or a model that is not known here. */
export function claimsAgent({ fields, requested }: Template, task: string): boolean {
  const isOpen = requested.some(({ grant }) => grant.kind === "egress" || grant.kind === "request");
  return isOpen && matchesIn(task, fields.get("keywords").value ?? []).some(agentsIn);
}

/** It has the agent, a way to its model, and a key unless a gateway holds that. */
function runs({ fields, requested }: Template, name: AgentName): boolean {
  const { tool, modelUrl, urlVariable } = AGENTS[name].preset;
  const tools = fields.get("preinstalledTools").value ?? [];
  const hasAgent =
    fields.get("agent").value === name || tools.some((each) => basename(each.name) === tool);
  const gateway = fields.get("env").value?.[urlVariable];
  const address = gateway ?? modelUrl;
  if (!hasAgent || !URL.canParse(address)) return false;

  const { hostname, port, protocol } = new URL(address);
  const model = parseGrant(`egress:${hostname}:${port || (protocol === "http:" ? 80 : 443)}`);
  const grants = grantsOf(requested);
  const reaches =
    (!(model instanceof Invalid) && new Bound(grants).covers(model)) ||
    grants.some((grant) => grant.kind === "request" && grant.host === hostname);
  const hasKey = grants.some(
    (grant) => grant.kind === "secret" || (grant.kind === "broker" && grant.to?.host === hostname),
  );
  return reaches && (hasKey || gateway !== undefined);
}

const titlesOf = (agents: readonly AgentName[], joiner: "and" | "or") =>
  listed(
    agents.map((name) => AGENTS[name].preset.title),
    joiner,
  );

export function whyAgent(template: Template, agents: readonly AgentName[]): string {
  const able = agents.filter((name) => runs(template, name));
  return `It has ${titlesOf(able, "and")}, and reaches the model.`;
}

/** Names a template that would do but for its errors, or else the command that writes one. */
export function withoutAgent(
  home: Project,
  agents: readonly AgentName[],
  needsVm: boolean,
): PickReport {
  const faulty = home.folders
    .filter(({ archived }) => !archived)
    .map((folder) => home.load(folder))
    .find((each) => canRun(each, agents) && (!needsVm || runtimeOf(each)?.isolation === "vm"));
  const stated = faulty?.fields.get("runtime").value;
  if (faulty && stated) {
    return {
      formatVersion: 1,
      runtime: stated,
      template: faulty.folder.id,
      reason: `${whyAgent(faulty, agents)} But it is not valid yet, and its gate may be a draft: see \`sandpact validate\`.`,
      lacks: ["validity"],
    };
  }

  const runtime = runtimeFor(home, needsVm);
  const flags = `--agent ${agents[0]}${needsVm ? ` --runtime ${runtime}` : ""}`;
  return {
    formatVersion: 1,
    runtime,
    template: "",
    reason: `No template${needsVm ? " on a VM" : ""} can run ${titlesOf(agents, "or")}. Write one with \`sandpact new ${home.folders.some(({ id }) => id === "fixer") ? "ID" : "fixer"} ${flags}\`, and have its gate approved.`,
    lacks: agents.map((name) => `agent:${name}`),
  };
}

/** The lightest that the policy allows. */
function runtimeFor({ config }: Project, needsVm: boolean) {
  const strength = (name: RuntimeName) => STRENGTH[RUNTIMES[name].isolation];
  const isAllowed = (name: RuntimeName) =>
    rulingConfigs(config).every(
      ({ settings, ceiling }) =>
        strength(name) >= STRENGTH[needsVm ? "vm" : (ceiling.isolation ?? "process")] &&
        settings.get("policy").get("runtimes").value?.includes(name) !== false,
    );
  const [runtime = "e2b"] = AGENT_RUNTIMES.filter(isAllowed).sort(
    (a, b) => strength(a) - strength(b),
  );
  return runtime;
}
