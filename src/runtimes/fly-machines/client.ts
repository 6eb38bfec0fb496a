import type { FlyMachinesOptions } from "../../generated/types.js";
import type { Machine } from "../driver.js";
import type { Provider } from "../support/cloud/failure.js";
import { fetchJson, httpStatusOf, type JsonRequest } from "../support/cloud/http.js";
import { fetchFor } from "../support/cloud/proxied.js";
import { connectionLacks, keyLacks, type Timeouts, timeoutsOf } from "../support/cloud/settings.js";

const CLOUD = "https://api.machines.dev";

export interface Client extends Provider, Timeouts {
  /** `path` starts from the app. */
  call<Answer>(
    method: JsonRequest["method"],
    path: string,
    more?: Partial<Pick<JsonRequest, "body" | "signal">>,
  ): Promise<Answer>;
}

/** Sends no request. */
export function findClient(machine: Machine): Client | { lacks: string[] } {
  const { env } = machine;
  const keyVariable =
    env.FLY_ACCESS_TOKEN && !env.FLY_API_TOKEN ? "FLY_ACCESS_TOKEN" : "FLY_API_TOKEN";
  const token = env[keyVariable]?.trim() ?? "";
  // `fly tokens create` prints a token together with its scheme.
  const key = token.replace(/^(FlyV1|Bearer) +/, "");
  const authorization = `${token.startsWith("FlyV1 ") ? "FlyV1" : "Bearer"} ${key}`;
  const address = env.FLY_FLAPS_BASE_URL || process.env.FLY_FLAPS_BASE_URL || CLOUD;
  const { app = env.FLY_APP ?? "" }: FlyMachinesOptions = machine.options ?? {};
  const lacks = [
    ...keyLacks(keyVariable, key, "make one with `fly tokens create deploy`"),
    ...connectionLacks(machine, "FLY_FLAPS_BASE_URL", address),
  ];
  if (!/^[a-z0-9][a-z0-9-]*$/.test(app)) {
    lacks.push("neither runtimeOptions.app nor FLY_APP is the name of a Fly app: set one of them");
  }
  if (lacks.length > 0) return { lacks };

  const base = `${address.replace(/(\/v1)?\/*$/, "")}/v1/apps/${app}`;
  const timeouts = timeoutsOf(machine);
  const fetch = fetchFor(machine);
  return {
    name: "Fly",
    keyVariable,
    key,
    statusOf: httpStatusOf,
    ...timeouts,
    call: (method, path, { body, signal = AbortSignal.timeout(timeouts.requestTimeoutMs) } = {}) =>
      fetchJson(base + path, { fetch, method, authorization, body, signal }),
  };
}

export const machinePath = (id: string) => `/machines/${encodeURIComponent(id)}`;
