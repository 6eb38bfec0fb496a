// What a container under Sysbox shows, after the tables in nestybox/sysbox#757 and #812. A guest can
// make no fuse mount, so the probes' scripts are led to files that play those parts of /proc.

const FUSE = "fuse sysboxfs rw,user_id=0,group_id=0,default_permissions,allow_other";
const DISK = "xfs /dev/sdb rw";
const TMPFS = "tmpfs tmpfs rw,uid=165536,gid=165536";

const emulated = ["/sys/devices/virtual", "/sys/kernel", "/sys/module/nf_conntrack/parameters"]
  .concat("/proc/swaps", "/proc/sys", "/proc/uptime")
  .map((path) => `${path} ${path} rw,nosuid,nodev - ${FUSE}`);
const ofDocker = ["resolv.conf", "hostname", "hosts"].map(
  (name) => `/containers/c/${name} /etc/${name} rw,idmapped - ${DISK}`,
);
const forInnerEngines = ["docker", "kubelet", "k0s", "buildkit", "rancher/k3s", "rancher/rke2"]
  .concat("containerd/io.containerd.snapshotter.v1.overlayfs")
  .map((name) => `/sysbox/${name}/c /var/lib/${name} rw,idmapped - ${DISK}`);
const ofHost = ["/usr/src/linux-headers-6.8.0", "/usr/lib/modules/6.8.0"].map(
  (path) => `${path} ${path} ro,idmapped - ${DISK}`,
);
const devices = ["null", "random", "urandom", "full", "zero", "tty"].map(
  (name) => `/${name} /dev/${name} rw - devtmpfs udev rw`,
);

const MOUNTS = [
  "/ / rw - overlay overlay rw",
  "/ /proc rw - proc proc rw",
  "/ /sys rw - sysfs sysfs rw",
  `/ /sys/firmware ro - ${TMPFS}`,
  "/ /sys/fs/cgroup rw - cgroup2 cgroup rw,nsdelegate",
  `/ /dev rw - ${TMPFS}`,
  `/ /dev/shm rw - ${TMPFS}`,
  "/ /dev/mqueue rw - mqueue mqueue rw",
  "/ /dev/pts rw - devpts devpts rw",
  "/null /dev/kmsg rw - devtmpfs udev rw",
  `/binaries/daemon-amd64 /usr/local/bin/daytona ro - ${DISK}`,
  `/binaries/computer-use /usr/local/lib/daytona-computer-use ro - ${DISK}`,
  ...[emulated, ofDocker, forInnerEngines, ofHost, devices].flat(),
];

/** The container's root owns the emulated core_pattern, and its mode lets it write. */
export const sysboxFiles = (moreMounts: readonly string[] = []) => ({
  "/sbox/self/mountinfo": [...MOUNTS, ...moreMounts]
    .map((row, index) => `${100 + index} 100 0:${index} ${row}\n`)
    .join(""),
  "/sbox/sys/kernel/core_pattern": "core\n",
});

const PLAYED = "(?=/self/mountinfo|/sys/kernel/core_pattern)";

/** Both names have one length, so that no offset into a stream moves. */
const renaming = (from: string, to: string) => (base64: string) => {
  const text = Buffer.from(base64, "base64").toString("latin1");
  return Buffer.from(text.replace(RegExp(from + PLAYED, "g"), to), "latin1").toString("base64");
};

/** For a script of polled-exec.ts, and its answer. */
export const intoSysbox = (script: string) =>
  script.replace(/(?<=^add_input \d+ )\S+/gm, renaming("/proc", "/sbox"));
export const outOfSysbox = (answer: string) =>
  answer.replace(/(?<=^<\d*:\d*:)[^:]*/, renaming("/sbox", "/proc"));
