import { expect, it } from "vitest";
import { CURES, hostFrom, type Info } from "./host.js";

const OWN_ID = { container_id: 0, size: 1 };
const ALL_IDS = [OWN_ID, { container_id: 1, size: 65536 }];

/** A user's Podman, called from a scope that has no cpu controller. */
const rootless = (changes: Partial<Info["host"]> = {}, Version = "5.4.2"): Info => ({
  version: { Version },
  host: {
    serviceIsRemote: false,
    cgroupVersion: "v2",
    cgroupManager: "systemd",
    cgroupControllers: ["memory", "pids"],
    idMappings: { uidmap: ALL_IDS, gidmap: ALL_IDS },
    security: { rootless: true },
    ...changes,
  },
});
const ALL = ["cpu", "memory", "process"];

it.each([
  ["cpu is delegated", {}, "cpu memory pids\n", [], ""],
  ["cpu is not delegated", {}, "memory pids\n", ["cpu"], "Delegate=cpu"],
  ["the service is remote", { serviceIsRemote: true }, "cpu memory pids\n", ["cpu"], "Delegate="],
  ["there is no user session", { cgroupManager: "cgroupfs" }, "", ALL, "enable-linger"],
  ["cgroups are version 1", { cgroupVersion: "v1" }, "", ALL, "unified_cgroup_hierarchy"],
])("knows which limits bind when %s", (_, changes, delegated, limits, cure) => {
  expect(hostFrom(rootless(changes), delegated)).toMatchObject({
    lacks: [],
    unbound: { limits, cure: expect.stringContaining(cure) },
  });
});

it.each([
  [rootless({ idMappings: { uidmap: [OWN_ID], gidmap: [OWN_ID] } }), "--add-subuids"],
  [
    rootless({ idMappings: { uidmap: ALL_IDS, gidmap: [{ container_id: 1, size: 1000 }] } }),
    "--add-subgids",
  ],
  [rootless({}, "3.4.4"), "version 4 or newer"],
])("says what stops a container from starting (%#)", (info, cure) => {
  expect(hostFrom(info, "").lacks).toEqual([expect.stringContaining(cure)]);
});

it.each([
  ['exec: "newuidmap": executable file not found in $PATH', "uidmap"],
  [
    "unable to connect to Podman socket: dial tcp 127.0.0.1:50123: connect: connection refused",
    "podman machine start",
  ],
  ["dial unix /run/podman/podman.sock: connect: permission denied", "podman.socket"],
  ["cannot clone: Operation not permitted", "max_user_namespaces"],
])("has a cure for %s", (complaint, cure) => {
  expect(CURES.find(([symptom]) => symptom.test(complaint))?.[1]).toContain(cure);
});
