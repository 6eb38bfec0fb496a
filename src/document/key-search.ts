// Whether a text may have a key, without parsing it. YAML has several ways to write one.

export const COMMENT = "#|/[*/]";
export const ALIAS_AS_KEY = /\*[\w-]+\s*:|\?\s*[*#]/;
/** Go's YAML readers decode `!!binary`, however the tag is spelled. */
export const BINARY_TAG = /!!b|!!%|!<|%TAG/;

/** Takes a text, or its pieces in turn, and says whether a key may be in what it has seen. */
type Search = (piece: string) => boolean;

/** Starts searches for these words as keys: whole, with escapes, through an alias or in base64. */
export function keyFinder(names: readonly string[]): () => Search {
  // A word after an escaped quote is in a document that a text only quotes.
  const word = new RegExp(String.raw`\b(?:${names.join("|")})\b(?<!\\"\w+)`);
  const key = new RegExp(String.raw`${word.source}(?:["']?\s*:|["'\s]\s*(?:${COMMENT}))`);
  const base64 = new RegExp(names.map((name) => btoa(name).replace(/.=+$/, "")).join("|"));
  return () => searchFor(word, key, base64);
}

function searchFor(word: RegExp, key: RegExp, base64: RegExp): Search {
  const seen = { word: false, anchor: false, alias: false, tag: false, base64: false };
  return (piece) => {
    const text = withUnescaped(piece);
    if (key.test(text)) return true;
    seen.word ||= word.test(text);
    seen.anchor ||= /&[\w-]/.test(text);
    seen.alias ||= ALIAS_AS_KEY.test(text);
    seen.tag ||= BINARY_TAG.test(text);
    seen.base64 ||= seen.tag && base64.test(unbroken(text));
    return (seen.word && seen.anchor && seen.alias) || seen.base64;
  };
}

/** Base64 may be broken anywhere. */
export const unbroken = (text: string): string => text.replace(/[\s\u0085]|\\[nr]/g, "");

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
