import type { Node } from "../../document/node.js";
import { yamlSpans } from "../../document/outline.js";
import { type Place, placeKey } from "../../finding/place.js";
import { quote } from "../../finding/words.js";
import { itemsOf, membersOf, textOf, textsIn, valueAt } from "../../native/docker/nodes.js";
import { CONTAINER_LISTS } from "../../native/kubernetes/sites.js";
import { type Losses, words } from "./lost.js";

const POD_KEYS = {
  carried: [
    ...CONTAINER_LISTS,
    ...words(`runtimeClassName volumes securityContext resources activeDeadlineSeconds
      automountServiceAccountToken hostNetwork hostPID hostIPC`),
  ],
  omitted: words(`affinity hostAliases imagePullSecrets nodeName nodeSelector schedulerName
    serviceAccount serviceAccountName tolerations`),
  ignored: words(`restartPolicy terminationGracePeriodSeconds enableServiceLinks hostname subdomain
    priority priorityClassName preemptionPolicy topologySpreadConstraints readinessGates os`),
};

const CONTAINER_KEYS = {
  carried: words("name image ports volumeMounts securityContext resources command args env"),
  omitted: words("envFrom lifecycle"),
  ignored: words(`imagePullPolicy livenessProbe readinessProbe startupProbe stdin stdinOnce tty
    terminationMessagePath terminationMessagePolicy workingDir resizePolicy`),
};

const SECURITY_KEYS = {
  // Every pod of ours has a read-only root and no way to gain privilege.
  carried: words(
    "capabilities privileged runAsNonRoot allowPrivilegeEscalation readOnlyRootFilesystem",
  ),
  ignored: words("runAsUser runAsGroup fsGroup fsGroupChangePolicy supplementalGroups"),
};

const SIZES = new Map(
  Object.entries({ cpu: "cpu", memory: "memoryMb", "ephemeral-storage": "diskMb" } as const),
);

const CLASS_NAME = /^[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?$/;

/** What a pod loses as a template of the kubernetes runtime, which has its first container. */
export function sortPod(spec: Node, losses: Losses): void {
  losses.ignored.push("metadata");
  sortClass(valueAt(spec, "runtimeClassName"), losses);
  for (const { name, key, node } of losses.rest(spec, POD_KEYS))
    if (!losses.grantsIn(node)) losses.lose(name, key);
  const [main, ...others] = CONTAINER_LISTS.flatMap((list) =>
    itemsOf(valueAt(spec, list)).map((node) => ({ list, node })),
  );
  for (const { list, node } of others) losses.sidecar(list, node.place, [quote(nameOf(node))]);
  sortConfinement(spec, losses);
  if (main) sortContainer(main.node, losses);
  const scratch = itemsOf(valueAt(main?.node, "volumeMounts"))
    .filter((mount) => textOf(valueAt(mount, "mountPath")) === "/tmp")
    .map(nameOf);
  for (const volume of itemsOf(valueAt(spec, "volumes"))) {
    const isScratch = scratch.includes(nameOf(volume)) && textsIn(volume).length === 1;
    if (!isScratch && !losses.grantsIn(volume)) losses.volume("volumes", volume.place);
  }
  sortPolicies(losses);
  for (const { name, at } of losses.sandbox.sourceLimits ?? [])
    losses.lose(name, at, "it limits who may connect, and the template's ports admit any source");
}

const nameOf = (node: Node) => textOf(valueAt(node, "name")) ?? "";

function sortClass(node: Node | undefined, losses: Losses): void {
  const name = textOf(node) ?? "";
  if (CLASS_NAME.test(name)) losses.runtimeOptions.runtimeClass = name;
  else if ((node && name !== "") || node?.kind === "map")
    losses.lose(
      "runtimeClassName",
      node.place,
      "it is no plain name; set runtimeOptions.runtimeClass",
    );
}

function sortContainer(container: Node, losses: Losses): void {
  for (const { name, key, node } of losses.rest(container, CONTAINER_KEYS))
    if (!losses.grantsIn(node)) losses.lose(name, key);
  sortConfinement(container, losses);
  const members = membersOf(container);
  const line = ["command", "args"].flatMap((name) => textsIn(valueAt(container, name)));
  const command = members.find(({ name }) => name === "command" || name === "args");
  if (command && line.length > 0) losses.command(command.name, command.key, line);
  const env = members.find(({ name }) => name === "env");
  if (env) losses.variables("env", env.key, itemsOf(env.node).map(nameOf));
}

/** A pod and a container spell these alike. */
function sortConfinement(holder: Node, losses: Losses): void {
  const prefix = "securityContext.";
  for (const { name, key, node } of losses.rest(
    valueAt(holder, "securityContext"),
    SECURITY_KEYS,
    prefix,
  )) {
    const isUsual = name === "seccompProfile" && textsIn(node).join() === "RuntimeDefault";
    if (!isUsual && !losses.grantsIn(node)) losses.lose(prefix + name, key);
  }
  const resources = valueAt(holder, "resources");
  for (const { name, key } of losses.rest(
    resources,
    { carried: ["limits"], ignored: ["requests"] },
    "resources.",
  ))
    losses.lose(`resources.${name}`, key);
  for (const { name, key } of membersOf(valueAt(resources, "limits")))
    losses.limit(`resources.limits.${name}`, key, SIZES.get(name));
}

/** What narrows an allowed host, and gets no credit from the reader. */
const NARROWING = /(?<![\w./-])(egressDeny|http|kafka|serverNames|except)["']?:(?!\/)/g;

function sortPolicies(losses: Losses): void {
  const allowed = losses.granted.flatMap(({ grant, at, byDefault }) =>
    grant.kind === "egress" && !byDefault ? { at, host: grant.target.host } : [],
  );
  // No other policy that is read can name a host.
  if (allowed.some(({ host }) => "name" in host)) losses.runtimeOptions.cilium = true;
  const documents = new Map<string, Place & { isOpen: boolean }>();
  for (const file of new Set(allowed.map(({ at }) => at.file)))
    for (const { start, end } of yamlSpans(file.text)) {
      const own = allowed.filter(
        ({ at }) => at.file === file && at.start >= start && at.start < end,
      );
      const isOpen = own.some(({ host }) => host.kind === "anywhere");
      if (own.length > 0)
        documents.set(placeKey({ file, start, end }), { file, start, end, isOpen });
    }
  for (const { file, start, end, isOpen } of documents.values()) {
    const text = file.text
      .slice(start, end)
      .replace(/(?<!\S)#.*/g, (comment) => " ".repeat(comment.length));
    for (const { 1: name = "", index } of text.matchAll(NARROWING)) {
      const at = { file, start: start + index, end: start + index };
      // The exceptions to a smaller block are cut out of its grant.
      if (name !== "except" || isOpen)
        losses.lose(
          name,
          at,
          "the template allows its hosts without this rule, and so may allow more",
        );
    }
  }
}
