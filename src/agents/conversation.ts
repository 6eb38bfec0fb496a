import { lstatSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import AGENT_HOME from "../../guest/agent-home.sh?raw";
import { replaceFile } from "../host/write.js";
import { labelOf } from "../source/tree.js";
import type { Scene } from "../workspace/job.js";
import { textOf } from "../workspace/names.js";
import type { Secrets } from "../workspace/runs/secrets.js";
import { downloadText, inGuest } from "../workspace/transport.js";
import { upload } from "../workspace/upload.js";
import type { Agent, Launch } from "./agent.js";
import { parseLine } from "./json.js";

/** The text of each of an agent's transcripts, by its path in the agent's own folder. */
export type Conversation = ReadonlyMap<string, string>;

/** In a run's folder. */
const FOLDER = "conversation";
const [MOST_MIB, MOST_FILES] = [64, 200];
/** No name starts with a dot, so none leads elsewhere. */
const PATH = /^(?:[\w-][\w.-]{0,254}\/){1,8}[\w-][\w.-]{0,200}\.jsonl$/;

export function savedConversation(runFolder: string): Conversation {
  const folder = join(runFolder, FOLDER);
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return new Map();
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => labelOf({ cwd: folder }, join(parentPath, name)))
    .filter((path) => PATH.test(path));
  return new Map(paths.map((path) => [path, readFileSync(join(folder, path), "utf8")]));
}

export function saveConversation({ folder, journal }: Scene, conversation: Conversation): void {
  if (!folder) return;
  for (const [path, text] of conversation) {
    const file = join(folder, FOLDER, path);
    mkdirSync(dirname(file), { recursive: true });
    replaceFile(file, masked(text, journal.secrets), 0o600);
  }
}

/** A tool's arguments are JSON within JSON, where a value is escaped twice. */
function masked(text: string, { isEmpty, mask }: Secrets): string {
  if (isEmpty) return text;
  const lines = text.split("\n").map((line) => {
    const fields = parseLine(line);
    if (!fields) return line;
    const hidden = JSON.stringify(fields, (_, value) =>
      typeof value === "string" ? mask(value) : value,
    );
    return hidden === JSON.stringify(fields) ? line : hidden;
  });
  return mask(lines.join("\n"));
}

/** An agent's own folder, in the sandbox. */
export class AgentHome {
  /** Conversations that the image or a mount brought. */
  #foreign = new Set<string>();

  constructor(
    private readonly agent: Agent,
    private readonly scene: Scene,
  ) {}

  async furnish(
    earlier?: { folder: string; conversation: Conversation },
    answers?: Launch["answers"],
  ) {
    const { execPlain } = this.scene;
    const { home, paths } = await this.#list("prepare the agent's folder");
    this.#foreign = new Set(paths.filter((path) => !earlier?.conversation.has(path)));
    if (earlier) {
      const from = join(earlier.folder, FOLDER);
      await upload(execPlain, { from, paths: [...earlier.conversation.keys()], to: home });
    }
    if (answers) {
      await inGuest(execPlain, {
        purpose: "answer the agent's first questions",
        text: AGENT_HOME,
        args: ["answer", this.agent.home.variable, answers.name],
        input: Buffer.from(answers.text),
      });
    }
  }

  /** It throws if that is past the limits. */
  async conversation(): Promise<Conversation> {
    const purpose = "keep the agent's conversation";
    const past = (limit: string) => new Error(`could not ${purpose}: it is over ${limit}`);
    const { home, paths } = await this.#list(purpose);
    const own = paths.filter((path) => !this.#foreign.has(path));
    if (own.length > MOST_FILES) throw past(`${MOST_FILES} files`);
    const conversation = new Map<string, string>();
    let room = MOST_MIB * 2 ** 20;
    for (const path of own) {
      const args = [`${room + 1}`, `${home}/${path}`];
      const raw = await this.#printed({ purpose, text: 'head -c "$1" <"$2"', args });
      room -= raw.length;
      if (room < 0) throw past(`${MOST_MIB} MiB`);
      // An agent that was killed may have left half a line, and would write on after it.
      conversation.set(
        path,
        Buffer.from(raw.slice(0, raw.lastIndexOf("\n") + 1), "latin1").toString(),
      );
    }
    return conversation;
  }

  async #list(purpose: string) {
    const { home, transcripts } = this.agent;
    const args = ["list", home.variable, home.name, ...transcripts];
    const [first = "", ...paths] = (await this.#printed({ purpose, text: AGENT_HOME, args })).split(
      "\n",
    );
    const { mask } = this.scene.journal.secrets;
    return {
      home: textOf(first),
      paths: paths.filter((path) => PATH.test(path) && mask(path) === path),
    };
  }

  #printed(script: Parameters<typeof downloadText>[1]): Promise<string> {
    const { execPlain, workspace } = this.scene;
    return downloadText({ exec: execPlain, carriesBytes: workspace.carriesBytes }, script);
  }
}
