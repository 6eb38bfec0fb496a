import { upstreamFor } from "../../egress/upstream.js";
import { messageOf } from "../../finding/error.js";
import type { Machine } from "../driver.js";
import {
  addressLacks,
  keyLacks,
  type Timeouts,
  timeoutLacks,
  timeoutsOf,
} from "../support/cloud/settings.js";

const ADDRESSES = ["E2B_API_URL", "E2B_SANDBOX_URL"] as const;

export interface Settings extends Timeouts {
  readonly apiKey: string;
  readonly apiUrl?: string;
  readonly sandboxUrl?: string;
  readonly domain?: string;
  /** The SDK takes one for all its requests, so the API's address decides. */
  readonly proxy?: string;
}

/** The settings may be used only when nothing is lacking. No lack quotes a value. */
export function readSettings(machine: Machine): { settings: Settings; lacks: string[] } {
  const { env } = machine;
  // The SDK takes an address that it is not given from process.env, so that is judged as well.
  const address = (name: string) => env[name] || process.env[name] || undefined;
  const settings = {
    apiKey: env.E2B_API_KEY?.trim() ?? "",
    apiUrl: address("E2B_API_URL"),
    sandboxUrl: address("E2B_SANDBOX_URL"),
    domain: address("E2B_DOMAIN"),
    ...timeoutsOf(machine),
  };

  const lacks = [
    ...keyLacks("E2B_API_KEY", settings.apiKey, "get a key at https://e2b.dev/dashboard"),
    ...ADDRESSES.flatMap((name) => addressLacks(name, address(name))),
    ...timeoutLacks(machine),
  ];
  const given = ADDRESSES.filter(address);
  if (given.length === 1 && !settings.domain) {
    const missing = ADDRESSES.find((name) => !address(name));
    lacks.push(
      `${given[0]} is set and ${missing} is not, so some requests would go to E2B's cloud: set both, or neither`,
    );
  }
  try {
    const api = settings.apiUrl ?? `https://api.${settings.domain ?? "e2b.app"}`;
    return { settings: { ...settings, proxy: proxyFor(api, env) }, lacks };
  } catch (error) {
    return { settings, lacks: [...lacks, messageOf(error)] };
  }
}

/** As a URL with its user and password, which is how the SDK takes it. */
function proxyFor(address: string, env: Machine["env"]): string | undefined {
  if (!URL.canParse(address)) return undefined;
  const { hostname: host, port, protocol } = new URL(address);
  if (/^(localhost|127\.[\d.]+|\[::1\])$/.test(host)) return undefined;
  const tls = protocol === "https:";
  const upstream = upstreamFor({ host, port: Number(port || (tls ? 443 : 80)), tls }, env);
  const basic = upstream?.authorization()?.split(" ")[1];
  if (!basic) return upstream?.origin;
  const login = encodeURIComponent(Buffer.from(basic, "base64").toString()).replace("%3A", ":");
  return upstream?.origin.replace("//", `//${login}@`);
}
