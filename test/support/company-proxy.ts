import { createServer, type IncomingMessage, request as send } from "node:http";
import { connect } from "node:net";
import { onTestFinished } from "vitest";
import { splice } from "../../src/egress/channels.js";
import { listening } from "./proxy-scene.js";

export const LOGIN = "me:made:up/";
const BASIC = `Basic ${btoa(LOGIN)}`;

/** A proxy that wants a login. Whatever name it is asked for, it connects to that port of loopback. */
export async function startCompanyProxy() {
  /** The target of each request, as it was sent. */
  const asked: string[] = [];
  const admits = ({ url = "", headers }: IncomingMessage) =>
    asked.push(url) > 0 && headers["proxy-authorization"] === BASIC;

  const server = createServer((request, response) => {
    if (!admits(request)) return response.writeHead(407).end();
    const { port, pathname: path } = new URL(request.url ?? "");
    const { "proxy-authorization": _, ...headers } = request.headers;
    const onward = send({ host: "127.0.0.1", port, path, method: request.method, headers });
    onward.on("response", (reply) => reply.pipe(response.writeHead(reply.statusCode ?? 502)));
    return request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connect", (request, client) => {
    if (!admits(request)) return client.end("HTTP/1.1 407 Who\r\n\r\n");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    return splice(client, connect(Number(request.url?.split(":").at(-1)), "127.0.0.1"));
  });
  const address = `127.0.0.1:${await listening(server)}`;
  onTestFinished(() => server.closeAllConnections());
  const envWith = (login: string) => ({
    HTTP_PROXY: `http://${login}@${address}`,
    HTTPS_PROXY: `http://${login}@${address}`,
  });
  return { asked, env: envWith("me:made%3Aup%2F"), wrongEnv: envWith("me:hunter2") };
}
