import { distance } from "fastest-levenshtein";

const LONGEST_QUOTE = 80;

export function quote(text: string): string {
  return `"${text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text}"`;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** "a, b and c". A long list is cut, since a message is no place for thousands of names. */
export function listed(items: readonly string[], conjunction = "and", most = 16): string {
  const shown =
    items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items;
  if (shown.length < 2) return shown.join("");
  return `${shown.slice(0, -1).join(", ")} ${conjunction} ${shown.at(-1)}`;
}

const squash = (word: string) =>
  word
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^a-z0-9]/g, "");

/** The candidate that `word` is most likely a slip for: a near spelling, or a part of it. */
export function closest(word: string, candidates: readonly string[]): string | undefined {
  if (word.length > 100) return undefined;
  const typed = squash(word);
  const ranked = candidates
    .map((candidate) => ({ candidate, edits: distance(typed, squash(candidate)) }))
    .sort((a, b) => a.edits - b.edits);
  const tolerance = Math.max(typed.length < 4 ? 1 : 2, Math.floor(typed.length / 4));
  const isPart = (candidate: string) =>
    typed.length >= 4 &&
    (squash(candidate).includes(typed) ||
      (candidate.length >= 3 && typed.startsWith(squash(candidate))));
  const best =
    ranked.find(({ edits }) => edits <= tolerance) ??
    ranked.find(({ candidate }) => isPart(candidate));
  return best?.candidate;
}

export function didYouMean(word: string, candidates: readonly string[]): string {
  const suggestion = closest(word, candidates);
  return suggestion === undefined ? "" : `; did you mean ${quote(suggestion)}?`;
}

/** One word of a POSIX shell command. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : shellQuoted(text);
}

/** The same, in quotes even where it is plain, so that no shell takes it for a keyword or an assignment. */
export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
