import { dirname } from "node:path";
import type { Field, Given } from "../document/field.js";
import type { Fault } from "../finding/finding.js";
import type { WaiverSettings } from "../generated/types.js";
import { type Config, pathFrom } from "../registry/config.js";
import { hasExpired } from "../registry/gate.js";

/** A config's waivers that are in force, and which of them have hidden something. */
export class Waivers {
  readonly #byFile = new Map<string, Given<WaiverSettings>[]>();
  readonly #used = new Set<Field<WaiverSettings>>();

  constructor({ root, settings }: Config, today: string) {
    for (const waiver of settings.get("waivers").givenItems()) {
      if (hasExpired(waiver.value.expires, today)) continue;
      const path = pathFrom(root, waiver.value.file);
      this.#byFile.set(path, [...(this.#byFile.get(path) ?? []), waiver]);
    }
  }

  /** Whether a waiver covers the fault. Every one that does counts as used. */
  cover(rule: string, { at, subject }: Fault, sandbox?: string): boolean {
    const matching = (this.#byFile.get(at.file.path) ?? []).filter(
      ({ value }) =>
        value.rule === rule &&
        (value.subject === undefined || spellings(value.subject).includes(subject ?? "")) &&
        (value.sandbox ?? sandbox) === sandbox,
    );
    for (const waiver of matching) this.#used.add(waiver);
    return matching.length > 0;
  }

  /** A run over part of a root can call a waiver unused only if it checked that file's folder. */
  unused(checkedFolders: ReadonlySet<string> | "all"): Field<WaiverSettings>[] {
    return [...this.#byFile]
      .filter(([path]) => checkedFolders === "all" || checkedFolders.has(dirname(path)))
      .flatMap(([, waivers]) => waivers.filter((waiver) => !this.#used.has(waiver)));
  }
}

/** A recorded waiver may name a grant once for each container of a pod. */
function spellings(subject: string): string[] {
  return [subject, [...new Set(subject.split(", "))].join(", ")];
}
