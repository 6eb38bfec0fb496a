import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { LACKS_BUSYBOX, programs } from "../../../test/support/loose-sandbox.js";
import { describeUnless } from "../../../test/support/needs.js";
import { runChild } from "../../host/child.js";
import type { ExecRequest } from "../../runtimes/driver.js";
import { askThroughProxy } from "./proxied.js";

const outsider = { host: "a.test", port: 443, method: "GET", path: "/nowhere" };
const [FAILS, NC] = ["exit 1", 'exec busybox nc "$@"'];

describeUnless(LACKS_BUSYBOX, "a guest with no TLS client", () => {
  it.each([
    ["perl", { bash: FAILS, nc: FAILS }, "HTTP 502"],
    ["bash", { perl: FAILS, nc: FAILS }, "HTTP 502"],
    ["nc", { perl: FAILS, bash: FAILS, nc: NC }, "HTTP 502"],
    ["nothing", { perl: FAILS, bash: FAILS, nc: FAILS }, "it takes perl, bash or nc"],
  ])("carries bytes both ways with %s", async (_, tools, observed) => {
    const server = createServer((socket) =>
      socket.once("data", () => socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n")),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const env = { PATH: programs(tools) };
    const exec = ({ argv: [program = "", ...args], ...watch }: ExecRequest) =>
      runChild(spawn(program, args, { env }), watch);
    const proxy = { guestPort: (server.address() as AddressInfo).port, refusals: () => [] };
    expect(await askThroughProxy({ exec }, proxy, outsider, new AbortController().signal)).toEqual({
      verdict: "unproven",
      observed: expect.stringContaining(observed),
    });
  });
});
