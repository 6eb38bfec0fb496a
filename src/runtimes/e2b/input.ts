import { setTimeout as sleep } from "node:timers/promises";

/** The SDK's HTTP client keeps a request's body until it has the answer. */
const MOST_PIECE_BYTES = 128 * 2 ** 20;
const BULK_BYTES = 64 * 1024;
/** A piece ends at a lull, since the SDK sends nothing to an envd below 0.5.7 until it has. */
const LULL_MS = { typed: 50, bulk: 2000 };

/** Cuts input into request bodies: one for an archive, and one for each turn of a dialogue. */
export async function* piecesOf(input: AsyncIterable<Buffer>): AsyncGenerator<ReadableStream> {
  const chunks = input[Symbol.asyncIterator]();
  let next = chunks.next();

  async function nextWithin(ms: number): Promise<Buffer | undefined> {
    const waiting = new AbortController();
    const lull = sleep(ms, undefined, { signal: waiting.signal }).catch(() => {});
    const chunk = (await Promise.race([next, lull]).finally(() => waiting.abort()))?.value;
    if (chunk) {
      next = chunks.next();
      // It is awaited only when its turn comes.
      next.catch(() => {});
    }
    return chunk;
  }

  while (!(await next).done) {
    let size = 0;
    yield new ReadableStream<Uint8Array>({
      async pull(piece) {
        const lullMs = size < BULK_BYTES ? LULL_MS.typed : LULL_MS.bulk;
        const chunk = size < MOST_PIECE_BYTES && (await nextWithin(lullMs));
        if (!chunk) return piece.close();
        size += chunk.length;
        piece.enqueue(chunk);
      },
    });
  }
}
