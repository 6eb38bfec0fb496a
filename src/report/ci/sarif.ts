import { isError } from "../../finding/finding.js";
import type { Location } from "../../finding/place.js";
import { printable } from "../../finding/printable.js";
import type { Finding } from "../../generated/types.js";
import { json } from "../json.js";
import type { CheckRun, TrackedFinding } from "./check-run.js";

const SCHEMA =
  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/** GitHub's high and medium. */
const SECURITY_SEVERITIES = { error: "8.0", warning: "5.0" };

/** SARIF 2.1.0, with all that GitHub's code scanning requires. */
export function sarif({ version, rules, findings }: CheckRun): string {
  const worstByRule = new Map<string, Finding>();
  for (const finding of findings)
    if (isError(finding) || !worstByRule.has(finding.rule)) worstByRule.set(finding.rule, finding);
  const driver = {
    name: "sandpact",
    semanticVersion: version,
    rules: [...worstByRule.values()].map((finding) => descriptor(finding, rules)),
  };
  return json({
    $schema: SCHEMA,
    version: "2.1.0",
    runs: [{ tool: { driver }, columnKind: "utf16CodeUnits", results: findings.map(result) }],
  });
}

function descriptor({ rule: id, severity, message }: Finding, rules: CheckRun["rules"]) {
  const builtIn = rules.find((rule) => rule.id === id);
  // One of the config's own checks has only its message. GitHub takes 1,024 characters.
  const own = plain(message).slice(0, 1024).toWellFormed() || id;
  const { summary = own, why = own, help = own } = builtIn ?? {};
  const isSecurity = builtIn && builtIn.category !== "schema" && builtIn.category !== "form";
  return {
    id,
    shortDescription: { text: summary },
    fullDescription: { text: why },
    help: { text: help },
    defaultConfiguration: { level: severity },
    ...(isSecurity && {
      properties: { tags: ["security"], "security-severity": SECURITY_SEVERITIES[severity] },
    }),
  };
}

function result(finding: TrackedFinding) {
  const { rule, severity, message, help, related, fingerprint } = finding;
  // GitHub shows a related place only where the message links to it.
  const links = related.map(
    (each, index) => `[${plain(each.message, { isInLink: true })}](${index + 1})`,
  );
  return {
    ruleId: rule,
    level: severity,
    message: { text: [plain(message), ...links, plain(help)].join("\n") },
    locations: [location(finding)],
    relatedLocations: related.map((each, index) => ({
      id: index + 1,
      ...location(each),
      message: { text: plain(each.message) },
    })),
    partialFingerprints: { primaryLocationLineHash: fingerprint },
  };
}

function location({ file, line, column, endLine, endColumn }: Location) {
  return {
    physicalLocation: {
      artifactLocation: { uri: file.toWellFormed().split("/").map(encodeURIComponent).join("/") },
      region: { startLine: line, startColumn: column, endLine, endColumn },
    },
  };
}

/** In a message, `{0}` is a placeholder and `[text](target)` a link. */
function plain(text: string, { isInLink = false } = {}): string {
  const shown = printable(text).toWellFormed().replace(/[{}]/g, "$&$&");
  return isInLink || shown.includes("](") ? shown.replace(/[\\[\]]/g, "\\$&") : shown;
}
