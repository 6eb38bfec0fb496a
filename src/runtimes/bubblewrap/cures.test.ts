import { describe, expect, it } from "vitest";
import { CONTROLLERS } from "../support/cgroup.js";
import {
  type LimitFacts,
  namespaceCures,
  otherSystemCure,
  unboundLimits,
  withCommand,
} from "./cures.js";

it.each([
  ['NAME="Ubuntu"\nVERSION_ID="24.04"\nID=ubuntu\nID_LIKE=debian', "apt-get install"],
  ['ID=linuxmint\nID_LIKE="ubuntu debian"', "apt-get install"],
  ["ID=fedora", "dnf install"],
  ['ID="rocky"\nID_LIKE="rhel centos fedora"', "dnf install"],
  ['ID="opensuse-leap"\nID_LIKE="suse opensuse"', "zypper install"],
  ["ID=manjaro\nID_LIKE='arch'", "pacman -S"],
  ["ID=alpine", "apk add"],
  ["ID=nixos\nVARIANT_ID=debian", undefined],
  ["", undefined],
])("installs on %j with %s", (osRelease, command) => {
  expect(withCommand("install", "perl", osRelease)).toBe(
    command ? ` with \`sudo ${command} perl\`` : "",
  );
});

it.each([
  ["darwin", /macOS.*runtime: docker/],
  ["win32", /Windows.*WSL 2/],
  ["freebsd", /runtime: e2b/],
] as const)("names a runtime for %s", (platform, cure) => {
  expect(otherSystemCure(platform)).toMatch(cure);
});

describe("namespaces that cannot be made", () => {
  const APPARMOR = "kernel.apparmor_restrict_unprivileged_userns";
  const CLONE = "kernel.unprivileged_userns_clone";
  const MOST = "user.max_user_namespaces";

  it.each<[Record<string, string>, object, RegExp[]]>([
    [{ [APPARMOR]: "1" }, {}, [/apparmor_parser -r .*bwrap-userns-restrict.*CI.*userns=0/]],
    [{ [APPARMOR]: "1" }, { bwrap: "/opt/bwrap" }, [/24\.04: run `sudo sysctl -w \S+userns=0`/]],
    [{ [APPARMOR]: "1" }, { isInContainer: true }, [/container's host/, /seccomp=unconfined/]],
    [{ [CLONE]: "0", [MOST]: "0" }, {}, [/userns_clone=1`/, /max_user_namespaces=15000`/]],
    [{ [APPARMOR]: "0", [CLONE]: "1", [MOST]: "100" }, {}, [/^allow unprivileged/]],
  ])("with %j and %j", (switches, more, cures) => {
    const sysctl = (name: string) => switches[name] ?? "";
    expect(
      namespaceCures({ bwrap: "/usr/bin/bwrap", isInContainer: false, sysctl, ...more }),
    ).toEqual(cures.map((cure) => expect.stringMatching(cure)));
  });
});

describe("limits that do not bind", () => {
  const laptop: LimitFacts = {
    ...{ uid: 1000, isInContainer: false, hasSystemd: true, hasManager: true },
    ...{ version: 2, ofKernel: CONTROLLERS },
  };

  it("are named, and no others", () => {
    expect(unboundLimits(["cpu"], laptop)).toMatch(/^the CPU limit does not bind, /);
    expect(unboundLimits(["memory", "pids"], laptop)).toMatch(/^the memory and process limits do /);
  });

  it.each<[Partial<LimitFacts>, string]>([
    [{}, "Delegate=cpu memory pids"],
    [{ hasManager: false }, "sudo loginctl enable-linger 1000"],
    [{ hasManager: false, isInContainer: true }, "sudo loginctl enable-linger 1000"],
    [{ refusal: "Access denied" }, "(Access denied); mend what stops `systemd-run --user"],
    [{ hasSystemd: false, isInContainer: true }, "limit the container itself"],
    [{ hasSystemd: false }, "/etc/wsl.conf"],
    [{ ofKernel: ["cpu", "pids"] }, "cgroup_enable=memory"],
    [{ version: 1, ofKernel: [] }, "systemd.unified_cgroup_hierarchy=1"],
    [{ version: 1, ofKernel: [], uid: 0 }, "mount -t cgroup"],
  ])("with %j are cured by %s", (facts, cure) => {
    expect(unboundLimits(["memory"], { ...laptop, ...facts })).toContain(cure);
  });
});
