import { ALL, CAPABILITIES, capabilityName, defaultsKept } from "../../envelope/capabilities.js";
import { formatGrant, grantKey } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import { placeKey } from "../../finding/place.js";
import { listed } from "../../finding/words.js";
import { gitPaths, rewritable } from "../../registry/rewritable.js";
import type { NativeSandbox } from "../sandbox.js";
import type { Container, Setting } from "./container.js";
import { grantFromEnvFiles } from "./env-files.js";
import type { Files } from "./files.js";
import { grantMounts, hostPathOf, locateSetting, mountsByTarget } from "./mounts.js";

const BY_DEFAULT = { byDefault: true };

/** Settles what the settings add up to, with all that the engine grants unasked. */
export function sandboxOf(
  container: Container,
  files: Files,
  identity: Pick<NativeSandbox, "runtime" | "name" | "isSidecar">,
): NativeSandbox {
  grantMounts(container, files);
  grantFromEnvFiles(container, files);
  for (const each of container.profiles) files.inputs.add(locateSetting(each.text, each, files));
  grantNetwork(container);
  grantCapabilities(container, settlePrivilege(container));
  grantRoot(container);
  noteSelfWritable(container, files);
  const { at, image, build, limits, protections, remarks } = container;
  const distinct = new Map(
    container.granted.map((each) => [
      [grantKey(each.grant), placeKey(each.at), each.guestPath].join("\n"),
      each,
    ]),
  );
  const namedVolumes = [...mountsByTarget(container).values()]
    .filter(({ type, source }) => type === "volume" && source !== "")
    .map(({ source, setting }) => ({ name: source, at: setting.at }));
  const granted = [...distinct.values()];
  const mountsImage = container.mounts.some(({ type }) => type === "image");
  return {
    ...identity,
    at,
    image,
    build,
    mountsImage,
    limits,
    protections,
    remarks,
    namedVolumes,
    granted,
  };
}

/** Any source that asks for privilege wins. */
function settlePrivilege(container: Container): boolean {
  const source = container.granted.find(({ grant }) => formatGrant(grant) === "host:privileged");
  if (!source) return false;
  const help = "Remove what makes it privileged.";
  const because = `the container is privileged ${source.cause}`;
  for (const at of container.privilegeDenials)
    container.falseLimit(at, "privileged", `privileged: false cancels nothing: ${because}`, help);
  for (const { at, text } of container.droppedCapabilities)
    container.falseLimit(at, text, `dropping a capability does nothing: ${because}`, help);
  return true;
}

function grantCapabilities(container: Container, isPrivileged: boolean): void {
  const drops = isPrivileged ? [] : container.droppedCapabilities;
  const dropped = drops.flatMap(({ text }) => capabilityName(text) ?? []);
  const added = new Set<string>();
  for (const setting of container.addedCapabilities) {
    const name = capabilityName(setting.text);
    if (!name) container.unresolved(`cap:${setting.text}`, setting, "Linux has no such capability");
    const names = name === ALL ? CAPABILITIES.filter((each) => !dropped.includes(each)) : [name];
    for (const each of names) {
      if (each === undefined || added.has(each)) continue;
      added.add(each);
      container.add({ kind: "cap", name: each }, setting);
    }
  }
  const origin = { at: container.at, cause: "by the engine's default" };
  for (const name of defaultsKept(dropped))
    if (!added.has(name)) container.add({ kind: "cap", name }, origin, BY_DEFAULT);
}

const USUAL_NETWORK = /^(?:bridge|default|private|pasta|slirp4netns|\$.*|)$/;

function grantNetwork(container: Container): void {
  const { networks, at } = container;
  if (networks.length === 0) {
    const firewall = container.hasOwnFirewall
      ? "; a firewall inside is the sandbox's to change"
      : "";
    const cause = `by default, since nothing limits its network${firewall}`;
    container.grant("egress:*", { at, cause }, BY_DEFAULT);
  }
  for (const setting of networks) {
    const name = /(?:^|,)name=([^,]*)/.exec(setting.text)?.[1] ?? setting.text;
    if (name === "none") continue;
    container.grant("egress:*", setting);
    if (name === "host") container.grant("host:network", setting);
    else if (!USUAL_NETWORK.test(name))
      container.unresolved(`network:${name}`, setting, "what else is on that network is not known");
  }
}

function grantRoot(container: Container): void {
  const { user, remoteUser, imageUser, at } = container;
  const named = [user, remoteUser].filter((each) => each !== undefined);
  const users = named.length === 0 && imageUser ? [imageUser] : named;
  for (const setting of users) {
    container.doubt(setting);
    const [name = ""] = setting.text.trim().split(":");
    if (/^(?:root|0*)$/.test(name)) container.grant("root", setting);
    else if (name.includes("$") && setting.variables.length === 0)
      container.unresolved(`user:${name}`, setting, "the user is not known");
  }
  if (users.length === 0)
    container.grant("root", { at, cause: "by default, unless the image names a user" }, BY_DEFAULT);
  grantSudo(container, users);
}

function grantSudo(container: Container, users: readonly Setting[]): void {
  // sudo and doas are setuid programs, and gain nothing under this.
  if (container.protections.some(({ name }) => name === "no-new-privileges")) return;
  const names = users
    .map(({ text }) => text.trim())
    .filter((name) => !/^(?:root|0*)(?::|$)/.test(name));
  const rights = names.flatMap((name) => container.sudoers.rightsOf(name, container.groups));
  const full = rights.find(({ only }) => only === undefined);
  if (full) container.grant("root", full.origin);
  for (const { only, origin } of full ? [] : rights) container.unresolved(`sudo:${only}`, origin);
  // Where the rules are known, they say how far a call gets.
  if (full || rights.length === 0)
    for (const call of container.sudoCalls) container.grant("root", call);
}

/** Notes the files that decide the next start, or run on the host, and that a mount leaves writable. */
function noteSelfWritable(container: Container, files: Files): void {
  const { gitTop } = files;
  const git = gitTop ? gitPaths(gitTop) : [];
  const guarded = [...new Set([container.at.file.path, ...files.opened, ...git])];
  const mounts = mountsByTarget(container);
  const targets = new Set(mounts.keys());
  for (const [target, mount] of mounts) {
    if (mount.type !== "bind" || mount.isReadOnly) continue;
    const path = hostPathOf(mount.source, mount.setting, files);
    if (path instanceof Invalid) continue;
    const writable = rewritable(guarded, { path, guestPath: target }, files.root, targets);
    if (writable.length === 0) continue;
    const names = writable.map((file) => files.nameOf(file));
    container.remarks.push({
      kind: "self-writable",
      at: mount.setting.at,
      subject: names.join(", "),
      message: `the sandbox can rewrite ${listed(names)}, which the host later reads or runs`,
    });
  }
}
