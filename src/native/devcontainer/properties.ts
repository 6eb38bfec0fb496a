import type { Node } from "../../document/node.js";
import { quote } from "../../finding/words.js";
import { commandLine } from "../docker/commands.js";
import { type Container, type Setting, settingOf } from "../docker/container.js";
import { gpus } from "../docker/devices.js";
import { grantSecret, passEnvironment } from "../docker/environment.js";
import { itemsOf, membersOf, textOf, textsIn, valueAt } from "../docker/nodes.js";
import { publish } from "../docker/ports.js";
import type { Config } from "./config.js";
import { readFeatures } from "./features.js";
import { readMetadata } from "./metadata.js";
import { addedByImage } from "./official.js";

/** Reads what applies whether the container comes from an image, a Dockerfile or compose. */
export function readProperties(container: Container, config: Config, baseImage?: Setting): void {
  const { node, scope } = config;
  if (baseImage) noteImage(container, baseImage);
  readFeatures(container, config);
  readMetadata(container, node, scope);
  const read = (key: string) => container.read(valueAt(node, key), key, scope);
  container.user = read("containerUser") ?? container.user;
  container.remoteUser = read("remoteUser");

  readHostCommands(container, config);
  const remoteEnv = valueAt(node, "remoteEnv");
  if (remoteEnv) passEnvironment(container, remoteEnv, "remoteEnv", scope);
  for (const { name, key } of membersOf(valueAt(node, "secrets")))
    grantSecret(container, name, { at: key, cause: "through secrets" });
  for (const item of itemsOf(valueAt(node, "forwardPorts"))) {
    const port = container.read(item, "forwardPorts", scope);
    if (port) publish(container, settingOf(`localhost:${port.written}`, port, scope));
  }
  const gpu = valueAt(node, "hostRequirements", "gpu");
  if (gpu && textOf(gpu) !== "false")
    gpus(
      container,
      settingOf("all", { at: gpu.place, cause: "through hostRequirements.gpu" }, scope),
    );
  noteForwarding(container, config);
}

function noteImage(container: Container, image: Setting): void {
  const added = addedByImage(image.text);
  if (!added) return;
  container.unresolved(image.text, image, "the image's labels cannot be read offline");
  const message = `the image ${quote(image.text)} is known to add ${added}`;
  container.remarks.push({ kind: "image-grants", at: image.at, subject: image.text, message });
}

/** Names that people try, and that the format does not have. */
const NO_SUCH_LIMIT = /^(?:cap_?drop|read_?only|network(?:_?mode)?|memory|cpus)$/i;

/** This comes last, once the real limits are known. */
export function noteFalseLimits(container: Container, { node }: Config): void {
  const help = "Set it in runArgs, or in the compose file if there is one.";
  const sizes = membersOf(valueAt(node, "hostRequirements")).filter(
    ({ name }) =>
      (name === "cpus" && !container.limits.cpu) ||
      (name === "memory" && !container.limits.memoryMb),
  );
  if (sizes[0]) {
    const message = "hostRequirements asks for a large enough host, and limits nothing";
    container.falseLimit(sizes[0].key, "hostRequirements", message, help);
  }
  for (const { name, key } of membersOf(node)) {
    if (NO_SUCH_LIMIT.test(name))
      container.falseLimit(key, name, `${name} is no dev container property, and is ignored`, help);
  }
}

const FORWARDED =
  /^(?:SSH_AUTH_SOCK|GPG_AGENT_INFO|GIT_ASKPASS|VSCODE_GIT_\w+|REMOTE_CONTAINERS_\w+)$/;

function noteForwarding(container: Container, { node }: Config): void {
  const blanked = ["remoteEnv", "containerEnv"]
    .flatMap((key) => membersOf(valueAt(node, key)))
    .find(
      (each) => FORWARDED.test(each.name) && /^(?:\/dev\/null)?$/.test(textOf(each.node) ?? ""),
    );
  if (!blanked) return;
  container.remarks.push({
    kind: "editor-forwarding",
    at: blanked.key,
    subject: blanked.name,
    message: `blanking ${blanked.name} protects nothing: an editor forwards SSH, GPG and git logins whatever this file says`,
  });
}

/** The files that a runner takes its commands from, without being told. */
const RECIPES = new Map([
  ["make", ["GNUmakefile", "makefile", "Makefile"]],
  ["just", ["justfile", "Justfile", ".justfile"]],
  ["task", ["Taskfile.yml", "Taskfile.yaml"]],
  ...["npm", "pnpm", "yarn", "bun"].map((name): [string, string[]] => [name, ["package.json"]]),
]);
const MOST_FOLDERS = 8;

/** `initializeCommand` runs on the host. As an object, it holds several commands. */
function readHostCommands(container: Container, config: Config): void {
  const given = valueAt(config.node, "initializeCommand");
  if (!given) return;
  const commands = given.kind === "map" ? membersOf(given).map(({ node }) => node) : [given];
  for (const command of commands) {
    const origin = { at: command.place, cause: "through initializeCommand" };
    if (command.kind === "unreadable") container.host("command", origin);
    else if (textsIn(command).some(Boolean))
      container.host("command", origin, commandLine(command));
    noteScripts(command, config);
  }
}

/** Any file that a command names may be run, from the workspace or from a folder that it names. */
function noteScripts(command: Node, { files, workspace, scope }: Config): void {
  const words = textsIn(command).flatMap((written) => {
    const text = scope
      .expand(written, command.place)
      .text.replace(/\$\{localWorkspaceFolder\}|\$\{?PWD\}?|\$\(pwd\)/g, ".");
    const quoted = Array.from(text.matchAll(/"([^"]*)"|'([^']*)'/g), ([, a, b]) => a ?? b ?? "");
    return [text, ...quoted, ...text.replace(/["']/g, "").split(/[\s;&|<>()=`]+/)];
  });
  const folders = [workspace];
  for (const word of words) {
    const paths = folders.map((folder) => files.locate(folder, word));
    const path = paths.findLast((each) => files.has(each) && files.tree.kind(each) === "folder");
    if (path && !folders.includes(path) && folders.length < MOST_FOLDERS) folders.push(path);
  }
  for (const name of new Set(words.flatMap((word) => [word, ...(RECIPES.get(word) ?? [])])))
    for (const folder of folders) files.inputs.add(files.locate(folder, name));
}
