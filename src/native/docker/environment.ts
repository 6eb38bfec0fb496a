import type { Node } from "../../document/node.js";
import { isSecretName } from "../../finding/secrets.js";
import type { Container, Origin, Scope } from "./container.js";
import { membersOf, splitOnce } from "./nodes.js";

/** Only variables' names are taken from a value, so it may be read unmasked. */
export function realText(node: Node): string | undefined {
  return node.kind === "scalar" && node.value !== null ? (node.unmasked ?? node.text) : undefined;
}

export function grantSecret(container: Container, name: string, origin: Origin): void {
  container.grant(`secret:${name.replace(/\W/g, "_").replace(/^(?=\d)/, "_")}`, origin);
}

/** Grants the host's secrets that a variable carries in. With no value, it is passed on as it is. */
function passVariable(
  container: Container,
  [name, value]: readonly [string, string?],
  origin: Origin,
  scope: Scope,
): void {
  const through = (text: string) => scope.expand(text, origin.at).variables;
  const sources = value === undefined ? [name, ...through(`$${name}`)] : through(value);
  const secrets = sources.filter(isSecretName);
  if (secrets.length === 0 && sources.length > 0 && isSecretName(name)) secrets.push(name);
  for (const secret of secrets) grantSecret(container, secret, origin);
}

export function passAssignment(container: Container, text: string, origin: Origin, scope: Scope) {
  const [name, value] = splitOnce(text, "=");
  if (/[$*]/.test(name))
    container.unresolved(`env:${name}`, origin, "the variable's name is not known");
  else passVariable(container, [name, value], origin, scope);
}

/** A map of variables, or a list of `NAME=value`. */
export function passEnvironment(container: Container, node: Node, key: string, scope: Scope): void {
  const cause = `through ${key}`;
  if (node.kind === "list") {
    for (const item of node.items)
      passAssignment(container, realText(item) ?? "", { at: item.place, cause }, scope);
  } else if (node.kind !== "map") container.misshapen(node, key);
  for (const { name, key: at, node: value } of membersOf(node)) {
    if (/[$*]/.test(name)) passAssignment(container, name, { at, cause }, scope);
    else passVariable(container, [name, realText(value)], { at, cause }, scope);
  }
}

/** A secret in a command's text is as readable inside as one in a variable. */
export function passInText(container: Container, node: Node, key: string, scope: Scope): void {
  const children = node.kind === "list" ? node.items : membersOf(node).map((each) => each.node);
  for (const child of children) passInText(container, child, key, scope);
  const origin = { at: node.place, cause: `through ${key}` };
  passVariable(container, ["", realText(node) ?? ""], origin, scope);
}
