import { join, posix, relative, resolve, sep } from "node:path";
import { formatHostPath, type HostPath } from "../envelope/host-path.js";
import { isWithin } from "../source/tree.js";
import { CONFIG_FILES, hasTemplateFile, isCopied } from "./layout.js";
import type { Project } from "./project.js";
import { sharedConfigs } from "./shared/bind.js";

export interface WritableMount {
  readonly path: HostPath;
  readonly guestPath?: string;
}

/** The registries, the config, its signers and the shared copies, which decide what a sandbox may do. */
export function approvalPaths({ tree, config, folders }: Project): string[] {
  // A web application's templates/ is no registry.
  const registries = config.registries.filter((registry) =>
    folders.some((folder) => folder.registry === registry && hasTemplateFile(tree, folder.path)),
  );
  const copies = sharedConfigs(config).map(({ root }) => root);
  const signers = config.gates.signers?.file.path;
  const ownSigners = signers && !isCopied(signers) ? [signers] : [];
  if (config.file) return [...registries, config.file.path, ...ownSigners, ...copies];
  // Whoever can write a config where there is none chooses the rules.
  return registries.length > 0 ? [...registries, join(config.root, CONFIG_FILES[0])] : [];
}

/** What git runs on the host, or reads to decide what to run. */
export const gitPaths = (top: string) => ["hooks", "config"].map((name) => join(top, ".git", name));

/**
 * Those of the guarded paths that a writable mount is, holds or lies in. `targets` are the places of
 * all the sandbox's mounts, since an inner one hides what it covers.
 */
export function rewritable(
  guarded: readonly string[],
  { path, guestPath = "" }: WritableMount,
  root: string,
  targets: ReadonlySet<string>,
): string[] {
  if (path.base === "~") return [];
  const source = resolve(root, formatHostPath(path));
  const isCovered = (file: string) =>
    relative(source, file)
      .split(sep)
      .some(
        (step, index, steps) =>
          step && targets.has(posix.join(guestPath, ...steps.slice(0, index + 1))),
      );
  return guarded.filter((file) =>
    isWithin(file, source) ? !isCovered(file) : isWithin(source, file),
  );
}
