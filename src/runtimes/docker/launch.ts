import type { Engine } from "../support/engine/engine.js";
import { engineDriver } from "../support/engine/launch.js";
import { mountFlag } from "../support/engine/mounts.js";
import { sleepSeconds } from "../support/engine/plan.js";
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
  labelTemplate: (label) => `{{.Label "${label}"}}`,
  lifetimeSeconds: ({ Args }) => sleepSeconds(Args),

  async isRemote(ask) {
    const address = await ask(["context", "inspect", "--format={{.Endpoints.docker.Host}}"]);
    return !/^(unix|npipe):/.test(address);
  },

  // Docker cannot ignore an image's volumes, and each would be writable space on the host's disk.
  launchFlags: async ({ volumes }) => volumes.map((target) => mountFlag("tmpfs", { target }, "ro")),

  async ignoredLimits(ask) {
    // With a format, `info` succeeds though the daemon is down.
    await ask(["version"]);
    const info = JSON.parse(await ask(["info", "--format={{json .}}"]));
    return Object.entries(LIMITS).flatMap(([limit, key]) => (info[key] ? [] : limit));
  },
};

export const driver = engineDriver(engine);
