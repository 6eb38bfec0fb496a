import { withDefaults } from "../document/schema.js";
import { capabilityName } from "../envelope/capabilities.js";
import { Invalid } from "../envelope/invalid.js";
import { formatSite, parseHeader, parseMethod, parsePath, parseSite } from "../envelope/request.js";
import { formatTarget, parseTarget } from "../envelope/target.js";
import { schema } from "../generated/template.js";
import type { ResolvedTemplate } from "../resolved-template.js";
import type { Template } from "./template.js";

/** The template as plain data, with defaults filled in and one spelling for each value. */
export function resolvedTemplate({ fields }: Template): ResolvedTemplate | undefined {
  if (!fields.isGiven()) return undefined;
  // A template with no parent has every required field, and a child inherits those it lacks.
  const resolved = withDefaults(fields.value, schema) as ResolvedTemplate;
  const envelope = resolved.trustEnvelope;
  envelope.allowedEgressDomains = envelope.allowedEgressDomains.map(plainTarget);
  envelope.allowedRequests &&= envelope.allowedRequests.map(({ host, methods, paths }) => ({
    host: plainSite(host),
    methods: methods.map(plain(parseMethod)),
    ...(paths && { paths: paths.map(plain(parsePath)) }),
  }));
  envelope.brokeredSecrets &&= envelope.brokeredSecrets.map((entry) => ({
    ...entry,
    hosts: entry.hosts.map(plainSite),
    ...(entry.header && { header: plain(parseHeader)(entry.header) }),
  }));
  const { setup } = resolved;
  if (setup) setup.allowedEgressDomains &&= setup.allowedEgressDomains.map(plainTarget);
  resolved.expectedRefusals &&= resolved.expectedRefusals.map(plainTarget);
  envelope.capDrop = envelope.capDrop.map(plainCapability);
  envelope.capAdd = envelope.capAdd.map(plainCapability);
  return resolved;
}

/** What cannot be read stays as it is written. */
function plain<T>(parse: (text: string) => T | Invalid, format: (value: T) => string = String) {
  return (text: string) => {
    const value = parse(text);
    return value instanceof Invalid ? text : format(value);
  };
}

const plainTarget = plain(parseTarget, formatTarget);
const plainSite = plain(parseSite, formatSite);

function plainCapability(spelling: string): string {
  return capabilityName(spelling) ?? spelling;
}
