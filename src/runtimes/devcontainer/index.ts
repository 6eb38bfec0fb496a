import type { Runtime } from "../runtime.js";
import { ACCEPTS } from "../support/engine/plan.js";
import { planDevcontainer } from "./plan.js";

export const devcontainer: Runtime = {
  isolation: "container",
  imageKind: "container",
  needsDevcontainerFile: true,
  accepts: ACCEPTS,
  suits: [
    "local",
    "vscode",
    "dev environment",
    "codespaces",
    "debug",
    "interactive",
    "interactively",
  ],
  testedAgainst: "The real @devcontainers/cli on a real Docker daemon, with local images.",
  lacksProxy:
    "the format has no proxy, so nothing outside the container reads a request or sets a header",
  plan: planDevcontainer,
  lacksForWork:
    "a proxy for an allowlist, and a way to save the work once its container has ended, so use docker with the same image",
  driver: async () => (await import("./launch.js")).driver,
};
