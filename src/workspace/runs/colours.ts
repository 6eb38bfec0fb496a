// A program such as grep colours a part of a value, and so splits it.
interface Span {
  readonly start: number;
  readonly end: number;
}

/** Also as JSON spells one, and one that the text ends in the middle of. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it reads a terminal's controls
const COLOUR = /(?:\x1b|\\{1,4}u001[bB])(?:\[[0-?]*(?:[@-~]|$)|\((?:B|$)|$)/g;

/** What `find` finds in the text, and in the text as a terminal would show it. */
export function throughColours(text: string, find: (text: string) => readonly Span[]): Span[] {
  const plain = text.replace(COLOUR, "");
  const hidden = plain.length < text.length ? find(plain) : [];
  if (hidden.length === 0) return [...find(text)];
  const places = new Uint32Array(plain.length);
  let [from, to] = [0, 0];
  const copyUntil = (end: number) => {
    while (from < end) places[to++] = from++;
  };
  for (const { index, 0: colour } of text.matchAll(COLOUR)) {
    copyUntil(index);
    from += colour.length;
  }
  copyUntil(text.length);
  const placed = hidden.map(({ start, end }) => ({
    start: places[start] ?? text.length,
    end: (places[end - 1] ?? text.length) + 1,
  }));
  return [...find(text), ...placed];
}
