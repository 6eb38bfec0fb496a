import type { Node } from "../../document/node.js";
import { type Container, settingOf } from "../docker/container.js";
import { itemsOf, membersOf, textOf, valueAt } from "../docker/nodes.js";
import { isTrue, network } from "../docker/options.js";
import { publish } from "../docker/ports.js";
import { longForm } from "./merge.js";
import type { Project } from "./project.js";

/** A service that joins another's network namespace has that one's networks and ports. */
export function readNetwork(container: Container, service: Node, project: Project): void {
  const seen = new Set<Node>();
  let shared = "";
  for (let owner: Node | undefined = service; owner; ) {
    seen.add(owner);
    readPorts(container, owner, project, `through ports${shared}`);
    const key = "network_mode";
    const mode = container.read(valueAt(owner, key), key, project.scope, `through ${key}${shared}`);
    if (!mode) {
      readNetworks(container, owner, project);
      return;
    }
    const name = /^service:(.*)/.exec(mode.text)?.[1];
    const other: Node | undefined = name ? project.definition("services", name) : undefined;
    owner = other && !seen.has(other) ? other : undefined;
    if (owner) container.doubt(mode);
    else network(container, mode);
    shared = ` of ${name}, whose network it shares`;
  }
}

function readPorts(container: Container, service: Node, { scope }: Project, cause: string): void {
  for (const item of itemsOf(valueAt(service, "ports"))) {
    const setting = container.read(valueAt(item, "target") ?? item, "ports", scope, cause);
    const address = textOf(valueAt(item, "host_ip"));
    if (setting)
      publish(
        container,
        address ? settingOf(`${address}::${setting.written}`, setting, scope) : setting,
      );
  }
}

function readNetworks(container: Container, service: Node, project: Project): void {
  const listed = valueAt(service, "networks");
  const members = membersOf(listed && longForm(listed, "networks"));
  if (listed && listed.kind === "scalar") container.misshapen(listed, "networks");
  if (members.length === 0 && !project.definition("networks", "default")) return;
  const joined = members.length > 0 ? members : [{ name: "default", key: container.at }];
  for (const { name, key } of joined) {
    const definition = project.definition("networks", name);
    const origin = { at: key, cause: `through the network ${name}` };
    network(container, settingOf(engineNetwork(name, definition), origin, project.scope));
  }
}

/** The engine's network that reaches as far as this one. An internal one has no way out. */
function engineNetwork(name: string, definition: Node | undefined): string {
  const field = (...path: string[]) => textOf(valueAt(definition, ...path));
  if (valueAt(definition, "external") && field("external") !== "false")
    return field("name") ?? field("external", "name") ?? name;
  if (isTrue(field("internal") ?? "")) return "none";
  return field("driver") ?? "bridge";
}
