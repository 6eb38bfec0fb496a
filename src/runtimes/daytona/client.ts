import type * as ApiModule from "@daytona/api-client";
import type * as ToolboxModule from "@daytona/toolbox-api-client";
import type { Machine } from "../driver.js";
import type { Provider } from "../support/cloud/failure.js";
import { HttpError, httpStatusOf } from "../support/cloud/http.js";
import { loadPeer } from "../support/cloud/peer.js";
import { agentFor, fetchFor } from "../support/cloud/proxied.js";
import { connectionLacks, keyLacks, type Timeouts, timeoutsOf } from "../support/cloud/settings.js";

const CLOUD = "https://app.daytona.io/api";
const KEY = "DAYTONA_API_KEY";

type Request<Answer> = (
  api: ApiModule.SandboxApi,
  options: { signal: AbortSignal },
) => Promise<{ data: Answer }>;

export interface Client extends Provider, Timeouts {
  /** For any of Daytona's clients: the key, no redirect, and this machine's proxy. */
  optionsFor(address: string): object;
  readonly fetch: typeof fetch;
  /** Undefined where Daytona does not tell an API key, as its last public source does not. */
  isEgressLimited(): Promise<boolean | undefined>;
  /** It fails as `fetchJson` does. */
  call<Answer>(request: Request<Answer>, signal?: AbortSignal): Promise<Answer>;
}

/** Sends no request. Unlike Daytona's SDK, its API client reads no .env file and opens no WebSocket. */
export async function findClient(machine: Machine): Promise<Client | { lacks: string[] }> {
  const key = machine.env[KEY]?.trim() ?? "";
  const address = machine.env.DAYTONA_API_URL || process.env.DAYTONA_API_URL || CLOUD;
  const lacks = [
    ...keyLacks(KEY, key, "get a key at https://app.daytona.io/dashboard/keys"),
    ...connectionLacks(machine, "DAYTONA_API_URL", address),
  ];
  const peer = await loadPeer<typeof ApiModule>({
    name: "@daytona/api-client",
    version: "0.230.0",
    load: () => import("@daytona/api-client"),
    needs: "SandboxApi",
  });
  if (typeof peer === "string") return { lacks: [...lacks, peer] };
  if (lacks.length > 0) return { lacks };

  const optionsFor = (base: string) => {
    const agent = agentFor(base, machine);
    return {
      headers: { Authorization: `Bearer ${key}` },
      maxRedirects: 0,
      // A guest chooses how long its toolbox's answers are.
      maxContentLength: 32 * 2 ** 20,
      // The client's own reading of the variables is not sandpact's.
      proxy: false,
      httpAgent: agent,
      httpsAgent: agent,
    };
  };
  const basePath = address.replace(/\/+$/, "");
  const configuration = new peer.Configuration({ basePath, baseOptions: optionsFor(basePath) });
  const api = new peer.SandboxApi(configuration);
  const timeouts = timeoutsOf(machine);
  return {
    name: "Daytona",
    keyVariable: KEY,
    key,
    statusOf: httpStatusOf,
    ...timeouts,
    optionsFor,
    fetch: fetchFor(machine),
    isEgressLimited: () =>
      askIfEgressIsLimited(peer, configuration, timeouts.requestTimeoutMs).catch(() => undefined),
    call: (request, signal = AbortSignal.timeout(timeouts.requestTimeoutMs)) =>
      answerOf(request(api, { signal }), signal),
  };
}

async function askIfEgressIsLimited(
  { ApiKeysApi, OrganizationsApi }: typeof ApiModule,
  configuration: ApiModule.Configuration,
  timeoutMs: number,
): Promise<boolean | undefined> {
  const options = { signal: AbortSignal.timeout(timeoutMs) };
  const key = await new ApiKeysApi(configuration).getCurrentApiKey(undefined, options);
  const id = key.data.organizationId;
  if (!id) return undefined;
  const organization = await new OrganizationsApi(configuration).getOrganization(id, options);
  return organization.data.sandboxLimitedNetworkEgress;
}

/** A boot does without it, and a workspace then takes a request for each 64 KiB. */
export const loadToolboxClient = () =>
  loadPeer<typeof ToolboxModule>({
    name: "@daytona/toolbox-api-client",
    version: "0.230.0",
    load: () => import("@daytona/toolbox-api-client"),
    needs: "FileSystemApi",
  });

export async function answerOf<Answer>(
  request: Promise<{ data: Answer }>,
  signal: AbortSignal,
): Promise<Answer> {
  try {
    return (await request).data;
  } catch (error) {
    signal.throwIfAborted();
    const { response } = Object(error);
    if (!response) throw new TypeError("no answer", { cause: error });
    throw new HttpError(response.status, response.data, response.headers["retry-after"]);
  }
}
