import type { Grant } from "../../envelope/grant.js";
import { SandpactError } from "../../finding/error.js";
import { type Location, locate } from "../../finding/place.js";
import { forbidderOf } from "../../lint/ceilings.js";
import { Linter } from "../../lint/linter.js";
import { REFUSALS } from "../../lint/refusals.js";
import type { Rule } from "../../lint/rule.js";
import { gateImage } from "../../lint/rules/gate-image.js";
import { RULES } from "../../lint/rules/index.js";
import { rootOf } from "../../native/root.js";
import { unapproved } from "../../registry/approval.js";
import { type Gate, isInForce } from "../../registry/gate.js";
import { templateFolderAt } from "../../registry/layout.js";
import type { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { isInherited, type Template } from "../../registry/template.js";
import { watchedAt } from "../hook/index.js";

/** A built-in rule, or a check that the config over a file defines. */
export async function ruleOver(
  locator: Locator,
  path: string,
  id: string,
): Promise<{ rule: Rule; isBuiltIn: boolean } | undefined> {
  const builtIn = [...RULES, ...REFUSALS].find((rule) => rule.id === id);
  if (builtIn) return { rule: builtIn, isBuiltIn: true };
  const { tree } = locator;
  const [selection] = watchedAt(locator, path);
  const config = selection
    ? locator.configFor(selection.registry)
    : locator.configOver(path, rootOf(tree, path));
  const { rules } = await Linter.for(new Project(tree, config));
  const rule = rules.find((each) => each.id === id);
  return rule && { rule, isBuiltIn: false };
}

export interface Approval {
  readonly grant: Grant;
  readonly at: Location;
  readonly state:
    | "approved"
    | "forbidden"
    | "unlisted"
    | "other-image"
    | "expired"
    | "invalid"
    | "ungated"
    | "archived";
  readonly gate?: Gate;
}

/** Each grant that a template file or its newest gate names. An inherited one is at `extends`. */
export async function approvalsIn(locator: Locator, path: string): Promise<Approval[]> {
  try {
    const [selection] = watchedAt(locator, path);
    if (!selection?.folder) return [];
    const { registry, folder } = selection;
    const project = Project.around(locator.tree, locator.configFor(registry), registry);
    const linter = await Linter.for(project);
    const template = project.load(templateFolderAt(folder));
    const { gate, granted, fields } = template;
    const whyNone = whyNoApproval(template, linter);
    const unlisted = new Set(unapproved(template, linter.today));
    return [...granted, ...(gate?.listed ?? [])].flatMap((each) => {
      const at = isInherited(template, each.at) ? fields.get("extends").place : each.at;
      const own = unlisted.has(each) ? "unlisted" : "approved";
      const state = whyNone ?? (forbidderOf(each.grant, project.config) ? "forbidden" : own);
      return at.file.path === path ? { grant: each.grant, at: locate(at), state, gate } : [];
    });
  } catch (error) {
    // Without the config and its shared copy, nobody can say what approves.
    if (error instanceof SandpactError) return [];
    throw error;
  }
}

function whyNoApproval(template: Template, linter: Linter): Approval["state"] | undefined {
  const { folder, gate } = template;
  if (folder.archived) return "archived";
  if (!gate) return "ungated";
  if (gate.faults.length > 0) return "invalid";
  if (!isInForce(gate, linter.today)) return "expired";
  const hasOtherImage = linter.template(template).some(({ rule }) => rule === gateImage.id);
  return hasOtherImage ? "other-image" : undefined;
}
