import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, SandpactError } from "../../../finding/error.js";
import { printable } from "../../../finding/printable.js";
import { maskSecrets } from "../../../finding/secrets.js";

/** A gateway may answer with a whole page of HTML. */
const LONGEST_REASON = 400;
const BACKOFFS_MS = [200, 600, 1800];

/** What it takes to word one provider's errors, and to tell which of them may pass. */
export interface Provider {
  readonly name: string;
  readonly keyVariable: string;
  readonly key: string;
  /** The HTTP status behind an error, if the provider answered. */
  statusOf(error: unknown): number | undefined;
  /** Better words for an error that has no status. */
  explain?(error: unknown): string | undefined;
}

/** Whether the provider answered, and may answer otherwise soon. */
export function isBusy(provider: Provider, error: unknown): boolean {
  return [429, 502, 503].includes(provider.statusOf(error) ?? 0);
}

/** It keeps no cause, and hides the key and `secrets`, since a server may echo what it was sent. */
export function failure(
  provider: Provider,
  action: string,
  error: unknown,
  secrets: readonly string[] = [],
): SandpactError {
  if (error instanceof SandpactError) return error;
  const hidden = [provider.key, ...secrets]
    .filter((secret) => secret !== "")
    .sort((a, b) => b.length - a.length)
    .reduce((text, secret) => text.replaceAll(secret, "•••"), reasonOf(provider, error));
  const reason = printable(maskSecrets(hidden).slice(0, LONGEST_REASON));
  return new SandpactError("provider", `${provider.name} could not ${action}: ${reason}`);
}

/** For a request that does no harm if it arrives twice. */
export async function retry<T>(
  provider: Provider,
  action: string,
  request: () => Promise<T>,
  secrets: readonly string[] = [],
): Promise<T> {
  for (let retries = 0; ; retries++) {
    try {
      return await request();
    } catch (error) {
      // fetch throws a TypeError for any failure of the connection.
      const mayPass = isBusy(provider, error) || error instanceof TypeError;
      if (!mayPass || retries === BACKOFFS_MS.length)
        throw failure(provider, action, error, secrets);
      await sleep(BACKOFFS_MS[retries]);
    }
  }
}

/** Undefined if the provider answers that there is no such thing. */
export async function unlessGone<T>(
  provider: Provider,
  request: Promise<T>,
): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (provider.statusOf(error) === 404) return undefined;
    throw error;
  }
}

function reasonOf(provider: Provider, error: unknown): string {
  const message = messageOf(error);
  const status = provider.statusOf(error);
  if (status === 401) return `it refused ${provider.keyVariable} (401: ${message})`;
  if (status) return message.startsWith(`${status}:`) ? message : `${status}: ${message}`;
  const explained = provider.explain?.(error);
  if (explained) return explained;
  if (error instanceof Error && error.name === "TimeoutError") {
    return "no answer came in time (SANDPACT_REQUEST_TIMEOUT_MS sets how long to wait)";
  }
  if (error instanceof TypeError && error.cause) {
    return `the connection failed (${messageOf(error.cause) || message})`;
  }
  return message;
}
