// What the proxy costs: curl in a real sandbox, against the same curl outside it.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { program } from "./measure.js";
import { addsAtMost, atMostMiB, row } from "./table.js";

const WAYS = { tunnel: "not decrypted", brokered: "brokered" };
const LARGE = { down: "200 MB down", up: "200 MB up" };
/** Less than the body, so it cannot have been held whole. */
const MOST_MIB = 180;
const CERTIFICATE =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=far.test -addext subjectAltName=DNS:far.test";
/** A template may not allow loopback, so the host has a name and an address in a network of its own. */
const OWN_NETWORK = `ip link set lo up && ip address add 10.9.0.1/32 dev lo &&
  echo 10.9.0.1 far.test >hosts && mount --bind hosts /etc/hosts &&
  NO_PROXY=far.test no_proxy=far.test NODE_EXTRA_CA_CERTS=cert.pem BENCH_KEY=made-up exec "$@"`;

export function proxyRows(scratch) {
  execFileSync("openssl", CERTIFICATE.split(" "), { cwd: scratch, stdio: "ignore" });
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
  const rowOf = (name, judge, [ours, direct]) => row(name, ours, judge, "no sandbox", direct);

  return Object.entries(WAYS).flatMap(([way, label]) => [
    rowOf(`a small HTTPS reply through the proxy, ${label}`, addsAtMost(5), measure(way, "small")),
    ...Object.entries(LARGE).map(([work, name]) =>
      rowOf(`${name} through the proxy, ${label}`, atMostMiB(MOST_MIB), measure(way, work)),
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
