import { type Provider, retry } from "./failure.js";

class Withheld extends Error {
  constructor(readonly status: number | undefined) {
    super("its answer is not shown, since it may quote a secret");
  }
}

/**
 * Sends a request that holds a secret, and that does no harm if it arrives twice. Only the status of
 * a refusal is told: masking would miss a value that the answer has cut short or encoded.
 */
export function handOver<T>(
  provider: Provider,
  action: string,
  request: () => Promise<T>,
): Promise<T> {
  const statusOf = (error: unknown) => (error instanceof Withheld ? error.status : undefined);
  return retry({ ...provider, statusOf }, action, () =>
    request().catch((error) => {
      throw isUnanswered(error) ? error : new Withheld(provider.statusOf(error));
    }),
  );
}

const isUnanswered = (error: unknown) =>
  error instanceof TypeError
    ? error.cause !== undefined
    : error instanceof Error && error.name === "TimeoutError";
