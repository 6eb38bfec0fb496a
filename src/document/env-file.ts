export interface EnvVariable {
  readonly name: string;
  /** Undefined for a name alone, which takes the host's value. */
  readonly value: string | undefined;
  /** Compose replaces no variable in a value that has single quotes. */
  readonly isLiteral: boolean;
}

export interface EnvFile {
  /** In the file's order, up to the fault. */
  readonly variables: readonly EnvVariable[];
  /** No message quotes the file, since any of it may be a secret. */
  readonly fault?: { readonly offset: number; readonly message: string };
}

interface Dialect {
  /** The name, then the sign that a value follows. */
  readonly name: RegExp;
  readonly opensQuote?: RegExp;
  /** Its groups are the texts in double, single and other quotes. */
  readonly quoted?: RegExp;
  bare(text: string): string;
  double?(text: string): string;
  single?(text: string): string;
}

const BLANK = /[^\S\n]*(?:#.*)?(?:\n|$)/y;
const BARE = /[^\n]*/y;
const CONTROLS = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const COMPOSE_ESCAPES = new Map(Object.entries({ ...CONTROLS, $: "$$" }));

const DIALECTS = {
  /** What `run --env-file` takes. A name alone is refused: it may be a line of a secret. */
  sandpact: {
    name: /[^\S\n]*(?:export[ \t]+)?([\w.-]+)[ \t]*(=)/y,
    opensQuote: /[ \t]*(?=["'`])/y,
    quoted: /"((?:\\.|[^"\\])*)"|'([^']*)'|`([^`]*)`/sy,
    bare: (text) => text.replace(/\s#.*/s, "").trim(),
    double: (text) => text.replace(/\\([n"\\])/g, (_, letter) => (letter === "n" ? "\n" : letter)),
  },
  compose: {
    name: /[^\S\n]*(?:export[ \t]+)?([\p{L}\p{N}_.[\]-]+)[ \t]*(?:([=:])|(?=\n|$))/uy,
    opensQuote: /[ \t]*(?=["'])/y,
    quoted: /"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'/sy,
    bare: (text) => text.trim().replace(/ #.*/s, "").trim(),
    double: (text) =>
      text.replace(/\\(?:0([0-3][0-7]{2})|([abfnrtv$"\\]))/g, (_, octal, letter) =>
        octal
          ? String.fromCharCode(Number.parseInt(octal, 8))
          : (COMPOSE_ESCAPES.get(letter) ?? letter),
      ),
    single: (text) => text.replaceAll("\\'", "'"),
  },
  /** What `docker run --env-file` takes: a value is the rest of its line. */
  docker: { name: /[^\S\n]*([^\s=]+)(?:(=)|(?=\n|$))/y, bare: (text) => text },
} satisfies Record<string, Dialect>;

export type EnvDialect = keyof typeof DIALECTS;

/**
 * Reads NAME=value lines. Node's own reader cuts a value at any `#` and loses the line after a bad
 * one, both in silence.
 */
export function parseEnvFile(text: string, kind: EnvDialect): EnvFile {
  const dialect: Dialect = DIALECTS[kind];
  const variables: EnvVariable[] = [];
  let at = 0;
  const failed = (message: string) => ({ variables, fault: { offset: at, message } });

  function take(pattern: RegExp | undefined): RegExpExecArray | null {
    if (!pattern) return null;
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  }

  /** A text in place of a value says what is wrong. */
  function takeValue(): Omit<EnvVariable, "name"> | string {
    if (!take(dialect.opensQuote))
      return { value: dialect.bare(take(BARE)?.[0] ?? ""), isLiteral: false };
    const [whole, double, single, other = ""] = take(dialect.quoted) ?? [];
    if (!whole) return "the quote is never closed";
    if (!take(BLANK)) return "there is text after the closing quote";
    if (double !== undefined) return { value: dialect.double?.(double), isLiteral: false };
    return { value: dialect.single?.(single ?? other) ?? single ?? other, isLiteral: true };
  }

  while (at < text.length) {
    if (take(BLANK)) continue;
    const [, name, sign] = take(dialect.name) ?? [];
    if (!name) return failed("expected NAME=value; a value of several lines needs quotes");
    const taken = sign ? takeValue() : { value: undefined, isLiteral: false };
    if (typeof taken === "string") return failed(taken);
    variables.push({ name, ...taken });
  }
  return { variables };
}
