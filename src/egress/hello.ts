const RECORD_HEADER = 5;
const HANDSHAKE = 22;
const CLIENT_HELLO = 1;
const SERVER_NAME = 0;
/** Several times the largest hello in use. */
const LARGEST_HELLO = 2 ** 16;

export type Hello =
  | { readonly kind: "incomplete" | "not-tls" | "malformed" }
  | { readonly kind: "hello"; readonly names: readonly string[] };

/** Reads the server names in the first bytes that a client sends. It never throws. */
export function readHello(bytes: Buffer): Hello {
  if (!mayBeTls(bytes)) return { kind: "not-tls" };
  const pieces: Buffer[] = [];
  let at = 0;
  while (at + RECORD_HEADER <= bytes.length && bytes[at] === HANDSHAKE) {
    const end = at + RECORD_HEADER + bytes.readUInt16BE(at + 3);
    pieces.push(bytes.subarray(at + RECORD_HEADER, end));
    at = end;
  }
  const message = Buffer.concat(pieces);
  const size = message.length < 4 ? Infinity : 4 + message.readUIntBE(1, 3);
  if (message.length >= size)
    return message[0] === CLIENT_HELLO ? namesIn(message.subarray(4, size)) : { kind: "malformed" };
  const canGoOn = bytes.length <= LARGEST_HELLO && (bytes[at] ?? HANDSHAKE) === HANDSHAKE;
  return { kind: canGoOn ? "incomplete" : "malformed" };
}

/**
 * Some servers pass over an alert that comes before the hello, so any kind of record counts. Some take
 * any version too, and then it is the first byte of a hello or a warning that gives TLS away.
 */
function mayBeTls(bytes: Buffer): boolean {
  const [type = HANDSHAKE, major] = bytes;
  const first = bytes[RECORD_HEADER] ?? CLIENT_HELLO;
  return type >= 20 && type <= 24 && (major === 3 || first === CLIENT_HELLO);
}

function namesIn(hello: Buffer): Hello {
  try {
    const body = new Cursor(hello);
    // The version and random bytes; then the session, the ciphers and the compression methods.
    body.take(2 + 32);
    for (const width of [1, 2, 1]) body.list(width);
    const names: string[] = [];
    for (const extensions = body.isDone ? body : body.list(2); !extensions.isDone; ) {
      const [type, data] = [extensions.take(2).readUInt16BE(), extensions.list(2)];
      if (type !== SERVER_NAME) continue;
      for (const entries = data.list(2); !entries.isDone; ) {
        entries.take(1);
        names.push(entries.list(2).rest.toString("latin1"));
      }
    }
    return { kind: "hello", names };
  } catch {
    return { kind: "malformed" };
  }
}

class Cursor {
  constructor(public rest: Buffer) {}

  get isDone(): boolean {
    return this.rest.length === 0;
  }

  take(size: number): Buffer {
    if (size > this.rest.length) throw new RangeError("a field runs past its end");
    const taken = this.rest.subarray(0, size);
    this.rest = this.rest.subarray(size);
    return taken;
  }

  /** What follows a length of that many bytes. */
  list(width: number): Cursor {
    return new Cursor(this.take(this.take(width).readUIntBE(0, width)));
  }
}
