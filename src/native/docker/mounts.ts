import { posix, resolve } from "node:path";
import { formatHostPath, type HostPath, parseHostPath } from "../../envelope/host-path.js";
import { Invalid } from "../../envelope/invalid.js";
import { exposedBy, holdsEngineSocket } from "../../envelope/sensitive-paths.js";
import { quote } from "../../finding/words.js";
import type { Container, Mount, Setting } from "./container.js";
import type { Files } from "./files.js";

const WORKSPACE = /^\$\{localWorkspaceFolder\}/;
const PWD = /^\$\{PWD\}(?=[/\\]|$)/;
const WITHOUT_HOST_PATH = ["volume", "tmpfs", "image"];

/** A path as written in a config, from the root. */
export function hostPathOf(text: string, setting: Setting, files: Files): HostPath | Invalid {
  const written = text.replace(WORKSPACE, ".").replace(PWD, ".").replaceAll("\\", "/");
  const path = parseHostPath(written);
  if (path instanceof Invalid || path.base !== ".") return path;
  return parseHostPath(`./${files.nameOf(locateSetting(text, setting, files))}`);
}

/** Where a path that is written in a config leads. */
export function locateSetting(text: string, { scope, at }: Setting, files: Files): string {
  const filled = text
    .replace(WORKSPACE, () => scope.workspace ?? ".")
    .replace(PWD, () => scope.startedIn ?? ".");
  return files.locate(scope.folderOf(at), filled);
}

/** The mounts that take effect, by target: the last on a target wins. */
export function mountsByTarget(container: Container): Map<string, Mount> {
  return new Map(
    container.mounts.map((mount, index) => [
      mount.target === "" ? `#${index}` : posix.join(mount.target, "."),
      mount,
    ]),
  );
}

export function grantMounts(container: Container, files: Files): void {
  for (const mount of mountsByTarget(container).values()) {
    const { type, source, target, setting } = mount;
    container.doubt(setting, setting.defaulted);
    if (type === "bind" || type === "npipe") grantBind(container, mount, files);
    else if (!WITHOUT_HOST_PATH.includes(type) || target === "" || source.startsWith("/"))
      container.unresolved(`mount:${setting.text}`, setting, "this is no known form of a mount");
    else if (type === "volume") noteSharedLogins(container, mount);
  }
}

function grantBind(container: Container, mount: Mount, files: Files): void {
  const { source, target, setting, byDefault } = mount;
  const mode = mount.isReadOnly ? "ro" : "rw";
  const path = hostPathOf(source, setting, files);
  if (path instanceof Invalid)
    container.unresolved(`mount:${mode}:${source}`, setting, `the path ${path.reason}`);
  else container.add({ kind: "mount", mode, path }, setting, { guestPath: target, byDefault });
  // A file further down is as often started from the top, with -f.
  if (PWD.test(source) && setting.scope.startedIn !== files.root) container.doubt(setting, ["PWD"]);
  const name = path instanceof Invalid || path.base !== "." ? undefined : formatHostPath(path);
  if (name && files.passesLink(resolve(files.root, name)))
    container.unresolved(`link:${name}`, setting, "the engine mounts whatever the link leads to");

  // Read-only does not stop a connection, and a socket is known by its name wherever it lies.
  const known = path instanceof Invalid ? parseHostPath(source.split(/[/\\]/).at(-1) ?? "") : path;
  const isSocket = !(known instanceof Invalid) && holdsEngineSocket(known);
  if (isSocket || /pipe[/\\]+docker_engine/i.test(source))
    container.grant("host:engine-socket", setting);
}

function noteSharedLogins(container: Container, { source, target, setting }: Mount): void {
  const inHome = /^\/(?:root|home\/[^/]+)\/(.+)/.exec(target)?.[1];
  if (!inHome || source === "" || source.includes("$")) return;
  if (!exposedBy({ base: "~", up: 0, segments: inHome.split("/").filter(Boolean) })) return;
  container.remarks.push({
    kind: "shared-volume",
    at: setting.at,
    subject: source,
    message: `the volume ${quote(source)} holds logins, and any container that names it can read them`,
  });
}
