import { splitOnce } from "./nodes.js";

/** A `RUN`, `COPY` or `ADD`, with its variables replaced as far as they are known. */
export interface Step {
  readonly verb: string;
  /** Its here-documents follow on lines of their own. */
  readonly text: string;
  readonly offset: number;
  /** The stage that it copies from. */
  readonly from?: Stage;
}

export interface Stage {
  /** The image that it, or the first of its ancestors, starts from. */
  readonly image: string;
  readonly parent?: Stage;
  readonly steps: Step[];
  user?: string;
}

/** Arguments that refer to each other would otherwise double without end. */
const LONGEST_REFERENCE = 300;
const MOST_TEXT_FILLED = 4 * 1024 * 1024;

const VARIABLE = /\$(?:(\w+)|\{(\w+)(?::?-([^{}]*))?\})/g;
const FROM_FLAG = /^--(?:mount=(?:.*,)?)?from=([^,]+)/;
const HERE_DOCUMENT = /(?<!<)<<-?["']?([A-Za-z_]\w*)/g;

/** What `ARG` and `ENV` have set so far. */
class Variables {
  readonly #values = new Map<string, string>();
  #left = MOST_TEXT_FILLED;

  constructor(private readonly given: ReadonlyMap<string, string>) {}

  expand(text: string): string {
    return text.replace(VARIABLE, (whole, bare, name, fallback) => {
      const value = this.#values.get(bare ?? name) || (fallback ?? whole);
      if (value.length > whole.length) this.#left -= value.length;
      return this.#left < 0 ? whole : value;
    });
  }

  fill(word: string): string {
    return this.expand(word.replace(/["']/g, "")).slice(0, LONGEST_REFERENCE);
  }

  declare(words: readonly string[]): void {
    for (const [key, value] of words.map((word) => splitOnce(word, "=")))
      this.#values.set(key, this.fill(this.given.get(key) ?? value ?? this.#values.get(key) ?? ""));
  }

  assign(words: readonly string[]): void {
    const pairs = words[0]?.includes("=") ? words : [words.slice(0, 2).join("=")];
    for (const [key, value] of pairs.map((word) => splitOnce(word, "=")))
      if (value !== undefined) this.#values.set(key, this.fill(value));
  }
}

/** The stage that a build ends with. */
export function finalStage(text: string, given: ReadonlyMap<string, string>, target?: string) {
  const variables = new Variables(given);
  const stages = new Map<string, Stage>();
  const named = (name = "") => stages.get(name.toLowerCase());
  let stage: Stage | undefined;
  for (const { verb, rest, offset } of instructionsIn(text)) {
    const words = rest.split(/\s+/);
    const [first = "", , name] = words.filter((word) => !word.startsWith("--"));
    switch (verb) {
      case "ARG":
        variables.declare(words);
        break;
      case "ENV":
        variables.assign(words);
        break;
      case "FROM": {
        const image = variables.fill(first);
        stage = { image, ...named(image), parent: named(image), steps: [] };
        if (name) stages.set(name.toLowerCase(), stage);
        break;
      }
      case "USER":
        if (stage) stage.user = variables.fill(first);
        break;
      case "RUN":
      case "COPY":
      case "ADD": {
        const from = named(/--from=(\S+)/.exec(rest)?.[1]);
        stage?.steps.push({ verb, text: variables.expand(rest), offset, from });
      }
    }
  }
  return named(target) ?? stage;
}

/** Something that a Dockerfile names, and where its instruction starts. */
export interface Named {
  readonly name: string;
  readonly offset: number;
}

/** The images that any stage starts from, copies from or mounts. */
export function imagesIn(text: string): Named[] {
  const variables = new Variables(new Map());
  const stages = new Set<string>();
  const images: Named[] = [];
  let count = 0;
  for (const { verb, rest, offset } of instructionsIn(text)) {
    const { flags, words } = partsOf(rest);
    // Only an argument above the first stage can be part of an image's name.
    if (verb === "ARG" && count === 0) variables.declare(words);
    const written =
      verb === "FROM"
        ? words.slice(0, 1)
        : flags.flatMap((flag) => FROM_FLAG.exec(flag)?.[1] ?? []);
    for (const name of written.map((word) => variables.fill(word)))
      if (name !== "scratch" && !stages.has(name.toLowerCase())) images.push({ name, offset });
    if (verb === "FROM") stages.add(String(count++)).add(words[2]?.toLowerCase() ?? "scratch");
  }
  return images;
}

/** The paths and globs that a build takes from its context. */
export function sourcesIn(text: string): string[] {
  const variables = new Variables(new Map());
  const sources: string[] = [];
  for (const { verb, rest } of instructionsIn(text)) {
    const { flags, words } = partsOf(rest);
    const own = flags.filter((flag) => !FROM_FLAG.test(flag));
    if (verb === "ARG") variables.declare(words);
    if (verb === "ENV") variables.assign(words);
    const isCopy = /^(?:COPY|ADD)$/.test(verb) && own.length === flags.length;
    for (const word of isCopy ? words.slice(0, -1) : own.flatMap(boundSource))
      sources.push(variables.fill(word));
  }
  return [...new Set(sources)].filter((source) => !/^(?:<<|git@|\w+:\/\/)/.test(source));
}

/** What `RUN --mount` binds, which by default is the whole context. */
function boundSource(flag: string): string[] {
  if (!flag.startsWith("--mount=") || /[=,]type=(?!bind\b)/.test(flag)) return [];
  return [/[=,](?:source|src)=([^,]+)/.exec(flag)?.[1] ?? "."];
}

/** An instruction's leading flags, and its other words, which may be written as a JSON list. */
function partsOf(rest: string): { flags: string[]; words: string[] } {
  const all = (rest.split("\n")[0] ?? "").match(/"[^"]*"|[^\s"]+(?:"[^"]*")?/g) ?? [];
  const start = all.findIndex((word) => !word.startsWith("--"));
  const [flags, words] = start < 0 ? [all, []] : [all.slice(0, start), all.slice(start)];
  const isList = words[0]?.startsWith("[");
  return { flags, words: isList ? (words.join(" ").match(/"[^"]*"/g) ?? []) : words };
}

export function* instructionsIn(text: string) {
  const lines = Array.from(text.matchAll(/^.*$/gm), ({ 0: line, index }) => ({ line, index }));
  const lastLine = new Map(lines.map(({ line }, number) => [line.trim(), number]));
  const continued = /^#\s*escape\s*=\s*`/im.test(text.slice(0, 256)) ? "`" : "\\";
  let next = 0;
  const take = () => lines[next++]?.line ?? "";
  // A comment or an empty line does not end a continued instruction.
  const skipComments = () => {
    while (/^\s*(?:#|$)/.test(lines[next]?.line ?? "end")) next++;
  };
  const hereDocument = (end = "") => {
    const body: string[] = [];
    while (next <= (lastLine.get(end) ?? -1) && body.at(-1)?.trim() !== end) body.push(take());
    return body;
  };
  for (skipComments(); next < lines.length; skipComments()) {
    const offset = lines[next]?.index ?? 0;
    let [joined, line] = ["", take().trimEnd()];
    for (; line.endsWith(continued); line = take().trimEnd()) {
      joined += line.slice(0, -1);
      skipComments();
    }
    const [, verb = "", head = ""] = /^(\S*)\s*(.*)/s.exec((joined + line).trim()) ?? [];
    const bodies = [...head.matchAll(HERE_DOCUMENT)].flatMap(([, end]) => hereDocument(end));
    yield { verb: verb.toUpperCase(), rest: [head, ...bodies].join("\n"), offset };
  }
}
