import type * as E2bModule from "e2b";
import type { Machine } from "../driver.js";
import type { Provider } from "../support/cloud/failure.js";
import { loadPeer } from "../support/cloud/peer.js";
import { readSettings, type Settings } from "./settings.js";

export type Sdk = typeof E2bModule;

export interface Client extends Provider {
  readonly sdk: Sdk;
  /** Bound to the settings. The SDK's own `Sandbox` would go to the cloud whatever they say. */
  readonly api: Sdk["Sandbox"];
  readonly settings: Settings;
}

/** Sends no request. */
export async function findClient(machine: Machine): Promise<Client | { lacks: string[] }> {
  const { settings, lacks } = readSettings(machine);
  const sdk = await loadPeer<Sdk>({
    name: "e2b",
    version: "2.52.0",
    load: () => import("e2b"),
    needs: "E2B",
  });
  if (typeof sdk === "string") return { lacks: [...lacks, sdk] };
  if (lacks.length > 0) return { lacks };
  const { createTimeoutMs: _, ...connection } = settings;
  // A stray E2B_DEBUG would make the SDK pretend to create and to kill.
  // Its retries would repeat a create, and lose a request's timeout to the garbage collector.
  const api = new sdk.E2B({ ...connection, debug: false, retries: 0 }).Sandbox;
  return { ...providerOf(sdk, settings.apiKey), sdk, api, settings };
}

function providerOf(sdk: Sdk, key: string): Provider {
  return {
    name: "E2B",
    keyVariable: "E2B_API_KEY",
    key,
    // Some of the SDK's errors tell their status only by their class.
    statusOf(error) {
      if (error instanceof sdk.AuthenticationError) return 401;
      if (error instanceof sdk.RateLimitError) return 429;
      if (error instanceof sdk.ServiceBusyError) return 503;
      return error instanceof sdk.SandboxError ? error.statusCode : undefined;
    },
    explain(error) {
      const isGone =
        error instanceof sdk.SandboxNotFoundError ||
        (error instanceof sdk.TimeoutError && /end of life|sandbox timeout/.test(error.message));
      return isGone ? "the sandbox is gone: it was killed, or reached its deadline" : undefined;
    },
  };
}
