import type { SandboxBuilder } from "microsandbox";
import type { CreateRequest } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import type { MicrosandboxOptions } from "./plan.js";
import type { Sdk } from "./sdk.js";

/** The plan as the SDK's builder. Nothing is pulled or booted until its `create()`. */
export function builderFor(
  sdk: Sdk,
  { plan, labels, mounts }: Pick<CreateRequest<MicrosandboxOptions>, "plan" | "labels" | "mounts">,
): SandboxBuilder {
  const { options } = plan;
  const { network: policy, rootDisk } = options;
  const builder = sdk.Sandbox.builder(`sandpact-${labels.run}`)
    // Unlike `image()`, this never reads a name as a host path.
    .imageWith((image: InstanceType<Sdk["ImageBuilder"]>) => image.oci(options.image))
    .cpus(options.cpus)
    .memory(options.memory)
    .maxDuration(options.maxDuration)
    .ephemeral(options.ephemeral)
    .security(options.security)
    .user(options.user)
    .envs(options.envs)
    .labels(toProviderLabels(labels));
  if (rootDisk) builder.rootDisk(rootDisk);
  if (policy)
    builder.network((network: InstanceType<Sdk["NetworkBuilder"]>) => network.policy(policy));
  else builder.disableNetwork();
  for (const port of options.ports) builder.portBind("127.0.0.1", port, port);
  for (const { guestPath, realPath, mode } of mounts) {
    builder.volume(guestPath, (mount: InstanceType<Sdk["MountBuilder"]>) =>
      mode === "ro" ? mount.bind(realPath).readonly() : mount.bind(realPath),
    );
  }
  return builder;
}
