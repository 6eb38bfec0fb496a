import { type Egress, needsProxy } from "./brokered.js";

export const GUEST_PROXY_PORT = 3128;

const PROXY_URL = `http://127.0.0.1:${GUEST_PROXY_PORT}`;
/** Every name under which a program may look for a server of the sandbox's own. */
const OWN_NAMES = "localhost,127.0.0.1,::1,0.0.0.0,sandbox";

export const PROXY_ENV: Readonly<Record<string, string>> = {
  http_proxy: PROXY_URL,
  https_proxy: PROXY_URL,
  no_proxy: OWN_NAMES,
  HTTP_PROXY: PROXY_URL,
  HTTPS_PROXY: PROXY_URL,
  NO_PROXY: OWN_NAMES,
  // Node's fetch ignores the others without it.
  NODE_USE_ENV_PROXY: "1",
};

/** What each command of a relayed sandbox needs in order to find its way out. */
export const proxyVariables = (spec: Egress) => (needsProxy(spec) ? PROXY_ENV : {});

/** The proxy's own port is never published, though a template accepts the gap. */
export const publishedPorts = (spec: Egress & { readonly ingressPorts: readonly number[] }) =>
  spec.ingressPorts.filter((port) => !needsProxy(spec) || port !== GUEST_PROXY_PORT);
