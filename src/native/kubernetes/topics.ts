import {
  ALIAS_AS_KEY,
  BINARY_TAG,
  COMMENT,
  unbroken,
  withUnescaped,
} from "../../document/key-search.js";
import { PIPELINE_GROUP, POD_KINDS, TEMPLATE_KEYS } from "./sites.js";

const KINDS = {
  pod: POD_KINDS.join("|"),
  neighbour: String.raw`(?:\w*NetworkPolicy|Service(?:Account)?|(?:Cluster)?Role(?:Binding)?|RuntimeClass|Namespace|PersistentVolume(?:Claim)?)(?:List)?`,
};
export type Topic = keyof typeof KINDS;
export const ALL_TOPICS: readonly Topic[] = ["pod", "neighbour"];

/** A tag, an anchor, an alias, a block's header or a comment parts `kind` from its value. */
const INDIRECT_KIND = new RegExp(String.raw`\bkind["']?\s*(?::\s*[!&*|>]|(?::\s*)?(?:${COMMENT}))`);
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
  if (mayDecode && BASE64_KEY.test(unbroken(text))) return ALL_TOPICS;
  if (!text.includes("apiVersion")) return [];
  const hasAliasKey = /&[\w-]/.test(text) && ALIAS_AS_KEY.test(text);
  const hasKey = (key: string) =>
    has(hasAliasKey ? String.raw`\b${key}\b` : String.raw`\b${key}["']?\s*(?::|${COMMENT})`);
  if (!hasKey("apiVersion")) return [];
  const isIndirect = hasAliasKey || INDIRECT_KIND.test(text);
  if (isIndirect && mayDecode) return ALL_TOPICS;
  const lead = isIndirect ? "" : String.raw`kind["']?\s*:\s*["']?`;
  const hasPod = () =>
    hasKey("(?:initC|ephemeralC|c)ontainers") ||
    (hasKey("host(?:Network|PID|IPC|Path)") && hasKey(`(?:${TEMPLATE_KEYS.join("|")})`)) ||
    (PIPELINE_GROUP.test(text) && hasKey("image"));
  return ALL_TOPICS.filter(
    (topic) => has(String.raw`\b${lead}(?:${KINDS[topic]})\b`) || (topic === "pod" && hasPod()),
  );
}
