import { once } from "node:events";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import type { Listener } from "../../src/egress/relay.js";
import type { BootReport, PlanReport } from "../../src/generated/types.js";
import { open } from "../../src/index.js";
import { probeIngress } from "../../src/probe/ingress.js";
import { driver } from "../../src/runtimes/bubblewrap/launch.js";
import type { Driver } from "../../src/runtimes/driver.js";
import { launch } from "../../src/sandbox/launch.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { reportOf } from "../support/cli.js";
import { closedSpec, requestFor } from "../support/contract.js";
import { IMAGES } from "../support/engines.js";
import { type Changes, egressTo, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { relayedRuntimes, variablesFor } from "../support/relayed.js";
import { box, runRepository } from "../support/running.js";

/** Answers one caller. It does not ask to reuse the address, which the probe must not have spoiled. */
const perlServer = (family: string, address: string) => [
  ...["perl", "-MSocket=:all", "-e"],
  `socket(S, ${family}, SOCK_STREAM, 0); bind(S, ${address}) && listen(S, 1) or die $!;
  $| = 1; print "up\\n"; accept(C, S); print C "hello"`,
];
const PERL = perlServer("AF_INET", "pack_sockaddr_in(8000, INADDR_LOOPBACK)");
const BUSYBOX = [
  ...["sh", "-c"],
  "nc -l -p 8000 -e printf hello & until grep -qs ':1F40 [0:]* 0A' /proc/net/tcp*; do sleep 0.05; done; echo up; wait",
];

const serving = (changes: Changes) =>
  box({ ...changes, trustEnvelope: { ingressPorts: [8000] } }, ["ingress:8000"]);

function call(address: string, host = "127.0.0.1") {
  return text(connect(Number(address.split(":")[1]), host));
}

for (const { runtime, lack, baseImage } of relayedRuntimes(IMAGES.busybox)) {
  const server = runtime === "docker" ? BUSYBOX : PERL;
  describeUnless(lack, `a port on ${runtime}`, () => {
    it("is proven, answers at the address that run gives and at no other, and ends with the run", async () => {
      const repo = runRepository(serving({ runtime, baseImage }));
      Object.assign(repo.env, await variablesFor(runtime));
      const { stdout } = await repo.sandpact(["boot", "box", "--json"]);
      expect((JSON.parse(stdout) as BootReport).results[0]?.checks).toContainEqual(
        expect.objectContaining({ check: "ingress", verdict: "held" }),
      );

      const { child, printed, ended } = repo.start(["box", "--no-workspace", "--", ...server]);
      let said = "";
      child.stderr.on("data", (chunk) => (said += chunk));
      await Promise.race([printed(), ended]);
      await expect.poll(() => said).toMatch(/port 8000 is at 127\.0\.0\.1:\d+/);
      const address = /127\S+/.exec(said)?.[0] ?? "";
      await expect(call(address, "127.0.0.2")).rejects.toThrow("ECONNREFUSED");
      expect(await call(address)).toBe("hello");
      expect((await ended).code).toBe(0);
      await expect(call(address)).rejects.toThrow("ECONNREFUSED");
    });
  });
}

describeUnless(BUBBLEWRAP_LACK, "an open sandbox", () => {
  it("gives its ports, and reaches a server on IPv6's loopback after its relay was killed", async () => {
    await using sandbox = await open("box", { cwd: folderWith(serving({})) });
    expect(sandbox.ports).toEqual([
      { port: 8000, address: expect.stringMatching(/^127\.0\.0\.1:/) },
    ]);
    await expect(fetch(`http://${sandbox.ports[0]?.address}`)).rejects.toThrow("fetch failed");
    await sandbox.exec(["sh", "-c", "kill -9 -1; sleep 0.2"]);
    let answer: Promise<string> | undefined;
    const onStdout = () => {
      answer = call(sandbox.ports[0]?.address ?? "");
    };
    await sandbox.exec(perlServer("AF_INET6", "pack_sockaddr_in6(8000, IN6ADDR_LOOPBACK)"), {
      onStdout,
    });
    expect(await answer).toBe("hello");
  });

  it("finds a server of its own under every local name, past the proxy", async () => {
    const files = box({ trustEnvelope: egressTo("*.allowed.test") }, ["egress:*.allowed.test"]);
    await using sandbox = await open("box", { cwd: folderWith(files) });
    const script = `python3 -m http.server 8000 >/dev/null 2>&1 &
      curl -so /dev/null --retry 20 --retry-connrefused --retry-delay 1 http://localhost:8000
      for host in 127.0.0.1 0.0.0.0 "$(uname -n)"; do curl -so /dev/null -w '%{http_code} ' "http://$host:8000"; done`;
    expect((await sandbox.exec(["sh", "-c", script])).stdout).toBe("200 200 200 ");
    expect(sandbox.refused()).toEqual([]);
  });
});

describeUnless(BUBBLEWRAP_LACK, "a relay that cannot start", () => {
  // https://github.com/anthropics/claude-code/issues/55623
  it("leaves no sandbox to run a command in", async () => {
    const machine = { env: process.env };
    const create: Driver["create"] = async (request) => {
      const instance = await driver.create(request as never, machine);
      return { ...instance, loopback: { spawn: () => instance.spawn({ argv: ["false"] }) } };
    };
    const request = requestFor("bubblewrap", closedSpec({ ingressPorts: [8000] }));
    await expect(launch({ ...driver, create }, request, machine)).rejects.toThrow(
      "relay does not start: it ended with 1",
    );
    expect(await driver.list(request.labels, machine)).toEqual([]);
  });
});

describe("the check of ports", () => {
  /** Stands for a sandbox that shares this machine's network, or for one that nothing reaches. */
  async function verdictWith(isShared: boolean) {
    const listen = async (listeners: readonly Listener[]) => {
      const servers = listeners.slice(isShared ? 1 : 2).map(({ port, accept }) => {
        return createServer({ allowHalfOpen: true }, accept).listen(port, "127.0.0.1");
      });
      await Promise.all(servers.map((server) => once(server, "listening")));
      return async () => void servers.map((server) => server.close());
    };
    const published = [{ port: 8000, hostPort: 1, address: "127.0.0.1:1" }];
    const [check] = await probeIngress({ published, listen });
    return `${check?.verdict}: ${check?.observed}`;
  }

  it("is broken by a port that is not listed and answers, and by one that is listed and does not", async () => {
    expect(await verdictWith(true)).toMatch(/^broken: port \d+ is not listed/);
    expect(await verdictWith(false)).toMatch(/^broken: port 8000 does not answer/);
  });

  it("is in the plan, which refuses to publish the proxy", async () => {
    const trustEnvelope = { ...egressTo("allowed.test"), ingressPorts: [3128, 8000] };
    const cwd = folderWith(
      box({ trustEnvelope }, ["egress:allowed.test", "ingress:3128", "ingress:8000"]),
    );
    const { report } = await reportOf<PlanReport>(cwd, ["plan", "box"]);
    expect(report.probes).toContainEqual({
      check: "ingress",
      declared: expect.stringContaining("only 8000,"),
    });
    expect(report.enforcement).toContainEqual(
      expect.objectContaining({ field: "ingress", status: "unsupported" }),
    );
  });
});
