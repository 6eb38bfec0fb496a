import type * as Sdk from "@vercel/sandbox";
import type { Machine } from "../driver.js";
import type { Provider } from "../support/cloud/failure.js";
import { loadPeer } from "../support/cloud/peer.js";
import { fetchFor } from "../support/cloud/proxied.js";
import { connectionLacks, keyLacks, type Timeouts, timeoutsOf } from "../support/cloud/settings.js";

const CLOUD = "https://vercel.com";
const ADDRESS = "SANDPACT_VERCEL_API_URL";

export interface Client extends Provider, Timeouts {
  readonly api: typeof Sdk.Sandbox;
  /** For every call. Without all three credentials, the SDK may start an interactive login. */
  readonly access: { token: string; teamId: string; projectId: string; fetch: typeof fetch };
  /** A fresh signal that bounds one call. */
  deadline(): AbortSignal;
}

/** Sends no request. */
export async function findClient(machine: Machine): Promise<Client | { lacks: string[] }> {
  const read = (name: string) => machine.env[name]?.trim() ?? "";
  const token = read("VERCEL_TOKEN");
  const teamId = read("VERCEL_TEAM_ID");
  const projectId = read("VERCEL_PROJECT_ID");
  const address = read(ADDRESS) || process.env[ADDRESS];
  const lacks = [
    ...keyLacks("VERCEL_TOKEN", token, "get a token at https://vercel.com/account/tokens"),
    ...keyLacks("VERCEL_TEAM_ID", teamId, "copy it from the team's settings"),
    ...keyLacks("VERCEL_PROJECT_ID", projectId, "copy it from the project's settings"),
    ...connectionLacks(machine, ADDRESS, address || CLOUD),
  ];
  // The SDK would renew one from any login that it finds, and take its team from that.
  if (token.split(".").length === 3) {
    lacks.push("VERCEL_TOKEN holds an OIDC token: use an access token");
  }
  const sdk = await loadPeer<typeof Sdk>({
    name: "@vercel/sandbox",
    version: "3.9.1",
    load: () => import("@vercel/sandbox"),
    needs: "Session",
  });
  if (typeof sdk === "string") return { lacks: [...lacks, sdk] };
  if (lacks.length > 0) return { lacks };

  const timeouts = timeoutsOf(machine);
  const statusOf = (error: unknown) =>
    error instanceof sdk.APIError && !error.response.ok ? error.response.status : undefined;
  return {
    name: "Vercel",
    keyVariable: "VERCEL_TOKEN",
    key: token,
    statusOf,
    ...timeouts,
    api: sdk.Sandbox,
    access: { token, teamId, projectId, fetch: fetchFrom(address, fetchFor(machine)) },
    deadline: () => AbortSignal.timeout(timeouts.requestTimeoutMs),
  };
}

/** The SDK has no option for its address. A redirect would take a body, and its secrets, elsewhere. */
function fetchFrom(address: string | undefined, send: typeof fetch): typeof fetch {
  return (input, { dispatcher: _, ...init } = {}) => {
    const { href, pathname, search } = new URL(String(input));
    const path = pathname.replace(/^\/api\//, "/") + search;
    const url = address ? address.replace(/\/+$/, "") + path : href;
    return send(url, { ...init, redirect: "manual" });
  };
}
