import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, createServer as createSocketServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { WebSocketServer } from "ws";
import { findProgram } from "../../../src/host/child.js";
import { writeFiles } from "../../support/files.js";
import { networkLack } from "../../support/network.js";
import { startControlPlane } from "./control-plane.js";
import { EXEC_PROTOCOL, relayExec } from "./exec.js";
import { NODE_PATH, Node, type PodObject } from "./node.js";
import { type Plugin, plugIn } from "./plugin.js";

const PROGRAMS = ["kubectl", "kube-apiserver", "etcd", "runc", "busybox", "setpriv", "iptables"];
const RUNNING = {
  phase: "Running",
  containerStatuses: [{ name: "sandbox", state: { running: {} } }],
};

export function clusterLack(): string | undefined {
  const missing = PROGRAMS.filter((name) => !findProgram(name, { env: { PATH: NODE_PATH } }));
  return missing.length > 0 ? `it needs ${missing.join(", ")}: see .ci/kubernetes` : networkLack();
}

export type TestCluster = Awaited<ReturnType<typeof startCluster>>;

/**
 * A real control plane, behind a door that plays its kubelet: it runs each pod that the server
 * admits, and answers `kubectl exec` itself. A pod has no way out unless it is given a plugin.
 */
export async function startCluster() {
  const folder = mkdtempSync(join(tmpdir(), "sandpact-cluster-"));
  const api = await startControlPlane(folder);
  const node = new Node(folder);
  /** Each request, as its method and decoded address, and its body. */
  const calls: { line: string; body: string }[] = [];
  /** Each is what the next pod's status becomes, in place of running. */
  const statuses: object[] = [];
  /** The next request whose line matches is refused. */
  const refusals: RegExp[] = [];

  /** Each serves the next pod that runs. */
  const plugins: Plugin[] = [];
  const unplugs: (() => void)[] = [];

  async function run(pod: PodObject): Promise<void> {
    const [pid, plugin] = [node.start(pod), plugins.shift()];
    if (plugin) unplugs.push(await plugIn(plugin, api, pod, pid));
  }

  async function admit(pod: PodObject): Promise<void> {
    const { name, namespace } = pod.metadata;
    const status = statuses.shift() ?? RUNNING;
    if (status === RUNNING) await run(pod);
    await api.ask("PATCH", `/api/v1/namespaces/${namespace}/pods/${name}/status`, { status });
  }

  async function pass(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "", url = "", headers } = request;
    const [line, body] = [`${method} ${decodeURIComponent(url)}`, await buffer(request)];
    calls.push({ line, body: String(body) });
    if (refusals[0]?.test(line) && refusals.shift()) return void response.writeHead(403).end();
    const deleted = /^DELETE .*\/pods\/([^/?]+)/.exec(line)?.[1];
    if (deleted) await node.stop(deleted);
    const answer = await api.send(method, url, headers, body);
    response.writeHead(answer.statusCode ?? 500, answer.headers);
    const isNewPod = /^POST .*\/pods\?(?!.*dryRun)/.test(line) && answer.statusCode === 201;
    if (!isNewPod) return void pipeline(answer, response, () => {});
    const stored = await buffer(answer);
    await admit(JSON.parse(String(stored)));
    response.end(stored);
  }

  const sockets = new WebSocketServer({ noServer: true, handleProtocols: () => EXEC_PROTOCOL });
  // A command travels in the URL, and the API server takes 1 MiB of headers.
  const server = createServer({ maxHeaderSize: 2 ** 20 }, pass).on(
    "upgrade",
    (request, socket, head) => {
      const { pathname, searchParams } = new URL(request.url ?? "", "http://cluster.test");
      const argv = searchParams.getAll("command");
      calls.push({ line: `EXEC ${pathname}`, body: argv.join(" ") });
      sockets.handleUpgrade(request, socket, head, (client) =>
        relayExec(client, node.exec(pathname.split("/").at(-2) ?? "", argv)),
      );
    },
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const socketPath = join(folder, "door.sock");
  const door = createSocketServer((socket) => server.emit("connection", socket));
  await once(door.listen(socketPath), "listening");

  for (const name of ["sandboxes", "other"]) {
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await api.ask("POST", "/api/v1/namespaces", { metadata: { name, labels } });
    // No controller runs to make it, and without it no pod is admitted.
    const account = { metadata: { name: "default" } };
    await api.ask("POST", `/api/v1/namespaces/${name}/serviceaccounts`, account);
  }
  writeFiles(folder, { kubeconfig: kubeconfig(port) });

  return {
    env: { PATH: process.env.PATH, HOME: folder, KUBECONFIG: join(folder, "kubeconfig") },
    /** Put before a command in another network namespace, it makes the cluster reachable there. */
    bridge: [
      process.execPath,
      join(import.meta.dirname, "../shared/bridge.mjs"),
      `${port}`,
      socketPath,
    ],
    ask: api.ask,
    calls,
    statuses,
    refusals,
    plugins,
    dropExecs() {
      for (const client of sockets.clients) client.terminate();
    },
    async stop() {
      door.close();
      for (const unplug of unplugs) unplug();
      server.close().closeAllConnections();
      await Promise.all([node.stopAll(), api.stop()]);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

function kubeconfig(port: number): string {
  const context = (name: string, namespace: string) => ({
    name,
    context: { cluster: "test", namespace },
  });
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": "first",
    clusters: [{ name: "test", cluster: { server: `http://127.0.0.1:${port}` } }],
    contexts: [context("first", "sandboxes"), context("second", "other")],
  });
}
