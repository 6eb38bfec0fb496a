import { WITH_SYSTEM_PATH } from "../runtimes/support/system-path.js";

/** Where a guest sees the proxy's socket. */
export const GUEST_SOCKET = "/run/sandpact/proxy.sock";
export const GUEST_PROXY_PORT = 3128;
/** The exit code of `withRelay` when no relay can be started. */
export const NO_RELAY = 125;

const PROXY_URL = `http://127.0.0.1:${GUEST_PROXY_PORT}`;
const OWN_LOOPBACK = "localhost,127.0.0.1,::1";

export const PROXY_ENV: Readonly<Record<string, string>> = {
  http_proxy: PROXY_URL,
  https_proxy: PROXY_URL,
  no_proxy: OWN_LOOPBACK,
  HTTP_PROXY: PROXY_URL,
  HTTPS_PROXY: PROXY_URL,
  NO_PROXY: OWN_LOOPBACK,
  // Node's fetch ignores the others without it.
  NODE_USE_ENV_PROXY: "1",
};

/** One process for all connections, so that the relay does not eat into a process limit. */
const PERL = `
use Socket;
$SIG{PIPE} = "IGNORE";
socket($server, AF_INET, SOCK_STREAM, 0);
setsockopt($server, SOL_SOCKET, SO_REUSEADDR, 1);
bind($server, pack_sockaddr_in(${GUEST_PROXY_PORT}, INADDR_LOOPBACK)) && listen($server, 128) or exit 1;
sub advance {
  my ($from, $to, $data) = @$_;
  if (length $data) {
    vec($writable, fileno $to, 1) or return 1;
    my $sent = send($to, $data, MSG_DONTWAIT);
    defined $sent or return $!{EAGAIN};
    $_->[2] = substr($data, $sent);
    return 1;
  }
  return 1 if !vec($readable, fileno $from, 1) || sysread($from, $_->[2], 65536);
  shutdown($to, 1);
  return 0;
}
while (1) {
  $readable = $writable = "";
  vec($readable, fileno $server, 1) = 1;
  for (@flows) {
    if (length $_->[2]) { vec($writable, fileno $_->[1], 1) = 1 }
    else { vec($readable, fileno $_->[0], 1) = 1 }
  }
  select($readable, $writable, undef, undef) > 0 or next;
  @flows = grep { advance() } @flows;
  my ($client, $proxy);
  vec($readable, fileno $server, 1) && accept($client, $server) or next;
  socket($proxy, AF_UNIX, SOCK_STREAM, 0) && connect($proxy, pack_sockaddr_un("${GUEST_SOCKET}")) or next;
  push @flows, [$client, $proxy, ""], [$proxy, $client, ""];
}`;

const PYTHON = `
import asyncio
async def copy(reader, writer):
    while True:
        data = await reader.read(65536)
        if not data: return writer.write_eof()
        writer.write(data)
        await writer.drain()
async def serve(from_client, client):
    try:
        from_proxy, proxy = await asyncio.open_unix_connection("${GUEST_SOCKET}")
        await asyncio.gather(copy(from_client, proxy), copy(from_proxy, client), return_exceptions=True)
        proxy.close()
    finally:
        client.close()
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", ${GUEST_PROXY_PORT}))
loop.run_forever()`;

const NODE = `
const net = require("net");
net.createServer({ allowHalfOpen: true }, (client) => {
  const proxy = net.connect({ path: "${GUEST_SOCKET}", allowHalfOpen: true });
  client.on("error", () => proxy.destroy()).pipe(proxy);
  proxy.on("error", () => client.end()).pipe(client);
}).listen(${GUEST_PROXY_PORT}, "127.0.0.1");`;

const PORT_IN_HEX = GUEST_PROXY_PORT.toString(16).toUpperCase().padStart(4, "0");

/**
 * The subshell keeps these variables from the command. In a container the relay outlives the
 * command, so it gets none of its environment, streams or process group.
 */
const SCRIPT = `(
fail() { echo "sandpact: no way to the egress proxy: $1" >&3; exit 1; }
listening() {
  while read -r _ address _ state _; do
    case $address/$state in 0100007F:${PORT_IN_HEX}/0A | 7F000001:${PORT_IN_HEX}/0A) return 0 ;; esac
  done </proc/net/tcp
  return 1
}
start() {
  command -v "$1" || return 1
  env -i PATH="$PATH" $(command -v setsid) "$@" 3>&- &
  relay=$! waited=0
  until listening; do
    if [ $waited -ge 2000 ] || ! kill -0 $relay; then kill $relay; listening; return; fi
    if sleep 0.005; then waited=$((waited + 1)); else sleep 1; waited=$((waited + 200)); fi
  done
}
[ -S ${GUEST_SOCKET} ] && [ -w ${GUEST_SOCKET} ] || fail "${GUEST_SOCKET} is missing, or closed to this user"
cd /
${WITH_SYSTEM_PATH}
listening ||
  start perl -e '${PERL}' ||
  start socat -t 3600 TCP4-LISTEN:${GUEST_PROXY_PORT},bind=127.0.0.1,fork,reuseaddr,backlog=128 UNIX-CONNECT:${GUEST_SOCKET} ||
  start python3 -I -c '${PYTHON}' ||
  start node -e '${NODE}' ||
  fail "the image needs a working perl, socat, python3 or node"
) 3>&2 </dev/null >/dev/null 2>&1 || exit ${NO_RELAY}
exec "$@"`;

/** An argv that makes sure the guest's proxy port leads to the socket, and then becomes `argv`. */
export function withRelay(argv: readonly string[]): string[] {
  return ["/bin/sh", "-c", SCRIPT, "sh", ...argv];
}
