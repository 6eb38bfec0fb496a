import { partial } from "../runtime.js";

// What no devcontainer.json can keep, whoever wrote it.

export const OPEN_NETWORK = "the engine's network, which also reaches private addresses";

export const NO_ALLOWLIST = "the format has no allowlist, so the network is either off or open";

export const TIMEOUT = partial(
  "the format has no deadline: a process that boot starts keeps one, and an editor keeps none",
);
