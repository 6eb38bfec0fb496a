import type { ValidateFunction } from "ajv";
import { pathOf } from "../document/check.js";
import type { Field } from "../document/field.js";
import { childOf } from "../document/node.js";
import { messageOf } from "../finding/error.js";
import type { Fault } from "../finding/finding.js";
import { quote } from "../finding/words.js";
import type { CheckSettings } from "../generated/types.js";
import { type Config, rejectConfig } from "../registry/config.js";
import { resolvedTemplate } from "../registry/resolved.js";
import type { Template } from "../registry/template.js";
import type { Rule } from "./rule.js";
import { RULES } from "./rules/index.js";

/** The config's `checks` as rules. They are data: nothing from the repository is ever run. */
export async function ownChecks(config: Config): Promise<Rule[]> {
  const checks = config.settings.get("checks").givenItems();
  if (checks.length === 0) return [];
  // Most configs have no checks, and so need not load a schema compiler.
  const ajv = (await import("./schema-compiler.js")).schemaCompiler();

  const faults: Fault[] = [];
  const rules = new Map<string, Rule>();
  for (const check of checks) {
    const { id, schema } = check.value;
    try {
      if (rules.has(id)) throw new Error("its id is used twice");
      if (RULES.some((rule) => rule.id === id)) throw new Error("a built-in rule has its id");
      if ("$async" in schema) throw new Error("$async is not supported");
      rules.set(id, { ...ruleOf(check.value, check, ajv.compile(schema)), definedIn: config });
    } catch (error) {
      faults.push({
        at: check.get("id").place,
        message: `the check ${quote(id)} cannot be used: ${messageOf(error)}`,
      });
    }
  }
  rejectConfig(faults);
  return [...rules.values()];
}

function ruleOf(
  { id, message }: CheckSettings,
  check: Field<CheckSettings>,
  matches: ValidateFunction,
): Rule {
  return {
    id,
    category: "form",
    severity: "error",
    summary: message,
    why: `It is one of your own checks, in ${check.place.file.label}.`,
    help: message,
    *template(template) {
      const resolved = resolvedTemplate(template);
      const error = resolved && !matches(resolved) ? matches.errors?.at(-1) : undefined;
      if (!error) return;
      const path = pathOf(error);
      yield {
        at: nearestPlace(template, path),
        message,
        help: `The check says: ${path.join(".") || "the template"} ${error.message}.`,
        related: [{ at: check.get("id").place, message: "the check" }],
      };
    },
  };
}

/** A default has no place of its own, so the place is that of the nearest value that is written. */
function nearestPlace({ fields }: Template, path: readonly string[]) {
  let [node, place] = [fields.node, fields.key];
  for (const step of path) {
    node = childOf(node, step);
    place = node?.place ?? place;
  }
  return place;
}
