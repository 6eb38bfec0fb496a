import type { EnvVariable } from "../../document/env-file.js";
import { findAssignedSecrets, findSecrets, isSecretName } from "../../finding/secrets.js";
import type { Container } from "./container.js";
import { grantSecret } from "./environment.js";
import type { Files } from "./files.js";
import { locateSetting } from "./mounts.js";
import { composeVariables, type FileValue, type Lookup } from "./variables.js";

/** A secret may hold a `$`, or a line of its own, and what follows is then no name to print. */
const isSecretVariable = (name: string) => /^[A-Z][A-Z\d_]*$/.test(name) && isSecretName(name);

/** What compose takes from env files. `outer` was read before them, and wins. */
export function lookupIn(variables: readonly EnvVariable[], outer?: Lookup): Lookup {
  const own = new Map<string, FileValue>();
  const lookup: Lookup = (name) => outer?.(name) ?? own.get(name);
  for (const { name, value, isLiteral } of variables) {
    if (value === undefined) continue;
    const expanded = composeVariables(isLiteral ? "" : value, lookup, { takesAlternatives: false });
    const isSecret =
      isSecretName(name) || findSecrets(value).length + findAssignedSecrets(value).length > 0;
    if (isSecret)
      own.set(name, { variables: expanded.variables.filter(isSecretVariable), defaulted: [] });
    else own.set(name, isLiteral ? { ...expanded, text: value } : expanded);
  }
  return lookup;
}

/** Grants the host's secrets that a container's tracked env files pass on, by name or in a value. */
export function grantFromEnvFiles(container: Container, files: Files): void {
  for (const { setting, dialect } of container.envFiles) {
    const { variables = [] } =
      files.envFile(locateSetting(setting.text, setting, files), dialect) ?? {};
    const passed = variables.flatMap(({ name, value, isLiteral }) => {
      if (value === undefined) return name;
      const isExpanded = dialect === "compose" && !isLiteral && value.includes("$");
      return isExpanded ? setting.scope.expand(value, setting.at).variables : [];
    });
    for (const name of new Set(passed.filter(isSecretVariable)))
      grantSecret(container, name, setting);
  }
}
