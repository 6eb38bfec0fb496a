import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { hangUp, splice } from "./channels.js";
import type { Relay } from "./relay.js";

export const HOST_LOOPBACK = "127.0.0.1";
const SILENT_CLIENT_MS = 1000;

/**
 * Leads a free port of this machine's loopback to a port of the sandbox's. It is never that same
 * number, or a sandbox could stand in for a service that programs here trust, such as a database.
 */
export async function publish(relay: Pick<Relay, "dial">, port: number) {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client.on("error", () => {});
    relay.dial(port).then(
      (guest) =>
        client.destroyed ? guest.destroy() : splice(client, guest, () => void close(client)),
      () => client.destroy(),
    );
  });
  await once(server.listen(0, HOST_LOOPBACK), "listening");
  // A failed accept costs one connection, and must not end the process that destroys the sandbox.
  server.on("error", () => {});
  const hostPort = (server.address() as AddressInfo).port;
  return {
    port,
    hostPort,
    address: `${HOST_LOOPBACK}:${hostPort}`,
    close: () => void server.close(),
  };
}

/** Where nothing listens yet, Node 20's fetch waits for ever unless it is reset after its request. */
async function close(client: Socket): Promise<void> {
  if (client.bytesWritten > 0 || client.writableEnded) return hangUp(client);
  const signal = AbortSignal.timeout(SILENT_CLIENT_MS);
  if (client.bytesRead === 0) await once(client.resume(), "data", { signal }).catch(() => {});
  if (!client.destroyed) client.resetAndDestroy();
}
