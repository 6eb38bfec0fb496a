import { Transform } from "node:stream";

const CODE_DIGITS = 3;

/** A command's output, less the mark that follows its last byte and gives its exit code. */
export class MarkedOutput extends Transform {
  code?: number;
  readonly marked = new Promise<number>((resolve) => this.once("marked", resolve));
  readonly #mark: Buffer;
  #held = Buffer.alloc(0);

  constructor(token: string) {
    super();
    this.#mark = Buffer.from(`\x1e${token}`);
  }

  override _transform(chunk: Buffer, _: unknown, done: (error: null, data: Buffer) => void): void {
    const data = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    const start = this.#markIn(data);
    const end = start + this.#mark.length + CODE_DIGITS;
    if (end > data.length) {
      this.#held = Buffer.from(data.subarray(start));
      done(null, data.subarray(0, start));
      return;
    }
    this.#held = Buffer.alloc(0);
    this.code = Number(data.toString("latin1", end - CODE_DIGITS, end));
    done(null, Buffer.concat([data.subarray(0, start), data.subarray(end)]));
    this.emit("marked", this.code);
  }

  override _flush(done: (error: null, data: Buffer) => void): void {
    done(null, this.#held);
  }

  /** Where the mark starts, or a last piece that may be its start. The length, if neither is there. */
  #markIn(data: Buffer): number {
    const whole = data.indexOf(this.#mark);
    if (whole >= 0) return whole;
    const last = data.lastIndexOf("\x1e");
    const piece = data.subarray(last);
    return last >= 0 && piece.equals(this.#mark.subarray(0, piece.length)) ? last : data.length;
  }
}
