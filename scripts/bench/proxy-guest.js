// `proxy-guest.js tunnel|brokered small|down|up` prints curl's time inside a sandbox and outside, in ms.
import { execFileSync } from "node:child_process";
import { open } from "sandpact";
import { site, startFarHost, writeTemplate } from "./far-host.js";

const [way, work] = process.argv.slice(2);
const authorization = way === "brokered" ? `Bearer ${process.env.BENCH_KEY}` : "";
const { host, hosts } = await startFarHost(authorization);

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

writeTemplate(hosts, way === "brokered");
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
