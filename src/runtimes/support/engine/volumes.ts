import { posix } from "node:path";
import { type Labels, toProviderLabels } from "../../labels.js";
import type { Spec } from "../../spec.js";
import type { Cli } from "./cli.js";
import { labelFlags, partName, removeUntilGone } from "./containers.js";
import type { Engine } from "./engine.js";
import { HOME, SCRATCH_FOLDERS, type Volume } from "./plan.js";

const SPEC_LABEL = "sandpact.spec";

/** A copy of the image's, since no engine can change one file of a read-only root without a host path. */
export const ETC = "/etc";

const volumeName = (run: string, folder: string) => partName(run, posix.basename(folder));

/** Without `nocopy`, the engine would fill a new volume from the image. */
export const volumeFlag = ({ run }: Labels, { containerPath }: Volume): string =>
  `--volume=${volumeName(run, containerPath)}:${containerPath}:nocopy`;

/** The engine fills it from the image when it is first mounted. */
export const etcFlag = ({ run }: Labels, mode: "ro" | "rw"): string =>
  `--volume=${volumeName(run, ETC)}:${ETC}:${mode}`;

const NO_NETWORK = { egress: [], requests: [], brokered: [], ingressPorts: [] };

/** Each carries the spec, less its variables, build context and network, so that another process can open it. */
export async function createVolumes(
  engine: Engine,
  cli: Cli,
  { labels, spec }: { readonly labels: Labels; readonly spec: Spec },
  volumes: readonly Volume[],
): Promise<void> {
  const kept: Spec = { ...spec, env: {}, build: undefined, ...NO_NETWORK, tools: [] };
  const note = `--label=${SPEC_LABEL}=${Buffer.from(JSON.stringify(kept)).toString("base64url")}`;
  const made = volumes.map(({ containerPath, tmpfsKib }) => {
    const options = engine.volumeOptions(tmpfsKib).map((option) => `--opt=${option}`);
    const name = volumeName(labels.run, containerPath);
    return cli.call(["volume", "create", ...labelFlags(labels), note, ...options, name]);
  });
  // The clean-up after a failure must come after the last of them.
  await Promise.allSettled(made);
  await Promise.all(made);
}

/** The spec of a sandbox whose home folder survives. */
export async function survivingSpec(cli: Cli, labels: Labels): Promise<Spec | undefined> {
  const name = volumeName(labels.run, HOME);
  if (!(await volumesOf(cli, labels)).includes(name)) return undefined;
  const found = JSON.parse(await cli.call(["volume", "inspect", name]))[0].Labels ?? {};
  const isOurs = Object.entries(toProviderLabels(labels)).every(([key, is]) => found[key] === is);
  if (!isOurs) return undefined;
  // An earlier version kept a spec without some of these.
  return { ...JSON.parse(Buffer.from(found[SPEC_LABEL], "base64url").toString()), ...NO_NETWORK };
}

export function removeVolumes(cli: Cli, labels: Labels): Promise<void> {
  const names = [...SCRATCH_FOLDERS, ETC].map((folder) => volumeName(labels.run, folder));
  return removeUntilGone(cli, ["volume", "rm", "--force"], names, () => volumesOf(cli, labels));
}

/** By name, since a `run` that outlived sandpact makes a missing volume anew, with no label. */
async function volumesOf(cli: Cli, { run }: Labels): Promise<string[]> {
  const prefix = partName(run, "");
  const names = await cli.lines(["volume", "ls", "--quiet", `--filter=name=${prefix}`]);
  return names.filter((name) => name.startsWith(prefix));
}
