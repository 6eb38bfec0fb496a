import { onTestFinished } from "vitest";
import { serve } from "../shared/server.js";
import { Account, type Behaviour } from "./account.js";
import { apiRoutes, KEY } from "./api.js";
import { envdRoutes } from "./envd.js";
import { templateRoutes } from "./templates.js";

/** E2B's API and envd on one loopback port, until the test ends. `env` points sandpact at it. */
export async function startE2b(behaviour: Behaviour = {}) {
  const account = new Account(behaviour);
  const server = await serve({
    ...apiRoutes(account),
    ...envdRoutes(account),
    ...templateRoutes(account),
  });
  onTestFinished(async () => {
    // A write that nobody reads ends only with its sandbox, and a late create makes one more.
    const killAll = () => Promise.all(account.created.map((vm) => vm.kill()));
    await Promise.all([server.close(), killAll()]);
    await killAll();
  });
  const env = { E2B_API_KEY: KEY, E2B_API_URL: server.url, E2B_SANDBOX_URL: server.url };
  return { ...server, account, env };
}

export type E2bStandIn = Awaited<ReturnType<typeof startE2b>>;
