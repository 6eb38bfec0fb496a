/**
 * Text with its variables replaced as far as the files can tell. One of the host's takes its value
 * in a tracked env file, or its default, or else is left as `${NAME}`, which holds no colon or comma to mislead a later split.
 */
export interface Expanded {
  readonly text: string;
  /** The host's variables that it depends on. */
  readonly variables: readonly string[];
  /** Those of them that took such a value, which the host may override. */
  readonly defaulted: readonly string[];
}

export type Expand = (text: string) => Expanded;

/** What an env file gives a variable. A secret has no text, so that nothing can print it. */
export type FileValue = Omit<Expanded, "text"> & { readonly text?: string };

export type Lookup = (name: string) => FileValue | undefined;

interface Reference {
  readonly name: string;
  readonly operator: string;
  /** How long the two lists were before its default. */
  readonly marks: readonly [variables: number, defaulted: number];
}

/** Values that refer to each other would otherwise double without end. Past these, they are unknown. */
const MOST_TEXT_FROM_FILES = 4096;
const MOST_VARIABLES_FROM_FILES = 64;

/** Host paths know these as `~`. */
const HOMES = ["HOME", "USERPROFILE"];

class Expansion {
  readonly variables: string[] = [];
  readonly defaulted: string[] = [];

  #textLeft = MOST_TEXT_FROM_FILES;

  constructor(private readonly takesAlternatives = false) {}

  hostVariable(name: string, fallback?: string): string {
    if (HOMES.includes(name)) return `\${${name}}`;
    return fallback === undefined ? this.#unknown(name) : this.#took(name, fallback);
  }

  refer(name: string, operator: string): Reference {
    return { name, operator, marks: [this.variables.length, this.defaulted.length] };
  }

  composeVariable(lookup: Lookup, { name, operator, marks }: Reference, inside: string): string {
    // Every host sets HOME, and the host comes before any file.
    const value = name === "HOME" ? undefined : lookup(name);
    if (!value) return this.hostVariable(name, this.#fallback(operator, inside));
    const isSet = value.text !== "" || !operator.startsWith(":");
    if (operator.endsWith(isSet ? "+" : "-")) return this.#took(name, inside);
    // The default is not used, and so neither are the variables in it.
    [this.variables.length, this.defaulted.length] = marks;
    const fits = this.variables.length + value.variables.length < MOST_VARIABLES_FROM_FILES;
    if (fits) this.variables.push(...value.variables);
    this.#textLeft -= value.text?.length ?? 0;
    if (!fits || value.text === undefined || this.#textLeft < 0) return this.#unknown(name);
    this.defaulted.push(...value.defaulted);
    return this.#took(name, value.text);
  }

  #fallback(operator: string, inside: string): string | undefined {
    if (operator.endsWith("+")) return this.takesAlternatives ? inside : "";
    return operator.endsWith("-") ? inside : undefined;
  }

  #unknown(name: string): string {
    this.variables.push(name);
    return `\${${name}}`;
  }

  #took(name: string, text: string): string {
    this.variables.push(name);
    this.defaulted.push(name);
    return text;
  }

  of(text: string): Expanded {
    return { text, variables: this.variables, defaulted: this.defaulted };
  }
}

export function devcontainerVariables(known: ReadonlyMap<string, string>): Expand {
  return (text) => {
    const expansion = new Expansion();
    const replaced = text.replace(/\$\{([^{}]*)\}/g, (whole, inside: string) => {
      // The CLI ends a default at its next colon.
      const [kind = "", name, fallback] = inside.split(":");
      if (name !== undefined && (kind === "localEnv" || kind === "env"))
        return expansion.hostVariable(name, fallback);
      return known.get(kind) ?? whole;
    });
    return expansion.of(replaced);
  };
}

const COMPOSE_TOKEN = /\$\$|\$([A-Za-z_]\w*)|\$\{(\w+)(:?[-+?])?|\}|[^$}]+|\$/g;

/** Compose's `${NAME:-default}` and its kin, with what env files say of each variable. */
export function composeVariables(
  text: string,
  lookup: Lookup,
  /** Whether `${NAME:+text}` gives its text when no file sets NAME, as it would if the host did. */
  { takesAlternatives = true } = {},
): Expanded {
  const expansion = new Expansion(takesAlternatives);
  const open: (Reference & { before: string })[] = [];
  let done = "";
  for (const [token, bare, name, operator = ""] of text.matchAll(COMPOSE_TOKEN)) {
    const closed = token === "}" ? open.pop() : undefined;
    if (closed) done = closed.before + expansion.composeVariable(lookup, closed, done);
    else if (bare) done += expansion.composeVariable(lookup, expansion.refer(bare, ""), "");
    else if (name) {
      open.push({ ...expansion.refer(name, operator), before: done });
      done = "";
    } else done += token.replace("$$", "$");
  }
  return expansion.of(open.length > 0 ? text : done);
}
