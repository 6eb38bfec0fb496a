import { basename, dirname, join } from "node:path";
import type { Node } from "../../document/node.js";
import { type Container, type Origin, type Scope, settingOf } from "../docker/container.js";
import { passInText } from "../docker/environment.js";
import type { Files } from "../docker/files.js";
import { type Member, membersOf, textOf, valueAt } from "../docker/nodes.js";
import * as options from "../docker/options.js";
import { filesUnder } from "../walk.js";
import type { Config } from "./config.js";
import { readMetadata } from "./metadata.js";
import { type FeatureFacts, officialFeature } from "./official.js";

/** Applies each feature, and those that it depends on. */
export function readFeatures(container: Container, config: Config): void {
  const isHidden = basename(config.node.place.file.path).startsWith(".");
  config.files.inputs.add(join(config.folder, `${isHidden ? "." : ""}devcontainer-lock.json`));
  const lists = [valueAt(config.node, "features")];
  const seen = new Set<string>();
  for (const list of lists) {
    if (list && list.kind !== "map") container.misshapen(list, "features");
    for (const feature of membersOf(list)) {
      passInText(container, feature.node, "a feature's options", config.scope);
      if (!seen.has(feature.name))
        lists.push(valueAt(applyFeature(container, feature, config), "dependsOn"));
      seen.add(feature.name);
    }
  }
}

/** Gives a local feature's manifest. */
function applyFeature(
  container: Container,
  { name: id, key: at, node: chosen }: Member,
  { folder, files, scope }: Config,
): Node | undefined {
  const official = officialFeature(id);
  const origin = { at, cause: `through the ${official?.name ?? id} feature` };
  if (official?.name === "common-utils") addSudoer(container, chosen, origin);
  if (official) applyFacts(container, official.facts, origin, scope);
  else if (/^\.\.?[/\\]/.test(id)) {
    const path = join(files.locate(folder, id), "devcontainer-feature.json");
    if (files.has(path)) noteFiles(dirname(path), files);
    const manifest = files.has(path) ? files.parse(path, "json").root : undefined;
    if (manifest?.kind === "map") readMetadata(container, manifest, scope, origin.cause);
    else container.unresolved(id, origin, "its devcontainer-feature.json cannot be read");
    return manifest;
  } else container.unresolved(id, { at, cause: "through a feature that cannot be read offline" });
  return undefined;
}

/** The feature gives its user passwordless sudo. Unless it is told a name, that is whoever works inside. */
function addSudoer({ sudoers }: Container, chosen: Node, { at, cause }: Origin): void {
  const name = textOf(valueAt(chosen, "username")) ?? "automatic";
  if (name === "none") return;
  const origin = { at, cause: `${cause}'s passwordless sudo` };
  sudoers.allowAll(/^auto(?:matic)?$/.test(name) ? "ALL" : name, origin);
}

/** Its install script runs as root, and may use any file beside it. */
function noteFiles(folder: string, { tree, inputs }: Files): void {
  const search = { isWanted: () => true, allTracked: tree.isAllTracked ?? false };
  for (const { path } of filesUnder(tree, folder, search)) inputs.add(path);
}

function applyFacts(container: Container, facts: FeatureFacts, origin: Origin, scope: Scope): void {
  const each = (option: options.Option, values: readonly string[] = []) => {
    for (const value of values) option(container, settingOf(value, origin, scope));
  };
  if (facts.privileged) container.grant("host:privileged", origin);
  each(options.capAdd, facts.capAdd);
  each(options.securityOpt, facts.securityOpt);
  each(options.mount, facts.mounts);
}
