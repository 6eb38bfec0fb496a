import subset from "semver/ranges/subset.js";
import validRange from "semver/ranges/valid.js";
import { excess, excessName } from "../../envelope/envelope.js";
import { type Grant, parseGrant } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Template } from "../../registry/template.js";

/** What a task needs, as the caller writes it. */
export interface StatedNeeds {
  /** Each is `name` or `name@range`. */
  readonly tools?: readonly string[];
  readonly egress?: readonly string[];
  /** Each is `METHOD:HOST/PATH`. */
  readonly requests?: readonly string[];
  /** Each is `NAME`, to read it, or `NAME@HOST[/HEADER]`, only to use it there. */
  readonly secrets?: readonly string[];
  readonly timeoutSeconds?: number;
}

export interface Needs {
  readonly grants: readonly Grant[];
  readonly tools: readonly {
    readonly text: string;
    readonly name: string;
    readonly range?: string;
  }[];
  readonly timeoutSeconds?: number;
}

/** Undefined when nothing is stated. */
export function parseNeeds({
  tools = [],
  egress = [],
  requests = [],
  secrets = [],
  timeoutSeconds,
}: StatedNeeds): Needs | undefined {
  const grants = [
    ...egress.map((host) => grantOf("egress", host)),
    ...requests.map((rule) => grantOf("request", rule)),
    ...secrets.map((name) => grantOf(name.includes("@") ? "broker" : "secret", name)),
  ];
  if (tools.length + grants.length === 0 && timeoutSeconds === undefined) return undefined;
  return { grants, tools: tools.map(toolOf), timeoutSeconds };
}

function grantOf(kind: "egress" | "request" | "secret" | "broker", text: string): Grant {
  const grant = parseGrant(`${kind}:${text}`);
  if (!(grant instanceof Invalid)) return grant;
  // What is no secret's name may be its value.
  throw new SandpactError(
    "usage",
    kind === "secret" || kind === "broker"
      ? "--secret takes a variable's name, or NAME@HOST[/HEADER]"
      : `--${kind} ${quote(text)} ${grant.reason}`,
  );
}

function toolOf(text: string): Needs["tools"][number] {
  const [, name, range] = /^(.[^@]*)(?:@(.+))?$/.exec(text) ?? [];
  if (name && (range === undefined || validRange(range))) return { text, name, range };
  throw new SandpactError("usage", `--tool takes NAME or NAME@RANGE, not ${quote(text)}`);
}

export const lifetimeOf = ({ fields }: Template) =>
  fields.get("compute").get("timeoutSeconds").value ?? 0;

export function unmetNeeds({ grants, tools, timeoutSeconds }: Needs, template: Template): string[] {
  // An accepted gap counts as a grant, since it may let anything through. But it promises nothing.
  const bound = {
    grants: grantsOf(template.requested),
    limits: timeoutSeconds ? { timeoutSeconds: lifetimeOf(template) } : {},
  };
  // An optional tool is no promise.
  const promised = (template.fields.get("preinstalledTools").value ?? []).filter(
    ({ required }) => required !== false,
  );
  const missing = tools.filter(
    ({ name, range }) =>
      !promised.some(
        (tool) => tool.name === name && (!range || subset(tool.version || "*", range)),
      ),
  );
  return [
    ...excess({ grants, limits: { timeoutSeconds } }, bound).map(excessName),
    ...missing.map(({ text }) => `tool:${text}`),
  ];
}
