import { partial } from "../runtime.js";
import type { EnginePlanning } from "../support/engine/engine.js";
import { HOST_NAME } from "../support/engine/plan.js";

/** Unless they are given, the CLI fills these in from its config file, passwords included. */
export const PROXY_VARIABLES = ["http", "https", "ftp", "all", "no"].flatMap((kind) => [
  `${kind}_proxy`,
  `${kind.toUpperCase()}_PROXY`,
]);

export const planning: EnginePlanning = {
  flags: () => [
    `--add-host=${HOST_NAME}:127.0.0.1`,
    ...PROXY_VARIABLES.map((name) => `--env=${name}=`),
  ],
  userNamespaces: () => "Docker's default seccomp profile refuses user namespaces",
  timeout: partial(
    "an in-guest deadline, since Docker has none: PID 1 is the image's sleep, run with ids of its own",
  ),
};
