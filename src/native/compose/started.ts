import type { Node } from "../../document/node.js";
import { itemsOf, type Member, membersOf, textOf, textsIn, valueAt } from "../docker/nodes.js";
import { longForm } from "./merge.js";
import type { Project } from "./project.js";

/** The services that start: those asked for, or else all whose profile is on, and what they need. */
export function startedServices(
  project: Project,
  main: string,
  asked: readonly string[],
): Member[] {
  const { services } = project;
  const usual = services.filter(({ node }) => isSwitchedOn(node, project));
  const names = new Set([main, ...(asked.length > 0 ? asked : usual.map(({ name }) => name))]);
  for (const name of names) {
    for (const needed of needsOf(project.definition("services", name))) names.add(needed);
  }
  return services.filter(({ name }) => names.has(name));
}

function isSwitchedOn(service: Node, { profiles, scope }: Project): boolean {
  const own = itemsOf(valueAt(service, "profiles")).map(
    (item) => scope.expand(textOf(item) ?? "", item.place).text,
  );
  return own.length === 0 || ["*", ...own].some((name) => profiles.includes(name));
}

export function needsOf(service: Node | undefined): string[] {
  const dependsOn = valueAt(service, "depends_on");
  const texts = (...keys: string[]) => keys.flatMap((key) => textsIn(valueAt(service, key)));
  return [
    ...membersOf(dependsOn && longForm(dependsOn, "depends_on")).map(({ name }) => name),
    ...texts("links", "volumes_from").map((text) => text.split(":")[0] ?? ""),
    ...texts("network_mode", "pid", "ipc").flatMap((text) => /^service:(.*)/.exec(text)?.[1] ?? []),
  ];
}
