import { enforced } from "../runtime.js";
import type { EnginePlanning } from "../support/engine/engine.js";

export const planning: EnginePlanning = {
  flags: ({ compute }) => [
    `--timeout=${compute.timeoutSeconds}`,
    // By default Podman copies the host's proxy variables and hosts file, and adds writable folders.
    "--http-proxy=false",
    "--no-hosts",
    "--read-only-tmpfs=false",
    "--image-volume=ignore",
    "--systemd=false",
    "--pid=private",
    "--uts=private",
  ],
  tmpfsOptions: ["notmpcopyup"],
  timeout: enforced("Podman's monitor kills and removes the container at its deadline"),
};
