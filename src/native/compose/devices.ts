import type { Node } from "../../document/node.js";
import { type Container, type Scope, settingOf } from "../docker/container.js";
import { device, deviceRule, gpus } from "../docker/devices.js";
import { itemsOf, membersOf, textOf, textsIn, valueAt } from "../docker/nodes.js";
import type { Option } from "../docker/options.js";

const whole = (item: Node) => textsIn(item).join(" ");

function asDeviceFlag(item: Node): string {
  const source = textOf(valueAt(item, "source"));
  const permissions = textsIn(valueAt(item, "permissions"));
  return source === undefined ? whole(item) : [source, ...permissions].join(":");
}

function asGpusFlag(item: Node): string {
  if (item.kind !== "map") return whole(item);
  const fields = membersOf(item).flatMap(({ name, node }) => {
    const named = membersOf(node).map((option) => `${option.name}=${whole(option.node)}`);
    const values = node.kind === "map" ? named : textsIn(node);
    return values.map((value) => `"${name === "device_ids" ? "device" : name}=${value}"`);
  });
  // Unlike the flag, compose asks for them all unless it is told which.
  return [
    ...fields,
    ...(fields.some((field) => /^"(?:count|device)=/.test(field)) ? [] : ["all"]),
  ].join();
}

/** Each key, with the engine's option that it stands for, and how that option spells an item. */
export const DEVICE_KEYS: Readonly<Record<string, [Option, (item: Node) => string]>> = {
  devices: [device, asDeviceFlag],
  device_cgroup_rules: [deviceRule, whole],
  gpus: [gpus, asGpusFlag],
  "deploy.resources.reservations.devices": [gpus, asGpusFlag],
};

export function readDevices(container: Container, service: Node, scope: Scope): void {
  for (const [path, [option, spell]] of Object.entries(DEVICE_KEYS)) {
    for (const item of itemsOf(valueAt(service, ...path.split("."))))
      option(
        container,
        settingOf(spell(item), { at: item.place, cause: `through ${path}` }, scope),
      );
  }
}
