import { SandpactError } from "../../finding/error.js";
import type { Passage, RecallReport } from "../../generated/types.js";
import type { RecallOptions } from "../../options.js";
import { homeProject, locatorFor } from "../../project/select.js";
import { MiniSearch } from "./minisearch.js";
import { corpusOf, type Unranked } from "./passages.js";

/** The passages of templates, READMEs, gates and rules that best match a query, by BM25. */
export async function recall(query: string, options: RecallOptions): Promise<RecallReport> {
  const { limit = 5 } = options;
  if (!Number.isInteger(limit) || limit < 1)
    throw new SandpactError("usage", `the limit is a whole number from 1 up, not ${limit}`);
  const terms = new Set(wordsIn(query).flatMap((word) => termOf(word) ?? []));
  if (terms.size === 0) throw new SandpactError("usage", "the query has no word to search for");

  const { passages, unreadable } = await corpusOf(homeProject(locatorFor(options)));
  return { formatVersion: 1, passages: ranked(passages, query).slice(0, limit), unreadable };
}

function ranked(passages: readonly Unranked[], query: string): Passage[] {
  const index = new MiniSearch({
    idField: "position",
    fields: ["id", "text"],
    tokenize: wordsIn,
    processTerm: termOf,
  });
  index.addAll(passages.map(({ id, text }, position) => ({ position, id, text })));
  return index
    .search(query, {
      prefix: (term) => term.length > 3,
      // A near miss stands in only for a word that is nowhere, as a slip would be.
      fuzzy: (term) => term.length > 4 && index.search(term).length === 0 && 0.2,
    })
    .flatMap(({ id: position, score }) => {
      const passage = passages[position];
      return passage ? { ...passage, score: Number((score * weightOf(passage)).toFixed(2)) } : [];
    })
    .sort((a, b) => b.score - a.score);
}

/** What holds in the user's registry today comes before examples and history. */
function weightOf({ kind, builtIn, caveat }: Unranked): number {
  return caveat || (builtIn && kind !== "rule") ? 0.6 : 1;
}

const FILLER = new Set(
  `a an and are as at be by can did do does for from has have how i if in is it its may me my of on
  or our that the their this to us was we what when where which who why will with`.split(/\s+/),
);

/** The words of a text. A field's name counts whole and by its parts, so `capAdd` is found by "cap". */
function wordsIn(text: string): string[] {
  return (text.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).flatMap((word) => {
    const parts = word.split(/(?<=\p{Ll})(?=\p{Lu})/u);
    return parts.length > 1 ? [word, ...parts] : word;
  });
}

/** One spelling for "approve", "approves", "approved" and "approving". Null for a word that says nothing. */
function termOf(word: string): string | null {
  const lower = word.normalize("NFKC").toLowerCase();
  if (FILLER.has(lower)) return null;
  return lower.replace(/(?<=...)ies$/, "y").replace(/(?<=...)(?:ing|ed|es|e|(?<!s)s)$/, "");
}
