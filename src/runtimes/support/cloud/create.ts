import { setTimeout as sleep } from "node:timers/promises";
import { failure, isBusy, type Provider } from "./failure.js";

const MOST_TRIES = 4;
const FIRST_BACKOFF_MS = 500;
const LONGEST_WAIT_MS = 60_000;
/** A request that is cut off may still create, after the sweep. So it first gets time to finish. */
const ABORT_GRACE_MS = 3000;

export interface Creation<Created> {
  /** Completes "could not …". */
  readonly action: string;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  /** One request, with the same options every time. It must give up when `cutOff` aborts. */
  send(cutOff: AbortSignal): Promise<Created>;
  /** Destroys all that carries this run's labels, except `kept`. */
  destroyTwins(kept?: Created): Promise<void>;
  retryAfterMs?(error: unknown): number | undefined;
}

/** Tries again only after an answer: a timeout or a dropped connection is left to the caller's sweep. */
export async function createExactlyOne<Created>(
  provider: Provider,
  creation: Creation<Created>,
): Promise<Created> {
  const { signal } = creation;
  let mayHaveTwin = false;
  try {
    for (let tries = 1; ; tries++) {
      signal.throwIfAborted();
      const outcome = await sendOnce(creation);
      if ("created" in outcome) {
        // A twin that was still starting at the last look has had longer to show.
        if (mayHaveTwin) await creation.destroyTwins(outcome.created);
        return outcome.created;
      }
      const { error } = outcome;
      const waitMs = waitAfter(provider, error, tries, creation.retryAfterMs?.(error));
      await sleep(waitMs, undefined, { signal });
      mayHaveTwin ||= provider.statusOf(error) !== 429;
      if (mayHaveTwin) await creation.destroyTwins();
    }
  } catch (error) {
    throw failure(provider, creation.action, signal.aborted ? "sandpact was told to stop" : error);
  }
}

/** How long to wait before the next try. It throws if there is to be none. */
function waitAfter(provider: Provider, error: unknown, tries: number, askedMs?: number): number {
  if (!isBusy(provider, error)) throw error;
  if (tries === MOST_TRIES) throw failure(provider, `create a sandbox in ${tries} tries`, error);
  const waitMs = askedMs ?? FIRST_BACKOFF_MS * 2 ** (tries - 1);
  if (waitMs <= LONGEST_WAIT_MS) return waitMs;
  throw failure(provider, `create a sandbox for another ${waitMs / 1000} s`, error);
}

async function sendOnce<Created>({
  send,
  signal,
  timeoutMs,
}: Creation<Created>): Promise<{ created: Created } | { error: unknown }> {
  const cutOff = new AbortController();
  const cutOffIn = (ms: number) =>
    setTimeout(() => cutOff.abort(new DOMException("no answer", "TimeoutError")), ms);
  // Node 20 may collect an AbortSignal.timeout unfired once it is joined with AbortSignal.any.
  const timers = [cutOffIn(timeoutMs)];
  const startGrace = () => timers.push(cutOffIn(ABORT_GRACE_MS));
  signal.addEventListener("abort", startGrace);
  try {
    return { created: await send(cutOff.signal) };
  } catch (error) {
    return { error };
  } finally {
    signal.removeEventListener("abort", startGrace);
    for (const timer of timers) clearTimeout(timer);
  }
}
