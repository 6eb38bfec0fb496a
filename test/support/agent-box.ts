import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { AGENTS } from "../../src/agents/index.js";
import type { AgentName, LoggedEvent } from "../../src/generated/types.js";
import { BIN, reportOf } from "./cli.js";
import { IMAGES } from "./engines.js";
import { type Changes, egressTo, type Files } from "./files.js";
import { AGENTS_BIN, MODEL_HOST, MODEL_URLS } from "./model.js";
import type { Network } from "./network.js";
import { box, runRepository } from "./running.js";
import { onTerminal } from "./terminal.js";

export const MODEL_KEY = "plainly-fake-key-of-a-model";

interface Choices {
  readonly runtime?: string;
  readonly key?: { readonly name: string; readonly header?: string };
  readonly url?: string;
  readonly compute?: object;
  readonly files?: Files;
}

/** The test image has no Node for Codex's launcher, so a container is given the native program. */
function inContainer(agent: AgentName) {
  const native = join(AGENTS_BIN, `../${AGENTS[agent].preset.npmPackage}-linux-${process.arch}`);
  const vendor = join(native, "vendor");
  const hostPath = agent === "codex" ? join(vendor, ...readdirSync(vendor)) : native;
  return {
    changes: { baseImage: { source: IMAGES.debian } },
    env: { PATH: "/opt/agent:/opt/agent/bin:/usr/bin:/bin" },
    envelope: {
      allowHostMounts: true,
      readOnlyMounts: [{ hostPath, containerPath: "/opt/agent" }],
    },
    grant: `mount:ro:${hostPath}`,
  };
}

/** A repository whose template `box` has a real agent, by its preset, and the mock as its model. */
export function agentRepository(network: Network, agent: AgentName, choices: Choices = {}) {
  const { preset } = AGENTS[agent];
  const { runtime = "bubblewrap", key = preset.key, url = MODEL_URLS[agent] } = choices;
  const container = runtime === "bubblewrap" ? undefined : inContainer(agent);
  const template: Changes = {
    ...{ runtime, agent, compute: { ...preset.compute, timeoutSeconds: 300, ...choices.compute } },
    ...(container?.changes ?? { preinstalledTools: [{ name: preset.tool, fromHost: true }] }),
    expectedRefusals: preset.expectedRefusals,
    env: { ...preset.env, ...container?.env, [preset.urlVariable]: url },
    trustEnvelope: {
      ...egressTo(MODEL_HOST),
      ...container?.envelope,
      brokeredSecrets: [{ ...key, hosts: [MODEL_HOST] }],
    },
  };
  const grants = [
    `egress:${MODEL_HOST}`,
    `broker:${key.name}@${MODEL_HOST}${key.header ? `/${key.header}` : ""}`,
    container?.grant ?? `tool:${preset.tool}`,
  ];
  const repo = runRepository({ ...box(template, grants), ...choices.files });
  const env = { [key.name]: MODEL_KEY, PATH: `${AGENTS_BIN}:${process.env.PATH}` };
  const [near, flags] = [network.onNear(repo.root), ["box", "--ca-file", network.certificate]];
  const start = (...args: string[]) => repo.start([...flags, ...args], env, near);
  return {
    ...{ ...repo, ...savedRuns(repo), start },
    run: (...args: string[]) => start(...args).ended,
    onTerminal: (...args: string[]) =>
      onTerminal([...near, BIN, "run", ...flags, "--tty", ...args], {
        cwd: repo.root,
        env: { ...repo.env, ...env, TERM: "xterm-256color" },
      }),
  };
}

export function savedRuns({ root, runs }: ReturnType<typeof runRepository>) {
  /** The text of each file in a run's folder, by its path there. */
  const filesOf = (id: string) => {
    const folder = join(root, ".sandpact/runs", id);
    const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => !entry.isDirectory())
      .map(({ parentPath, name }) => join(parentPath, name));
    return Object.fromEntries(
      paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, "utf8")]),
    );
  };
  return {
    filesOf,
    async named(name: string) {
      const found = (await runs()).find((run) => run.name === name);
      if (!found) throw new Error(`no run is named ${name}`);
      return found;
    },
    eventsOf: async (id: string) =>
      (await reportOf<{ events: LoggedEvent[] }>(root, ["review", "log", id])).report.events,
  };
}
