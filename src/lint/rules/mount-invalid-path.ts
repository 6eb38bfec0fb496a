import { resolve } from "node:path";
import { formatHostPath } from "../../envelope/host-path.js";
import { Invalid } from "../../envelope/invalid.js";
import type { Place } from "../../finding/place.js";
import { quote } from "../../finding/words.js";
import { Files } from "../../native/docker/files.js";
import type { DeclaredMount } from "../../registry/access.js";
import { isWithin } from "../../source/tree.js";
import type { Rule } from "../rule.js";

export const mountInvalidPath: Rule = {
  id: "mount-invalid-path",
  category: "access",
  severity: "error",
  summary: "A mount has a host path that can be checked offline, and a unique path in the sandbox.",
  why: "A variable or a link in the repository can lead to any path, /etc included, and when two mounts share a path, the last one hides the first.",
  help: "Write hostPath as an absolute path, one under ~ or one relative to the project, and containerPath as an absolute path.",
  yieldsTo: ["secret-value", "mount-forbidden"],

  *template({ mounts, folder }, { project }) {
    if (mounts.length > 0 && !folder.archived)
      yield* linkFaults(mounts, new Files({ tree: project.tree, root: project.config.root }));
    const taken = new Map<string, { source: string; at: Place }>();
    for (const mount of mounts) {
      const { host, guest, path, guestPath } = mount;
      const fault = { at: guest.place, subject: guest.value };
      const earlier = taken.get(guestPath ?? "");
      if (path instanceof Invalid) {
        yield {
          at: host.place,
          subject: host.value,
          message: `${quote(host.value)} ${path.reason}`,
        };
      } else if (guest.isGiven() && (guestPath ?? "/") === "/") {
        yield { ...fault, message: `${quote(guest.value)} ${whyNoPlace(mount)}` };
      } else if (earlier && earlier.source !== formatHostPath(path)) {
        const related = [{ at: earlier.at, message: "the other one" }];
        yield { ...fault, message: `two host paths are mounted on ${guestPath}`, related };
      } else if (guestPath) taken.set(guestPath, { source: formatHostPath(path), at: guest.place });
    }
  },
};

function* linkFaults(mounts: readonly DeclaredMount[], files: Files) {
  for (const mount of mounts) {
    const { host } = mount;
    const link = linkOut(mount, mounts, files);
    if (link)
      yield {
        at: host.place,
        subject: host.value,
        message: `${quote(host.value)} leads through the link ${quote(files.nameOf(link))} to a place that the template does not mount`,
        help: "Mount the place that the link leads to by its own path, unless mount-forbidden refuses that place.",
      };
  }
}

/** A gate sees only a mount's name. A link that git ignores is the user's own, and `boot` judges it. */
function linkOut({ path, mode }: DeclaredMount, mounts: readonly DeclaredMount[], files: Files) {
  if (path instanceof Invalid || path.base !== ".") return undefined;
  const { tree, root, inputs } = files;
  const source = resolve(root, formatHostPath(path));
  const link = [...files.linksTo(source)].find(
    (each) => !isWithin(root, each) && !inputs.ignores(each),
  );
  const [real, realRoot = root] = link ? [source, root].map((each) => tree.realPath?.(each)) : [];
  const holdsIt = (other: DeclaredMount) =>
    real !== undefined &&
    !(other.path instanceof Invalid) &&
    (other.mode === "rw" || mode === "ro") &&
    isWithin(real, resolve(realRoot, formatHostPath(other.path)));
  return link && !mounts.some(holdsIt) ? link : undefined;
}

function whyNoPlace({ host, guest }: DeclaredMount): string {
  return guest === host
    ? "has no default path in the sandbox, so it needs a containerPath"
    : "is not an absolute path below /";
}
