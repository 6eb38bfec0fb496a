import { Field } from "../document/field.js";
import { childOf, type MapEntry } from "../document/node.js";
import { SandpactError } from "../finding/error.js";
import { SourceFile } from "../finding/place.js";
import { didYouMean, listed, quote } from "../finding/words.js";
import type { RuntimeName } from "../generated/types.js";
import { withoutRuntimeSettings } from "../registry/inherit.js";
import { type Template, withFields } from "../registry/template.js";
import { RUNTIMES } from "../runtimes/index.js";
import { runtimeOf } from "../runtimes/planned.js";
import type { Runtime } from "../runtimes/runtime.js";

/** Those that run work and broker a key, as a coding agent needs. */
export const AGENT_RUNTIMES = (Object.keys(RUNTIMES) as RuntimeName[]).filter(
  (name) => RUNTIMES[name].takesWork && RUNTIMES[name].handles?.includes("broker"),
);

export function runtimeNamed(text: string): RuntimeName {
  const names = Object.keys(RUNTIMES) as RuntimeName[];
  const name = names.find((each) => each === text.trim().toLowerCase());
  if (name) return name;
  throw new SandpactError(
    "usage",
    `there is no runtime ${quote(text)}${didYouMean(text, names) || `; there are ${listed(names)}`}`,
  );
}

/**
 * The same envelope on another runtime, less all that was chosen for the first. It keeps its gate,
 * which is enough for probes, and never for real work.
 */
export function withRuntime(
  template: Template,
  runtime: RuntimeName,
): { template: Template; notes: string[] } {
  const { fields, envelope } = template;
  const original = fields.get("runtime").value;
  const stripped = fields.node && withoutRuntimeSettings(fields.node);
  if (runtime === original || stripped?.kind !== "map") return { template, notes: [] };

  const place = {
    file: new SourceFile("--runtime", "--runtime", runtime),
    start: 0,
    end: runtime.length,
  };
  const entries = new Map<string, MapEntry>(stripped.entries);
  entries.set("runtime", {
    key: place,
    node: { kind: "scalar", place, value: runtime, text: runtime },
  });

  const notes = [`It is written for ${original}, and its gate is for that runtime only.`];
  const image = childOf(fields.node, "baseImage");
  if (image && keepsImage(template, RUNTIMES[runtime])) {
    entries.set("baseImage", { key: fields.get("baseImage").key, node: image });
  } else if (image) {
    const { source, dockerfile } = fields.get("baseImage").value ?? {};
    const which = dockerfile ? `from ${dockerfile}` : source;
    notes.push(`The runtime's default image is used instead of the image ${which}.`);
  }
  if (fields.get("runtimeOptions").entries().length > 0)
    notes.push("Its runtimeOptions were dropped.");
  if (envelope.get("acceptedGaps").items().length > 0) notes.push("Its acceptedGaps were dropped.");
  const moved = withFields(template, new Field({ ...stripped, entries }, fields.key));
  return { template: { ...moved, isMoved: true }, notes };
}

/** A runtime that could boot what a Dockerfile builds keeps it, and its plan says who must build. */
function keepsImage(template: Template, { imageKind, builtImage }: Runtime): boolean {
  if (template.fields.get("baseImage").get("dockerfile").isGiven())
    return builtImage !== undefined || imageKind === "container";
  return imageKind !== "provider" && imageKind === runtimeOf(template)?.imageKind;
}
