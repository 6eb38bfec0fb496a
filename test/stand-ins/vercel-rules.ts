// How Vercel's firewall treats a request, after its documentation and the types of @vercel/sandbox.
import type { NetworkPolicy, NetworkPolicyMatcher, NetworkPolicyRule } from "@vercel/sandbox";
import type { Handling } from "./shared/gateway.js";

interface Request {
  readonly method?: string;
  readonly url?: string;
  readonly headersDistinct: NodeJS.Dict<string[]>;
}

export function rulesFor(policy: NetworkPolicy, name: string): NetworkPolicyRule[] {
  if (typeof policy === "string" || Array.isArray(policy.allow)) return [];
  return policy.allow?.[name] ?? [];
}

function matches(matcher: NetworkPolicyMatcher = {}, text: string): boolean {
  const { exact, startsWith = "", regex = "" }: Record<string, string | undefined> = matcher;
  if (/\(\?<?[=!]|\\[1-9]/.test(regex.replaceAll("\\\\", ""))) throw new Error(`not RE2: ${regex}`);
  const pattern = new RegExp(regex.replace(/^\(\?i\)/, ""), regex.startsWith("(?i)") ? "i" : "");
  return (exact ?? text) === text && text.startsWith(startsWith) && pattern.test(text);
}

/** The first match decides, and a request with none passes. Whether a path is decoded first is not documented. */
export function handle(
  rules: readonly NetworkPolicyRule[],
  { method = "", url = "", headersDistinct }: Request,
  decodesPaths = false,
): Handling {
  const [sent = ""] = url.split("?");
  const path = decodesPaths ? decodeLeniently(sent) : sent;
  const rule = rules.find(
    ({ match = {} }) =>
      (match.method?.includes(method) ?? true) &&
      matches(match.path, path) &&
      (match.headers ?? []).every(({ key, value }) =>
        Object.entries(headersDistinct).some(
          ([name, values]) => matches(key, name) && values?.some((each) => matches(value, each)),
        ),
      ),
  );
  const transforms = rule?.transform?.map(({ headers }) => headers) ?? [];
  return rule?.response ?? { headers: Object.assign({}, ...transforms) };
}

const decodeLeniently = (path: string) =>
  path.replace(/(?:%[\da-f]{2})+/gi, (run) => String(Buffer.from(run.replaceAll("%", ""), "hex")));
