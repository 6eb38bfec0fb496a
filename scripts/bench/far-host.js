// The benchmark's own server, and a template that may reach it.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const site = "far.test";

export async function startFarHost(authorization = "") {
  const host = fork(join(import.meta.dirname, "proxy-host.js"), [authorization], { execArgv: [] });
  const [address] = await once(host, "message");
  return { host, hosts: [site, address] };
}

export function writeTemplate(hosts, isBrokered = false) {
  const template = {
    id: "bench",
    version: "1.0.0",
    runtime: "bubblewrap",
    description: "It reaches the benchmark's own server.",
    status: "active",
    compute: { cpu: 2, memoryMb: 1024, timeoutSeconds: 300, estimatedHourlyCost: 0 },
    trustEnvelope: {
      allowNetworkEgress: true,
      allowedEgressDomains: hosts,
      ...(isBrokered && { brokeredSecrets: [{ name: "BENCH_KEY", hosts: [site] }] }),
      capAdd: [],
      notes: "The server is in a network of its own.",
    },
    preinstalledTools: [{ name: "curl" }],
  };
  mkdirSync("templates/bench", { recursive: true });
  writeFileSync("templates/bench/template.json", JSON.stringify(template));
  writeFileSync("templates/bench/README.md", "# bench\n");
  const grants = hosts.map((each) => `egress:${each}`);
  if (isBrokered) grants.push(`broker:BENCH_KEY@${site}`);
  const gate = {
    template: "bench",
    runtime: "bubblewrap",
    approvedBy: "@bench/bench",
    date: "2026-01-01",
    grants,
  };
  writeFileSync(
    "templates/bench/trust-gate-v1.md",
    `---\n${JSON.stringify(gate)}\n---\nThe benchmark needs these.\n`,
  );
}
