// Many connections over the standard streams of one relay in guest/relay/. A frame is a line of
// `KIND CHANNEL NUMBER`. A workload may take the relay over, so all that it sends is bounded.
//
//   U  the relay cannot listen for its listener NUMBER, which is optional
//   R  the relay listens
//   O  a new channel: from the relay, on its listener NUMBER; to it, to its loopback's port NUMBER
//   D  NUMBER bytes follow
//   A  one D has been taken, so another may be sent
//   E  no more D will come
//   C  the channel is closed
import { Duplex, type Readable, type Writable } from "node:stream";

const FRAME = /^([URODAEC]) (\w{1,16}) (\d{1,5})\n/;
const LONGEST_HEADER = 25;
const LARGEST_PAYLOAD = 2 ** 16;
/** How many D frames of one channel may be on their way. */
const WINDOW = 4;
const MOST_CHANNELS = 1024;
/** An honest relay never lets this much wait, since it asks only for what it has read. */
const MOST_UNSENT = 2 * MOST_CHANNELS * WINDOW * 2 ** 14;
const MOST_UNSENT_FRAMES = 4 * MOST_CHANNELS * WINDOW;

type Send = (kind: string, number?: number, payload?: Buffer) => void;

export interface Listeners {
  onUnable?(listener: number): void;
  onReady(): void;
  onConnection(listener: number, connection: Duplex): void;
  /** The relay broke the rules, and is no longer heard. */
  onFault(): void;
}

export class Channels {
  readonly #open = new Map<string, Channel>();
  readonly #unfinished = new Set<Channel>();
  #unread: Buffer = Buffer.alloc(0);
  #lastId = 0;
  #unsentFrames = 0;
  #isClosed = false;

  constructor(
    fromRelay: Readable,
    private readonly toRelay: Writable,
    private readonly listeners: Listeners,
  ) {
    toRelay.on("error", () => {});
    fromRelay.on("data", (chunk) => {
      if (this.#isClosed || this.#receive(chunk)) return;
      this.close();
      listeners.onFault();
    });
  }

  /** A connection to a port on the guest's loopback. It just closes if nothing listens there. */
  dial(port: number): Duplex {
    const id = `h${++this.#lastId}`;
    const channel = this.#add(id);
    if (!channel.destroyed) this.#send(id, "O", port);
    return channel;
  }

  close(): void {
    this.#isClosed = true;
    for (const channel of this.#open.values()) channel.destroy();
  }

  #add(id: string): Channel {
    const isOpen = () => this.#open.get(id) === channel;
    const channel: Channel = new Channel(
      (...frame) => isOpen() && this.#send(id, ...frame),
      () => isOpen() && this.#open.delete(id),
    );
    // The shell's relay numbers its channels by process, so a number can come again.
    const earlier = this.#open.get(id);
    this.#open.set(id, channel);
    earlier?.destroy();
    this.#unfinished.add(channel.once("close", () => this.#unfinished.delete(channel)));
    return this.#isClosed || this.#unfinished.size > MOST_CHANNELS ? channel.destroy() : channel;
  }

  #send(id: string, kind: string, number = 0, payload: Buffer = Buffer.alloc(0)): void {
    if (this.#isClosed) return;
    const frame = Buffer.concat([Buffer.from(`${kind} ${id} ${number}\n`), payload]);
    this.#unsentFrames++;
    this.toRelay.write(frame, () => this.#unsentFrames--);
    if (this.toRelay.writableLength <= MOST_UNSENT && this.#unsentFrames <= MOST_UNSENT_FRAMES)
      return;
    this.close();
    this.listeners.onFault();
  }

  /** False if the bytes break the rules. */
  #receive(chunk: Buffer): boolean {
    this.#unread = Buffer.concat([this.#unread, chunk]);
    while (!this.#isClosed) {
      const head = this.#unread.toString("latin1", 0, LONGEST_HEADER);
      const [header, kind = "", id = "", number] = FRAME.exec(head) ?? [];
      if (!header) return head.length < LONGEST_HEADER && !head.includes("\n");
      const size = kind === "D" ? Number(number) : 0;
      if (size > LARGEST_PAYLOAD) return false;
      if (this.#unread.length < header.length + size) break;
      // A copy, or a tiny frame would keep a whole chunk in memory.
      const payload = Buffer.from(this.#unread.subarray(header.length, header.length + size));
      this.#unread = this.#unread.subarray(header.length + size);
      if (!this.#obey(kind, id, Number(number), payload)) return false;
    }
    return true;
  }

  #obey(kind: string, id: string, number: number, payload: Buffer): boolean {
    if (kind === "R") this.listeners.onReady();
    else if (kind === "U") this.listeners.onUnable?.(number);
    else if (kind === "O") this.#accept(id, number);
    else return this.#open.get(id)?.hear(kind, payload) ?? true;
    return true;
  }

  #accept(id: string, listener: number): void {
    const channel = this.#add(id);
    if (!channel.destroyed) this.listeners.onConnection(listener, channel);
  }
}

class Channel extends Duplex {
  #credit = WINDOW;
  #owed = 0;
  #hasEnded = { theirs: false, ours: false };
  #resume?: () => void;

  constructor(
    private readonly send: Send,
    private readonly forget: () => void,
  ) {
    super({ allowHalfOpen: true });
  }

  /** False if the frame breaks the rules. */
  hear(kind: string, payload: Buffer): boolean {
    if (kind === "C") {
      this.forget();
      this.destroy();
    } else if (kind === "A") {
      this.#credit = Math.min(this.#credit + 1, WINDOW);
      this.#resume?.();
    } else if (this.#hasEnded.theirs || (kind === "D" && ++this.#owed > WINDOW)) return false;
    else if (kind === "E") this.#end("theirs");
    else if (this.push(payload)) this._read();
    return true;
  }

  override _read(): void {
    for (; this.#owed > 0; this.#owed--) this.send("A");
  }

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    let rest = Buffer.concat(chunks.map(({ chunk }) => chunk));
    this.#resume = () => {
      for (; rest.length > 0 && this.#credit > 0; this.#credit--) {
        const payload = rest.subarray(0, LARGEST_PAYLOAD);
        rest = rest.subarray(payload.length);
        this.send("D", payload.length, payload);
      }
      if (rest.length > 0) return;
      this.#resume = undefined;
      done();
    };
    this.#resume();
  }

  override _final(done: () => void): void {
    this.send("E");
    this.#end("ours");
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.send("C");
    this.forget();
    done(error);
  }

  /** Once both sides have ended, the relay's C must not cost what is still unread. */
  #end(side: "theirs" | "ours"): void {
    this.#hasEnded[side] = true;
    if (side === "theirs") this.push(null);
    if (this.#hasEnded.theirs && this.#hasEnded.ours) this.forget();
  }
}

/** Closes a connection after what has been written to it. */
export const hangUp = (connection: Duplex): void => void connection.end(() => connection.destroy());

/** Joins two connections. Each side's end, and its close, reaches the other after what it has sent. */
export function splice(first: Duplex, second: Duplex, closeFirst = () => hangUp(first)): void {
  first.pipe(second).pipe(first);
  first.on("error", () => {}).on("close", () => hangUp(second));
  second.on("error", () => {}).on("close", closeFirst);
}
