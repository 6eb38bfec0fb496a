// This end of the talk with guest/init.pl. A workload with CAP_SYS_PTRACE can take that process
// over, so what it sends is believed only as a command's own output would be, and is bounded.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { PassThrough, Readable, Writable } from "node:stream";
import script from "../../../../guest/init.pl?raw";
import { SandpactError } from "../../../finding/error.js";
import type { Command, Spawned } from "../../driver.js";

export const START_TIMEOUT_MS = 30_000;
/** How long it may take to obey, before the whole sandbox is killed from outside. */
const PATIENCE_MS = { end: 1000, kill: 10_000 };
/** How many frames of one stream may be on their way. */
const WINDOW = 16;
const HEADER_BYTES = 9;
const LARGEST_FRAME = 2 ** 20;
const LARGEST_INPUT = 2 ** 19;
const LONGEST_COMPLAINT = 1000;

/** Stands among the arguments of a sandbox's bwrap, so that any process can find it. */
export const initName = (run: string) => `sandpact-init-${run}`;

/** What follows the perl program in bwrap's command. */
export const initArguments = (run: string) => ["-e", script, initName(run), String(WINDOW)];

/** A process whose standard streams are those of guest/init.pl. */
export interface Transport {
  readonly child: ChildProcessWithoutNullStreams;
  /** Kills the sandbox from outside, so that `child` closes. */
  kill(): void;
  /** Why it did not start. */
  failure(complaint: string): Error;
  /** After `child` has closed: an error if the sandbox may be running all the same. */
  loss?(): Error | undefined;
}

/** Resolves once the frame has left this process's memory. */
type Send = (kind: string, payload?: Buffer) => Promise<void>;
type Exit = Awaited<Spawned["exited"]>;

/** One life of a sandbox's PID 1. Commands may be given before it is ready. */
export class Init {
  isOver = false;
  readonly #outbox = new PassThrough();
  readonly #jobs = new Map<number, Job>();
  readonly #closed: Promise<void>;
  #lastId = 0;
  #isEnding = false;
  #transport?: Transport;

  constructor(
    private readonly run: string,
    starting: Promise<Transport>,
  ) {
    const finish = (outcome: Exit | Error) => {
      this.isOver = true;
      for (const job of this.#jobs.values()) job.finish(outcome);
      this.#outbox.unpipe().resume();
    };
    this.#closed = starting
      .then((transport) => this.#serve(transport))
      .then(() => finish("SIGKILL"), finish);
  }

  spawn({ argv, env, cwd }: Required<Command>): Spawned {
    const words = [cwd, argv.length, ...argv, ...Object.entries(env).flat()].map(String);
    if (words.some((word) => word.includes("\0")))
      throw new SandpactError("usage", "an argument or a variable holds a NUL character");
    const id = ++this.#lastId;
    const send: Send = (kind, payload) => this.#send(kind, id, payload);
    const job = new Job(send, () => this.#transport?.kill());
    const forget = () => {
      this.#jobs.delete(id);
      this.#holdEventLoop();
    };
    this.#jobs.set(id, job);
    this.#holdEventLoop();
    job.exited.then(forget, forget);
    void send("S", Buffer.from(`${words.join("\0")}\0`));
    return job;
  }

  /** Ends every process of the sandbox. */
  async end(): Promise<void> {
    this.isOver = this.#isEnding = true;
    // bwrap outlasts a PID 1 that exits by itself, and so its own end confirms that of all the rest.
    this.#outbox.end();
    const timer = setInterval(() => this.#transport?.kill(), PATIENCE_MS.end);
    await this.#closed;
    clearInterval(timer);
  }

  /** An idle sandbox does not keep its program from exiting, which then ends it. */
  #holdEventLoop(): void {
    const child = this.#transport?.child;
    for (const handle of child ? [child, child.stdout as Socket, child.stderr as Socket] : [])
      handle[this.#jobs.size > 0 ? "ref" : "unref"]();
  }

  async #send(kind: string, id: number, payload: Buffer = Buffer.alloc(0)): Promise<void> {
    if (this.isOver) return;
    const header = Buffer.alloc(HEADER_BYTES, kind);
    header.writeUInt32BE(id, 1);
    header.writeUInt32BE(payload.length, 5);
    await new Promise((resolve) => this.#outbox.write(Buffer.concat([header, payload]), resolve));
  }

  async #serve(transport: Transport): Promise<void> {
    const { child, kill, failure, loss } = transport;
    const greeting = `${initName(this.run)} is ready\n`;
    let [unread, complaint, isReady] = [Buffer.alloc(0), "", false];
    let fault: Error | undefined;
    const giveUp = (error: Error) => {
      fault ??= error;
      this.isOver = true;
      child.stdout.destroy();
      kill();
    };
    const timer = setTimeout(() => giveUp(failure("no answer came in time")), START_TIMEOUT_MS);
    this.#transport = transport;
    this.#outbox.pipe(child.stdin).on("error", () => {});
    child.on("error", (error) => giveUp(failure(error.message)));
    child.stderr.on("data", (chunk) => {
      complaint = (complaint + chunk).slice(0, LONGEST_COMPLAINT);
    });
    child.stdout.on("data", (chunk) => {
      unread = Buffer.concat([unread, chunk]);
      if (!isReady) {
        // A login may print something first.
        const at = unread.indexOf(greeting);
        isReady = at >= 0;
        unread = unread.subarray(isReady ? at + greeting.length : -greeting.length);
        if (!isReady) return;
        clearTimeout(timer);
      }
      const used = this.#takeFrames(unread);
      if (used !== undefined) unread = unread.subarray(used);
      else giveUp(new SandpactError("provider", "the sandbox's first process was tampered with"));
    });
    await new Promise((resolve) => child.on("close", resolve));
    clearTimeout(timer);
    if (!this.#isEnding) fault ??= loss?.() ?? (isReady ? undefined : failure(complaint.trim()));
    if (fault) throw fault;
  }

  /** How many of the bytes were whole frames. Undefined if one of them breaks the rules. */
  #takeFrames(bytes: Buffer): number | undefined {
    let at = 0;
    while (bytes.length >= at + HEADER_BYTES) {
      const [start, length] = [at + HEADER_BYTES, bytes.readUInt32BE(at + 5)];
      if (length > LARGEST_FRAME) return undefined;
      if (bytes.length < start + length) break;
      const job = this.#jobs.get(bytes.readUInt32BE(at + 1));
      // A copy, or a tiny frame would keep a whole chunk in memory.
      const payload = Buffer.from(bytes.subarray(start, start + length));
      if (job && !job.take(bytes.toString("latin1", at, at + 1), payload)) return undefined;
      at = start + length;
    }
    return at;
  }
}

class Job implements Spawned {
  readonly stdin: Writable;
  readonly stdout: Output;
  readonly stderr: Output;
  readonly exited: Promise<Exit>;
  #settle: (outcome: Exit | Error) => void = () => {};
  #inputTaken = () => {};
  #isOver = false;
  #killTimer?: NodeJS.Timeout;

  constructor(
    private readonly send: Send,
    private readonly killSandbox: () => void,
  ) {
    this.stdout = new Output(() => send("1"));
    this.stderr = new Output(() => send("2"));
    this.stdin = new Writable({
      highWaterMark: LARGEST_INPUT,
      writev: (chunks, done) =>
        void this.#feed(Buffer.concat(chunks.map(({ chunk }) => chunk))).then(() => done()),
      final: (done) => void send("E").then(() => done()),
    });
    this.exited = new Promise((resolve, reject) => {
      this.#settle = (outcome) => (outcome instanceof Error ? reject(outcome) : resolve(outcome));
    });
  }

  kill(): void {
    if (this.#isOver || this.#killTimer) return;
    this.#killTimer = setTimeout(this.killSandbox, PATIENCE_MS.kill);
    void this.send("K");
  }

  /** False if the frame breaks the rules. */
  take(kind: string, payload: Buffer): boolean {
    if (this.#isOver) return true;
    if (kind === "1") return this.stdout.accept(payload);
    if (kind === "2") return this.stderr.accept(payload);
    if (kind === "I") this.#inputTaken();
    else if (kind === "X" && /^\d{1,5}$/.test(String(payload)))
      this.finish(exitOf(Number(payload)));
    else return false;
    return true;
  }

  finish(outcome: Exit | Error): void {
    this.#isOver = true;
    clearTimeout(this.#killTimer);
    this.#inputTaken();
    this.stdout.push(null);
    this.stderr.push(null);
    this.#settle(outcome);
  }

  async #feed(bytes: Buffer): Promise<void> {
    for (let at = 0; at < bytes.length && !this.#isOver; at += LARGEST_INPUT) {
      const taken = new Promise<void>((resolve) => {
        this.#inputTaken = resolve;
      });
      await Promise.all([taken, this.send("I", bytes.subarray(at, at + LARGEST_INPUT))]);
    }
  }
}

/** Asks for a frame in the place of each one that its reader has taken. */
class Output extends Readable {
  #owed = 0;
  #outstanding = 0;

  constructor(private readonly askForMore: () => Promise<void>) {
    super();
  }

  accept(payload: Buffer): boolean {
    // The slack is for a command's last output, which does not wait.
    if (++this.#outstanding > 2 * WINDOW) return false;
    this.#owed++;
    if (this.destroyed || this.push(payload)) this._read();
    return true;
  }

  override _read(): void {
    for (; this.#owed > 0; this.#owed--) void this.askForMore().then(() => this.#outstanding--);
  }
}

/** Reads a status of wait(2). */
function exitOf(status: number): Exit {
  const signal = status & 0x7f;
  if (signal === 0) return (status >> 8) & 0xff;
  const named = Object.entries(constants.signals).find(([, number]) => number === signal);
  return named ? (named[0] as NodeJS.Signals) : 128 + signal;
}
