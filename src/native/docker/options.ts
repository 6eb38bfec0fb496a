import type { EnvDialect } from "../../document/env-file.js";
import type { LimitName } from "../../envelope/envelope.js";
import type { Container, Setting } from "./container.js";
import { parseMount, parseVolume } from "./mount-spec.js";
import { splitOnce } from "./nodes.js";

/** What one of the engine's options does to a container, whether a flag or a compose key gave it. */
export type Option = (container: Container, setting: Setting) => void;

/** For an option in which any variable may change what is granted. */
const deciding =
  (option: Option): Option =>
  (container, setting) => {
    container.doubt(setting);
    if (setting.variables.length === setting.defaulted.length) option(container, setting);
  };

export function isTrue(text: string): boolean {
  return /^(?:1|t|true|y|yes|on)$/i.test(text.trim());
}

const isFalse = (text: string) => /^(?:0|f|false|n|no|off|)$/i.test(text.trim());

/** With no command, the whole container is privileged. */
export const privilegedFor = (command?: string): Option =>
  deciding((container, setting) => {
    if (isTrue(setting.text)) container.host("privileged", setting, command);
    else if (isFalse(setting.text)) container.privilegeDenials.push(setting.at);
    else
      container.unresolved(`privileged:${setting.text}`, setting, "it is neither true nor false");
  });

export const privileged = privilegedFor();

export const engineSocket = deciding((container, setting) => {
  if (!isFalse(setting.text)) container.grant("host:engine-socket", setting);
});

export const capAdd = deciding((container, setting) => container.addedCapabilities.push(setting));
export const capDrop = deciding((container, setting) =>
  container.droppedCapabilities.push(setting),
);

export const network: Option = (container, setting) => {
  container.doubt(setting);
  container.networks.push(setting);
};

export const user: Option = (container, setting) => {
  container.user = setting;
};

export const mount: Option = (container, setting) => container.mounts.push(parseMount(setting));
export const volume: Option = (container, setting) => container.mounts.push(parseVolume(setting));

export const tmpfs: Option = (container, setting) => {
  const [target] = splitOnce(setting.text, ":");
  container.mounts.push({ type: "tmpfs", source: "", target, isReadOnly: false, setting });
};

const OWN_NAMESPACE = /^(?:|private|shareable|none|auto|nomap|keep-id(?::.*)?)$/;

export const namespace = (kind: string): Option =>
  deciding((container, setting) => {
    const { text } = setting;
    if (text === "host" && ["pid", "ipc", "userns"].includes(kind))
      container.grant(`host:${kind}`, setting);
    else if (!OWN_NAMESPACE.test(text))
      container.unresolved(`${kind}:${text}`, setting, "the namespace is not the container's own");
  });

const UNCONFINED =
  /^(?:(?:seccomp|apparmor|systempaths)[=:]unconfined|(?:label[=:])?disable|label[=:]type:(?:spc|unconfined|container_runtime)_t|unmask=.*)$/i;
const CONFINED = /^(?:seccomp[=:]builtin|apparmor[=:]docker-default|label[=:]level:.*|mask=.*)$/;

export const NO_NEW_PRIVILEGES = /^no-new-privileges(?:[=:](\w+))?$/;

/** Each profile or path that an option switches off, in one spelling. */
function switchedOff(option: string): string[] {
  if (/^unmask=/i.test(option))
    return option
      .slice("unmask=".length)
      .split(":")
      .map((path) => `unmask=${path}`);
  return [
    option
      .toLowerCase()
      .replace(/^disable$/, "label=disable")
      .replace(/[=:]/, "="),
  ];
}

export const securityOpt = deciding((container, setting) => {
  const text = setting.text.trim();
  const flag = NO_NEW_PRIVILEGES.exec(text);
  if (flag) container.protect("no-new-privileges", isTrue(flag[1] ?? "true"), setting);
  else if (UNCONFINED.test(text)) {
    const origin = { ...setting, cause: `${setting.cause} (${text})` };
    for (const profile of switchedOff(text)) container.host("unconfined", origin, profile);
  } else if (!CONFINED.test(text)) {
    container.unresolved(`security-opt:${text}`, setting, "what the profile allows is not known");
    const file = /^seccomp[=:](.+)/.exec(text)?.[1];
    if (file) container.profiles.push({ ...setting, text: file });
  }
});

export const runtime = deciding((container, setting) => {
  if (/runsc|gvisor/.test(setting.text)) container.protect("gvisor", true, setting);
  if (/kata/.test(setting.text)) container.protect("kata", true, setting);
  if (setting.text === "nvidia") container.host("device", setting, "runtime=nvidia");
  else if (!/^(?:runc|crun|runsc|kata(?:-\w+)?)$/.test(setting.text))
    container.unresolved(`runtime:${setting.text}`, setting, "the runtime is not known");
});

export const readOnly: Option = (container, setting) =>
  container.protect("read-only-root", isTrue(setting.text), setting);

export const addHost: Option = (container, setting) => {
  const name = /^(.*)[=:]host-gateway$/.exec(setting.text)?.[1];
  if (name) container.grant(`egress:${name}:*`, setting);
};

/** For an option whose effect lies outside the file. */
const unread =
  (name: string, why: string): Option =>
  (container, setting) =>
    container.unresolved(`${name}:${setting.text}`, setting, why);

export const envFile =
  (dialect: EnvDialect): Option =>
  (container, setting) => {
    unread("env_file", "the file may hold secrets")(container, setting);
    container.envFiles.push({ setting, dialect });
  };

export const volumesFrom = unread("volumes-from", "the other container's mounts are not known");

/** Zero and below mean no limit, and one that the host can override is none to rely on. */
const limit =
  (name: LimitName, read: (text: string) => number): Option =>
  (container, { text, variables }) => {
    const value = read(text.trim());
    if (value > 0 && Number.isFinite(value) && variables.length === 0)
      container.limits[name] = value;
    else delete container.limits[name];
  };

function mebibytes(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([kmgt])?i?b?$/.exec(text.toLowerCase()) ?? [];
  return Math.ceil(Number(amount) * 1024 ** (["", "k", "m", "g", "t"].indexOf(unit) - 2));
}

export const cpus = limit("cpu", Number);
export const memory = limit("memoryMb", mebibytes);
export const pids = limit("maxProcesses", Number);
