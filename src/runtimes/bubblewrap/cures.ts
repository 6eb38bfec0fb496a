// What to tell the user of a machine that lacks something. Each is a pure function of facts.
import { listed } from "../../finding/words.js";
import type { Controller } from "../support/cgroup.js";

export interface LimitFacts {
  readonly uid: number;
  readonly isInContainer: boolean;
  readonly hasSystemd: boolean;
  /** Whether an instance of systemd serves this user. */
  readonly hasManager: boolean;
  readonly version: 1 | 2;
  /** The controllers at the top of cgroup v2. */
  readonly ofKernel: readonly Controller[];
  /** What systemd said, if it was asked for a scope and gave none. */
  readonly refusal?: string;
}

export interface NamespaceFacts {
  readonly bwrap: string;
  readonly isInContainer: boolean;
  /** The value of a kernel switch. Empty if this kernel has none of that name. */
  readonly sysctl: (name: string) => string;
}

const LIMIT_OF = { cpu: "CPU", memory: "memory", pids: "process" };
const DROP_IN = "/etc/systemd/system/user@.service.d";
const APPARMOR_SWITCH = "kernel.apparmor_restrict_unprivileged_userns";
const PROFILE = "bwrap-userns-restrict";

/** By the `ID` and `ID_LIKE` of os-release. */
const PACKAGE_MANAGERS = [
  { ids: ["debian", "ubuntu"], install: "apt-get install", upgrade: "apt-get install" },
  { ids: ["fedora", "rhel"], install: "dnf install", upgrade: "dnf upgrade" },
  { ids: ["suse", "opensuse"], install: "zypper install", upgrade: "zypper update" },
  { ids: ["arch"], install: "pacman -S", upgrade: "pacman -Syu" },
  { ids: ["alpine"], install: "apk add", upgrade: "apk upgrade" },
];

export function otherSystemCure(platform: NodeJS.Platform): string {
  const here = {
    darwin: "on macOS, give the template `runtime: docker` or `runtime: podman`",
    win32: "on Windows, run sandpact inside WSL 2, or give the template `runtime: docker`",
  }[String(platform)];
  return `it runs only on Linux; ${here ?? "give the template a hosted runtime, such as `runtime: e2b`"}`;
}

/** What follows such advice as "install perl". Empty for a distribution that is not known. */
export function withCommand(verb: "install" | "upgrade", name: string, osRelease: string): string {
  const ids = osRelease.match(/(?<=^ID(?:_LIKE)?=).*/gm)?.flatMap((line) => line.split(/["'\s]/));
  const manager = PACKAGE_MANAGERS.find((each) => each.ids.some((id) => ids?.includes(id)));
  return manager ? ` with \`sudo ${manager[verb]} ${name}\`` : "";
}

/** One for each thing that is seen to stand in the way of a user namespace. */
export function namespaceCures({ bwrap, isInContainer, sysctl }: NamespaceFacts): string[] {
  const set = (name: string, value: number) =>
    `${isInContainer ? "on the container's host " : ""}run \`sudo sysctl -w ${name}=${value}\`, and keep that setting in a file under /etc/sysctl.d`;
  const cures = Object.entries({
    "kernel.unprivileged_userns_clone": 1,
    "user.max_user_namespaces": 15000,
  }).flatMap(([name, value]) =>
    sysctl(name) === "0" ? `${name} is 0, which forbids them: ${set(name, value)}` : [],
  );
  if (sysctl(APPARMOR_SWITCH) === "1") {
    // Ubuntu's profile covers that path alone.
    const cure =
      bwrap === "/usr/bin/bwrap" && !isInContainer
        ? `allow bwrap with \`sudo apt-get install apparmor-profiles && sudo install -m 644 /usr/share/apparmor/extra-profiles/${PROFILE} /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/${PROFILE}\`, or on a CI runner allow every program with \`sudo sysctl -w ${APPARMOR_SWITCH}=0\``
        : set(APPARMOR_SWITCH, 0);
    cures.push(`AppArmor restricts them, as Ubuntu does from 24.04: ${cure}`);
  }
  if (isInContainer)
    cures.push(
      "a container forbids them by default: run sandpact outside it, or loosen it with Docker's `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined` or Podman's `--security-opt unmask=ALL`",
    );
  return cures.length > 0
    ? cures
    : ["allow unprivileged user namespaces, or give the template `runtime: docker`"];
}

export function unboundLimits(missing: readonly Controller[], facts: LimitFacts): string {
  const names = listed(missing.map((controller) => LIMIT_OF[controller]));
  const subject = `the ${names} ${missing.length === 1 ? "limit does" : "limits do"} not bind`;
  return `${subject}, since ${causeAndCure(missing, facts)}`;
}

function causeAndCure(missing: readonly Controller[], facts: LimitFacts): string {
  const { uid, hasSystemd, version, refusal } = facts;
  const absent = missing.filter((controller) => !facts.ofKernel.includes(controller));
  if (refusal)
    return `systemd gave no scope (${refusal}); mend what stops \`systemd-run ${uid === 0 ? "" : "--user "}--scope -p Delegate=yes true\``;
  if (facts.isInContainer && (!hasSystemd || absent.length > 0))
    return "this container does not let this user make such a cgroup; run sandpact outside it, or limit the container itself with `--cpus`, `--memory` and `--pids-limit`";
  if (version === 1 && uid !== 0)
    return `only root may make a cgroup on cgroup v1; run sandpact as root${hasSystemd ? ", or add `systemd.unified_cgroup_hierarchy=1` to the kernel's command line and reboot" : ""}`;
  if (version === 1)
    return `there is no writable ${listed(missing, "or")} hierarchy under /sys/fs/cgroup; mount each with \`mount -t cgroup -o NAME cgroup /sys/fs/cgroup/NAME\``;
  if (absent.length > 0)
    return `/sys/fs/cgroup has no ${listed(absent, "or")} controller; take any \`cgroup_disable\` off the kernel's command line (on a Raspberry Pi, add \`cgroup_enable=memory\`) and reboot`;
  if (!hasSystemd)
    return "there is no systemd to delegate a cgroup; turn it on (in WSL, `systemd=true` under `[boot]` in /etc/wsl.conf), or start sandpact in a cgroup whose parent this user owns, with `+cpu +memory +pids` in that parent's cgroup.subtree_control";
  if (!facts.hasManager)
    return `this user has no systemd session with a bus; run \`sudo loginctl enable-linger ${uid}\` (Debian and Ubuntu also need the dbus-user-session package)`;
  return `systemd does not delegate ${listed(missing, "or")} to this user; run \`sudo mkdir -p ${DROP_IN} && printf '[Service]\\nDelegate=cpu memory pids\\n' | sudo tee ${DROP_IN}/delegate.conf && sudo systemctl daemon-reload\`, then log out and in again`;
}
