import { dirname, join } from "node:path";
import type { Node } from "../../document/node.js";
import { maskAssignments, maskSecrets } from "../../finding/secrets.js";
import { DOT_ENV, variablesIn } from "../compose/dot-env.js";
import { Project } from "../compose/project.js";
import { readService, serviceSandbox } from "../compose/service.js";
import { startedServices } from "../compose/started.js";
import { withDefinition } from "../compose/storage.js";
import { Container, type Mount } from "../docker/container.js";
import { isPath } from "../docker/mount-spec.js";
import { itemsOf, membersOf, textOf, textsIn, valueAt } from "../docker/nodes.js";
import { sandboxOf } from "../docker/sandbox-of.js";
import type { Expand } from "../docker/variables.js";
import type { NativeSandbox } from "../sandbox.js";
import { type Config, withWorkspace } from "./config.js";
import { noteFalseLimits, readProperties } from "./properties.js";

/** A dev container that is a compose service, then the services that start beside it. */
export function readComposed(config: Config, layers: Node): NativeSandbox[] {
  const { node, files } = config;
  const project = projectOf(config, layers);
  const paths = layerPaths(project, layers, config);
  for (const path of paths) project.addLayer(path);

  const named = valueAt(node, "service");
  const name = textOf(named) ?? "";
  const services = startedServices(project, name, textsIn(valueAt(node, "runServices")));
  const main = services.find((service) => service.name === name);
  const container = new Container({ ...node.place, end: node.place.start + 1 });
  const baseImage = main && readService(container, main, project);
  if (!main) {
    const origin = { at: (named ?? layers).place, cause: "through service" };
    for (const gap of project.gaps) if (!gap.service) container.unresolved(gap.name, gap);
    if (container.granted.length === 0)
      container.unresolved(`service:${name}`, origin, "no compose file defines it");
  }

  const ownMounts = container.mounts.length;
  readProperties(container, config, baseImage);
  const folder = dirname(paths[0] ?? node.place.file.path);
  for (const mount of container.mounts.splice(ownMounts))
    container.mounts.push(withDefinition(asComposeVolume(container, mount, folder), project));
  noteIgnored(container, node);
  noteFalseLimits(container, config);

  const sidecars = services
    .filter((service) => service !== main)
    .map((service) => serviceSandbox(service, project, true));
  const identity = { runtime: "devcontainer", name: name || undefined } as const;
  return [{ ...sandboxOf(container, files, identity), ...project.lineageOf(name) }, ...sidecars];
}

/** With an empty list, the CLI gives compose the workspace's `.env` in place of the usual one. */
function projectOf({ workspace, files }: Config, layers: Node): Project {
  const dotEnv = join(workspace, DOT_ENV);
  const isGiven = itemsOf(layers).length === 0 && files.has(dotEnv);
  return new Project(files, isGiven ? () => variablesIn([dotEnv], files) : undefined, workspace);
}

function layerPaths(project: Project, layers: Node, config: Config): string[] {
  const { folder, workspace, files, scope } = config;
  const cause = "through dockerComposeFile";
  const items = itemsOf(layers);
  if (items.length === 0) {
    const why = "an empty list leaves the choice to the host's environment or .env";
    project.gaps.push({ at: layers.place, name: "COMPOSE_FILE", cause: `${cause}: ${why}` });
    const chosen = chosenByDotEnv(config);
    const expand: Expand = (text) => ({ text, variables: [], defaulted: [] });
    const origin = { at: layers.place, cause: "through COMPOSE_FILE in .env", expand };
    if (chosen) return chosen.flatMap((name) => project.find(name, workspace, origin) ?? []);
    const usual = ["docker-compose.yml", "docker-compose.override.yml"];
    return usual.map((name) => join(workspace, name)).filter((path) => files.has(path));
  }
  const expand: Expand = (text) => {
    const expanded = scope.expand(text, layers.place);
    return { ...expanded, text: withWorkspace(expanded.text, config) };
  };
  return items.flatMap((item) => {
    const reference = textOf(item) ?? "dockerComposeFile";
    return project.find(reference, folder, { at: item.place, cause, expand }) ?? [];
  });
}

/** The CLI takes the first such line as it stands, and knows neither quotes nor another separator. */
function chosenByDotEnv({ workspace, files }: Config): string[] | undefined {
  const text = files.envFile(join(workspace, DOT_ENV), "compose")?.file.text ?? "";
  const list = /^COMPOSE_FILE=(.+)$/m.exec(text)?.[1]?.trim();
  return list ? maskAssignments(maskSecrets(list)).split(":") : undefined;
}

/** The CLI hands compose only `source:target`, so the type and `readonly` are lost. */
function asComposeVolume(container: Container, mount: Mount, folder: string): Mount {
  const { source, target, setting } = mount;
  if (mount.isReadOnly) {
    const message = "readonly is dropped from mounts under compose, so this mount is writable";
    container.falseLimit(
      setting.at,
      target,
      message,
      "Move the mount into the compose file, with :ro.",
    );
  }
  const scope = { ...setting.scope, folderOf: () => folder };
  const type = isPath(source) ? "bind" : "volume";
  return { ...mount, type, isReadOnly: false, setting: { ...setting, scope } };
}

function noteIgnored(container: Container, node: Node): void {
  for (const { name, key, node: value } of membersOf(node)) {
    if (!["runArgs", "appPort", "workspaceMount"].includes(name)) continue;
    if (!textsIn(value).some(Boolean)) continue;
    container.falseLimit(
      key,
      name,
      `${name} is ignored under compose`,
      "Set it in the compose file.",
    );
  }
}
