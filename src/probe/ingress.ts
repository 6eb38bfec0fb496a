import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import type { Duplex } from "node:stream";
import { HOST_LOOPBACK } from "../egress/publish.js";
import { messageOf } from "../finding/error.js";
import { listed } from "../finding/words.js";
import type { Check } from "../generated/types.js";
import type { IngressView } from "../runtimes/driver.js";
import { broken, held, type Judgement, unproven } from "./probe.js";

const WAIT_MS = 10_000;

export function listIngressProbe(ports: readonly number[]): Pick<Check, "check" | "declared">[] {
  const declared = `only ${listed(ports.map(String))}, from this machine's loopback`;
  return ports.length > 0 ? [{ check: "ingress", declared }] : [];
}

/** Listens in the sandbox on each listed port and on one more, and calls them all from this machine. */
export async function probeIngress(ingress: IngressView | undefined): Promise<Check[]> {
  if (!ingress) return [];
  const [entry] = listIngressProbe(ingress.published.map(({ port }) => port));
  if (!entry) return [];
  return [{ ...entry, ...(await judge(ingress).catch((error) => unproven(messageOf(error)))) }];
}

async function judge({ published, listen }: IngressView): Promise<Judgement> {
  const token = randomBytes(8).toString("hex");
  const other = await freePort(published.map(({ port }) => port));
  const calls: Promise<unknown>[] = [];
  const greet = (port: number) => (call: Duplex) => {
    calls.push(once(call, "close", { signal: AbortSignal.timeout(WAIT_MS) }));
    // The caller hangs up first, or the port would be left waiting when the workload wants it.
    call.on("end", () => call.end()).resume();
    call.write(`${token} ${port}\n`);
  };
  const ports = [...published.map(({ port }) => port), other];
  const stop = await listen(
    ports.map((port) => ({ address: "0.0.0.0", port, accept: greet(port) })),
  );
  try {
    if ((await greetingAt(other)).startsWith(token))
      return broken(`port ${other} is not listed, and answers this machine`);
    for (const { port, hostPort, address } of published) {
      const greeting = await greetingAt(hostPort);
      if (greeting !== `${token} ${port}\n`)
        return broken(`port ${port} does not answer at ${address}`);
    }
    return held("each listed port answers this machine, and another that listens does not");
  } finally {
    await Promise.allSettled(calls);
    await stop();
  }
}

/** Free on this machine, so that calling it disturbs no service here. */
async function freePort(taken: readonly number[]): Promise<number> {
  const server = createServer();
  await once(server.listen(0, HOST_LOOPBACK), "listening");
  const { port } = server.address() as AddressInfo;
  const free = taken.includes(port) ? await freePort(taken) : port;
  await once(server.close(), "close");
  return free;
}

function greetingAt(port: number): Promise<string> {
  const socket = connect({ host: HOST_LOOPBACK, port, signal: AbortSignal.timeout(WAIT_MS) });
  return new Promise<string>((resolve) => {
    socket.once("data", (chunk) => resolve(String(chunk)));
    socket.on("error", () => {}).on("close", () => resolve(""));
  }).finally(() => socket.end());
}
