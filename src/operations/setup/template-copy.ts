import { Document, isMap, isScalar, isSeq, visit } from "yaml";
import { LIMIT_NAMES, type Limits } from "../../envelope/envelope.js";
import type { TemplateFile } from "../../generated/types.js";
import type { Template } from "../../registry/template.js";

type Fields = Partial<TemplateFile>;

/** The template's fields, inherited ones included, as those of a new template that stands alone. */
export function fieldsOfCopy(source: Template, id: string): Fields {
  const { $schema: _, extends: __, ...fields }: Fields = source.fields.unmaskedValue ?? {};
  const { runtime, description } = fields;
  const heading = { id, version: "1.0.0", runtime, description, status: "active" } as const;
  // Twice: once for the order of the keys, and once for their values.
  return { ...heading, ...fields, ...heading };
}

/** Only the gaps that every template on the runtime has. Any other is for its author to accept. */
export function withGapsOf(starter: Template, fields: Fields): Fields {
  const acceptedGaps = starter.envelope.get("acceptedGaps").value;
  return { ...fields, trustEnvelope: { ...fields.trustEnvelope, acceptedGaps } };
}

export function withinLimits(fields: Fields, ceiling: Limits = {}): Fields {
  const compute = { ...fields.compute };
  for (const name of LIMIT_NAMES) {
    const most = ceiling[name];
    if (most !== undefined) compute[name] = Math.min(compute[name] ?? most, most);
  }
  return { ...fields, compute };
}

/** Each of `comments` is a line above the envelope. */
export function templateYaml(fields: Fields, comments: readonly string[] = []): string {
  const document = new Document(fields, { aliasDuplicateObjects: false });
  visit(document, {
    Pair(_, { key, value }, path) {
      if (
        comments.length > 0 &&
        isScalar(key) &&
        key.value === "trustEnvelope" &&
        path.length === 2
      )
        key.commentBefore = comments.map((line) => ` ${line}`).join("\n");
      if (String(key) !== "preinstalledTools" || !isSeq(value)) return;
      for (const tool of value.items.filter(isMap)) tool.flow = true;
    },
  });
  const envelope = document.get("trustEnvelope");
  if (isMap(envelope))
    envelope.commentBefore =
      " Anything not listed is denied. Anything you allow needs a gate (an approval file).";
  return document.toString({ lineWidth: 0 });
}
