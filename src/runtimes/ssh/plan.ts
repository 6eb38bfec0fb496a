import { enforced, type Plan, unbounded, unsupported } from "../runtime.js";
import type { Spec } from "../spec.js";
import {
  type BubblewrapOptions,
  planBubblewrap,
  rootFileSystem,
} from "../support/bubblewrap/plan.js";

export interface SshPlanOptions extends Omit<BubblewrapOptions, "mounts" | "limits"> {
  /** What the template says of the remote host. The rest comes from variables at launch. */
  readonly connection: NonNullable<Spec["options"]>;
  readonly timeoutSeconds: number;
}

/** The bubblewrap sandbox, less all that would name a path on the remote host. */
export function planSsh(spec: Spec): Plan<SshPlanOptions> {
  const local = planBubblewrap({ ...spec, image: undefined, mounts: [] });
  const { mounts: _mounts, limits: _limits, ...shared } = local.options;
  const { timeoutSeconds } = spec.compute;
  const { userNamespaces: _, directHosts: _direct, ...connection } = spec.options ?? {};
  const [mount] = spec.mounts;
  const noCgroup = unbounded("not applied: sandpact makes no cgroup on the remote host");
  return {
    options: { connection, ...shared, timeoutSeconds },
    enforcement: {
      ...local.enforcement,
      image: rootFileSystem(spec)
        ? unsupported("only the remote host's own system folders can be the image")
        : enforced("the remote host's system folders, read-only"),
      tools: enforced(
        "nothing of this machine is mounted: the remote machine must have each tool in its system folders, which a boot checks",
      ),
      cpu: noCgroup,
      memory: noCgroup,
      processes: noCgroup,
      timeout: enforced("the remote host kills it at its deadline, or when the connection ends"),
      mounts: mount
        ? unsupported("your paths are not on the remote host, and none of its own is mounted", {
            kind: "mount",
            mode: mount.mode,
            path: mount.path,
          })
        : local.enforcement.mounts,
    },
    price: local.price,
  };
}
