import { checkSchema } from "../document/check.js";
import { maskDocument } from "../document/mask-document.js";
import type { MapNode, Node } from "../document/node.js";
import { parseDocument } from "../document/read.js";
import { SandpactError } from "../finding/error.js";
import { type Place, SourceFile } from "../finding/place.js";
import { maskSecrets } from "../finding/secrets.js";
import { quote } from "../finding/words.js";
import * as templateFormat from "../generated/template.js";
import { merge } from "./inherit.js";
import { type Template, withFields } from "./template.js";

/** Of set-up only the hosts: `excess` could not say whether another script is narrower. */
const SETTABLE = /^(compute|trustEnvelope|setup(?=\.allowedEgressDomains$))\.([^.]+)$/;

/** Turning a switch off empties its lists, which the caller would otherwise have to spell out. */
const LISTS_BEHIND: Readonly<Record<string, readonly string[]>> = {
  allowNetworkEgress: ["allowedEgressDomains", "allowedRequests", "brokeredSecrets"],
  allowHostMounts: ["readOnlyMounts", "writableMounts"],
};

/** The template with each `path=value` applied. Whether that narrows it is for the caller to ask. */
export function overridden(template: Template, settings: readonly string[]): Template {
  let root = template.fields.node;
  const problems = [...template.problems];
  const secrets = [...template.secrets];
  for (const [index, setting] of settings.entries()) {
    const { section, name, document } = parseSetting(setting, index);
    const { place } = document.root;
    const change = mapOf(section, mapOf(name, document.root, place), place);
    // Only its place in the template shows that a value is a slot that was filled in.
    const masked = maskDocument(document.file, change);
    root = merge(root, masked.root ?? change);
    const isOff = checkSchema(root, templateFormat)
      .fields.get("trustEnvelope")
      .entries()
      .some(([key, field]) => key === name && field.value === false);
    for (const list of isOff ? (LISTS_BEHIND[name] ?? []) : []) {
      root = merge(
        root,
        mapOf(section, mapOf(list, { kind: "list", place, items: [] }, place), place),
      );
    }
    problems.push(...document.problems);
    secrets.push(...document.secrets, ...masked.secrets);
  }
  if (!root || settings.length === 0) return template;
  // Merging took the place of the last setting for the maps that it went through.
  const checked = checkSchema({ ...root, place: template.fields.place }, templateFormat);
  return withFields(
    { ...template, secrets, problems: [...problems, ...checked.problems] },
    checked.fields,
  );
}

function parseSetting(setting: string, index: number) {
  const [path = "", ...rest] = setting.split("=");
  const [, section, name] = SETTABLE.exec(path.trim()) ?? [];
  const value = rest.join("=");
  if (!section || !name || value.trim() === "") {
    const expected =
      "compute.FIELD=VALUE, trustEnvelope.FIELD=VALUE or setup.allowedEgressDomains=VALUE, with a list written whole, as [a, b] or []";
    throw new SandpactError(
      "usage",
      `--set takes ${expected}; ${quote(maskSecrets(path))} is not that`,
    );
  }
  const file = new SourceFile(`--set ${index}`, `--set ${section}.${name}`, value);
  return { section, name, document: parseDocument({ file }, "yaml") };
}

function mapOf(name: string, node: Node, place: Place): MapNode {
  return { kind: "map", place, entries: new Map([[name, { key: place, node }]]) };
}
