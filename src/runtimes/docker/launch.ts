import { SandpactError } from "../../finding/error.js";
import type { Engine } from "../support/engine/engine.js";
import { engineDriver } from "../support/engine/launch.js";
import { mountFlag } from "../support/engine/mounts.js";
import { forbidsUserNamespaces, sleepSeconds } from "../support/engine/plan.js";
import { planning } from "./plan.js";

const LIMITS = {
  cpu: "CpuCfsQuota",
  memory: "MemoryLimit",
  swap: "SwapLimit",
  process: "PidsLimit",
};

export const engine: Engine = {
  name: "docker",
  planning,
  removeFlags: [],
  deadlineFlags: () => [],
  volumeOptions: (kib) =>
    kib ? ["type=tmpfs", "device=tmpfs", `o=size=${kib}k,mode=1777,nosuid,nodev`] : [],
  labelTemplate: (label) => `{{.Label "${label}"}}`,
  lifetimeSeconds: ({ Args }) => sleepSeconds(Args),

  async isRemote(cli) {
    const address = await cli.call(["context", "inspect", "--format={{.Endpoints.docker.Host}}"]);
    return !/^(unix|npipe):/.test(address);
  },

  async launchFlags({ spec, imageVolumes, cli }) {
    if (forbidsUserNamespaces(spec)) {
      const security = await cli.call(["info", "--format={{json .SecurityOptions}}"]);
      if (!/"name=seccomp,profile=(?:default|builtin)"/.test(security)) {
        throw new SandpactError(
          "provider",
          "runtimeOptions.userNamespaces is false, and this Docker daemon does not use the default seccomp profile, which refuses them",
        );
      }
    }
    // Docker cannot ignore an image's volumes, and each would be writable space on the host's disk.
    return imageVolumes.map((target) => mountFlag("tmpfs", { target }, "ro"));
  },

  async ignoredLimits(cli) {
    // With a format, `info` succeeds though the daemon is down.
    await cli.call(["version"]);
    const info = JSON.parse(await cli.call(["info", "--format={{json .}}"]));
    return Object.entries(LIMITS).flatMap(([limit, key]) => (info[key] ? [] : limit));
  },
};

export const driver = engineDriver(engine);
