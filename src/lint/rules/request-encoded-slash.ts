import { Bound } from "../../envelope/bound.js";
import { formatGrant } from "../../envelope/grant.js";
import { quote } from "../../finding/words.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Rule } from "../rule.js";

export const requestEncodedSlash: Rule = {
  id: "request-encoded-slash",
  category: "access",
  severity: "warning",
  summary: "A path with an encoded slash is allowed as decoded too.",
  why: "A server may read %2F as a slash, so the proxy needs both readings allowed. With only one, the rule matches no request.",
  help: "List the path a second time, with / in place of each %2F.",

  *template({ requested }) {
    const encoded = requested.flatMap(({ grant, at }) =>
      grant.kind === "request" && grant.path.includes("%2F") ? { grant, at } : [],
    );
    if (encoded.length === 0) return;
    const allowed = new Bound(grantsOf(requested));
    for (const { grant, at } of encoded) {
      const path = grant.path.replaceAll("%2F", "/");
      if (allowed.covers({ ...grant, path })) continue;
      yield {
        at,
        subject: formatGrant(grant),
        message: `no ${grant.method} request matches this path until ${quote(path)} is allowed too`,
      };
    }
  },
};
