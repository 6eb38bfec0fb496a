import { hostEntries } from "../../egress/direct.js";
import { SandpactError } from "../../finding/error.js";
import type { Engine } from "../support/engine/engine.js";
import { engineDriver } from "../support/engine/launch.js";
import { mountFlag } from "../support/engine/mounts.js";
import { forbidsUserNamespaces, sleepSeconds } from "../support/engine/plan.js";
import { CURES, describe } from "./host.js";
import { PROXY_VARIABLES, planning } from "./plan.js";

const emptyFolderFlag = (target: string) => mountFlag("tmpfs", { target }, "ro");

export const engine: Engine = {
  name: "docker",
  planning,
  removeFlags: [],
  deadlineFlags: () => [],
  volumeOptions: (kib) =>
    kib ? ["type=tmpfs", "device=tmpfs", `o=size=${kib}k,mode=1777,nosuid,nodev`] : [],
  labelTemplate: (label) => `{{.Label "${label}"}}`,
  lifetimeSeconds: ({ Args }) => sleepSeconds(Args),
  howToInstall:
    "install it: `sudo apt install docker.io`, `sudo dnf install moby-engine`, or on a Mac Docker Desktop or `brew install colima docker`",
  cures: CURES,
  describe,
  emptyFolderFlag,
  needsHosts: false,
  buildFlags: () => PROXY_VARIABLES.map((name) => `--build-arg=${name}=`),
  buildsInCli: () => false,

  async launchFlags({ spec, imageVolumes, host }) {
    if (forbidsUserNamespaces(spec) && !/^(?:default|builtin)$/.test(host.seccompProfile ?? "")) {
      throw new SandpactError(
        "provider",
        "runtimeOptions.userNamespaces is false, and this Docker daemon does not use the default seccomp profile, which refuses them",
      );
    }
    const names = hostEntries(spec).map(([name, address]) => `--add-host=${name}:${address}`);
    // Docker cannot ignore an image's volumes, and each would be writable space on the host's disk.
    return [...names, ...imageVolumes.map(emptyFolderFlag)];
  },
};

export const driver = engineDriver(engine);
