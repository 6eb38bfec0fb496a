import { setTimeout as sleep } from "node:timers/promises";
import type { Driver, Listed } from "../../driver.js";
import { fromProviderLabels, toProviderLabels } from "../../labels.js";
import type { Cli } from "./cli.js";
import type { Container, Engine } from "./engine.js";

const REMOVAL_ATTEMPTS = 20;
const REMOVAL_PAUSE_MS = 250;
const LABELS = Object.keys(toProviderLabels({ run: "_", owner: "_", process: "_", template: "_" }));

export const containerName = (run: string): string => `sandpact-${run}`;

type Filter = Parameters<Driver["list"]>[0];

/** The name must match too: a container inherits the labels of an image made from a sandbox. */
export async function listContainers(engine: Engine, cli: Cli, filter: Filter): Promise<Listed[]> {
  const labelled = await listLabelled(engine, cli, filter);
  return labelled.filter(({ id, labels }) => id === containerName(labels.run));
}

/** Each container that has our labels, by its name. */
export async function listLabelled(
  engine: Engine,
  cli: Cli,
  { owner, run }: Filter,
): Promise<Listed[]> {
  const filters = Object.entries(toProviderLabels({ owner, run })).map(
    ([name, value]) => `--filter=label=${name}=${value}`,
  );
  const format = ["{{.Names}}", ...LABELS.map(engine.labelTemplate)].join(",");
  const rows = await cli.call(["ps", "--all", ...filters, `--format=${format}`]);
  return rows.split("\n").flatMap((row) => {
    const [id, ...values] = row.split(",");
    const labels = fromProviderLabels(
      Object.fromEntries(LABELS.map((name, i) => [name, values[i]])),
    );
    return labels && id ? { id, labels } : [];
  });
}

/** Only the listing is believed: `rm` also fails when `--rm` has removed it, or is doing so. */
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
    await sleep(REMOVAL_PAUSE_MS);
  }
}

export function removeContainer(engine: Engine, cli: Cli, sandbox: Listed): Promise<void> {
  const command = ["rm", "--force", "--volumes", ...engine.removeFlags];
  return removeUntilGone(cli, command, [sandbox.id], async () =>
    (await listContainers(engine, cli, sandbox.labels)).map(({ id }) => id),
  );
}

export async function inspectContainer(cli: Cli, id: string): Promise<Container> {
  return JSON.parse(await cli.call(["container", "inspect", id]))[0];
}
