import {
  chmodSync,
  chownSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { Invalid } from "../../envelope/invalid.js";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import { GUEST_HOME } from "../../registry/access.js";
import type { CreateRequest, Machine } from "../driver.js";
import { ETC_FILES, rootFileSystem, SYSTEM_FOLDERS } from "../support/bubblewrap-plan.js";
import { declaredLocation, exposedByRealPath } from "../support/real-path.js";
import type { HostUser } from "./host-user.js";

export interface Bind {
  readonly flag: "--bind" | "--ro-bind" | "--ro-bind-try" | "--symlink";
  readonly source: string;
  readonly target: string;
}

/** Only these are taken from an image, so that a folder of data cannot be passed off as one. */
const IMAGE_FOLDERS = /^(?:usr|s?bin|lib(?:x?32|64)?|etc|opt|var|nix)$/;

/** The read-only system that programs run from. */
export function systemBinds(request: CreateRequest, machine: Machine): Bind[] {
  const image = imageFolder(request, machine);
  if (!image)
    return SYSTEM_FOLDERS.map((path) => ({ flag: "--ro-bind-try", source: path, target: path }));
  return readdirSync(image, { withFileTypes: true })
    .filter(({ name }) => IMAGE_FOLDERS.test(name))
    .map((entry) => {
      const [path, target] = [join(image, entry.name), `/${entry.name}`];
      // A link is made anew inside: binding it would follow it on the host.
      return entry.isSymbolicLink()
        ? { flag: "--symlink", source: readlinkSync(path), target }
        : { flag: "--ro-bind", source: path, target };
    });
}

/** An image needs no gate, so it must be a root file system and nothing that a mount could not be. */
function imageFolder({ spec, root }: CreateRequest, machine: Machine): string | undefined {
  const path = rootFileSystem(spec);
  if (!path) return undefined;
  const refuse = (cause: string) =>
    new SandpactError("provider", `the image ${quote(spec.image?.source ?? "")} ${cause}`);
  if (path instanceof Invalid) throw refuse(path.reason);
  const declared = declaredLocation(path, root, machine);
  const hasShell = ["bin/sh", "usr/bin/sh"].some((shell) => exists(join(declared, shell)));
  if (!hasShell) throw refuse("is not a folder that holds a root file system with /bin/sh");
  const real = realpathSync(declared);
  const exposed = exposedByRealPath(real, machine);
  if (exposed) throw refuse(`would expose ${exposed}`);
  return real;
}

function exists(path: string): boolean {
  try {
    return Boolean(lstatSync(path));
  } catch {
    return false;
  }
}

/** Makes the sandbox's home and /tmp in its run folder, and for the host's system a stand-in /etc. */
export function ownBinds(
  { spec }: CreateRequest,
  folder: string,
  user: HostUser | undefined,
): Bind[] {
  const writable = Object.entries({ home: GUEST_HOME, tmp: "/tmp" }).map(([name, target]): Bind => {
    const source = join(folder, name);
    mkdirSync(source, { mode: 0o700 });
    if (user) chownSync(source, user.uid, user.gid);
    return { flag: "--bind", source, target };
  });
  if (rootFileSystem(spec)) return writable;

  const etc = Object.entries(ETC_FILES).map(([name, text]): Bind => {
    const source = join(folder, name);
    writeFileSync(source, text);
    chmodSync(source, 0o644);
    return { flag: "--ro-bind", source, target: `/etc/${name}` };
  });
  return [...writable, ...etc];
}

/** The outer ones first, or they would hide those within them. */
export function mountBinds({ mounts }: CreateRequest): Bind[] {
  return mounts
    .toSorted((a, b) => a.guestPath.length - b.guestPath.length)
    .map(({ realPath, guestPath, mode }) => ({
      flag: mode === "rw" ? "--bind" : "--ro-bind",
      source: realPath,
      target: guestPath,
    }));
}
