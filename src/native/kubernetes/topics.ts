import { PIPELINE_GROUP, POD_KINDS } from "./sites.js";

const KINDS = {
  pod: POD_KINDS.join("|"),
  neighbour: String.raw`(?:\w*NetworkPolicy|Service(?:Account)?|(?:Cluster)?Role(?:Binding)?|RuntimeClass|Namespace|PersistentVolume(?:Claim)?)(?:List)?`,
};
export type Topic = keyof typeof KINDS;
export const ALL_TOPICS: readonly Topic[] = ["pod", "neighbour"];

const COMMENT = "#|/[*/]";
/** A tag, an anchor, an alias, a block's header or a comment parts `kind` from its value. */
const INDIRECT_KIND = new RegExp(String.raw`\bkind["']?\s*(?::\s*[!&*|>]|(?::\s*)?(?:${COMMENT}))`);
const ALIAS_AS_KEY = /\*[\w-]+\s*:|\?\s*[*#]/;
/** Kubernetes decodes `!!binary`, however the tag is spelled. */
const BINARY_TAG = /!!b|!!%|!<|%TAG/;
/** `apiVersion`, `kind` or `containers`. */
const BASE64_KEY = /(?:YXBpVmVyc2lvb|a2luZ|Y29udGFpbmVyc).==/;

/**
 * What a text may be about, without parsing it. A word is written whole, with escapes or in base64,
 * and where it need not stand next to its key or its colon, it counts wherever it is.
 */
export function topicsIn(written: string): readonly Topic[] {
  const text = withUnescaped(written);
  const has = (pattern: string) => new RegExp(pattern).test(text);
  const mayDecode = BINARY_TAG.test(text);
  if (mayDecode && BASE64_KEY.test(text.replace(/[\s\u0085]|\\[nr]/g, ""))) return ALL_TOPICS;
  if (!text.includes("apiVersion")) return [];
  const hasAliasKey = /&[\w-]/.test(text) && ALIAS_AS_KEY.test(text);
  const hasKey = (key: string) =>
    has(hasAliasKey ? String.raw`\b${key}\b` : String.raw`\b${key}["']?\s*(?::|${COMMENT})`);
  if (!hasKey("apiVersion")) return [];
  const isIndirect = hasAliasKey || INDIRECT_KIND.test(text);
  if (isIndirect && mayDecode) return ALL_TOPICS;
  const lead = isIndirect ? "" : String.raw`kind["']?\s*:\s*["']?`;
  const hasContainers = () =>
    hasKey("(?:initC|ephemeralC|c)ontainers") || (PIPELINE_GROUP.test(text) && hasKey("image"));
  return ALL_TOPICS.filter(
    (topic) =>
      has(String.raw`\b${lead}(?:${KINDS[topic]})\b`) || (topic === "pod" && hasContainers()),
  );
}

/** For a piece of a file that is too large to read, where a key and its kind may be far apart. */
export function mayHoldResource(piece: string): boolean {
  const text = withUnescaped(piece);
  return /(?<!\\")\bapiVersion["']?\s*(?:[:#]|$)/.test(text) || topicsIn(piece).length > 0;
}

const ESCAPE = /\\(?:\\|(?:x|u00|U000000)([\da-fA-F]{2})|[\r\n\u0085\u2028\u2029][\n \t]*)/g;

/** The text, and then its words as double quotes would read them: only a parser knows which holds. */
export function withUnescaped(text: string): string {
  const unescaped = text.replace(ESCAPE, (written, hex?: string) => {
    if (!hex) return written === "\\\\" ? written : "";
    const character = String.fromCharCode(Number.parseInt(hex, 16));
    return /[\w=\r\n]/.test(character) ? character : written;
  });
  return unescaped === text ? text : `${text}\n${unescaped}`;
}
