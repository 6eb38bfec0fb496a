import type { Compute } from "../../../generated/types.js";
import { yamlText } from "../../../registry/gate-draft.js";
import type { Template } from "../../../registry/template.js";
import { runtimeOf } from "../../../runtimes/planned.js";
import type { AgentChoice } from "./choice.js";

export interface AgentDraft extends AgentChoice {
  readonly id: string;
  /** The runtime's closed template. */
  readonly starter: Template;
  readonly compute: Compute;
}

const SETUP = `# To install dependencies first, from hosts that the agent never gets, start from this:
# setup:
#   run: npm ci
#   allowedEgressDomains: [packages.example] # your package registry
#   cacheKey: [package.json, package-lock.json]
#   cachePaths: [node_modules]`;

const descriptionOf = ({ preset }: AgentChoice) =>
  `Runs ${preset.title} on this repository. It reaches only its model.`;

export function agentYaml(draft: AgentDraft): string {
  const { id, name, starter, compute, env } = draft;
  const variables = Object.entries(env).map(([key, value]) => `  ${key}: ${JSON.stringify(value)}`);
  return [
    `id: ${yamlText(id)}`,
    "version: 1.0.0",
    `runtime: ${starter.fields.get("runtime").value}`,
    `description: ${descriptionOf(draft)}`,
    "status: active",
    `agent: ${name} # what \`run --prompt\` starts`,
    ...imageLines(draft),
    "compute:",
    ...Object.entries(compute).map(([key, value]) => `  ${key}: ${JSON.stringify(value)}`),
    ...envelopeLines(draft),
    ...toolLines(draft),
    ...(variables.length > 0
      ? [`env: # so that it calls nothing but ${draft.host}`, ...variables]
      : []),
    ...refusalLines(draft),
    SETUP,
    "",
  ].join("\n");
}

function imageLines({ starter, preset }: AgentDraft): string[] {
  if (runtimeOf(starter)?.imageKind === "folder") return [];
  const source = starter.fields.get("baseImage").get("source").value;
  return [
    `# Name an image that has ${preset.tool}: npm install -g ${preset.npmPackage}`,
    ...(source
      ? ["baseImage:", `  source: ${yamlText(source)}`]
      : ["# baseImage:", "#   source: your-image"]),
  ];
}

function envelopeLines({ host, key, preset }: AgentDraft): string[] {
  const { name, ...how } = key;
  return [
    "trustEnvelope:",
    "  # Anything not listed is denied. Anything you allow needs a gate (an approval file).",
    "  allowNetworkEgress: true",
    `  allowedEgressDomains: [${yamlText(host)}]`,
    "  # The sandbox gets a placeholder. The real value is added outside it.",
    "  brokeredSecrets:",
    `    - name: ${name}`,
    `      hosts: [${yamlText(host)}]`,
    ...Object.entries(how).map(([field, value]) => `      ${field}: ${yamlText(value)}`),
    "  capAdd: []",
    `  notes: ${preset.title} sends the prompt and the files that it reads to its model at ${host}.`,
  ];
}

function toolLines({ preset }: AgentDraft): string[] {
  return [
    "# On bubblewrap, fromHost mounts your own installation, read-only. Elsewhere the image has it.",
    "preinstalledTools:",
    `  - { name: ${preset.tool}, fromHost: true }`,
    ...preset.otherTools.map((name) => `  - { name: ${name} }`),
    "  # Add what your tests need, such as:",
    "  # - { name: node, fromHost: true }",
  ];
}

function refusalLines({ preset: { expectedRefusals } }: AgentDraft): string[] {
  if (!expectedRefusals) return [];
  return [
    "# It asks for these all the same, and works without them. They stay refused.",
    `expectedRefusals: [${expectedRefusals.map(yamlText).join(", ")}]`,
  ];
}

export function agentReadme(draft: AgentDraft): string {
  const { id, key } = draft;
  return `# ${id}

${descriptionOf(draft)} Set \`${key.name}\`, then:

    ${runCommand(id)}

<!-- Say when to use this template, and when not to. -->
`;
}

export const runCommand = (id: string) => `sandpact run ${id} --prompt "Fix the failing test"`;
