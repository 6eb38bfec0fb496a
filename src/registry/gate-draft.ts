import type { RuntimeName } from "../generated/types.js";

export interface GateDraft {
  readonly template: string;
  readonly runtime: RuntimeName;
  readonly image?: string;
  readonly date: string;
  readonly grants: readonly string[];
  /** Those of `grants` that the previous gate does not cover. */
  readonly added: readonly string[];
  readonly approvedBy: string;
  readonly reason: string;
}

export function gateText({
  template,
  runtime,
  image,
  date,
  grants,
  added,
  approvedBy,
  reason,
}: GateDraft): string {
  const isNew = new Set(added);
  return [
    "---",
    `template: ${yamlText(template)}`,
    `runtime: ${runtime}`,
    ...(image === undefined ? [] : [`image: ${yamlText(image)}`]),
    `approvedBy: ${JSON.stringify(approvedBy)}`,
    `date: ${date}`,
    grants.length > 0 ? "grants:" : "grants: []",
    ...grants.map((grant) => `  - ${yamlText(grant)}${isNew.has(grant) ? " # new" : ""}`),
    "---",
    "",
    "<!-- Say why each new grant is needed, and what could go wrong. -->",
    "",
    reason,
    "",
  ].join("\n");
}

export function yamlText(text: string): string {
  const isPlain = /^[A-Za-z][\w.:/*~-]*(?<!:)$/.test(text) && !/^(?:null|true|false)$/i.test(text);
  return isPlain ? text : JSON.stringify(text);
}
