import { randomBytes } from "node:crypto";
import { type BigIntStats, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import mountsScript from "../../../../guest/engine-mounts.sh?raw";
import { messageOf, SandpactError } from "../../../finding/error.js";
import { quote, shellWord } from "../../../finding/words.js";
import { orEmpty } from "../../../host/process.js";
import type { ResolvedMount } from "../../driver.js";
import type { Host, User } from "./engine.js";
import type { ExecTransport } from "./exec.js";

type Bind = Pick<ResolvedMount, "realPath" | "guestPath" | "mode">;

/** A line of guest/engine-mounts.sh. */
interface Seen {
  readonly may: string;
  /** Device and inode, or `elsewhere` on another kernel. Absent if nothing can be seen there. */
  readonly identity?: string;
  readonly size?: string;
  /** Its change time in nanoseconds, which no copy keeps. */
  readonly changed?: bigint;
}

const SECOND = 1_000_000_000n;
const SEEN = /^(\S+) (?:(\d+:\d+) (\d+) (\d+) [^.]*(?:\.(\d{9}))?)?/;

/** How each engine says that a mount's source is not on its machine. */
const NO_SOURCE = /source path does not exist|not shared from the host|statfs .*no such file/i;

/** The error of a failed `run`, or a clearer one if the engine lacks a path that this machine has. */
export function explainMissing(error: unknown, engine: string, binds: readonly Bind[]): unknown {
  const complaint = messageOf(error);
  const paths = binds.map(({ realPath }) => realPath).filter((path) => complaint.includes(path));
  const [path] = paths.sort((a, b) => b.length - a.length);
  return path && NO_SOURCE.test(complaint) ? notShared(engine, path) : error;
}

function notShared(engine: string, path: string): SandpactError {
  return new SandpactError(
    "provider",
    `cannot mount ${quote(path)}: ${engine} does not see the same files there as this machine does; share that path with the engine's VM (Docker Desktop's File sharing, \`colima start --mount\`, \`podman machine init --volume\`), or use an engine on this machine`,
  );
}

/**
 * An engine looks a path up on its own machine, where it may be another folder. This throws unless each
 * mount is shown to be ours, and if SELinux keeps the user out of one.
 */
export async function requireSameFiles(
  transport: ExecTransport,
  binds: readonly Bind[],
  { hasSelinux }: Pick<Host, "hasSelinux">,
  user?: User,
): Promise<void> {
  if (binds.length === 0) return;
  const paths = binds.map(({ guestPath }) => guestPath);
  const seen = await look(transport, paths);
  const doubted = binds.filter((bind, index) => {
    const [ours, theirs] = [statSync(bind.realPath, { bigint: true }), seen[index]];
    if (hasSelinux && user && isDeniedDespiteMode(bind, ours, theirs, user)) throw unlabelled(bind);
    if (!theirs?.identity) throw unexamined(bind);
    if (theirs.identity === `${ours.dev}:${ours.ino}`) return false;
    // A cloned disk keeps even the change times, and what is written there would be lost.
    return !isUnchanged(ours, theirs) || (bind.mode === "rw" && ours.isDirectory());
  });
  const foreign = await firstWithoutMarker(transport, doubted);
  if (foreign) throw notShared(transport.cli.name, foreign.realPath);
}

async function look({ cli, execArgs, folder }: ExecTransport, paths: readonly string[]) {
  const script = ["/bin/sh", "-c", mountsScript, "sh", ...paths];
  const [kernel, ...lines] = (await cli.call([...execArgs, ...script], { cwd: folder })).split(
    "\n",
  );
  const ourKernel = orEmpty(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8")).trim();
  return lines.map((line): Seen => {
    const [, may = "", identity, size, seconds, fraction = "0"] = SEEN.exec(line) ?? [];
    if (!seconds) return { may };
    const changed = BigInt(seconds) * SECOND + BigInt(fraction);
    return {
      may,
      identity: kernel && kernel === ourKernel ? identity : "elsewhere",
      size,
      changed,
    };
  });
}

/** Where only whole seconds come through, they do for a file of the same size. */
function isUnchanged(ours: BigIntStats, { size, changed }: Seen): boolean {
  if (ours.isDirectory()) return changed === ours.ctimeNs;
  const times = [ours.ctimeNs, ours.ctimeNs - (ours.ctimeNs % SECOND)];
  return size === `${ours.size}` && times.some((time) => time === changed);
}

/** Puts an empty file in each folder for a moment, and looks for it from inside. */
async function firstWithoutMarker(transport: ExecTransport, binds: readonly Bind[]) {
  if (binds.length === 0) return undefined;
  const name = `.sandpact-${randomBytes(8).toString("hex")}`;
  const markers = binds.flatMap(({ realPath }) => {
    try {
      writeFileSync(join(realPath, name), "");
      return join(realPath, name);
    } catch {
      return [];
    }
  });
  try {
    const paths = binds.map(({ guestPath }) => posix.join(guestPath, name));
    const seen = await look(transport, paths);
    return binds.find((_, index) => !seen[index]?.identity);
  } finally {
    for (const marker of markers) rmSync(marker, { force: true });
  }
}

function isDeniedDespiteMode(bind: Bind, ours: BigIntStats, seen: Seen | undefined, user: User) {
  const classes = [Number(ours.uid) === user.uid, Number(ours.gid) === user.gid, true];
  const bits = Number(ours.mode) >> (6 - 3 * classes.indexOf(true));
  const needed = [bits & 4 && "r", bind.mode === "rw" && bits & 2 && "w"];
  return needed.some((right) => right && !seen?.may.includes(right));
}

const unlabelled = ({ realPath }: Bind) =>
  new SandpactError(
    "provider",
    `SELinux denies the container the mount ${quote(realPath)}, which its permissions allow; label it for containers with \`chcon -R -t container_file_t ${shellWord(realPath)}\``,
  );

const unexamined = ({ realPath }: Bind) =>
  new SandpactError(
    "provider",
    `cannot tell whether the engine mounted this machine's ${quote(realPath)}: that takes \`stat\` in the image, and a guest path that the sandbox's user can reach`,
  );
