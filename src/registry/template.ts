import type { Field } from "../document/field.js";
import type { FoundSecret } from "../document/mask-document.js";
import type { Problem } from "../document/problem.js";
import type { Fault } from "../finding/finding.js";
import type { Place, SourceFile } from "../finding/place.js";
import type { TemplateFile, TrustEnvelope } from "../generated/types.js";
import type { Entry, Tree } from "../source/tree.js";
import { type Access, readAccess } from "./access.js";
import type { Gate } from "./gate.js";
import type { TemplateFolder } from "./layout.js";

/** A template folder as it is written, before anything is inherited. */
export interface TemplateSource {
  readonly folder: TemplateFolder;
  readonly entries: readonly Entry[];
  /** The names of its template files. There should be one. */
  readonly fileNames: readonly string[];
  /** The template file, or the folder when there is none. */
  readonly file: SourceFile;
  readonly fields: Field<TemplateFile>;
  readonly problems: readonly Problem[];
  readonly secrets: readonly FoundSecret[];
}

export interface Template extends TemplateSource, Access {
  readonly envelope: Field<TrustEnvelope>;
  /** Where it was read, and so where the files that it names are. */
  readonly home: { readonly tree: Tree; readonly root: string };
  readonly parent?: Template;
  /** Why its `extends` cannot be followed. */
  readonly parentFault?: Fault;
  readonly gate?: Gate;
  /** `--runtime` has moved it, so no file beside it was written for the runtime that it now names. */
  readonly isMoved?: boolean;
}

/** The template with other fields, and all that follows from them. */
export function withFields(
  template: Omit<Template, keyof Access | "envelope">,
  fields: Field<TemplateFile>,
): Template {
  const envelope = fields.get("trustEnvelope");
  return { ...template, fields, envelope, ...readAccess(fields) };
}

/** The template and its parents, the nearest first. */
export function* lineage(template: Template): Generator<Template> {
  for (let current: Template | undefined = template; current; current = current.parent)
    yield current;
}

export function isInherited(template: Template, { file }: Place): boolean {
  if (file === template.file) return false;
  for (const ancestor of lineage(template)) if (ancestor.file === file) return true;
  return false;
}
