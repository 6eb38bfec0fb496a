import node from "../../guest/relay.cjs?raw";
import perl from "../../guest/relay.pl?raw";
import python from "../../guest/relay.py?raw";
import script from "../../guest/relay.sh?raw";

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

/** An argv that makes sure the guest's proxy port leads to the socket, and then becomes `argv`. */
export function withRelay(argv: readonly string[]): string[] {
  return [
    "/bin/sh",
    "-c",
    script,
    "sh",
    GUEST_SOCKET,
    String(GUEST_PROXY_PORT),
    perl,
    python,
    node,
    ...argv,
  ];
}
