import { BIN } from "./cli.js";
import { type Changes, egressTo } from "./files.js";
import type { Network } from "./network.js";
import { box, runRepository } from "./running.js";
import type { Provider } from "./work-runtimes.js";

/**
 * `perl get.pl HOST/PATH...` prints each reply's last line, through the proxy if there is one. With
 * `hold` first, it keeps one tunnel open, and goes on asking through it.
 */
const GET = `use IO::Socket;
$| = 1;
my $holds = $ARGV[0] eq "hold" && shift;
for (@ARGV) {
  my ($host, $path) = m{([^/]*)(.*)};
  my ($proxy) = $ENV{http_proxy} =~ m{//(.*)};
  my $socket = IO::Socket::INET->new($proxy || "$host:80") or print("refused\\n"), next;
  if ($proxy) {
    print $socket "CONNECT $host:80 HTTP/1.1\\r\\n\\r\\n";
    <$socket> =~ / 200 / or print("refused\\n"), next;
    <$socket>;
  }
  while ($holds) {
    print $socket "GET $path HTTP/1.1\\r\\nHost: $host\\r\\n\\r\\n";
    sysread($socket, my $reply, 4096) and print "$$\\n";
    select(undef, undef, undef, 0.05);
  }
  print $socket "GET $path HTTP/1.0\\r\\nHost: $host\\r\\n\\r\\n";
  print((<$socket>)[-1] || "refused\\n");
}`;

/** Leaves a daemon, in a session of its own, that holds a tunnel to allowed.test. */
export const DAEMON =
  "(trap '' HUP TERM PIPE; setsid perl get.pl hold allowed.test/held >/tmp/held 2>&1 </dev/null &); until [ -s /tmp/held ]; do sleep 0.05; done";

/** Says whether any process still runs that daemon. */
export const DAEMON_STATE =
  "if cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' | grep -q 'get.p[l] hold'; then echo alive; else echo ended; fi";

export interface Scene extends Pick<Provider, "env" | "bridge" | "grants"> {
  readonly run: string;
  readonly setup?: readonly string[];
  readonly work?: readonly string[];
  readonly template?: Changes;
  readonly cache?: { cacheKey: string[]; cachePaths: string[] };
}

/** A repository whose template `box` has a set-up, and sandpact on the network's near machine. */
export function setupScene(network: Network, scene: Scene) {
  const { run, setup = [], work = [], template = {}, grants = [], bridge = [] } = scene;
  const trustEnvelope = { ...(work.length > 0 && egressTo(...work)), ...template.trustEnvelope };
  const repo = runRepository({
    "get.pl": GET,
    ...box(
      { ...template, trustEnvelope, setup: { run, allowedEgressDomains: setup, ...scene.cache } },
      [
        ...setup.map((host) => `setup:egress:${host}`),
        ...work.map((host) => `egress:${host}`),
        ...grants,
      ],
    ),
  });
  network.reset();
  const start = (...argv: string[]) =>
    network.run(["sh", "-c", 'exec "$@" </dev/null', "sh", ...bridge, ...argv], {
      cwd: repo.root,
      env: { ...repo.env, XDG_CACHE_HOME: repo.env.XDG_STATE_HOME, ...scene.env },
    });
  const sandpact = (...args: string[]) => start(process.execPath, BIN, ...args);
  return {
    ...repo,
    start,
    sandpact,
    shell: (line: string, ...flags: string[]) =>
      sandpact("run", "box", ...flags, "--shell", "--", line),
  };
}
