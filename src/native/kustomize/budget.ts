import { MAX_DEPTH } from "../../document/limits.js";
import type { Node } from "../../document/node.js";
import type { Fault } from "../../finding/finding.js";
import type { Place } from "../../finding/place.js";
import { valuesIn } from "./nodes.js";

const MOST_RESOURCES = 5000;
const MOST_STEPS = 1_000_000;

/** Ends a build, and that of each overlay on it. */
export class Refusal extends Error {
  constructor(readonly fault: Fault) {
    super(fault.message);
  }
}

/** The work that one build may take. */
export class Budget {
  #steps = 0;

  spend(at: Place, steps: number): void {
    this.#steps += steps;
    if (this.#steps > MOST_STEPS) throw tooLarge(at, "takes over a million steps");
  }

  /** Spends a step on each value in a node. */
  weigh(node: Node, at: Place): void {
    for (const [, depth] of valuesIn(node)) {
      if (depth > MAX_DEPTH) throw tooLarge(at, `nests a value over ${MAX_DEPTH} deep`);
      this.spend(at, 1);
    }
  }
}

export function limitResources(at: Place, count: number): void {
  if (count > MOST_RESOURCES) throw tooLarge(at, "has over 5,000 resources");
}

function tooLarge(at: Place, how: string): Refusal {
  const help = "Split it, or audit the output of `kustomize build`.";
  return new Refusal({ at, message: `the kustomization ${how}`, help });
}
