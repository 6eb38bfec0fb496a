import type * as E2bModule from "e2b";
import satisfies from "semver/functions/satisfies.js";
import type { Machine } from "../driver.js";
import type { Provider } from "../support/cloud/failure.js";
import { loadPeer } from "../support/cloud/peer.js";
import { readSettings, type Settings } from "./settings.js";

export type Sdk = typeof E2bModule;

export interface Client extends Provider {
  readonly sdk: Sdk;
  /** Bound to the settings. The SDK's own `Sandbox` would go to the cloud whatever they say. */
  readonly api: Sdk["Sandbox"];
  /** Bound likewise. An older SDK has none. */
  readonly secrets?: Sdk["Secret"];
  readonly templates: Sdk["Template"];
  /** For the routes that the SDK describes and has no method for. */
  readonly routes: E2bModule.ApiClient["api"];
  readonly settings: Settings;
  /** Whether it is 2.62 or later, which has `dnsServers`. */
  readonly isNewSdk: boolean;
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
  // The SDK does not tell its version.
  const isNewSdk = "SandboxNotRunningError" in sdk;
  if (settings.proxy && isNewSdk && !satisfies(process.versions.node, ">=22.19")) {
    lacks.push(
      "this e2b package ignores a proxy below Node 22.19: use a newer Node, or e2b@2.52.0",
    );
  }
  if (lacks.length > 0) return { lacks };
  const { createTimeoutMs: _, ...connection } = settings;
  // A stray E2B_DEBUG would make the SDK pretend to create and to kill.
  // Its retries would repeat a create, and lose a request's timeout to the garbage collector.
  const options = { ...connection, debug: false, retries: 0 };
  const { Sandbox: api, Secret: secrets, Template: templates } = new sdk.E2B(options);
  const routes = new sdk.ApiClient(new sdk.ConnectionConfig(options)).api;
  const provider = providerOf(sdk, settings.apiKey);
  return { ...provider, sdk, api, secrets, templates, routes, settings, isNewSdk };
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
      if (error instanceof sdk.SandboxError) return error.statusCode;
      return error instanceof Error ? statusInMessage(error) : undefined;
    },
    explain(error) {
      const isGone =
        error instanceof sdk.SandboxNotFoundError ||
        (error instanceof sdk.TimeoutError &&
          /end of life|sandbox timeout|was killed or reached/.test(error.message));
      return isGone ? "the sandbox is gone: it was killed, or reached its deadline" : undefined;
    },
  };
}

/** The errors of builds and of the secret store tell it only there. */
function statusInMessage({ name, message }: Error): number | undefined {
  if (name === "SecretNotFoundError") return 404;
  return (/^(?:Secret|Build)/.test(name) && parseInt(message, 10)) || undefined;
}
