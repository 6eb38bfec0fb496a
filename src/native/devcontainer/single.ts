import { relative, sep } from "node:path";
import type { Node } from "../../document/node.js";
import { readBuild } from "../docker/build.js";
import { Container, type Setting, settingOf } from "../docker/container.js";
import { passEnvironment } from "../docker/environment.js";
import { itemsOf, textOf, textsIn, valueAt } from "../docker/nodes.js";
import { mount } from "../docker/options.js";
import { publish } from "../docker/ports.js";
import { readRunArgs } from "../docker/run-args.js";
import { sandboxOf } from "../docker/sandbox-of.js";
import { Sudoers } from "../docker/sudoers.js";
import type { NativeSandbox } from "../sandbox.js";
import { type Config, withWorkspace } from "./config.js";
import { noteFalseLimits, readProperties } from "./properties.js";

/** A dev container that the CLI starts itself, from an image or a Dockerfile. */
export function readSingle(config: Config): NativeSandbox {
  const { node, scope, files } = config;
  const container = new Container({ ...node.place, end: node.place.start + 1 });
  mountWorkspace(container, config);
  const image = container.read(valueAt(node, "image"), "image", scope);
  const dockerfile = dockerfileOf(node);
  container.image = dockerfile ? undefined : image?.text;
  if (image && !dockerfile) container.sudoers = Sudoers.ofImage(image);
  readProperties(
    container,
    config,
    dockerfile ? readOwnBuild(container, dockerfile, config) : image,
  );
  for (const item of itemsOf(valueAt(node, "appPort"))) {
    const port = container.read(item, "appPort", scope);
    const isNumber = item.kind === "scalar" && typeof item.value === "number";
    if (port)
      publish(container, isNumber ? settingOf(`127.0.0.1::${port.text}`, port, scope) : port);
  }
  readRunArgs(container, itemsOf(valueAt(node, "runArgs")), scope);
  noteFalseLimits(container, config);
  return sandboxOf(container, files, { runtime: "devcontainer" });
}

export function dockerfileOf(node: Node): Node | undefined {
  return valueAt(node, "dockerFile") ?? valueAt(node, "build", "dockerfile");
}

function mountWorkspace(container: Container, { node, scope, workspace, mounted }: Config): void {
  const given = valueAt(node, "workspaceMount");
  if (given) {
    const setting = container.read(given, "workspaceMount", scope);
    if (setting?.text) mount(container, setting);
    else if (setting) container.doubt(setting);
    return;
  }
  const cause = "by default, since there is no workspaceMount";
  container.mounts.push({
    type: "bind",
    source: `./${relative(workspace, mounted.source).replaceAll(sep, "/")}`,
    target: mounted.target,
    isReadOnly: false,
    byDefault: true,
    setting: settingOf("", { at: container.at, cause }, scope),
  });
}

const HARMLESS_BUILD_FLAG = /^--(?:no-cache|pull|quiet|(?:platform|progress|label|target)=.*)$/;

function readOwnBuild(container: Container, named: Node, config: Config): Setting | undefined {
  const { node, folder, files } = config;
  const scope = { ...config.scope, folderOf: () => folder };
  const flags = valueAt(node, "build", "options");
  const unknown = textsIn(flags).filter((flag) => !HARMLESS_BUILD_FLAG.test(flag));
  if (flags && unknown.length > 0) {
    const origin = { at: flags.place, cause: "through build.options" };
    container.unresolved(`build.options:${unknown.join(" ")}`, origin, "they may reach the host");
  }
  const args = valueAt(node, "build", "args");
  if (args) passEnvironment(container, args, "build.args", scope);
  const setting = container.read(named, "build.dockerfile", scope);
  if (!setting) return undefined;
  container.doubt(setting);
  const given = valueAt(node, "build", "context") ?? valueAt(node, "context");
  const context = container.read(given, "build.context", scope) ?? { ...setting, text: "." };
  const path = files.locate(folder, withWorkspace(setting.text, config));
  const target = textOf(valueAt(node, "build", "target"));
  return readBuild(container, { context, dockerfile: { path, setting }, args, target }, files);
}
