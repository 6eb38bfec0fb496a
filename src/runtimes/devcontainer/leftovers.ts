import { createHash } from "node:crypto";
import { engine } from "../docker/launch.js";
import type { Driver, Listed } from "../driver.js";
import type { Labels } from "../labels.js";
import type { Cli } from "../support/engine/cli.js";
import {
  containerName,
  inspectContainer,
  isNamedForRun,
  listLabelled,
  removeUntilGone,
} from "../support/engine/containers.js";
import { listRunFolders, readRunRecord, removeRunFolder } from "../support/run-folder.js";

type Filter = Parameters<Driver["list"]>[0];

export const projectFilter = (run: string): string =>
  `--filter=label=com.docker.compose.project=${containerName(run)}`;

export async function listRuns(cli: Cli, filter: Filter): Promise<Listed[]> {
  const containers = cli.isInstalled ? await devContainers(cli, filter) : [];
  const all = [...listRunFolders("devcontainer", filter), ...containers];
  const byRun = new Map(all.map(({ labels }) => [labels.run, labels]));
  return [...byRun].map(([run, labels]) => ({ id: containerName(run), labels }));
}

/** Not the docker runtime's containers, nor one that only inherits our labels from its image. */
async function devContainers(cli: Cli, filter: Filter): Promise<Listed[]> {
  const labelled = await listLabelled(engine, cli, "container", filter);
  const found = labelled.filter((each) => !isNamedForRun(each));
  if (found.length === 0) return [];
  const snapshots = await cli.lines([
    "images",
    "--all",
    "--quiet",
    "--no-trunc",
    "--filter=label=sandpact.run",
  ]);
  if (snapshots.length === 0) return found;
  const inspected = await Promise.all(found.map(({ id }) => inspectContainer(cli, id)));
  return found.filter((_, index) => !snapshots.includes(inspected[index]?.Image ?? ""));
}

/** The run's folder goes last, so that `reap` can still find a removal that fails half way. */
export async function removeRun(cli: Cli, labels: Labels): Promise<void> {
  const remove = async (command: string[], remaining: () => Promise<string[]>) =>
    removeUntilGone(cli, command, await remaining(), remaining);
  const ofProject =
    (...list: string[]) =>
    () =>
      cli.lines([...list, "--quiet", projectFilter(labels.run)]);
  const rm = ["rm", "--force", "--volumes"];

  await remove(rm, ofProject("ps", "--all"));
  await remove(rm, async () => (await devContainers(cli, labels)).map(({ id }) => id));
  await Promise.all([
    remove(["network", "rm"], ofProject("network", "ls")),
    remove(["volume", "rm"], ofProject("volume", "ls")),
    remove(["rmi"], () => builtImages(cli, labels.run)),
  ]);
  removeRunFolder(labels.run);
}

/** Compose names an image after its project, and the CLI after a hash of the workspace's path. */
async function builtImages(cli: Cli, run: string): Promise<string[]> {
  const workspace = readRunRecord(run)?.workspace;
  const marks = [containerName(run)];
  if (typeof workspace === "string")
    marks.push(createHash("sha256").update(workspace).digest("hex"));
  const all = await cli.lines(["images", "--format={{.Repository}}:{{.Tag}}"]);
  return all.filter((name) => marks.some((mark) => name.includes(mark)));
}
