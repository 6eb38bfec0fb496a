/** All that a stream gives. Undefined, and read no further, once that is over `mostBytes`. */
export async function readAtMost(
  stream: AsyncIterable<Uint8Array | string>,
  mostBytes: number,
): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let room = mostBytes;
  for await (const chunk of stream) {
    const bytes = Buffer.from(chunk);
    room -= bytes.length;
    if (room < 0) return undefined;
    chunks.push(bytes);
  }
  return Buffer.concat(chunks);
}
