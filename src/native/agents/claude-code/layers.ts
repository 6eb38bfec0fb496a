import { childOf, type Node } from "../../../document/node.js";
import type { Place } from "../../../finding/place.js";
import type { Setting } from "../../setting.js";
import { firstMisfit } from "../sandbox-runtime/shape.js";
import type { StrictJson } from "../sandbox-runtime/strict-json.js";
import type { Section } from "../sandbox-runtime/ways-out.js";
import type { AgentTally } from "../tally.js";
import { GUARD_HOOKS } from "./guard-hooks.js";
import { NOT_IN_A_PROJECT, ONLY_UNDER_COVERS, SETTINGS } from "./schema.js";

const ENCODINGS = ["UTF-8", "UTF-8 with a byte order mark", "UTF-16LE with a byte order mark"];

/** Settings files as Claude Code merges them: the last value wins, and lists unite. */
export class Layers implements Section {
  constructor(
    /** The weakest first. */
    readonly tops: readonly Setting[],
    readonly isManaged: boolean,
    /** Stands for a key that no file has. */
    private readonly absent: Setting,
  ) {}

  /** The key in each file that has it, whether it counts there or not. */
  written = (path: string): Setting[] =>
    this.tops.map((top) => top.get(...path.split("."))).filter(({ isGiven }) => isGiven);

  all = (path: string): Setting[] => (this.ignores(path) ? [] : this.written(path));

  value = (path: string): Setting => this.all(path).at(-1) ?? this.absent;

  items = (path: string): Setting[] => this.all(path).flatMap((list) => list.items());

  entries(path: string): Map<string, Setting> {
    return new Map(this.all(path).flatMap((map) => map.entries()));
  }

  ignores(path: string): boolean {
    if (this.isManaged) return false;
    if (!ONLY_UNDER_COVERS.includes(path)) return NOT_IN_A_PROJECT.includes(path);
    return this.value("sandbox.network.covers").written !== "everything";
  }

  get sandbox(): Section {
    return {
      value: (path) => this.value(`sandbox.${path}`),
      items: (path) => this.items(`sandbox.${path}`),
    };
  }
}

/** Whether Claude Code loads the file. One fault makes it drop all of it, which is remarked. */
export function isLoaded(tally: AgentTally, document: StrictJson): boolean {
  const fault = faultIn(tally, document);
  if (!fault) return true;
  tally.remarks.push({
    kind: "false-limit",
    at: fault.at,
    subject: "file",
    message: `Claude Code drops this whole file, and every limit in it, since ${fault.why}`,
    help: fault.help,
  });
  return false;
}

function faultIn(
  tally: AgentTally,
  { root, looseness, savedAs }: StrictJson,
): { at: Place; why: string; help: string } | undefined {
  if (!ENCODINGS.includes(savedAs))
    return { at: root.place, why: `it is saved as ${savedAs}`, help: "Save it as UTF-8." };
  if (looseness)
    return { at: looseness.at, why: `it has ${looseness.what}`, help: "Write plain JSON." };
  const top = tally.read(root);
  const { setting, fault } = firstMisfit(top, SETTINGS) ?? firstMisfit(top, GUARD_HOOKS) ?? {};
  const why = `${setting?.name || "it"} ${fault}`;
  return setting && { at: setting.place, why, help: "Correct the value, or remove the key." };
}

export const hasSandboxKey = (root: Node): boolean => childOf(root, "sandbox") !== undefined;
