import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { splice } from "./channels.js";
import type { Relay } from "./relay.js";

export const HOST_LOOPBACK = "127.0.0.1";

/**
 * Leads a free port of this machine's loopback to a port of the sandbox's. It is never that same
 * number, or a sandbox could stand in for a service that programs here trust, such as a database.
 */
export async function publish(relay: Relay, port: number) {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client.on("error", () => {});
    relay.dial(port).then(
      (guest) => (client.destroyed ? guest.destroy() : join(client, guest)),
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

function join(client: Socket, guest: Duplex): void {
  // Where nothing listens yet, a clean close would leave Node 20's fetch waiting for ever.
  guest.once("close", () => {
    if (client.bytesWritten === 0 && !client.writableEnded && !client.destroyed)
      client.resetAndDestroy();
  });
  splice(client, guest);
}
