import { setTimeout as sleep } from "node:timers/promises";
import type { Driver, Inspection, Listed } from "../../driver.js";
import { fromProviderLabels, type Labels, toProviderLabels } from "../../labels.js";
import type { Cli } from "./cli.js";
import type { Container, Engine } from "./engine.js";

const REMOVAL_ATTEMPTS = 20;
const REMOVAL_PAUSE_MS = 250;
const LABELS = Object.keys(toProviderLabels({ run: "_", owner: "_", process: "_", template: "_" }));
const LISTINGS = {
  container: { command: ["ps", "--all"], name: "{{.Names}}" },
  volume: { command: ["volume", "ls"], name: "{{.Name}}" },
};

export const containerName = (run: string): string => `sandpact-${run}`;

/** The name of a volume, or of a second container, that belongs to a sandbox. */
export const partName = (run: string, part: string): string => `${containerName(run)}.${part}`;

/** Labels alone do not tell: a container inherits those of an image that was made from a sandbox. */
export const isNamedForRun = ({ id, labels: { run } }: Listed): boolean =>
  id === containerName(run) || id.startsWith(partName(run, ""));

export const labelFlags = (labels: Labels): string[] =>
  Object.entries(toProviderLabels(labels)).map(([name, value]) => `--label=${name}=${value}`);

/** Each one that has our labels, by its name. */
export async function listLabelled(
  engine: Engine,
  cli: Cli,
  kind: keyof typeof LISTINGS,
  { owner, run }: Parameters<Driver["list"]>[0],
): Promise<Listed[]> {
  const { command, name } = LISTINGS[kind];
  const [first] = Object.entries(toProviderLabels(run ? { run } : { owner }));
  const format = [name, ...LABELS.map(engine.labelTemplate)].join(",");
  // One filter only: given several, Podman lists the volumes that match any.
  const rows = await cli.lines([
    ...command,
    `--filter=label=${first?.join("=")}`,
    `--format=${format}`,
  ]);
  return rows.flatMap((row) => {
    const [id, ...values] = row.split(",");
    const labels = fromProviderLabels(
      Object.fromEntries(LABELS.map((label, i) => [label, values[i]])),
    );
    return id && labels?.owner === owner ? { id, labels } : [];
  });
}

/** Only the listing is believed: `rm` also fails for what is gone, or is being removed. */
export async function removeUntilGone(
  cli: Cli,
  command: readonly string[],
  names: readonly string[],
  remaining: () => Promise<readonly string[]>,
): Promise<void> {
  for (let [attempt, left] = [1, names]; left.length > 0; attempt++) {
    const { stderr } = await cli.attempt([...command, ...left]);
    left = await remaining();
    if (left.length === 0) return;
    if (attempt === REMOVAL_ATTEMPTS)
      throw cli.failure(command, `${left.join(", ")} remains. ${stderr}`);
    if (attempt > 1) await sleep(REMOVAL_PAUSE_MS);
  }
}

/** Removes a sandbox's containers, but for the one that is to be spared. Its volumes stay. */
export function removeContainers(
  engine: Engine,
  cli: Cli,
  labels: Labels,
  spared?: string,
): Promise<void> {
  const command = ["rm", "--force", "--volumes", ...engine.removeFlags];
  return removeUntilGone(cli, command, [containerName(labels.run)], async () => {
    const found = (await listLabelled(engine, cli, "container", labels)).filter(isNamedForRun);
    return found.flatMap(({ id }) => (id === spared ? [] : id));
  });
}

export async function inspectContainer(cli: Cli, id: string): Promise<Container> {
  return JSON.parse(await cli.call(["container", "inspect", id]))[0];
}

/** Podman leaves out the algorithm. */
export const imageDigestOf = ({ Image }: Container): string =>
  Image.includes(":") ? Image : `sha256:${Image}`;

export async function inspect(engine: Engine, cli: Cli, id: string): Promise<Inspection> {
  const container = await inspectContainer(cli, id);
  const { NanoCpus, Memory } = container.HostConfig;
  return {
    lifetimeSeconds: engine.lifetimeSeconds(container),
    cpu: NanoCpus ? NanoCpus / 1e9 : undefined,
    memoryMb: Memory ? Memory / 2 ** 20 : undefined,
  };
}
