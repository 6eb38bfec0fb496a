import { formatHostPath } from "../../envelope/host-path.js";
import { Invalid } from "../../envelope/invalid.js";
import type { Place } from "../../finding/place.js";
import { quote } from "../../finding/words.js";
import type { DeclaredMount } from "../../registry/access.js";
import type { Rule } from "../rule.js";

export const mountInvalidPath: Rule = {
  id: "mount-invalid-path",
  category: "access",
  severity: "error",
  summary:
    "A mount has a host path that can be judged here, and a place of its own in the sandbox.",
  why: "A variable can hold any path, /etc included, and of two mounts on one spot only the last would show.",
  help: "Write hostPath as an absolute path, one under ~ or one from the root, and containerPath as an absolute path.",
  yieldsTo: ["secret-value", "mount-forbidden"],

  *template({ mounts }) {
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

function whyNoPlace({ host, guest }: DeclaredMount): string {
  return guest === host
    ? "has no place of its own in the sandbox, so it needs a containerPath"
    : "is no absolute path below the sandbox's top";
}
