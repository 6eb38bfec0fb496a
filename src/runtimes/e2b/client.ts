import type * as E2bModule from "e2b";
import type { Machine } from "../driver.js";
import type { Provider } from "../support/cloud/failure.js";
import { loadPeer } from "../support/cloud/peer.js";
import { providerOf } from "./failure.js";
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
