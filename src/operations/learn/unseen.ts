import type { Bound } from "../../envelope/bound.js";
import { ALL } from "../../envelope/capabilities.js";
import { Invalid } from "../../envelope/invalid.js";
import type { MountEntry, TemplateFile, TrustEnvelope } from "../../generated/types.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Template } from "../../registry/template.js";
import { unlessEmpty } from "./network.js";

/** No record shows whether these were used. Each stays if the runs had it, which `had` says. */
export function unseenFields(source: Template, had: Bound): TrustEnvelope {
  const written: TrustEnvelope = source.envelope.unmaskedValue ?? {};
  const { secretSlots, ingressPorts, acceptedGaps, allowRoot } = written;
  const caps = grantsOf(source.requested).flatMap((each) => (each.kind === "cap" ? each.name : []));
  const capAdd = [...new Set(caps)].filter((name) => had.covers({ kind: "cap", name }));
  return {
    secretSlots: secretSlots?.filter((name) => had.covers({ kind: "secret", name })),
    ingressPorts: ingressPorts?.filter((port) => had.covers({ kind: "ingress", name: `${port}` })),
    acceptedGaps: acceptedGaps?.filter(({ field }) => had.covers({ kind: "gap", name: field })),
    allowRoot: allowRoot && had.covers({ kind: "root" }),
    ...(caps.some((name) => !capAdd.includes(name)) && { capDrop: [ALL], capAdd }),
    ...(written.allowHostMounts && mountFields(source, written, had)),
  };
}

function mountFields(source: Template, written: TrustEnvelope, had: Bound): TrustEnvelope {
  // They are declared in this order.
  const entries = [...(written.readOnlyMounts ?? []), ...(written.writableMounts ?? [])];
  const kept: Record<"ro" | "rw", MountEntry[]> = { ro: [], rw: [] };
  for (const [index, { mode, path }] of source.mounts.entries()) {
    const entry = entries[index];
    if (entry === undefined || path instanceof Invalid) continue;
    if (had.covers({ kind: "mount", mode, path })) kept[mode].push(entry);
    else if (had.covers({ kind: "mount", mode: "ro", path }))
      kept.ro.push(typeof entry === "string" ? entry : { ...entry, readOnly: undefined });
  }
  return {
    allowHostMounts: kept.ro.length + kept.rw.length > 0,
    readOnlyMounts: unlessEmpty(kept.ro),
    writableMounts: unlessEmpty(kept.rw),
  };
}

export function hostTools(tools: TemplateFile["preinstalledTools"], had: Bound) {
  return tools?.filter(
    (tool) =>
      typeof tool === "string" || !tool.fromHost || had.covers({ kind: "tool", name: tool.name }),
  );
}
