// Saves the times of `true` under sandpact and under sandbox-runtime: closed, then with an allowlist.
import { writeFileSync } from "node:fs";
import { startFarHost, writeTemplate } from "./far-host.js";
import { BIN } from "./linters.js";
import { program, race } from "./measure.js";

const [srt, ripgrep] = process.argv.slice(2);
const scratch = process.cwd();

function timesOf(id, allowedDomains) {
  const settings = {
    network: { allowedDomains, deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
    ripgrep: { command: ripgrep },
  };
  writeFileSync("srt.json", JSON.stringify(settings));
  return race(9, [
    program({ args: [BIN, "run", id, "--no-workspace", "--", "true"], scratch }),
    program({ args: [srt, "--settings", "srt.json", "true"], scratch }),
  ]);
}

const { host, hosts } = await startFarHost();
try {
  writeTemplate(hosts);
  writeFileSync(
    "times.json",
    JSON.stringify([timesOf("local-default", []), timesOf("bench", hosts)]),
  );
} finally {
  host.disconnect();
}
