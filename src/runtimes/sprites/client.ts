import type * as Sdk from "@fly/sprites";
import type { Machine } from "../driver.js";
import type { Provider } from "../support/cloud/failure.js";
import { httpStatusOf } from "../support/cloud/http.js";
import { loadPeer } from "../support/cloud/peer.js";
import {
  addressLacks,
  keyLacks,
  type Timeouts,
  timeoutLacks,
  timeoutsOf,
} from "../support/cloud/settings.js";

export interface Client extends Provider, Timeouts {
  readonly api: Sdk.SpritesClient;
  retryAfterMs(error: unknown): number | undefined;
}

/** Sends no request. */
export async function findClient(machine: Machine): Promise<Client | { lacks: string[] }> {
  const { env } = machine;
  const keyVariable = env.SPRITE_TOKEN && !env.SPRITES_TOKEN ? "SPRITE_TOKEN" : "SPRITES_TOKEN";
  const key = env[keyVariable]?.trim() ?? "";
  const baseURL = env.SPRITES_API_URL || process.env.SPRITES_API_URL;
  const lacks = [
    ...keyLacks(keyVariable, key, "get a token at https://sprites.dev/account"),
    ...addressLacks("SPRITES_API_URL", baseURL),
    ...timeoutLacks(machine),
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
  return {
    name: "Sprites",
    keyVariable,
    key,
    ...timeouts,
    api: new sdk.SpritesClient(key, { baseURL, timeout: timeouts.requestTimeoutMs }),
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
