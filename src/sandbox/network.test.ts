import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { closedSpec } from "../../test/support/contract.js";
import { needsPosix } from "../../test/support/posix.js";
import type { Loopback } from "../egress/relay.js";
import { openNetwork } from "./network.js";

/** This machine's own loopback stands for the sandbox's. */
const loopback: Loopback = {
  spawn([program = "", ...args]) {
    const child = spawn(program, args);
    const { stdin, stdout, stderr } = child;
    const exited = once(child, "close").then(([code, signal]) => code ?? signal);
    return { stdin, stdout, stderr, exited, kill: () => child.kill("SIGKILL") };
  },
};

it("publishes no port while set-up runs, and the same one afterwards", async () => {
  needsPosix("sh");
  const server = createServer((client) => client.on("error", () => {}).end("hello"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const ingressPorts = [(server.address() as AddressInfo).port];
  const network = await openNetwork(loopback, closedSpec({ ingressPorts }), { env: {} });
  onTestFinished(() => network.close().finally(() => server.close()));
  async function replyIn(phase: "setup" | "work") {
    await network.suspend();
    await network.resume(phase);
    await network.mend();
    const client = connect(network.ingress?.published[0]?.hostPort ?? 0, "127.0.0.1");
    return (await client.toArray()).join("");
  }
  expect([await replyIn("setup"), await replyIn("work")]).toEqual(["", "hello"]);
});
