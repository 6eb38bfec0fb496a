import { quote } from "../../finding/words.js";
import { type Container, type Setting, settingOf } from "../docker/container.js";
import { gpus } from "../docker/devices.js";
import { grantSecret, passEnvironment } from "../docker/environment.js";
import { itemsOf, membersOf, textOf, valueAt } from "../docker/nodes.js";
import { publish } from "../docker/ports.js";
import type { Config } from "./config.js";
import { readFeatures } from "./features.js";
import { readHostCommands } from "./host-command.js";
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
