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
  return { settings, lacks };
}
