// Plays the whole outside within the guest's network namespace. The default route is for show: its
// veth ends here too. Every address is local, TCP goes to three listeners, and the rest is dropped.
import { execFileSync, execSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { createSecureContext, TLSSocket } from "node:tls";

const [HTTP, HTTPS, OTHER] = [61080, 61443, 61000];
const REPLY = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\nConnection: close\r\n\r\nok\n";
const OUTBOUND = "iptables -t nat -A OUTPUT -p tcp ! -d 127.0.0.0/8";

const GATEWAY = "/run/gateway";

const SET_UP = `set -e
ip link add name eth0 type veth peer name void
ip link set eth0 addrgenmode none arp off up
ip link set void addrgenmode none up
ip address add 192.0.2.2/24 dev eth0
ip route add default via 192.0.2.1
ip route add local default dev lo src 192.0.2.2
iptables -A INPUT ! -p tcp ! -d 127.0.0.0/8 -j DROP
${OUTBOUND} --dport 80 -j DNAT --to-destination :${HTTP}
${OUTBOUND} --dport 443 -j DNAT --to-destination :${HTTPS}
${OUTBOUND} -j DNAT --to-destination :${OTHER}`;

function selfSignedContext() {
  const request =
    "req -x509 -config /dev/null -newkey ed25519 -nodes -keyout - -subj /CN=outside.test";
  const pem = execFileSync("openssl", request.split(" "), { stdio: "pipe" });
  return createSecureContext({ key: pem, cert: pem });
}

/** The server name in a TLS ClientHello, if it has one. */
function serverNameOf(hello) {
  try {
    let at = 43;
    for (const lengthBytes of [1, 2, 1]) at += lengthBytes + hello.readUIntBE(at, lengthBytes);
    at += 2;
    while (hello.readUInt16BE(at) !== 0) at += 4 + hello.readUInt16BE(at + 2);
    return hello.toString("latin1", at + 9, at + 9 + hello.readUInt16BE(at + 7));
  } catch {
    return undefined;
  }
}

function firstBytes(socket) {
  return new Promise((resolve) => socket.once("readable", () => resolve(socket.read() ?? "")));
}

/** The other half is ../gateway.ts. */
function passOn(socket, first, port, name = "") {
  const gateway = connect(GATEWAY).on("error", () => socket.destroy());
  gateway.write(`${port} ${name}`);
  gateway.once("data", () => {
    gateway.write(first);
    pipeline(socket, gateway, socket, () => {});
  });
}

export async function startNetwork(admits) {
  execSync(SET_UP);
  let secureContext;
  const handlers = {
    async [HTTP](socket, address) {
      const head = await firstBytes(socket);
      const name = /^host: *([^\s:]+)/im.exec(head)?.[1];
      const isAdmitted = await admits({ address, name, isWeb: true, isPlain: true });
      if (isAdmitted && existsSync(GATEWAY)) return passOn(socket, head, 80, name);
      socket.resume().end(isAdmitted ? REPLY : "");
    },
    async [HTTPS](socket, address) {
      const hello = await firstBytes(socket);
      if (!(await admits({ address, name: serverNameOf(hello), isWeb: true })))
        return void socket.end();
      if (existsSync(GATEWAY)) return passOn(socket, hello, 443, serverNameOf(hello));
      socket.unshift(hello);
      secureContext ??= selfSignedContext();
      const secure = new TLSSocket(socket, { isServer: true, secureContext });
      secure.on("error", () => {}).once("data", () => secure.end(REPLY));
    },
    async [OTHER](socket, address) {
      socket.resume().end((await admits({ address })) ? REPLY : "");
    },
  };
  for (const [port, handle] of Object.entries(handlers)) {
    const server = createServer((socket) => {
      socket.on("error", () => {});
      handle(socket, socket.localAddress);
    });
    await once(server.listen(Number(port), "0.0.0.0"), "listening");
  }
}
