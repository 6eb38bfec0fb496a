import { Invalid } from "../../envelope/invalid.js";
import type { Host } from "../../envelope/target.js";
import { quote } from "../../finding/words.js";
import { readTargets } from "../../registry/access.js";
import type { Rule } from "../rule.js";
import { suffixKind } from "../shared-hosts.js";

export const refusalInvalidEntry: Rule = {
  id: "refusal-invalid-entry",
  category: "form",
  severity: "error",
  summary:
    "Each entry of `expectedRefusals` is a host, and none is a wildcard for hosts that anyone can register.",
  why: "A URL or a path matches no refusal. `*` or `*.com` makes an attempt to send data to a stranger look expected.",
  help: "Write each host as a run names it, or *.name, with an optional :PORT.",
  yieldsTo: ["secret-value"],

  *template({ fields }) {
    for (const { field, target } of readTargets(fields.get("expectedRefusals"))) {
      const reason = target instanceof Invalid ? target.reason : whyTooWide(target.host);
      if (reason)
        yield { at: field.place, subject: field.value, message: `${quote(field.value)} ${reason}` };
    }
  },
};

function whyTooWide(host: Host): string | undefined {
  if (host.kind === "anywhere") return "expects every host";
  if (host.kind === "range") return host.range.prefix === 0 ? "expects every address" : undefined;
  const isAnyones = host.kind === "subdomains" && suffixKind(host.name) === "registry";
  return isAnyones ? "expects names that anyone can register" : undefined;
}
