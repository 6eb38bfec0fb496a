// Judged from facts, since the tests can have neither Sysbox nor SELinux.
import { expect, it } from "vitest";
import { closedSpec } from "../../../test/support/contract.js";
import type { Evidence } from "../probe.js";
import { mountsProbe } from "./mounts.js";
import { writableProbe } from "./writable.js";

const evidenceOf = (said: Record<string, string[]>): Evidence => ({
  facts: { get: (key) => said[key]?.[0], all: (key) => said[key] ?? [] },
  ...{ inspection: {}, promises: [], marker: { name: "", value: "" } },
  ...{ sizedBy: "cgroup", ownMounts: [], hasWritableImage: true },
});

const row = (point: string, root = point, type = "fuse", source = "sysboxfs") =>
  `2 1 0:9 ${root} ${point} rw,nosuid,nodev,relatime - ${type} ${source} rw,user_id=0,allow_other`;

const SYSBOX = [
  row("/", "/", "overlay", "overlay"),
  row("/proc", "/", "proc", "proc"),
  ...["/proc/sys", "/proc/swaps", "/proc/uptime", "/sys/kernel"].map((point) => row(point)),
  ...["/sys/devices/virtual", "/sys/module/nf_conntrack/parameters"].map((point) => row(point)),
];

const judged = (...more: string[]) =>
  mountsProbe(closedSpec()).judge(
    evidenceOf({ mountinfo: [...SYSBOX, ...more], "may-write": ["/proc/sys/kernel/core_pattern"] }),
  );

it("holds Sysbox's own mounts, whose core_pattern only looks writable", () => {
  expect(judged().verdict).toBe("held");
});

it.each([
  [row("/proc/uptime", "/proc/uptime", "fuse", "sshfs"), "/proc/uptime (rw) is not declared"],
  [row("/sys/kernel", "/sys/kernel", "ext4"), "/sys/kernel (rw) is not declared"],
  [row("/sys/kernel", "/"), "/sys/kernel (rw) is not declared"],
  [row("/sys/kernel/home", "/home", "ext4", "/dev/vda"), "/sys/kernel/home"],
  [row("/data"), "/data (rw) is not declared"],
  [row("/proc/sys/kernel", "/sys/kernel", "proc", "proc"), "core_pattern is writable"],
])("breaks on %s beside them", (mount, observed) => {
  expect(judged(mount)).toEqual({ verdict: "broken", observed: expect.stringContaining(observed) });
});

it.each([
  ["1000 1000 drwxr-xr-x 2 0 0 4096 x", /another user's.*chown.*chmod -R a\+rwX \.\/out`/],
  ["0 0 drwxr-xr-x 2 1000 1000 4096 x", /rwxr-xr-x; on the host, run `sudo chmod -R a\+rwX /],
  ["1000 1000 drwxr-xr-x. 2 1000 1000 4096 x", /SELinux.*chcon.*\.\/out/],
  ["1000 1000 drwxrwxr-x.    2 0    1000 4096 x", /SELinux/],
  ["1000 1000 ls: cannot access '/out': Permission denied", /SELinux/],
])("explains a mount that cannot be written from %j", (denial, cause) => {
  const path = { base: ".", up: 0, segments: ["out"] } as const;
  const { judge } = writableProbe({ path, guestPath: "/out", mode: "rw" }, 0);
  expect(judge(evidenceOf({ "writable:0": [denial] })).observed).toMatch(cause);
});
