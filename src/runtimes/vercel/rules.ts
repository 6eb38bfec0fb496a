import type { NetworkPolicy, NetworkPolicyRule } from "@vercel/sandbox";
import {
  type Brokered,
  decrypts,
  type Egress,
  OVERRIDE_HEADER,
  PLACEHOLDER_PREFIX,
  PROVIDER_REFUSAL,
} from "../../egress/brokered.js";
import { formatSite, type RequestRule, type Site, targetOf } from "../../envelope/request.js";
import { formatTarget } from "../../envelope/target.js";
import { type FieldEnforcement, partial, unsupported } from "../runtime.js";
import { coverageOf, grantOf } from "../support/cloud/targets.js";
import { planEgress } from "./egress.js";
import { MISLEADING_PATHS, matcherOf, methodsByPath } from "./paths.js";

type Match = NetworkPolicyRule["match"];
type Headers = Record<string, string>;

const OVERRIDES = `(?i)${OVERRIDE_HEADER.source}`;
/** A host answers these with the request itself. */
const ECHOING = ["TRACE", "TRACK"];
/** A matcher cannot say "any but TRACE". */
const USUAL_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
const NO_PORTS = "Vercel's rules take no port, and are known to hold only on 443";

const isOn443 = ({ port }: Site) => port === 443;
const asPlaceholder = ({ name }: Brokered) => PLACEHOLDER_PREFIX + name;

/** The policy for the whole of a spec's egress. Without `headerOf`, it names each secret and holds none. */
export function planNetwork(
  spec: Egress,
  headerOf: (secret: Brokered) => string = asPlaceholder,
): { policy: NetworkPolicy; enforcement: FieldEnforcement } {
  const requests = spec.requests.filter(isOn443);
  const targets = [...spec.egress, ...requests.map(targetOf)];
  const { policy, enforcement } = planEgress(targets);
  if (!decrypts(spec) || policy === "deny-all") return { policy, enforcement };

  // To have rules, a host must be listed, and that allows it.
  const isReachable = coverageOf(targets);
  const brokered = spec.brokered.filter((each) => isOn443(each) && isReachable(targetOf(each)));
  const allow = new Map<string, NetworkPolicyRule[]>();
  for (const host of new Set([...requests, ...brokered].map((site) => site.host))) {
    const here = (site: Site) => site.host === host;
    const secrets = brokered.filter(here).map((each) => [each.header, headerOf(each)]);
    allow.set(host, rulesOf(host, requests.filter(here), Object.fromEntries(secrets)));
  }
  const lists = policy === "allow-all" ? { allow: ["*"] } : policy;
  for (const name of lists.allow ?? []) if (!allow.has(name)) allow.set(name, []);
  return { policy: { ...lists, allow: Object.fromEntries(allow) }, enforcement };
}

/** The first rule that matches decides, and a request that matches none would pass. */
function rulesOf(
  host: string,
  requests: readonly RequestRule[],
  secrets: Headers,
): NetworkPolicyRule[] {
  // Vercel goes by the TLS name alone. Another Host could lead a shared front end to another site.
  const pass = (match: Match, headers: Headers = {}): NetworkPolicyRule => ({
    ...(match && { match }),
    transform: [{ headers: { ...headers, Host: host } }],
  });
  if (requests.length === 0) {
    const asksForEcho = header(OVERRIDES, `(?i)${ECHOING.join("|")}`);
    return [pass(asksForEcho), pass({ method: USUAL_METHODS }, secrets), pass(undefined)];
  }
  const allowed = [...methodsByPath(requests)].flatMap(([path, methods]) => {
    const passing = (method: string[], headers?: Headers) =>
      method.length > 0 ? [pass({ method, path: matcherOf(path) }, headers)] : [];
    const echoing = methods.filter((method) => ECHOING.includes(method));
    const others = methods.filter((method) => !ECHOING.includes(method));
    return [...passing(others, secrets), ...passing(echoing)];
  });
  return [
    ...Object.entries(MISLEADING_PATHS).map(([fault, regex]) =>
      refuse(`its path ${fault}`, { path: { regex } }),
    ),
    refuse("an override header could change what it means", header(OVERRIDES)),
    refuse("no rule could judge what follows an upgrade", header("(?i)^upgrade$")),
    ...allowed,
    refuse(`it matches none of the allowedRequests of ${host}`),
  ];
}

const header = (key: string, value = ".*"): Match => ({
  headers: [{ key: { regex: key }, value: { regex: value } }],
});

const refuse = (reason: string, match?: Match): NetworkPolicyRule => ({
  ...(match && { match }),
  response: {
    statusCode: 403,
    contentType: "text/plain",
    body: `${PROVIDER_REFUSAL}: ${reason}\n`,
  },
});

export function requestsOf({ requests, egress }: Egress): FieldEnforcement {
  const elsewhere = requests.find((rule) => !isOn443(rule));
  if (elsewhere)
    return unsupported(`${formatSite(elsewhere)}: ${NO_PORTS}`, { kind: "request", ...elsewhere });
  const around = egress.find(({ host }) => host.kind === "range" || host.kind === "anywhere");
  if (around) {
    return unsupported(
      `on Vercel no rule applies to an allowed address, and a host in allowedRequests may have one in ${formatTarget(around)}`,
      grantOf(around),
    );
  }
  return partial(
    "Vercel answers any other HTTPS request with 403, outside the VM; it does not say whether it decodes or tidies a path first, so an encoded slash or a second encoding may pass, and it applies no rule to Postgres",
  );
}

export function brokeringOf({ brokered }: Egress): FieldEnforcement {
  const elsewhere = brokered.find((secret) => !isOn443(secret));
  if (elsewhere) {
    const { name, host, port, header } = elsewhere;
    const to = { host, port, header };
    return unsupported(`${formatSite(to)}: ${NO_PORTS}`, { kind: "broker", name, to });
  }
  return partial(
    `Vercel sets the header outside the VM, never in plain HTTP or a TRACE, and holds the value until the sandbox is deleted; its rules take no port, and on a host without allowedRequests only ${USUAL_METHODS.join(", ")} get the value`,
  );
}
