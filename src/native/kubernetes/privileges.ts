import { ALL, CAPABILITIES, capabilityName, defaultsKept } from "../../envelope/capabilities.js";
import type { Setting } from "../setting.js";
import { inContainer, nameOf, type Pod } from "./pod.js";

const NAMESPACES = { hostNetwork: "network", hostPID: "pid", hostIPC: "ipc" };

export function readPrivileges(pod: Pod): void {
  for (const [key, route] of Object.entries(NAMESPACES)) {
    const setting = pod.spec.get(key);
    if (setting.flag()) grantRoute(pod, route, setting, key);
  }
  for (const container of pod.containers) {
    readContext(pod, container);
    readCapabilities(pod, container);
  }
}

function grantRoute(
  { tally }: Pod,
  name: string,
  { place }: Setting,
  through: string,
  value?: string,
): void {
  tally.grant({ kind: "host", name, value }, place, `through ${through}`);
}

function readContext(pod: Pod, container: Setting): void {
  const [name, own] = [nameOf(container), container.get("securityContext")];
  const effective = (...path: readonly string[]) =>
    own.get(...path).or(pod.spec.get("securityContext", ...path));

  for (const setting of [own.get("privileged"), effective("windowsOptions", "hostProcess")]) {
    if (setting.flag())
      grantRoute(pod, "privileged", setting, "securityContext", inContainer(name));
  }
  const user = effective("runAsUser");
  const uid = user.count(0);
  if (uid === 0) pod.tally.grant({ kind: "root" }, user.place, "through runAsUser");
  if (uid === undefined && !effective("runAsNonRoot").flag()) {
    const cause = "by default, unless the image names another user";
    pod.tally.grant({ kind: "root" }, own.key, cause, { byDefault: true });
  }
}

function readCapabilities({ tally, spec }: Pod, container: Setting): void {
  const capabilities = container.get("securityContext", "capabilities");
  const dropped = capabilities
    .get("drop")
    .texts()
    // Runtimes put CAP_ before each name themselves, so no other spelling is sure to drop anything.
    .map((name) => name.toUpperCase());
  const cause = "by default, as a capability that is not dropped";
  for (const name of defaultsKept(dropped))
    tally.grant({ kind: "cap", name }, capabilities.key, cause, { byDefault: true });

  for (const item of capabilities.get("add").items()) {
    const added = capabilityName(item.text() ?? "") ?? item.doubt("a capability");
    for (const name of CAPABILITIES.filter((each) => added === each || added === ALL))
      tally.grant({ kind: "cap", name }, item.place, "through capabilities.add");
  }

  const misplaced = spec.get("securityContext", "capabilities");
  if (misplaced.isGiven && !tally.remarks.some(({ at }) => at === misplaced.key)) {
    tally.remarks.push({
      kind: "false-limit",
      at: misplaced.key,
      subject: "capabilities",
      message: "a pod's securityContext has no capabilities, so this drops nothing",
      help: "Move it to each container's securityContext.",
    });
  }
}
