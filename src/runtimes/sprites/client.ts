import type { Agent } from "node:http";
import type * as Sdk from "@fly/sprites";
import { messageOf } from "../../finding/error.js";
import type { Machine } from "../driver.js";
import type { Provider } from "../support/cloud/failure.js";
import { httpStatusOf } from "../support/cloud/http.js";
import { loadPeer } from "../support/cloud/peer.js";
import { agentFor, fetchFor } from "../support/cloud/proxied.js";
import { connectionLacks, keyLacks, type Timeouts, timeoutsOf } from "../support/cloud/settings.js";

const CLOUD = "https://api.sprites.dev";

export interface Client extends Provider, Timeouts {
  readonly baseURL: string;
  /** For a WebSocket, if this machine's proxy applies. */
  readonly agent?: Agent;
  /** Makes one call of the SDK's, through that proxy. */
  call<Answer>(request: (api: Sdk.SpritesClient) => Promise<Answer>): Promise<Answer>;
  retryAfterMs(error: unknown): number | undefined;
}

/** Sends no request. */
export async function findClient(machine: Machine): Promise<Client | { lacks: string[] }> {
  const { env } = machine;
  const keyVariable = env.SPRITE_TOKEN && !env.SPRITES_TOKEN ? "SPRITE_TOKEN" : "SPRITES_TOKEN";
  const key = env[keyVariable]?.trim() ?? "";
  const baseURL = env.SPRITES_API_URL || process.env.SPRITES_API_URL || CLOUD;
  const lacks = [
    ...keyLacks(keyVariable, key, "get a token at https://sprites.dev/account"),
    ...connectionLacks(machine, "SPRITES_API_URL", baseURL),
  ];
  const sdk = await loadPeer<typeof Sdk>({
    name: "@fly/sprites",
    version: "0.1.0",
    load: () => import("@fly/sprites"),
    needs: "APIError",
  });
  if (typeof sdk === "string") return { lacks: [...lacks, sdk] };
  if (lacks.length > 0) return { lacks };

  const timeouts = timeoutsOf(machine);
  const api = new sdk.SpritesClient(key, { baseURL, timeout: timeouts.requestTimeoutMs });
  const send = tellingCause(fetchFor(machine));
  return {
    name: "Sprites",
    keyVariable,
    key,
    ...timeouts,
    baseURL: api.baseURL,
    agent: agentFor(baseURL, machine),
    call: (request) => withFetch(send, () => request(api)),
    statusOf(error) {
      if (error instanceof sdk.APIError) return error.statusCode;
      // The SDK's policy calls tell their status only in words.
      const told = error instanceof Error && /^Failed to [\w ]+\(status (\d+)/.exec(error.message);
      return told ? Number(told[1]) : httpStatusOf(error);
    },
    retryAfterMs(error) {
      const seconds = error instanceof sdk.APIError ? error.getRetryAfterSeconds() : undefined;
      return seconds && seconds * 1000;
    },
  };
}

/** Of a failure, the SDK keeps only the message, and Node's is the same for every cause. */
const tellingCause =
  (send: typeof fetch): typeof fetch =>
  (url, init) =>
    send(url, init).catch((error) => {
      if (error instanceof TypeError && error.cause) error.message = messageOf(error.cause);
      throw error;
    });

/** The SDK takes no `fetch`. Each call uses the global one before it first waits, so nothing else sees ours. */
function withFetch<Result>(ours: typeof fetch, call: () => Result): Result {
  const own = globalThis.fetch;
  globalThis.fetch = ours;
  try {
    return call();
  } finally {
    globalThis.fetch = own;
  }
}
