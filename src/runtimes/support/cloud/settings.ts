import type { Machine } from "../../driver.js";
import { proxyLacks } from "./proxied.js";

const REQUEST_TIMEOUT_MS = 30_000;
/** Providers give a create a minute or a little more. To give up sooner would leave its outcome unknown. */
const CREATE_TIMEOUT_MS = 75_000;

export interface Timeouts {
  readonly requestTimeoutMs: number;
  readonly createTimeoutMs: number;
}

export function timeoutsOf({ env }: Machine): Timeouts {
  const given = env.SANDPACT_REQUEST_TIMEOUT_MS;
  return {
    requestTimeoutMs: Number(given || REQUEST_TIMEOUT_MS),
    createTimeoutMs: Number(given || CREATE_TIMEOUT_MS),
  };
}

// Each of these says what is wrong with one setting, if anything. None quotes a value.

export function timeoutLacks({ env }: Machine): string[] {
  const given = env.SANDPACT_REQUEST_TIMEOUT_MS;
  return given && !/^[1-9]\d{0,8}$/.test(given)
    ? [
        "SANDPACT_REQUEST_TIMEOUT_MS is not a whole number from 1 to 999999999: correct it, or unset it",
      ]
    : [];
}

export function keyLacks(variable: string, key: string, howToGet: string): string[] {
  if (key === "") return [`${variable} is not set: ${howToGet} and export it`];
  return /^[!-~]+$/.test(key)
    ? []
    : [`${variable} holds a space or a character that no key has: copy it again`];
}

export function addressLacks(variable: string, address: string | undefined): string[] {
  return address && !isWebAddress(address)
    ? [
        `${variable} is not an http or https URL without a user or password: correct it, or unset it`,
      ]
    : [];
}

/** All that stops a request to a provider's address, which `variable` may have set. */
export function connectionLacks(machine: Machine, variable: string, address: string): string[] {
  return [
    ...addressLacks(variable, address),
    ...proxyLacks(address, machine.env),
    ...timeoutLacks(machine),
  ];
}

function isWebAddress(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password } = new URL(text);
  return /^https?:$/.test(protocol) && username === "" && password === "";
}
