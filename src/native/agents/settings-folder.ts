import { join } from "node:path";
import { parseJson } from "../../document/json.js";
import type { MapNode, Node } from "../../document/node.js";
import { type Parser, parseDocument, readText } from "../../document/read.js";
import { parseToml } from "../../document/toml.js";
import { SourceFile, startOf } from "../../finding/place.js";
import { labelOf } from "../../source/tree.js";
import { Files } from "../docker/files.js";
import type { NativeFile, NativeSandbox, ReadContext } from "../sandbox.js";
import type { Setting } from "../setting.js";
import { AgentTally } from "./tally.js";

const noSettings = (file: SourceFile): MapNode => ({
  kind: "map",
  place: startOf(file),
  entries: new Map(),
});

/** The files of one tool in one project. Whichever of them is `asked` for, all are read. */
export class SettingsFolder {
  readonly tally: AgentTally;
  readonly files: Files;
  /** In the order of reading. The first speaks for those after it. */
  readonly #read: SourceFile[] = [];

  constructor(
    tool: string,
    readonly project: string,
    private readonly asked: string,
    context: ReadContext,
  ) {
    this.tally = new AgentTally(tool, project, context.root);
    this.files = new Files(context);
  }

  /** A file that git ignores is the user's own, unless it is the one that was asked for. */
  has(path: string): boolean {
    return path === this.asked || this.files.inputs.admits(path);
  }

  /** One of the project's own files. If it is missing or broken, it has no settings. */
  open(name: string, parser?: Parser): Setting {
    const path = join(this.project, name);
    if (!this.has(path)) {
      const label = labelOf(this.files.tree, this.asked);
      return this.tally.read(noSettings(this.#read[0] ?? new SourceFile(this.asked, label)));
    }
    const { file, root, problems } = this.parse(path, parser);
    this.add(file);
    this.files.problems.push(...problems);
    return this.tally.read(root);
  }

  /** To these tools a file with nothing in it is no fault. */
  parse(path: string, parser: Parser = path.endsWith(".toml") ? parseToml : parseJson) {
    const { file, root, problems } = parseDocument(
      readText(this.files.tree, path),
      (source, text, found) => parser(source, text, found) ?? noSettings(source),
    );
    const misshapen = isPlain(root)
      ? [{ at: root.place, message: "the file does not hold a map of settings" }]
      : [];
    const map = root.kind === "map" ? root : noSettings(file);
    return { file, root: map, problems: [...problems, ...misshapen] };
  }

  add(file: SourceFile): void {
    this.#read.push(file);
  }

  result(mentionsSandbox: boolean, more: Partial<NativeSandbox> = {}): NativeFile | undefined {
    const own = this.#read.findIndex(({ path }) => path === this.asked);
    const [first, file] = [this.#read[0], this.#read[own]];
    if (!first || !file) return undefined;
    const { problems, inputs } = this.files;
    for (const { path } of this.#read.slice(0, own)) inputs.add(path);
    // With its main file broken, the tool's defaults would be no true account.
    const isBroken = problems.some(({ at }) => at.file.path === first.path);
    return {
      file,
      sandboxes: isBroken
        ? []
        : [{ ...this.tally.sandbox(startOf(first), mentionsSandbox), ...more }],
      problems,
      parts: this.#read.slice(own + 1).map(({ path }) => path),
      inputs: inputs.all,
      isAgentSettings: true,
    };
  }
}

const isPlain = ({ kind }: Node) => kind === "list" || kind === "scalar";
