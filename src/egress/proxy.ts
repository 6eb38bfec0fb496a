import type { Duplex } from "node:stream";
import type { Site } from "../envelope/request.js";
import type { Broker } from "./broker.js";
import { decrypts, type Egress } from "./brokered.js";
import { Exit, type Witness } from "./exit.js";
import { Front } from "./front.js";
import { plainRouter } from "./plain.js";
import { ProxyPolicy } from "./policy.js";
import { tunnel } from "./tunnel.js";
import type { Environment } from "./upstream.js";

const ESTABLISHED = "HTTP/1.1 200 Connection Established\r\n\r\n";

export interface ProxyOptions extends Witness {
  /** May name a proxy that this machine must go through. */
  readonly env: Environment;
  /** More roots to verify a decrypted host by, in PEM. */
  readonly roots?: readonly string[];
}

/** An HTTP proxy that lets through only what a spec grants. It listens nowhere. */
export class EgressProxy {
  readonly #front: Front;

  static async start(spec: Egress, options: ProxyOptions): Promise<EgressProxy> {
    const exit = new Exit(new ProxyPolicy(spec, options.env), options);
    if (!decrypts(spec)) return new EgressProxy(exit);
    const [{ Broker }, { createAuthority }] = await Promise.all([
      import("./broker.js"),
      import("./authority.js"),
    ]);
    const authority = await createAuthority();
    const broker = new Broker(exit, spec, authority, options.roots ?? []);
    return new EgressProxy(exit, broker, authority.certificate);
  }

  private constructor(
    private readonly exit: Exit,
    private readonly broker?: Broker,
    /** What the guest must trust, if any host is decrypted. */
    readonly certificate?: string,
  ) {
    this.#front = new Front(exit);
  }

  /** Serves a client that knows that it speaks to a proxy. */
  readonly accept = (guest: Duplex): void => {
    this.#front.serve(guest, {
      ...plainRouter(this.exit),
      tunnel: (authority) => this.#join(guest, authority, ESTABLISHED),
    });
  };

  /** Serves a client that takes itself to be connected to that host. */
  acceptFor({ host, port }: Site, guest: Duplex): void {
    const authority = `${host}:${port}`;
    guest.on("error", () => {});
    if (port === 80) this.#front.serve(guest, plainRouter(this.exit, authority));
    else this.#join(guest, authority).catch(() => guest.destroy());
  }

  /** Sets the values that later requests to brokered hosts carry. */
  useSecrets(values: Readonly<Record<string, string>>): void {
    this.broker?.useSecrets(values);
  }

  /** Ends every connection to the outside. Safe to call twice. */
  close(): void {
    this.exit.close();
  }

  /** The host is reached first, so that a greeting or a handshake shows the guest that it is there. */
  async #join(guest: Duplex, authority: string, greeting?: string): Promise<void> {
    const { exit } = this;
    const admission = await exit.admit(authority);
    const broker = this.broker?.reads(admission) ? this.broker : undefined;
    const socket = await (broker ? broker.connect(admission) : exit.dial(admission));
    if (guest.destroyed) return void socket.destroy();
    if (greeting) guest.write(greeting);
    if (!broker) return tunnel(exit, admission, guest, socket);
    const router = broker.routerFor(admission, socket);
    const decrypted = await broker.decrypt(admission, guest);
    if (decrypted) this.#front.serve(decrypted, router);
    else router.close();
  }
}
