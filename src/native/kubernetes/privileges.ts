import { ALL, CAPABILITIES, capabilityName, defaultsKept } from "../../envelope/capabilities.js";
import type { Setting } from "../setting.js";
import { nameOf, type Pod } from "./pod.js";

const NAMESPACES = { hostNetwork: "network", hostPID: "pid", hostIPC: "ipc" };

/** Each confinement, with the setting and the value that lift it. */
const UNCONFINING = [
  ["seccomp", ["seccompProfile", "type"], "unconfined"],
  ["apparmor", ["appArmorProfile", "type"], "unconfined"],
  ["selinux", ["seLinuxOptions", "type"], "spc_t"],
  ["masked paths", ["procMount"], "unmasked"],
] as const;

const PROFILE_ANNOTATION = /(apparmor|seccomp)\.security\.\w+\.kubernetes\.io\/(.*)/;

export function readPrivileges(pod: Pod): void {
  for (const [key, route] of Object.entries(NAMESPACES)) {
    const setting = pod.spec.get(key);
    if (setting.flag()) grantRoute(pod, route, setting, key);
  }
  for (const [name, value] of pod.metadata.get("annotations").entries()) {
    const [, profile, scope = ""] = PROFILE_ANNOTATION.exec(name) ?? [];
    if (!profile || value.text() !== "unconfined") continue;
    const isForAll = !name.startsWith("container.") && pod.containers.length > 0;
    for (const container of isForAll ? pod.containers.map(nameOf) : [scope])
      grantRoute(pod, "unconfined", value, "an annotation", `${profile} in ${container}`);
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
      grantRoute(pod, "privileged", setting, "a container's securityContext", `in ${name}`);
  }
  for (const [profile, path, value] of UNCONFINING) {
    const setting = effective(...path);
    if (setting.text()?.toLowerCase() === value)
      grantRoute(pod, "unconfined", setting, path[0], `${profile} in ${name}`);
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
