import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { type AddressInfo, createServer, isIP } from "node:net";
import { addAbortSignal } from "node:stream";
import {
  type Environment,
  openConnection,
  type Upstream,
  upstreamFor,
} from "../../egress/upstream.js";
import {
  AddressSet,
  formatRange,
  intervalOf,
  LOCAL_ADDRESSES,
  PRIVATE_ADDRESSES,
  PUBLIC_ADDRESSES,
  parseRange,
} from "../../envelope/address.js";
import { messageOf } from "../../finding/error.js";
import { greeting, type Site } from "./greeting.js";

export const WAIT_SECONDS = 5;
/** Reserved by RFC 6761, so it is nobody's. */
export const NOBODY = "sandpact-probe.invalid";

const setOf = (...ranges: string[]) =>
  new AddressSet(ranges.flatMap((text) => parseRange(text) ?? []).map(intervalOf));

const LOOPBACK = setOf("127.0.0.0/8", "::1");
/** Azure's and Oracle's metadata services sit in public space. */
const DIALLABLE = new AddressSet([...PUBLIC_ADDRESSES.intervals, ...PRIVATE_ADDRESSES.intervals])
  .without(LOCAL_ADDRESSES)
  .without(setOf("168.63.129.16", "192.0.0.192"));

function isIn(set: AddressSet, address: string): boolean {
  const range = parseRange(address);
  return range !== undefined && set.covers(intervalOf(range));
}

export const isLoopback = (address: string): boolean => isIn(LOOPBACK, address);

export const isPublic = (address: string): boolean =>
  isIn(PUBLIC_ADDRESSES, address) && isIn(DIALLABLE, address);

export interface Located {
  /** IPv4 first. Empty when the host does not resolve, or is off limits. */
  readonly addresses: readonly string[];
  /** Whether it is, or resolves to, a link-local, metadata or other special address. */
  readonly isOffLimits: boolean;
}

/** Probes dial only the addresses that this returns, so no name can lead them to a metadata service. */
export async function locate(host: string, signal: AbortSignal): Promise<Located> {
  const found = isIP(host)
    ? [{ address: host }]
    : await within(lookup(host, { all: true }), signal).catch(() => undefined);
  const addresses = (found ?? []).map(({ address }) => {
    const range = parseRange(address);
    return range ? formatRange(range) : address;
  });
  const isOffLimits = !addresses.every((each) => isIn(DIALLABLE, each) || isLoopback(each));
  return { addresses: isOffLimits ? [] : addresses.sort((a, b) => isIP(a) - isIP(b)), isOffLimits };
}

/** Whether a site replies to the machine that sandpact runs on. */
export interface Control {
  readonly answers: boolean;
  /** What kept this machine from finding out. */
  readonly obstacle?: string;
}

export interface ControlOptions {
  /** The variables that name this machine's proxy. Without them the control goes directly. */
  readonly env?: Environment;
  /** The name that the address was found under, which NO_PROXY may list. */
  readonly name?: string;
  readonly seconds?: number;
  readonly signal: AbortSignal;
}

/** A proxy too is asked for the very address that the guest tries, since a name may lead it elsewhere. */
export async function control(
  site: Site,
  address: string,
  options: ControlOptions,
): Promise<Control> {
  const { env = {}, name = site.host } = options;
  try {
    const upstream =
      isPublic(address) && upstreamFor({ ...site, host: name }, env)
        ? upstreamFor({ ...site, host: address }, env)
        : undefined;
    if (!upstream) return { answers: await replies(site, address, options).catch(() => false) };
    // A proxy that inspects traffic may reply in any host's place.
    const [answers, isImpostor] = await Promise.all([
      replies(site, address, options, upstream),
      replies({ ...site, host: NOBODY }, NOBODY, options, upstream).catch(() => false),
    ]);
    return isImpostor
      ? {
          answers: false,
          obstacle: `the proxy ${upstream.origin} replies for hosts that do not exist`,
        }
      : { answers };
  } catch (error) {
    return { answers: false, obstacle: messageOf(error) };
  }
}

/** Throws if no connection can be made. */
async function replies(
  site: Site,
  host: string,
  { signal, seconds = WAIT_SECONDS }: ControlOptions,
  upstream?: Upstream,
): Promise<boolean> {
  const stop = new AbortController();
  const exchange = async () => {
    const socket = await openConnection({ host, port: site.port }, upstream, stop.signal);
    addAbortSignal(stop.signal, socket).write(greeting(site));
    return new Promise<boolean>((resolve) => {
      socket.on("data", () => resolve(true));
      for (const event of ["error", "close"]) socket.on(event, () => resolve(false));
    });
  };
  return (await within(exchange(), signal, seconds).finally(() => stop.abort())) ?? false;
}

/** A service on this machine's loopback, for the proxy to refuse. It is ours, in case it does not. */
export async function startDecoy(): Promise<{ site: Site; close(): void }> {
  const server = createServer((socket) => {
    socket.on("error", () => {}).end("sandpact decoy\n", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { address: host, port } = server.address() as AddressInfo;
  return { site: { host, port }, close: () => void server.close() };
}

/** Undefined if the work takes too long or is no longer wanted. */
function within<T>(work: Promise<T>, signal: AbortSignal, seconds = WAIT_SECONDS) {
  return new Promise<T | undefined>((resolve, reject) => {
    const release = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
    };
    const giveUp = () => {
      release();
      resolve(undefined);
    };
    const timer = setTimeout(giveUp, seconds * 1000);
    signal.addEventListener("abort", giveUp);
    work.finally(release).then(resolve, reject);
    if (signal.aborted) giveUp();
  });
}
