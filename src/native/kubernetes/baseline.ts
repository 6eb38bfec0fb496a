// The checks of Pod Security's baseline that no other grant shows. Each lifts a confinement.
import type { Remark } from "../sandbox.js";
import type { Setting } from "../setting.js";
import { inContainer, nameOf, type Pod } from "./pod.js";

const SELINUX_TYPES = ["container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
const isNotProfile = (type: string) => !["RuntimeDefault", "Localhost"].includes(type);

/** Each confinement, with its setting, the values that lift it, and the usual one of those. */
const UNCONFINING = [
  ["seccomp", ["seccompProfile", "type"], isNotProfile, "unconfined"],
  ["apparmor", ["appArmorProfile", "type"], isNotProfile, "unconfined"],
  ["selinux", ["seLinuxOptions", "type"], (type: string) => !SELINUX_TYPES.includes(type), "spc_t"],
  ["selinux user", ["seLinuxOptions", "user"], () => true, ""],
  ["selinux role", ["seLinuxOptions", "role"], () => true, ""],
  ["masked paths", ["procMount"], (mount: string) => mount !== "Default", "unmasked"],
] as const;

const PROFILE_ANNOTATION = /(apparmor|seccomp)\.security\.\w+\.kubernetes\.io\/(.*)/;
const CONFINING_ANNOTATION = /^(?:$|runtime\/default$|docker\/default$|localhost\/)/;

const SAFE_SYSCTLS = [
  "kernel.shm_rmid_forced",
  ...[
    ...["ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start"],
    ...["ping_group_range", "tcp_syncookies", "tcp_fin_timeout", "tcp_rmem", "tcp_wmem"],
    ...["tcp_keepalive_time", "tcp_keepalive_intvl", "tcp_keepalive_probes"],
    ...["tcp_slow_start_after_idle", "tcp_notsent_lowat"],
  ].map((name) => `net.ipv4.${name}`),
];

const HANDLERS = [
  ["livenessProbe"],
  ["readinessProbe"],
  ["startupProbe"],
  ["lifecycle", "postStart"],
  ["lifecycle", "preStop"],
];

export function readConfinement(pod: Pod): void {
  readAnnotations(pod);
  readProfiles(pod);
  for (const sysctl of pod.spec.get("securityContext", "sysctls").items()) {
    const name = sysctl.get("name").text();
    if (name && !SAFE_SYSCTLS.includes(name))
      lift(pod, sysctl.get("name"), `the unsafe sysctl ${name}`, `sysctl ${name}`);
  }
  // The kubelet makes a probe's call, from the node's network. A pod that is on it gains nothing.
  if (!pod.spec.get("hostNetwork").flag())
    for (const container of pod.containers) readProbes(pod, container);
}

function lift({ tally }: Pod, { place }: Setting, through: string, value: string): void {
  tally.grant({ kind: "host", name: "unconfined", value }, place, `through ${through}`);
}

function readAnnotations(pod: Pod): void {
  for (const [name, setting] of pod.metadata.get("annotations").entries()) {
    const [, profile, scope = ""] = PROFILE_ANNOTATION.exec(name) ?? [];
    if (!profile || CONFINING_ANNOTATION.test(setting.text() ?? "")) continue;
    const isForAll = !name.startsWith("container.") && pod.containers.length > 0;
    for (const container of isForAll ? pod.containers.map(nameOf) : [scope])
      lift(pod, setting, "an annotation", `${profile} ${inContainer(container)}`);
  }
}

function readProfiles(pod: Pod): void {
  for (const [profile, path, lifts, usual] of UNCONFINING) {
    const fallback = pod.spec.get("securityContext", ...path);
    const own = (container: Setting) => container.get("securityContext", ...path);
    for (const container of pod.containers) {
      const setting = own(container).or(fallback);
      const value = setting.text();
      if (!value || !lifts(value)) continue;
      const what = value.toLowerCase() === usual ? profile : `${profile} ${value}`;
      lift(pod, setting, path[0], `${what} ${inContainer(nameOf(container))}`);
    }
    const unused = pod.containers.every((each) => own(each).isGiven) && fallback.text();
    if (unused && lifts(unused)) pod.tally.remarks.push(overridden(fallback, path[0], unused));
  }
}

function overridden({ place }: Setting, key: string, value: string): Remark {
  return {
    kind: "conflict",
    at: place,
    subject: key,
    message: `each container overrides the pod's ${key}, but one that is added would get ${value}`,
    help: "Remove it from the pod: Pod Security's baseline refuses it even so.",
  };
}

function readProbes(pod: Pod, container: Setting): void {
  for (const path of HANDLERS) {
    for (const action of ["httpGet", "tcpSocket"]) {
      const setting = container.get(...path, action, "host");
      const host = setting.text();
      const through = `${path.at(-1)}, with which the node calls ${host}`;
      if (host) lift(pod, setting, through, `probe of ${host} ${inContainer(nameOf(container))}`);
    }
  }
}
