// An agent's JSON may have any shape. What has the wrong one reads as empty.

export type Fields = Readonly<Record<string, unknown>>;

const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});

export const stringOf = (value: unknown): string => (typeof value === "string" ? value : "");

export const countOf = (value: unknown): number =>
  Number.isSafeInteger(value) ? Math.max(value as number, 0) : 0;

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** Of content, which is text or a list of parts. A part that is not text is named. */
export function textIn(content: unknown): string {
  if (typeof content === "string") return content;
  const parts = listOf(content).map(fieldsOf);
  return parts
    .map(({ type, text }) => (typeof text === "string" ? text : `[${stringOf(type)}]`))
    .join("\n");
}

/** Undefined unless the line is an object. */
export function parseLine(line: string): Fields | undefined {
  if (!line.startsWith("{")) return undefined;
  try {
    const fields = JSON.parse(line);
    // This throws for nesting so deep that a later step would.
    JSON.stringify(fields);
    return fields;
  } catch {
    return undefined;
  }
}
