import type { Node } from "../../document/node.js";
import { type Container, type Scope, settingOf } from "../docker/container.js";
import { passEnvironment, passInText } from "../docker/environment.js";
import { itemsOf, textOf, textsIn, valueAt } from "../docker/nodes.js";
import * as options from "../docker/options.js";

export const LIFECYCLE = ["onCreate", "updateContent", "postCreate", "postStart", "postAttach"].map(
  (stage) => `${stage}Command`,
);

/** Reads the properties that a devcontainer.json and a feature have in common. */
export function readMetadata(container: Container, node: Node, scope: Scope, cause?: string): void {
  const privileged = valueAt(node, "privileged");
  const setting = container.read(privileged, "privileged", scope, cause);
  // The CLI asks only whether the value is truthy, so the text "false" is a yes.
  if (setting && privileged?.kind === "scalar")
    options.privileged(container, settingOf(String(Boolean(privileged.value)), setting, scope));
  const all = (key: string) => container.readAll(valueAt(node, key), key, scope, cause);
  for (const each of all("capAdd")) options.capAdd(container, each);
  for (const each of all("securityOpt")) options.securityOpt(container, each);
  for (const item of itemsOf(valueAt(node, "mounts"))) readMount(container, item, scope, cause);
  const environment = valueAt(node, "containerEnv");
  if (environment) passEnvironment(container, environment, "containerEnv", scope);
  for (const key of LIFECYCLE) {
    const command = valueAt(node, key);
    if (command) readCommand(container, command, key, scope);
  }
}

function readMount(container: Container, item: Node, scope: Scope, cause = "through mounts"): void {
  if (item.kind !== "map") {
    const setting = container.read(item, "mounts", scope, cause);
    if (setting) options.mount(container, setting);
    return;
  }
  // The CLI joins these three as they are, which is why `"type": "bind,readonly"` works.
  const fields = ["type", "source", "target"].flatMap((key) => {
    const text = textOf(valueAt(item, key));
    return text ? `${key}=${text}` : [];
  });
  options.mount(container, settingOf(fields.join(","), { at: item.place, cause }, scope));
  for (const [name, { key }] of item.entries) {
    if (!/^(?:read[_-]?only|ro)$/i.test(name)) continue;
    const message = `${name} is ignored in the object form of a mount`;
    container.falseLimit(key, name, message, "Write the mount as text that ends in ,readonly.");
  }
}

function readCommand(container: Container, command: Node, key: string, scope: Scope): void {
  passInText(container, command, key, scope);
  const text = textsIn(command).join(" ");
  container.hasOwnFirewall ||= /firewall|iptables|\bnft\b/i.test(text);
  if (/(?:^|[\s;&|(/])sudo\s/.test(text))
    container.sudoCalls.push({ at: command.place, cause: `through sudo in ${key}` });
}
