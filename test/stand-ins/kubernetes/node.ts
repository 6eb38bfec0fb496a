import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execute } from "../../support/cli.js";

/** What the node reads of a pod, as the API server stored it. */
export interface PodObject {
  readonly metadata: {
    readonly name: string;
    readonly namespace: string;
    readonly labels: Readonly<Record<string, string>>;
  };
  readonly spec: {
    readonly securityContext: { readonly runAsUser: number; readonly runAsGroup: number };
    readonly containers: readonly [Container];
  };
}

interface Container {
  readonly command: readonly string[];
  readonly workingDir: string;
  readonly env: readonly { readonly name: string; readonly value?: string }[];
  readonly resources: { readonly limits: { readonly cpu: string; readonly memory: string } };
  readonly volumeMounts: readonly { readonly mountPath: string }[];
  readonly securityContext: {
    readonly allowPrivilegeEscalation?: boolean;
    readonly readOnlyRootFilesystem?: boolean;
    readonly capabilities: { readonly add?: readonly string[] };
  };
}

export const NODE_PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
const UNITS: Readonly<Record<string, number>> = { "": 1, m: 1e-3, Mi: 2 ** 20, Gi: 2 ** 30 };

/** A route, as a pod has. Its link leads nowhere. */
const NETWORK = `link add eth0 type veth peer name end
addr add 10.244.0.2/24 dev eth0
link set eth0 up
link set end up
route add default via 10.244.0.1
`;

/** Runs pods in runc, as a kubelet's container runtime does. Every image is busybox. */
export class Node {
  readonly #running = new Set<string>();
  readonly #options = { env: { PATH: NODE_PATH } };

  constructor(private readonly folder: string) {
    const bin = join(folder, "image/bin");
    mkdirSync(bin, { recursive: true });
    copyFileSync("/bin/busybox", join(bin, "busybox"));
    for (const applet of execFileSync("/bin/busybox", ["--list"]).toString().trim().split("\n")) {
      if (applet !== "busybox") symlinkSync("busybox", join(bin, applet));
    }
    mkdirSync(join(folder, "image/etc"));
    writeFileSync(join(folder, "image/etc/resolv.conf"), "nameserver 10.244.0.1\n");
  }

  /** Gives the id of the pod's first process. */
  start(pod: PodObject): number {
    const { name } = pod.metadata;
    const bundle = join(this.folder, name);
    mkdirSync(bundle);
    writeFileSync(join(bundle, "config.json"), JSON.stringify(configOf(pod, bundle)));
    this.#running.add(name);
    const run = this.#args("run", "--detach", `--bundle=${bundle}`, name);
    execFileSync("runc", run, { ...this.#options, stdio: "ignore" });
    const { pid } = JSON.parse(`${execFileSync("runc", this.#args("state", name), this.#options)}`);
    const ip = [`--target=${pid}`, "--net", "ip", "-batch", "-"];
    execFileSync("nsenter", ip, { ...this.#options, input: NETWORK });
    return pid;
  }

  exec(name: string, argv: readonly string[]): ChildProcessWithoutNullStreams {
    return spawn("runc", this.#args("exec", name, ...argv), this.#options);
  }

  async stop(name: string): Promise<void> {
    if (this.#running.delete(name))
      await execute("runc", this.#args("delete", "--force", name), this.#options);
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#running].map((name) => this.stop(name)));
  }

  #args(...rest: string[]): string[] {
    return [`--root=${join(this.folder, "runc")}`, ...rest];
  }
}

function quantity(text: string): number {
  const [, digits, unit = ""] = /^(\d+)(\D*)$/.exec(text) ?? [];
  return Number(digits) * (UNITS[unit] ?? Number.NaN);
}

function configOf({ metadata, spec }: PodObject, bundle: string): object {
  const [{ command, env, workingDir, resources, volumeMounts, securityContext }] = spec.containers;
  const values = new Map(env.map(({ name, value = "" }) => [name, value]));
  const expand = (text = "") =>
    text.replace(/\$\$|\$\((\w+)\)/g, (all, name) => (name ? (values.get(name) ?? all) : "$"));
  const added = (securityContext.capabilities.add ?? []).map((name) => `CAP_${name}`);
  const volumes = volumeMounts.map(({ mountPath }, index) => {
    const source = join(bundle, String(index));
    mkdirSync(source);
    chmodSync(source, 0o777);
    return { destination: mountPath, type: "bind", source, options: ["rbind"] };
  });
  const system = (destination: string, type: string, ...options: string[]) => ({
    destination,
    type,
    source: type,
    options,
  });
  return {
    ociVersion: "1.0.2",
    root: { path: join(bundle, "../image"), readonly: securityContext.readOnlyRootFilesystem },
    process: {
      user: { uid: spec.securityContext.runAsUser, gid: spec.securityContext.runAsGroup },
      args: command.map((word) => expand(word)),
      env: ["PATH=/bin", ...env.map(({ name, value }) => `${name}=${expand(value)}`)],
      cwd: workingDir,
      capabilities: { bounding: added, effective: added, permitted: added },
      noNewPrivileges: securityContext.allowPrivilegeEscalation === false,
    },
    mounts: [
      system("/proc", "proc"),
      system("/dev", "tmpfs", "mode=755"),
      system("/dev/pts", "devpts", "newinstance", "ptmxmode=0666", "mode=0620"),
      system("/dev/shm", "tmpfs", "mode=1777"),
      system("/sys", "sysfs", "ro"),
      system("/sys/fs/cgroup", "cgroup", "ro"),
      ...volumes,
    ],
    linux: {
      namespaces: ["pid", "network", "ipc", "uts", "mount", "cgroup"].map((type) => ({ type })),
      cgroupsPath: `pod-${metadata.name}`,
      readonlyPaths: ["/proc/sys"],
      resources: {
        cpu: { period: 100_000, quota: Math.round(quantity(resources.limits.cpu) * 100_000) },
        memory: { limit: quantity(resources.limits.memory) },
      },
    },
  };
}
