import type { SandboxNetworkRule } from "e2b";
import type { Brokered } from "../../egress/brokered.js";
import { formatSite } from "../../envelope/request.js";
import { type FieldEnforcement, partial, unsupported } from "../runtime.js";
import { RULE_LIMITS } from "./facts.js";

const SYSTEM_ROOTS = "/etc/ssl/certs/ca-certificates.crt";

/** E2B adds its authority to the system's roots. These lead Node, npm and Python there too. */
export const TRUST_VARIABLES = {
  NODE_EXTRA_CA_CERTS: SYSTEM_ROOTS,
  REQUESTS_CA_BUNDLE: SYSTEM_ROOTS,
  SSL_CERT_FILE: SYSTEM_ROOTS,
};

/** A sandbox's info shows its rules, so each header only refers to a secret in E2B's store. */
export function headerRules(
  brokered: readonly Brokered[],
  storedAs: (secret: Brokered) => string,
): Record<string, SandboxNetworkRule[]> {
  const usable = brokered.filter(({ port }) => port === 443);
  return Object.fromEntries(
    [...new Set(usable.map(({ host }) => host))].map((host) => {
      const headers = usable
        .filter((secret) => secret.host === host)
        .map((secret) => [secret.header, `\${e2b.secrets.${storedAs(secret)}}`]);
      return [host, [{ transform: { headers: Object.fromEntries(headers) } }]];
    }),
  );
}

export function brokeringOf(brokered: readonly Brokered[]): FieldEnforcement {
  const headerCounts = new Map<string, number>();
  for (const secret of brokered) {
    const { name, host, port, header } = secret;
    headerCounts.set(host, (headerCounts.get(host) ?? 0) + 1);
    const obstacle = obstacleTo(secret, headerCounts);
    if (obstacle) {
      const to = { host, port, header };
      return unsupported(`${formatSite(secret)}: ${obstacle}`, { kind: "broker", name, to });
    }
  }
  return partial(
    "E2B sets the header outside the VM, from its secret store, in HTTPS requests and never in plain HTTP; it sets it in a TRACE too, which a host may echo, and does not say that it checks a request's Host or port",
  );
}

function obstacleTo(
  { host, port, header }: Brokered,
  headerCounts: ReadonlyMap<string, number>,
): string | undefined {
  const { hosts, headers, hostLength, headerLength } = RULE_LIMITS;
  if (port !== 443) return "E2B's header rules take no port, and it knows a name only on 443";
  if (headerCounts.size > hosts) return `E2B sets headers for at most ${hosts} hosts`;
  if ((headerCounts.get(host) ?? 0) > headers)
    return `E2B sets at most ${headers} headers for one host`;
  return host.length > hostLength || header.length > headerLength
    ? `in E2B's rules a host has at most ${hostLength} characters, and a header's name ${headerLength}`
    : undefined;
}
