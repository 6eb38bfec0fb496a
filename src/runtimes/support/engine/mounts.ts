import { existsSync, readFileSync } from "node:fs";
import { SandpactError } from "../../../finding/error.js";
import { quote } from "../../../finding/words.js";
import type { ResolvedMount } from "../../driver.js";

const MOUNT_TABLE = "/proc/self/mountinfo";
/** Podman 4 knows only the short word for a tmpfs. */
const READ_ONLY = { bind: "readonly", tmpfs: "ro" };

/** Both engines read the value as a line of CSV, so a comma in a path could otherwise add an option. */
export function mountFlag(
  type: "bind" | "tmpfs",
  paths: { readonly source?: string; readonly target: string },
  mode: "ro" | "rw",
): string {
  const fields = Object.entries(paths).map(([key, path]) => {
    if (/\p{Cc}|\s$/u.test(path)) {
      throw new SandpactError(
        "provider",
        `cannot mount ${quote(path)}: the engine may misread a control character or a final space`,
      );
    }
    return `"${key}=${path.replaceAll('"', '""')}"`;
  });
  return `--mount=${[`type=${type}`, ...fields, ...(mode === "ro" ? [READ_ONLY[type]] : [])].join(",")}`;
}

export function hostMountFlag({ realPath, guestPath, mode }: ResolvedMount): string {
  const below =
    mode === "ro" && existsSync(MOUNT_TABLE)
      ? writableMountBelow(realPath, readFileSync(MOUNT_TABLE, "utf8"))
      : undefined;
  if (below) {
    throw new SandpactError(
      "provider",
      `cannot mount ${quote(realPath)} read-only: ${quote(below)} is another file system, which the engine may leave writable`,
    );
  }
  return mountFlag("bind", { source: realPath, target: guestPath }, mode);
}

function writableMountBelow(folder: string, table: string): string | undefined {
  return table
    .split("\n")
    .map((line) => line.split(" "))
    .flatMap(([, , , , path, options]) => (path && options?.startsWith("rw") ? path : []))
    .map((path) =>
      path.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8))),
    )
    .find((path) => path.startsWith(`${folder}/`));
}

/** What an engine mounts in every container. */
export const ENGINE_MOUNTS = [
  ...["/proc", "/sys", "/dev", "/run/.containerenv"],
  ...["/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/passwd", "/etc/group"],
];
