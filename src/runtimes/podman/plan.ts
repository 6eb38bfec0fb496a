import { enforced } from "../runtime.js";
import type { EnginePlanning } from "../support/engine/engine.js";
import { forbidsUserNamespaces } from "../support/engine/plan.js";

export const planning: EnginePlanning = {
  flags: ({ compute }) => [
    `--timeout=${compute.timeoutSeconds}`,
    // By default Podman copies the host's proxy variables and hosts file, and adds writable folders.
    "--http-proxy=false",
    "--no-hosts",
    "--passwd=false",
    "--read-only-tmpfs=false",
    "--image-volume=ignore",
    "--systemd=false",
    "--pid=private",
    "--uts=private",
  ],
  userNamespaces: (spec) =>
    forbidsUserNamespaces(spec)
      ? "a seccomp profile refuses user namespaces"
      : "a nested user namespace has every capability inside it, unless runtimeOptions.userNamespaces is false",
  timeout: enforced("Podman's monitor kills the container at its deadline"),
};
