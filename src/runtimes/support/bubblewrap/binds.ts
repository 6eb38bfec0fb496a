import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { SandpactError } from "../../../finding/error.js";
import { GUEST_HOME } from "../../../registry/access.js";
import { isWithin } from "../../../source/tree.js";
import type { ResolvedMount } from "../../driver.js";
import { IDENTITY_FILES } from "./etc.js";
import { SYSTEM_FOLDERS } from "./plan.js";

export interface Bind {
  readonly flag: "--bind" | "--ro-bind" | "--ro-bind-try" | "--symlink";
  readonly source: string;
  readonly target: string;
}

/** What a sandbox sees of this machine beside its system. */
export interface Shown {
  /** One that the template does not declare names the host tool that needs it. */
  readonly mounts: readonly (ResolvedMount & { readonly tool?: string })[];
  /** The links that lead to host tools, to be made anew in the sandbox. */
  readonly links?: readonly { readonly path: string; readonly target: string }[];
}

export const HOST_SYSTEM = SYSTEM_FOLDERS.map(
  (path): Bind => ({ flag: "--ro-bind-try", source: path, target: path }),
);

/** A sandbox's home and /tmp, and its own files of /etc, all in its own folder. */
export function ownBinds(folder: string, hasOwnImage = false): Bind[] {
  return [
    { flag: "--bind", source: `${folder}/home`, target: GUEST_HOME },
    { flag: "--bind", source: `${folder}/tmp`, target: "/tmp" },
    ...ownEtcBinds(folder, hasOwnImage),
  ];
}

/** Debian and Arch look in the first, and Fedora in the second. */
const OPENSSL_CONFIGS = ["/etc/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf"];

function ownEtcBinds(folder: string, hasOwnImage: boolean): Bind[] {
  const bind = (name: string, target: string): Bind => ({
    flag: "--ro-bind",
    source: `${folder}/${name}`,
    target,
  });
  return [
    ...Object.keys(IDENTITY_FILES).map((name) => bind(name, `/etc/${name}`)),
    ...(hasOwnImage ? [] : OPENSSL_CONFIGS.map((target) => bind("openssl.cnf", target))),
  ];
}

/** Reads what guest/host-etc.sh printed, which a login's greeting may precede. */
export function hostEtcBinds(listing: string): Bind[] {
  return [...listing.matchAll(/^(show|hide) (\/etc\/.+)$/gm)].map(([, action, target = ""]) => ({
    flag: "--ro-bind-try",
    source: action === "show" ? target : "/dev/null",
    target,
  }));
}

export const bindFlags = (binds: readonly Bind[]): string[] =>
  binds.flatMap(({ flag, source, target }) => [flag, source, target]);

/**
 * The guest paths at which hidden folders would show through the system. One may show twice, since
 * /lib is often a link into /usr.
 */
export function coversOver(system: readonly Bind[], hidden: readonly string[]): string[] {
  const covers = system.flatMap(({ flag, source, target }) => {
    if (flag === "--symlink" || !existsSync(source)) return [];
    const real = realpathSync(source);
    return hidden.filter(existsSync).flatMap((path) => {
      // An image may lie in the checkout, since its template names it.
      if (source === "/usr" && isWithin(real, path)) {
        const message = `the checkout ${path} holds /usr, which every sandbox sees; move it, or give the template a baseImage`;
        throw new SandpactError("refused", message);
      }
      return isWithin(path, real) ? join(target, relative(real, openPart(path, real))) : [];
    });
  });
  return [...new Set(covers)].filter(
    (path, _, all) => !all.some((outer) => outer !== path && isWithin(path, outer)),
  );
}

/** bwrap can mount only on a folder that the sandbox's user can reach, so it may take an outer one. */
function openPart(path: string, top: string): string {
  if (path === top) return path;
  const parent = dirname(path);
  const outer = openPart(parent, top);
  const { uid, mode } = statSync(outer);
  const isOpen = (mode & 0o001) !== 0 || (uid !== 0 && uid === process.getuid?.());
  return outer === parent && isOpen && statSync(path).isDirectory() ? path : outer;
}
