// What the proxy costs: curl in a real sandbox, against the same curl outside it.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { program } from "./measure.js";
import { fromCondaForge, fromNpm } from "./peers.js";
import { row } from "./table.js";

const WAYS = { tunnel: "tunnel", brokered: "brokered" };
const LARGE = { down: "200 MB down", up: "200 MB up" };
const CERTIFICATE =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=far.test -addext subjectAltName=DNS:far.test";
/** A template may not allow loopback, so the host has a name and an address in a network of its own. */
const OWN_NETWORK = `ip link set lo up && ip address add 10.9.0.1/32 dev lo &&
  echo 10.9.0.1 far.test >hosts && mount --bind hosts /etc/hosts &&
  NO_PROXY=far.test no_proxy=far.test NODE_EXTRA_CA_CERTS=cert.pem BENCH_KEY=made-up exec "$@"`;

const writeCertificate = (cwd) =>
  execFileSync("openssl", CERTIFICATE.split(" "), { cwd, stdio: "ignore" });

/** The whole race runs in the private network, so that setting that up is in neither time. */
export function commandRows(scratch) {
  writeCertificate(scratch);
  const args = [
    join(import.meta.dirname, "one-command.js"),
    fromNpm("@anthropic-ai/sandbox-runtime", "0.0.84", "srt"),
    fromCondaForge("ripgrep", "15.2.0", "rg"),
  ];
  program({ args, scratch, via: inOwnNetwork() })({});
  const times = JSON.parse(readFileSync(join(scratch, "times.json"), "utf8"));
  return ["`run --no-workspace -- true`", "the same, with an allowlist"].map((work, index) =>
    row(work, times[index][0], "sandbox-runtime", times[index][1]),
  );
}

export function proxyRows(scratch) {
  writeCertificate(scratch);
  /** Each has a process of its own, and so a peak of its own. */
  function measure(way, work) {
    let times;
    const { peakMiB } = program({
      args: [join(import.meta.dirname, "proxy-guest.js"), way, work],
      scratch,
      via: inOwnNetwork(),
      verify: (output) => (times = JSON.parse(output)),
    })({ withPeak: true });
    return [{ ms: times.inside, peakMiB }, { ms: times.outside }];
  }
  const rowOf = (name, [ours, direct]) => row(name, ours, "direct", direct);

  return Object.entries(WAYS).flatMap(([way, label]) => [
    rowOf(`proxy, ${label}: small reply`, measure(way, "small")),
    ...Object.entries(LARGE).map(([work, name]) =>
      rowOf(`proxy, ${label}: ${name}`, measure(way, work)),
    ),
  ]);
}

/** Any user but root is root for the set-up alone. */
function inOwnNetwork() {
  const setUp = ["--net", "--mount", "sh", "-c", OWN_NETWORK, "sh"];
  if (process.getuid() === 0) return ["unshare", ...setUp];
  const asBefore = ["unshare", `--map-user=${process.getuid()}`, `--map-group=${process.getgid()}`];
  return ["unshare", "--map-root-user", ...setUp, ...asBefore];
}
