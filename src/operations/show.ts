import { formatGrants } from "../envelope/grant.js";
import type { ShowReport } from "../generated/types.js";
import type { Options } from "../options.js";
import { findingsOf, refusal } from "../project/findings.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import { grantsOf } from "../registry/listed-grants.js";
import { resolvedTemplate } from "../registry/resolved.js";
import type { ResolvedTemplate } from "../resolved-template.js";

/** Shows any template that can be read in full, with its findings beside it. */
export async function show(
  reference: string,
  options: Options,
): Promise<ShowReport & { template: ResolvedTemplate }> {
  const selected = selectTemplate(locatorFor(options), reference);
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
