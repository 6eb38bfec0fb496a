import { spawnSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import hostEtcScript from "../../../guest/host-etc.sh?raw";
import { Invalid } from "../../envelope/invalid.js";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import { findProgram } from "../../host/child.js";
import { GUEST_HOME } from "../../registry/access.js";
import { isWithin } from "../../source/tree.js";
import type { CreateRequest, Machine } from "../driver.js";
import {
  type Bind,
  coversOver,
  HOST_SYSTEM,
  hostEtcBinds,
  type Shown,
} from "../support/bubblewrap/binds.js";
import { etcFiles, IDENTITY_FILES } from "../support/bubblewrap/etc.js";
import { rootFileSystem } from "../support/bubblewrap/plan.js";
import { declaredLocation, exposedByRealPath } from "../support/real-path.js";
import { type HostUser, hostUser } from "./host-user.js";

export const NO_PERL =
  "perl is not installed, and a sandbox's first process needs it; install perl";
const LENT = "/run/sandpact/perl";

export interface System {
  readonly binds: readonly Bind[];
  /** Guest paths at which a hidden folder would show. */
  readonly covers: readonly string[];
  /** The command that starts perl in the guest. */
  readonly perl: readonly string[];
}

/** Only these and /etc are taken from an image, so that a folder of data cannot be passed off as one. */
const IMAGE_FOLDERS = /^\/(?:usr|s?bin|lib(?:x?32|64)?|opt|var|nix)$/;

const systemFirst = ({ env }: Machine) => ({ env: { PATH: `/usr/bin:/bin:${env.PATH ?? ""}` } });

export const findPerl = (machine: Machine) => findProgram("perl", systemFirst(machine));

/** The read-only system that programs run from, and the perl that runs its PID 1. */
export function systemOf(request: CreateRequest, machine: Machine): System {
  const image = imageFolder(request, machine);
  const binds = image ? imageBinds(image, request) : hostBinds(request, machine);
  const covers = coversOver(binds, request.hidden);
  const found = findPerl(machine);
  if (!found) throw new SandpactError("provider", NO_PERL);
  const perl = realpathSync(found);
  if (!image && isWithin(perl, "/usr")) return { binds, covers, perl: [perl] };

  // An image need not have perl, so the host lends its own, with the libraries that it loads.
  const { stdout } = spawnSync("ldd", [perl], { ...systemFirst(machine), encoding: "utf8" });
  const libraries = [...new Set((stdout ?? "").match(/\/\S+(?= \(0x)/g))];
  const lent = (file: string) => join(LENT, basename(file));
  const loader = libraries.find((file) => /^ld[-6.]/.test(basename(file)));
  const loans = [perl, ...libraries].map(
    (file): Bind => ({ flag: "--ro-bind", source: realpathSync(file), target: lent(file) }),
  );
  return {
    binds: [...binds, ...loans],
    covers,
    perl: [...(loader ? [lent(loader), "--library-path", LENT] : []), lent(perl)],
  };
}

/** It is listed as the sandbox's user, since bwrap can mount nothing where that user cannot go. */
function hostBinds({ mounts }: CreateRequest, machine: Machine): Bind[] {
  const { stdout, error } = spawnSync("/bin/sh", ["-c", hostEtcScript], {
    ...systemFirst(machine),
    ...hostUser(mounts),
    cwd: "/",
    encoding: "utf8",
  });
  if (error) throw new SandpactError("provider", `/etc cannot be listed: ${error.message}`);
  return [...HOST_SYSTEM, ...hostEtcBinds(stdout)];
}

function imageBinds(image: string, { mounts, links = [] }: Shown): Bind[] {
  const places = [
    ...mounts.flatMap(({ tool, guestPath }) => (tool ? guestPath : [])),
    ...links.map(({ path }) => path),
  ];
  // A read-only folder has no room for a tool, so one such as /opt is rebuilt entry by entry.
  const withRoom = (bind: Bind): Bind[] => {
    if (!places.some((place) => isWithin(place, bind.target))) return [bind];
    const isFolder = bind.flag !== "--symlink" && lstatSync(bind.source).isDirectory();
    return isFolder && !places.includes(bind.target)
      ? entryBinds(bind.source, bind.target).flatMap(withRoom)
      : [];
  };
  const top = entryBinds(image, "/").filter(({ target }) => IMAGE_FOLDERS.test(target));
  return [...top.flatMap(withRoom), ...imageEtcBinds(image)];
}

/** A file can be bound only over a file, so an /etc that lacks one of ours is rebuilt entry by entry. */
function imageEtcBinds(image: string): Bind[] {
  const etc = join(image, "etc");
  // A link could lead to a folder that an image may not bring.
  if (!lstatSync(etc, { throwIfNoEntry: false })?.isDirectory()) return [];
  const ours = Object.keys(IDENTITY_FILES);
  if (ours.every((name) => lstatSync(join(etc, name), { throwIfNoEntry: false })?.isFile()))
    return [{ flag: "--ro-bind", source: etc, target: "/etc" }];
  return entryBinds(etc, "/etc").filter(({ target }) => !ours.includes(basename(target)));
}

function entryBinds(folder: string, guestFolder: string): Bind[] {
  return readdirSync(folder, { withFileTypes: true }).map((entry) => {
    const [path, target] = [join(folder, entry.name), join(guestFolder, entry.name)];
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

/** Makes what `ownBinds` names. */
export function makeOwnFiles(folder: string, user: HostUser | undefined, hostLines?: string): void {
  for (const name of ["home", "tmp"]) {
    mkdirSync(join(folder, name), { mode: 0o700 });
    if (user) chownSync(join(folder, name), user.uid, user.gid);
  }
  for (const [name, text] of Object.entries(etcFiles(hostLines))) {
    writeFileSync(join(folder, name), text);
    chmodSync(join(folder, name), 0o644);
  }
}

/** The outer ones first, or they would hide those within them. */
export function mountBinds({ mounts, links = [] }: Shown): Bind[] {
  const binds = mounts
    .toSorted((a, b) => a.guestPath.length - b.guestPath.length)
    .map(
      ({ realPath, guestPath, mode }): Bind => ({
        flag: mode === "rw" ? "--bind" : "--ro-bind",
        source: realPath,
        target: guestPath,
      }),
    );
  const remade = links
    .filter(({ path }) => !ownPlaceOf(path))
    .map(({ path, target }): Bind => ({ flag: "--symlink", source: target, target: path }));
  return [...remade, ...binds];
}

/** Where a guest path is in the sandbox's own folder, if it lies in its home or /tmp. */
function ownPlaceOf(path: string): string | undefined {
  if (isWithin(path, GUEST_HOME)) return join("home", relative(GUEST_HOME, path));
  return isWithin(path, "/tmp") ? relative("/", path) : undefined;
}

/** The home and /tmp outlive each bwrap, and an older one fails on a link that is there already. */
export function makeOwnLinks(
  folder: string,
  user: HostUser | undefined,
  { links = [] }: Shown,
): void {
  for (const { path, target } of links) {
    const place = ownPlaceOf(path);
    if (!place) continue;
    mkdirSync(join(folder, dirname(place)), { recursive: true });
    symlinkSync(target, join(folder, place));
    for (let made = place; user && made !== "."; made = dirname(made))
      lchownSync(join(folder, made), user.uid, user.gid);
  }
}
