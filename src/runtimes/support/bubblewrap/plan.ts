import { proxyVariables } from "../../../egress/variables.js";
import { type HostPath, parseHostPath } from "../../../envelope/host-path.js";
import { Invalid } from "../../../envelope/invalid.js";
import { exposedBy } from "../../../envelope/sensitive-paths.js";
import { GUEST_HOME } from "../../../registry/access.js";
import { enforced, type FieldEnforcement, type Plan, partial, unsupported } from "../../runtime.js";
import type { Spec } from "../../spec.js";
import { type LocalOptions, localEnforcement, localOptions, OWN_MACHINE } from "../local-plan.js";

/** The `baseImage.source` that means the host's own system folders, as leaving it out does. */
const HOST_IMAGE = "host";

/** What every program needs. /etc holds the host's secrets, so guest/host-etc.sh picks from the rest. */
export const SYSTEM_FOLDERS = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"],
  ...["/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/ssl/certs"],
  ...["/etc/ca-certificates", "/etc/pki/tls/certs", "/etc/pki/ca-trust"],
];

export const GUEST_UID = 1000;
export const GUEST_USER = "sandbox";
export const GUEST_HOST = "sandbox";

export interface BubblewrapOptions extends LocalOptions {
  /** bwrap's flags, less those that name paths on this machine. */
  readonly args: readonly string[];
  /** The root file system's folder, or else the host's folders that are bound read-only. */
  readonly image: string | readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly limits: Omit<Spec["compute"], "estimatedHourlyCost" | "diskMb">;
}

/** The environment that a template's own variables are added to. */
export const BASE_ENV = {
  PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
  HOME: GUEST_HOME,
  LANG: "C.UTF-8",
};

type Privileges = Pick<Spec, "root" | "capabilities" | "options">;

const mayNest = ({ options }: Privileges) => options?.userNamespaces !== false;

export function isolationFlags(privileges: Privileges): string[] {
  const uid = String(privileges.root ? 0 : GUEST_UID);
  return [
    ...["--unshare-all", "--unshare-user", "--uid", uid, "--gid", uid, "--hostname", GUEST_HOST],
    ...(mayNest(privileges) ? [] : ["--disable-userns"]),
    ...["--cap-drop", "ALL"],
    ...privileges.capabilities.flatMap((name) => ["--cap-add", `CAP_${name}`]),
    ...["--die-with-parent", "--new-session", "--as-pid-1", "--clearenv", "--chdir", "/"],
  ];
}

export function planBubblewrap(spec: Spec): Plan<BubblewrapOptions> {
  const { cpu, memoryMb, maxProcesses, timeoutSeconds } = spec.compute;
  const byCgroup =
    "enforced only if systemd or root can create a cgroup; `sandpact doctor` and `sandpact boot` check this";
  const user = spec.root ? "root" : GUEST_USER;
  const nesting = mayNest(spec)
    ? "a nested user namespace gives every capability inside it (runtimeOptions.userNamespaces: false forbids those)"
    : "nested user namespaces are forbidden";
  return {
    options: {
      args: isolationFlags(spec),
      image: rootFileSystem(spec) ? (spec.image?.source ?? "") : SYSTEM_FOLDERS,
      env: { ...BASE_ENV, USER: user, LOGNAME: user, ...spec.env, ...proxyVariables(spec) },
      limits: { cpu, memoryMb, maxProcesses, timeoutSeconds },
      ...localOptions(spec),
    },
    enforcement: {
      ...localEnforcement(spec),
      image: imageKeeping(spec),
      cpu: partial(byCgroup),
      memory: partial(`${byCgroup}; its files count as memory only if TMPDIR is a tmpfs`),
      processes: partial(byCgroup),
      timeout: enforced("sandpact kills it at its deadline, and the kernel does if sandpact dies"),
      capabilities: enforced(
        `all are dropped, and any that is added counts only in its own user namespace; ${nesting}; a seccomp filter applies on x86-64 and ARM`,
      ),
      root: enforced(
        spec.root
          ? "root in its own user namespace, and never on the host"
          : "it runs as an ordinary user, and cannot gain privileges",
      ),
      tools: enforced(
        rootFileSystem(spec)
          ? "this machine's installation of each, read-only at its own path; for one in its system folders, the image must have its own"
          : "this machine's installation of each, and its interpreter's, read-only at their own paths",
      ),
      disk: unsupported("its home and /tmp are folders on the host's disk, with no quota"),
    },
    price: OWN_MACHINE,
  };
}

/** The folder that `baseImage` names; undefined for the host's system folders. */
export function rootFileSystem({ image }: Spec): HostPath | Invalid | undefined {
  return image && image.source !== HOST_IMAGE ? parseHostPath(image.source) : undefined;
}

function imageKeeping(spec: Spec): FieldEnforcement {
  const path = rootFileSystem(spec);
  if (!path) return enforced("the host's system folders, read-only");
  if (path instanceof Invalid)
    return unsupported(
      `the image must be a root file system's folder, and its name ${path.reason}`,
    );
  const exposed = exposedBy(path);
  if (exposed) return unsupported(`that folder as the image would expose ${exposed}`);
  return spec.image?.digest
    ? partial("a folder, read-only; its digest is not checked")
    : enforced("that root file system, read-only");
}
