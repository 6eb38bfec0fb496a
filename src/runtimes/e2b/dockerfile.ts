import { posix } from "node:path";
import { decode } from "../../document/decode.js";
import { SandpactError } from "../../finding/error.js";
import { maskSecrets } from "../../finding/secrets.js";
import { listed, quote, shellQuoted } from "../../finding/words.js";
import { instructionsIn } from "../../native/docker/dockerfile.js";
import { splitOnce } from "../../native/docker/nodes.js";
import type { BuildContext } from "../../registry/build-context.js";

export type Step =
  | { readonly verb: "RUN" | "USER" | "WORKDIR"; readonly text: string }
  | { readonly verb: "ENV"; readonly values: Readonly<Record<string, string>> }
  | ({ readonly verb: "COPY"; readonly from: string; readonly to: string } & Ownership);

interface Ownership {
  readonly user: string;
  readonly mode?: number;
}

export interface Recipe {
  readonly base: string;
  readonly steps: readonly Step[];
  /** Where the image will differ from an engine's. */
  readonly notes: readonly string[];
}

type Sources = Pick<BuildContext, "dockerfile" | "files">;

const MOST_KIB = 256;
/** No sandbox uses these, on any runtime. */
const UNUSED = /^(?:CMD|ENTRYPOINT|EXPOSE|HEALTHCHECK|LABEL|MAINTAINER|STOPSIGNAL|VOLUME)$/;
const WORD = /(?:[^\s"']|"[^"]*"|'[^']*')+|["']/g;
const PIECE = /"([^"]*)"|'([^']*)'|[^"']+/g;
const VARIABLE = /\$(?:(\w+)|\{(\w+)\}|\{)/g;
/** The SDK's globs know more than Docker's, and with braces they reach outside the context. */
const FOREIGN_GLOB = /[{}()[\]\\]|\*\*/;

/**
 * A Dockerfile as E2B's steps. The SDK's `fromDockerfile` drops flags, keeps quotes in values, joins
 * the spaces in a command, makes ARG an ENV and starts CMD. Here all keeps its meaning, or is refused.
 */
export function recipeOf(context: Sources): Recipe {
  const { path, bytes } = context.dockerfile;
  const { text } = decode(bytes);
  const reader = new Reader(context, (reason, offset) => {
    const line = text.slice(0, offset).split("\n").length;
    return new SandpactError(
      "usage",
      `E2B cannot build ${quote(path)}, at line ${line}: ${maskSecrets(reason)}. Rewrite that, or build the image with an engine and name it in a FROM`,
    );
  });
  if (bytes.length > MOST_KIB * 1024) reader.refuse(`the file is larger than ${MOST_KIB} KiB`);
  for (const { verb, rest, offset } of instructionsIn(text)) reader.read(verb, rest, offset);
  return reader.recipe();
}

class Reader {
  #base?: string;
  #offset = 0;
  #workdir = "/";
  #lettersLeft = MOST_KIB * 1024;
  #args = new Map<string, string | undefined>();
  #argsBeforeFrom = new Map<string, string | undefined>();
  readonly #env = new Map<string, string>();
  readonly #unused = new Set<string>();
  readonly #steps: Step[] = [
    { verb: "USER", text: "root" },
    { verb: "WORKDIR", text: "/" },
  ];

  constructor(
    private readonly context: Sources,
    private readonly errorAt: (reason: string, offset: number) => Error,
  ) {}

  refuse(reason: string): never {
    throw this.errorAt(reason, this.#offset);
  }

  recipe(): Recipe {
    const names = listed([...this.#env.keys()]);
    const unused = listed([...this.#unused]);
    return {
      base: this.#base ?? this.refuse("there is no FROM"),
      // As the SDK ends a Dockerfile.
      steps: [
        ...this.#steps,
        { verb: "USER", text: "user" },
        { verb: "WORKDIR", text: "/home/user" },
      ],
      notes: [
        names && `On E2B, ENV holds only during the build: set ${names} in the template's env.`,
        unused && `E2B is not sent ${unused}, which no sandbox uses.`,
      ].filter(Boolean),
    };
  }

  read(verb: string, rest: string, offset: number): void {
    this.#offset = offset;
    if (verb === "FROM") this.#from(this.#words(rest));
    else if (verb === "ARG") this.#arg(this.#words(rest));
    else if (!this.#base) this.refuse(`${quote(verb)} comes before FROM`);
    else if (UNUSED.test(verb)) this.#unused.add(verb);
    else if (rest === "") this.refuse(`${quote(verb)} has no argument`);
    else if (rest.includes("\n")) this.refuse("it has no here-documents");
    else if (verb === "RUN") this.#run(rest);
    else if (verb === "ENV") this.#setEnv(rest);
    else if (verb === "COPY" || verb === "ADD") this.#copy(verb, rest);
    else if (verb === "USER") this.#user(this.#value(rest));
    else if (verb === "WORKDIR") this.#enter(this.#value(rest));
    else this.refuse(`it has no ${quote(verb)}`);
  }

  #from(words: readonly string[]): void {
    if (this.#base) this.refuse("it builds only one stage");
    const [image = ""] = words.filter((word) => word !== "--platform=linux/amd64");
    if (image.startsWith("--")) this.refuse("it builds only for linux/amd64");
    if (/^(?:scratch$|localhost[/:]|$)/.test(image))
      this.refuse("FROM must name an image that it can pull");
    this.#base = image;
    [this.#argsBeforeFrom, this.#args] = [this.#args, new Map()];
  }

  #arg(words: readonly string[]): void {
    for (const [name, value] of words.map((word) => splitOnce(word, "="))) {
      if (!/^[a-z_]\w*$/i.test(name)) this.refuse(`no shell variable can be named ${quote(name)}`);
      if (value === undefined && /^(?:TARGET|BUILD)(?:ARCH|OS|PLATFORM|VARIANT)$/.test(name))
        this.refuse(`it does not set ${name}`);
      this.#args.set(name, value ?? this.#args.get(name) ?? this.#argsBeforeFrom.get(name));
    }
  }

  #run(rest: string): void {
    if (rest.startsWith("--")) this.refuse(`its RUN has no ${quote(rest.split(/[=\s]/)[0] ?? "")}`);
    const exports = [...this.#args].flatMap(([name, value]) =>
      value === undefined || this.#env.has(name) ? [] : `export ${name}=${shellQuoted(value)}; `,
    );
    const text =
      this.#counted(exports.join("")) + (listIn(rest)?.map(shellQuoted).join(" ") ?? rest);
    this.#steps.push({ verb: "RUN", text });
  }

  #setEnv(rest: string): void {
    const [, name = "", value = ""] = /^([^\s=]+)\s+(.*)/.exec(rest) ?? [];
    const pairs = name
      ? [[name, this.#value(value, "PATH")] as const]
      : this.#words(rest, "PATH").map((word) => splitOnce(word, "="));
    const values = pairs.map(([name, value]) => {
      if (value === undefined) this.refuse(`ENV gives ${quote(name)} no value`);
      // Its server expands each value in a shell, which knows the image's PATH.
      if (/\$(?!\{PATH\})/.test(value)) this.refuse(`it would expand the $ in ${quote(name)}`);
      this.#env.set(name, value);
      return [name, value];
    });
    this.#steps.push({ verb: "ENV", values: Object.fromEntries(values) });
  }

  #copy(verb: string, rest: string): void {
    const [, flags = "", tail = ""] = /^((?:--\S+\s+)*)(.*)/.exec(rest) ?? [];
    const ownership = this.#ownership(verb, this.#words(flags));
    const sources = listIn(tail)?.map((word) => this.#expand(word)) ?? this.#words(tail);
    const target = sources.pop();
    if (!target || sources.length === 0) this.refuse(`${verb} needs a source and a target`);
    const slash = /(?:^|\/)\.?$/.test(target) ? "/" : "";
    const to = posix.join(posix.resolve(this.#workdir, target), slash);
    for (const source of sources) {
      if (verb === "ADD" && /:\/\/|^git@|[*?]|\.(?:tar|t?[gx]z|t?bz2?|zst)$/.test(source))
        this.refuse("its ADD only copies, and neither downloads nor unpacks");
      this.#steps.push({ verb: "COPY", from: this.#source(source), to, ...ownership });
    }
  }

  #ownership(verb: string, flags: readonly string[]): Ownership {
    // Left to itself, E2B gives the files to the current user.
    let ownership: Ownership = { user: "root" };
    for (const [name, value = ""] of flags.map((flag) => splitOnce(flag, "="))) {
      if (name === "--chown") ownership = { ...ownership, user: value };
      else if (name === "--chmod" && /^(?!0+$)[0-7]{3,4}$/.test(value))
        ownership = { ...ownership, mode: parseInt(value, 8) };
      else if (name !== "--link") this.refuse(`its ${verb} has no such ${quote(name)}`);
    }
    return ownership;
  }

  #source(written: string): string {
    const source = posix.join(".", written);
    if (source.split("/")[0] === "..") this.refuse(`${quote(written)} is outside the context`);
    if (FOREIGN_GLOB.test(source))
      this.refuse(`its SDK reads ${quote(written)} as another pattern`);
    // The SDK globs again by the name of each folder that matches, and its tar takes @NAME for an archive.
    const isPattern = /[*?]/.test(source);
    const odd = this.context.files.find(
      ({ path }) => path.startsWith("@") || (isPattern && FOREIGN_GLOB.test(posix.dirname(path))),
    );
    if (odd) this.refuse(`its SDK may take the name ${quote(odd.path)} for other files`);
    return source;
  }

  #user(name: string): void {
    if (/^\d+$|:/.test(name)) this.refuse("its USER takes only a name");
    this.#steps.push({ verb: "USER", text: name });
  }

  #enter(folder: string): void {
    this.#workdir = this.#counted(posix.resolve(this.#workdir, folder));
    this.#steps.push({ verb: "WORKDIR", text: this.#workdir });
  }

  #words(text: string, kept?: string): string[] {
    return (text.match(WORD) ?? []).map((word) => this.#value(word, kept));
  }

  /** Without its quotes, and with each variable filled in but the one that is `kept` for E2B. */
  #value(word: string, kept?: string): string {
    if (word.includes("\\")) this.refuse("only RUN may have a backslash within a line");
    if (word.replace(PIECE, "") !== "") this.refuse("a quote is not closed");
    return word.replace(
      PIECE,
      (bare, double, single) => single ?? this.#expand(double ?? bare, kept),
    );
  }

  #expand(text: string, kept?: string): string {
    return text.replace(VARIABLE, (_, bare, braced) => {
      const name = bare ?? braced ?? this.refuse("a variable may only be named, with no modifier");
      const value = this.#env.get(name) ?? this.#args.get(name);
      if (value !== undefined || this.#args.has(name)) return this.#counted(value ?? "");
      return name === kept ? `\${${name}}` : this.refuse(`no ARG or ENV above sets ${quote(name)}`);
    });
  }

  /** Values that refer to each other would otherwise double without end. */
  #counted(text: string): string {
    this.#lettersLeft -= text.length;
    return this.#lettersLeft < 0 ? this.refuse(`its variables grow past ${MOST_KIB} KiB`) : text;
  }
}

/** The words of an instruction in its JSON form. */
function listIn(text: string): string[] | undefined {
  try {
    const list = JSON.parse(text);
    return Array.isArray(list) && list.every((word) => typeof word === "string") ? list : undefined;
  } catch {
    return undefined;
  }
}
