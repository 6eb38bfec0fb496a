import { posix } from "node:path";
import mountsScript from "../../../guest/probe/mounts.sh?raw";
import { listed, shellWord } from "../../finding/words.js";
import type { Spec } from "../../runtimes/spec.js";
import { holderOf, isWithin, type Mounted, mountTable } from "../mount-table.js";
import {
  broken,
  conceded,
  type Evidence,
  held,
  isAcceptedGap,
  type Probe,
  unproven,
} from "../probe.js";

type Declared = Pick<Mounted, "point" | "mode">;

const call = (...words: string[]) => words.map(shellWord).join(" ");

const show = (mounts: readonly Declared[]) =>
  listed(mounts.map(({ point, mode }) => `${point} (${mode})`));

export function mountsProbe({ mounts }: Spec): Probe {
  const asked = mounts.map(({ guestPath, mode }) => ({
    point: posix.resolve("/", guestPath),
    mode,
  }));
  return {
    check: "mounts",
    declared: show(asked) || "no host path",
    scripts: ({ sizedBy }) => [
      mountsScript,
      ...asked.map(({ point }, index) =>
        call("say_real_path", `${index}`, point, posix.dirname(point), posix.basename(point)),
      ),
      // A VM's system folders are its own.
      ...(sizedBy === "vm" ? [] : ["say_writable_system"]),
    ],
    judge(evidence) {
      const table = mountTable(evidence.facts);
      if (!table) return unproven("the mount table cannot be read");
      const declared = asked.map(({ point, mode }, index) => ({
        point: posix.resolve("/", evidence.facts.get(`real-path:${index}`) ?? point),
        mode,
      }));
      const faults = [
        ...table.flatMap((mount) => faultOf(mount, declared, evidence) ?? []),
        ...writableSystem(table, declared, evidence).map((path) => `${path} is writable`),
      ];
      const missing = declared
        .filter(({ point }) => !table.some((mount) => mount.point === point))
        .map(({ point }) => `${point} is not mounted`);
      const observed = listed([...faults, ...missing], "and", 6);
      if (faults.length > 0) return broken(observed);
      if (missing.length > 0)
        return isAcceptedGap(evidence, "mounts") ? conceded(observed) : broken(observed);
      // The mode is as promised all the same. The `writable:` checks give the cause.
      const unwritable = listed(evidence.facts.all("unwritable"), "or");
      const caveat = unwritable && `; the workload is kept from writing to ${unwritable}`;
      return held((show(declared) || "no host path beyond the runtime's own") + caveat);
    },
  };
}

function faultOf(mount: Mounted, declared: Declared[], evidence: Evidence): string | undefined {
  const { point, mode } = mount;
  const holder = holderOf(point, declared);
  if (holder?.point === point)
    return holder.mode === mode ? undefined : `${point} is ${mode}, not ${holder.mode}`;
  // A bind mount brings along what is mounted below it, and read-only does not always reach that.
  if (holder && holder.mode === "ro" && mode === "rw")
    return `${point} is rw, inside the ro ${holder.point}`;
  // "/" and /etc are the image's, and excuse nothing below them.
  const isOwn = evidence.ownMounts.some((own) =>
    own === "/" || own === "/etc" ? point === own : isWithin(point, own),
  );
  if (holder || isOwn || point === "/") return undefined;
  return mayBeOfHost(mount, evidence) ? `${point} (${mode}) is not declared` : undefined;
}

const SHARED_WITH_VM = /^(?:9p|virtiofs|nfs\d?|cifs|smb3|ceph|vboxsf|fuse(?:\..*)?)$/;
const OF_KERNEL =
  /^(?:proc|sysfs|cgroup2?|devpts|devtmpfs|tmpfs|mqueue|hugetlbfs|binfmt_misc|selinuxfs|fuse\.lxcfs)$/;

/** From SysboxfsMounts in nestybox/sysbox-runc (081856cc), libsysbox/syscont/spec.go. No test runs Sysbox. */
const EMULATED_BY_SYSBOX = [
  ...["/proc/sys", "/proc/swaps", "/proc/uptime"],
  ...["/sys/kernel", "/sys/devices/virtual", "/sys/module/nf_conntrack/parameters"],
];

/** Each shows the same path of the container's own sysboxfs. */
const isOfSysbox = ({ point, root, type, source }: Mounted) =>
  type === "fuse" && source === "sysboxfs" && root === point && EMULATED_BY_SYSBOX.includes(point);

function mayBeOfHost(mount: Mounted, { sizedBy }: Evidence): boolean {
  const { point, root, type } = mount;
  if (isOfSysbox(mount)) return false;
  if (sizedBy === "vm") return SHARED_WITH_VM.test(type);
  // Anywhere else, a kernel file system is the host's /proc or /dev under another name.
  const isInPlace = ["/proc", "/sys", "/dev"].some((folder) => isWithin(point, folder));
  if (isInPlace && OF_KERNEL.test(type)) return false;
  return type !== "tmpfs" || root !== "/";
}

/**
 * busybox's `test -w` looks only at permissions, so the mount's mode is asked as well. Sysbox shows
 * core_pattern as the container's root's own, but writes it as that user, whom the host's kernel refuses.
 */
function writableSystem(
  table: Mounted[],
  declared: Declared[],
  { facts, hasWritableImage }: Evidence,
): string[] {
  return facts.all("may-write").filter((path) => {
    const holder = holderOf(path, table);
    if (holder?.mode === "ro" || holderOf(path, declared)) return false;
    return !(holder && (isOfSysbox(holder) || (hasWritableImage && holder.point === "/")));
  });
}
