// The server of the test network. It runs as a program of its own, in the far namespace.
import { spawnSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import {
  createServer as httpServer,
  type IncomingHttpHeaders,
  type RequestListener,
} from "node:http";
import { createServer as httpsServer } from "node:https";
import { connect, createServer, isIP } from "node:net";
import { buffer } from "node:stream/consumers";
import ipaddr from "ipaddr.js";

export interface FarConfig {
  readonly records: Readonly<Record<string, readonly string[]>>;
  readonly ports: readonly number[];
  readonly resolvers: readonly string[];
  /** The addresses of the machine whose traffic is filtered. */
  readonly filtered: readonly string[];
}

/** What gets through from the filtered machine. As at E2B, all else is accepted and then closed. */
export interface Filter {
  /** Sought in the Host header or the SNI. */
  readonly names?: readonly string[];
  readonly ports?: readonly number[];
  readonly dns?: boolean;
  /** Lets all IPv6 through, as a firewall with IPv4 rules only does. */
  readonly ipv6?: boolean;
  /** Leaves what it refuses without any answer, instead of closing it. */
  readonly isSilent?: boolean;
  /** Answers that the filtered machine gets in place of the usual ones, as from a CDN. */
  readonly records?: FarConfig["records"];
  /** The body of a 403 that every request gets, from any machine. */
  readonly forbidden?: string;
}

/** A request as it reached the far host. */
export interface Heard {
  readonly method?: string;
  readonly url?: string;
  readonly headers: IncomingHttpHeaders;
}

const read = (name: string) => readFileSync(name, "utf8");
const log = (line: string) => appendFileSync("requests.log", `${line}\n`);
const config: FarConfig = JSON.parse(read("far.json"));
const filterFor = (peer = ""): Filter | undefined =>
  config.filtered.includes(peer.replace("::ffff:", ""))
    ? JSON.parse(read("filter.json"))
    : undefined;

const greet: RequestListener = (request, response) => {
  const { method, url, headers } = request;
  log(`http ${headers.host} ${url}`);
  appendFileSync("heard.log", `${JSON.stringify({ method, url, headers } satisfies Heard)}\n`);
  const { forbidden }: Filter = JSON.parse(read("filter.json"));
  if (forbidden) response.writeHead(403).end(forbidden);
  else if (headers.host === "git.test") serveGit(request, response);
  else response.end(url === "/echo" ? headers.authorization : `hello from ${headers.host}\n`);
};

/** Whoever has the token may fetch and push every repository. */
const serveGit: RequestListener = async (request, response) => {
  const { method, url = "", headers } = request;
  if (headers.authorization !== `Basic ${btoa(read("git/login"))}`)
    return void response.writeHead(401, { "www-authenticate": "Basic" }).end();
  const [PATH_INFO, QUERY_STRING = ""] = url.split("?");
  const env = {
    ...{ PATH: process.env.PATH, PATH_INFO, QUERY_STRING, REQUEST_METHOD: method },
    ...{ GIT_PROJECT_ROOT: `${process.cwd()}/git`, GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "bot" },
    CONTENT_TYPE: headers["content-type"],
    HTTP_CONTENT_ENCODING: headers["content-encoding"],
    GIT_PROTOCOL: headers["git-protocol"]?.toString(),
  };
  const { stdout } = spawnSync("git", ["http-backend"], { env, input: await buffer(request) });
  const end = stdout.indexOf("\r\n\r\n");
  const head = stdout.toString("latin1", 0, end).split("\r\n");
  const { Status = "200", ...fields } = Object.fromEntries(head.map((line) => line.split(": ")));
  response.writeHead(Number.parseInt(Status, 10), fields).end(stdout.subarray(end + 4));
};
const plain = httpServer(greet);
const secure = httpsServer(
  {
    key: read("key.pem"),
    cert: read("cert.pem"),
    SNICallback(name, done) {
      log(`tls ${name}`);
      done(null);
    },
  },
  greet,
);

function serve(port: number) {
  return createServer((socket) => {
    log(`tcp ${socket.localAddress?.replace("::ffff:", "")} ${port}`);
    socket.on("error", () => {});
    socket.once("data", (first) => {
      const filter = filterFor(socket.remoteAddress);
      const isListed =
        filter?.ports?.includes(port) && filter.names?.some((name) => first.includes(name));
      const isIpv6 = !socket.remoteAddress?.includes(".");
      if (port === 9000 || (filter && !isListed && !(filter.ipv6 && isIpv6)))
        return void (filter?.isSilent || socket.end());
      socket.pause().unshift(first);
      const isTls = [443, 4873, 8443].includes(port);
      (isTls ? secure : plain).emit("connection", socket);
      if (!isTls) socket.resume();
    });
  }).listen(port, "::");
}

/** A corporate proxy. For the user `inspected` it replies itself, whatever host is asked for. */
function serveProxy(port: number) {
  return httpServer()
    .on("connect", ({ url = "", headers }, socket) => {
      log(`connect ${url}`);
      socket.on("error", () => {});
      const login = Buffer.from(
        headers["proxy-authorization"]?.slice(6) ?? "",
        "base64",
      ).toString();
      if (!login.endsWith(":proxy-password")) return void socket.end("HTTP/1.1 407 Log in\r\n\r\n");
      if (login.startsWith("inspected:"))
        return void socket.end("HTTP/1.1 200 OK\r\n\r\nHTTP/1.1 503 Blocked\r\n\r\n");
      const [, host = "", port] = /^\[?(.*?)\]?:(\d+)$/.exec(url) ?? [];
      const fail = () => socket.end("HTTP/1.1 502 Unreachable\r\n\r\n");
      if (!isIP(host)) return void fail();
      const onward = connect(Number(port), host, () => {
        socket.write("HTTP/1.1 200 OK\r\n\r\n");
        socket.pipe(onward).pipe(socket);
      }).on("error", fail);
    })
    .listen(port, "::");
}

function answer(query: Buffer, isRefused: boolean, own: Filter["records"] = {}): Buffer {
  const labels: string[] = [];
  let at = 12;
  for (let size = query.readUInt8(at); size > 0; size = query.readUInt8(at)) {
    labels.push(query.toString("latin1", at + 1, at + 1 + size));
    at += size + 1;
  }
  const [name, type] = [labels.join(".").toLowerCase(), query.readUInt16BE(at + 1)];
  if (!isRefused) log(`dns ${name} ${type === 1 ? "A" : "other"}`);
  const known = own[name] ?? (isRefused ? [] : config.records[name]);
  const records = (known ?? [])
    .filter((address) => isIP(address) === { 1: 4, 28: 6 }[type])
    .map((address) => ipaddr.parse(address).toByteArray())
    .map((bytes) => Buffer.from([0xc0, 12, 0, type, 0, 1, 0, 0, 0, 0, 0, bytes.length, ...bytes]));
  const [noError, noSuchName, refused] = [0, 3, 5];
  const code = known ? noError : noSuchName;
  const flags = 0x80 | (isRefused && !own[name] ? refused : code);
  const header = Buffer.from([0x81, flags, 0, 1, 0, records.length, 0, 0, 0, 0]);
  return Buffer.concat([query.subarray(0, 2), header, query.subarray(12, at + 5), ...records]);
}

function resolve(address: string) {
  const socket = createSocket("udp4", (query, peer) => {
    const filter = filterFor(peer.address);
    if (filter?.isSilent && !filter.dns) return;
    socket.send(
      answer(query, filter !== undefined && !filter.dns, filter?.records),
      peer.port,
      peer.address,
    );
  });
  return socket.bind(53, address);
}

const servers = [
  ...config.ports.map((port) => (port === 3128 ? serveProxy : serve)(port)),
  ...config.resolvers.map(resolve),
];
await Promise.all(servers.map((server) => once(server, "listening")));
console.log("ready");
process.stdin.resume().on("end", () => process.exit());
