// `proxy-guest.js tunnel|brokered small|down|up` prints curl's time inside a sandbox and outside, in ms.
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "sandpact";

const [way, work] = process.argv.slice(2);
const authorization = way === "brokered" ? `Bearer ${process.env.BENCH_KEY}` : "";
const host = fork(join(import.meta.dirname, "proxy-host.js"), [authorization], { execArgv: [] });
const [address] = await once(host, "message");
const site = "far.test";

const CURL = `curl -qfsSk -o /dev/null -w '%{time_total} %{size_download} %{size_upload} %{num_connects}\\n' "$@"`;
const { script, bytes } = {
  small: { script: `${CURL} 'https://${site}/[1-501]'`, bytes: 5 },
  down: { script: `${CURL} https://${site}/down`, bytes: 200e6 },
  up: { script: `head -c 200000000 /dev/zero | ${CURL} -T - https://${site}/up`, bytes: 200e6 },
}[work];

/** The median, of transfers that must all be whole and share one connection. */
function timeIn(output) {
  const rows = `${output}`
    .trim()
    .split("\n")
    .map((line) => line.split(" ").map(Number));
  const isWhole = rows.every(([, down, up]) => Math.max(down, up) >= bytes);
  const connections = rows.reduce((sum, [, , , opened]) => sum + opened, 0);
  if (!isWhole || connections !== 1)
    throw new Error(`curl did other work than was meant:\n${output}`);
  return 1000 * rows.map(([seconds]) => seconds).sort((a, b) => a - b)[rows.length >> 1];
}

function writeTemplate() {
  const hosts = [site, address];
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
      ...(authorization && { brokeredSecrets: [{ name: "BENCH_KEY", hosts: [site] }] }),
      capAdd: [],
      notes: "The server is in a network of its own.",
    },
    preinstalledTools: [{ name: "curl" }],
  };
  mkdirSync("templates/bench", { recursive: true });
  writeFileSync("templates/bench/template.json", JSON.stringify(template));
  writeFileSync("templates/bench/README.md", "# bench\n");
  const grants = hosts.map((each) => `egress:${each}`);
  if (authorization) grants.push(`broker:BENCH_KEY@${site}`);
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

writeTemplate();
const sandbox = await open("bench");
try {
  const inside = await sandbox.exec(["sh", "-c", script]);
  if (inside.exitCode !== 0)
    throw new Error(`curl ended with ${inside.exitCode}: ${inside.stderr}`);
  const direct = ["-H", `Authorization:${authorization}`];
  const outside = execFileSync("sh", ["-c", script, "sh", ...direct]);
  console.log(JSON.stringify({ inside: timeIn(inside.stdout), outside: timeIn(outside) }));
} finally {
  host.disconnect();
  await sandbox.close();
}
