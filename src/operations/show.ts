import { formatGrants } from "../envelope/grant.js";
import { isError } from "../finding/finding.js";
import type { ShowReport } from "../generated/types.js";
import type { Options } from "../options.js";
import { findingsOf, refusal } from "../project/findings.js";
import { locatorFor, type Selected, selectTemplate } from "../project/select.js";
import { grantsOf } from "../registry/listed-grants.js";
import { resolvedTemplate } from "../registry/resolved.js";
import type { NamedTemplate, ResolvedTemplate } from "../resolved-template.js";
import { planOf } from "../runtimes/planned.js";

/** Shows any template that can be read in full, with its findings beside it. */
export async function show(reference: string, options: Options) {
  return shown(selectTemplate(locatorFor(options), reference));
}

/** A template that has no error, whose `baseImage` always has a `source` to boot. */
export async function load(reference: string, options: Options) {
  const selected = selectTemplate(locatorFor(options), reference);
  const { file, template, grants, findings } = await shown(selected);
  if (findings.some(isError)) throw refusal(template.id, findings);
  const { baseImage, ...rest } = template;
  const image = baseImage && planOf(selected.template)?.spec.image;
  const named: NamedTemplate = image
    ? { ...template, baseImage: { ...baseImage, ...image } }
    : rest;
  return { file, template: named, grants };
}

async function shown(selected: Selected): Promise<ShowReport & { template: ResolvedTemplate }> {
  const { folder, file, granted } = selected.template;
  const findings = await findingsOf(selected);
  const template = resolvedTemplate(selected.template);
  if (!template) throw refusal(folder.id, findings);
  return {
    formatVersion: 1,
    file: file.label,
    template,
    grants: formatGrants(grantsOf(granted)),
    findings,
  };
}
