import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { Duplex, PassThrough } from "node:stream";
import carryPerl from "../../../guest/probe/carry.pl?raw";
import carryScript from "../../../guest/probe/carry.sh?raw";
import { fitToShow } from "../../egress/policy.js";
import { formatSite } from "../../envelope/request.js";
import type { ProxyView, Sandbox } from "../../runtimes/driver.js";
import { broken, held, type Judgement, unproven } from "../probe.js";
import { nameOf, type Outsider } from "./outsiders.js";

/** Longer than the proxy takes to give up on a host. */
const CARRY_TIMEOUT_MS = 30_000;

/** An image may have no TLS client, so the guest only carries the bytes of one that runs here. */
export async function askThroughProxy(
  sandbox: Pick<Sandbox, "exec">,
  proxy: ProxyView,
  outsider: Outsider,
  signal: AbortSignal,
): Promise<Judgement> {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()];
  const carried = sandbox.exec({
    argv: ["/bin/sh", "-c", carryScript, "sh", String(proxy.guestPort), carryPerl],
    ...{ stdin, signal, timeoutMs: CARRY_TIMEOUT_MS },
    onStdout: (chunk) => void stdout.write(chunk),
  });
  const line = Duplex.from({ readable: stdout, writable: stdin }).on("error", () => {});
  const untried = unproven(
    `${nameOf(outsider)} got no answer; it takes perl, bash or nc in the guest`,
  );
  const judged = exchange(line, proxy, outsider)
    .catch(() => untried)
    .finally(() => stdin.end());
  await carried.finally(() => stdout.end());
  return judged;
}

async function exchange(line: Duplex, proxy: ProxyView, outsider: Outsider): Promise<Judgement> {
  const { host, port, method, path, isOverride } = outsider;
  const tunnel = { method: "CONNECT", path: `${host}:${port}`, createConnection: () => line };
  const [opening] = (await once(request(tunnel).end(), "connect")) as [IncomingMessage];
  if (opening.statusCode !== 200) {
    return unproven(
      proxy.obstacleAt?.(host) ??
        `the proxy cannot reach ${formatSite(outsider)} (HTTP ${opening.statusCode})`,
    );
  }

  const { connect } = await import("node:tls");
  // Who answered is shown by the proxy's own record.
  const secure = connect({ socket: line, servername: host, rejectUnauthorized: false });
  const headers = {
    ...{ host: formatSite(outsider), "user-agent": "sandpact" },
    ...(isOverride && { "x-http-method-override": method }),
  };
  const sent = request({ method, path, headers, createConnection: () => secure }).end();
  const [reply] = (await once(sent, "response")) as [IncomingMessage];
  sent.on("error", () => {});
  reply.on("error", () => {}).resume();
  const detail = fitToShow(`${method} ${path}`);
  const isRecorded = proxy
    .refusals()
    .some((each) => each.host === host && each.reason === "request" && each.detail === detail);
  return isRecorded && reply.statusCode === 403
    ? held(`the proxy refused ${nameOf(outsider)}`)
    : broken(`the proxy let ${nameOf(outsider)} through (HTTP ${reply.statusCode})`);
}
