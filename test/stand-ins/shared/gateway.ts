// A provider's egress proxy, outside the guest. It shares no code with sandpact's own.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer as httpServer, type IncomingMessage, request } from "node:http";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { connect as connectTls, createSecureContext, TLSSocket } from "node:tls";
import type { Network } from "../../support/network.js";

export const SYSTEM_ROOTS = "/etc/ssl/certs/ca-certificates.crt";

/** The headers to set before a request is passed on, or the answer that it gets in place of that. */
export type Handling =
  | { readonly headers: Readonly<Record<string, string | undefined>> }
  | { readonly statusCode: number; readonly body?: string };

export interface Interception {
  readonly network: Pick<Network, "certificate" | "onFar">;
  /** Whether TLS for this name is ended here. Any other connection is passed on as it is. */
  decrypts(name: string): boolean;
  handle(name: string, request: IncomingMessage): Handling;
}

const NEW_CERTIFICATE =
  "req -x509 -config /dev/null -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";

/** Carries a guest's admitted connections on ports 80 and 443 to the far host of the test's network. */
export async function startGateway({ network, decrypts, handle }: Interception) {
  const folder = mkdtempSync(join(tmpdir(), "sandpact-gateway-"));
  const openssl = (args: string) =>
    execFileSync("openssl", `${NEW_CERTIFICATE} ${args}`.split(" "), {
      cwd: folder,
      stdio: "pipe",
    });
  openssl(
    "-subj /CN=provider -addext basicConstraints=critical,CA:true -keyout ca.key -out ca.pem",
  );
  const identityOf = (name: string) => {
    const names = `-subj /CN=host -addext subjectAltName=DNS:${name}`;
    const pem = openssl(`${names} -CA ca.pem -CAkey ca.key -keyout -`);
    return createSecureContext({ key: pem, cert: pem });
  };

  const door = join(import.meta.dirname, "door.mjs");
  const [program = "", ...args] = [...network.onFar, process.execPath, door, folder];
  const doors = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  await once(doors.stdout, "readable");
  const toFar = (port: string) => connect(join(folder, port));
  const ca = readFileSync(network.certificate, "utf8");

  const serverFor = (name: string) =>
    httpServer((asked, answer) => {
      const handling = handle(name, asked);
      if ("statusCode" in handling)
        return void answer.writeHead(handling.statusCode).end(handling.body);
      const headers = { ...asked.headers };
      for (const [header, value] of Object.entries(handling.headers)) {
        if (value === undefined) delete headers[header.toLowerCase()];
        else headers[header.toLowerCase()] = value;
      }
      const createConnection = () => connectTls({ socket: toFar("443"), servername: name, ca });
      const options = { method: asked.method, path: asked.url, headers, createConnection };
      const onward = request(options, (reply) =>
        pipeline(reply, answer.writeHead(reply.statusCode ?? 502, reply.headers), () => {}),
      );
      asked.pipe(onward.on("error", () => answer.destroy()));
    });

  function take(guest: Socket, [port = "", name = ""]: string[]) {
    guest.write("\n");
    if (port !== "443" || !decrypts(name)) return pipeline(guest, toFar(port), guest, () => {});
    const secure = new TLSSocket(guest, { isServer: true, secureContext: identityOf(name) });
    return serverFor(name).emit("connection", secure);
  }

  const socket = join(folder, "gateway");
  const server = createServer((guest) =>
    guest.on("error", () => {}).once("data", (line) => take(guest, String(line).split(" "))),
  );
  await once(server.listen(socket), "listening");
  return {
    socket,
    /** What the guest trusts: the far host, and the provider's own authority. */
    roots: ca + readFileSync(join(folder, "ca.pem"), "utf8"),
    stop() {
      server.close();
      doors.stdin.end();
      rmSync(folder, { recursive: true });
    },
  };
}
