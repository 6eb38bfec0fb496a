import type { NetworkPolicyMatcher } from "@vercel/sandbox";
import { ALL_BELOW, type RequestRule, widerPaths } from "../../envelope/request.js";

// The patterns are RE2. Vercel does not say whether it decodes a path first, so they refuse both forms.

const DOT = "\\.|%2e";
const SPACE = " |%20";
/** What some servers fold into a dot, a slash, a backslash or a percent sign. */
const LOOK_ALIKES = [..."\u2024\u2025\u2026\ufe19\ufe30\ufe52\uff0e\uff0f\ufe68\uff3c\ufe6a\uff05"];

/** The paths that could lead a server outside a rule that they seem to match, by what is wrong. */
export const MISLEADING_PATHS: Readonly<Record<string, string>> = {
  "has a dot segment": `(?i)(?:/|%2f)(?:${SPACE})*(?:${DOT})(?:${DOT}|${SPACE})*(?:$|[/;?#]|%2[f3]|%3[bf])`,
  "has a backslash or a control character": "(?i)[\\\\\\x00-\\x1f\\x7f]|%(?:5c|[01]|7f)",
  "is encoded twice, or wrongly":
    "(?i)%(?:25[0-9a-fu%]|[0-9a-f]?(?:$|[^0-9a-f])|c[01]|e0%[89]|f0%8|f[5-9a-f])",
  "has a look-alike of a dot or a slash": `(?i)${LOOK_ALIKES.flatMap((each) => [each, encodeURI(each)]).join("|")}`,
};

export function matcherOf(path: string): NetworkPolicyMatcher {
  const isTree = path.endsWith(ALL_BELOW);
  if (!isTree && !path.includes("%")) return { exact: path };
  const text = (isTree ? path.slice(0, -ALL_BELOW.length) : path)
    .replace(/[\\^$.|?*+()[\]{}]/g, "\\$&")
    .replace(/%../g, (code) => code.replace(/[A-F]/g, (up) => `[${up}${up.toLowerCase()}]`));
  return { regex: `^${text}${isTree ? "(?:/|$)" : "$"}` };
}

/** The methods of each path. One with an encoded slash counts only where it is also allowed as decoded. */
export function methodsByPath(rules: readonly RequestRule[]): Map<string, string[]> {
  const granted = new Set(rules.map(({ method, path }) => `${method} ${path}`));
  const methods = new Map<string, string[]>();
  for (const { method, path } of rules) {
    const decoded = path.replaceAll("%2F", "/");
    if (widerPaths(decoded, Infinity).some((wider) => granted.has(`${method} ${wider}`)))
      methods.set(path, [...(methods.get(path) ?? []), method]);
  }
  return methods;
}
