import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { type Interception, SYSTEM_ROOTS, startGateway } from "./gateway.js";

const PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
const CAPABILITIES = ["NET_ADMIN", "NET_RAW", "SETFCAP", "KILL"];
const ISOLATION = [
  ...["--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--die-with-parent"],
  ...["--cap-drop", "ALL", ...CAPABILITIES.flatMap((name) => ["--cap-add", `CAP_${name}`])],
];
const IMAGE = "/opt/image";
const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/protocols"];

/** A connection that the guest opened to the outside. */
export interface Attempt {
  readonly address: string;
  /** From the Host header on port 80, or from SNI on 443. Other ports carry no name. */
  readonly name?: string;
  /** Whether it is to port 80 or 443. */
  readonly isWeb?: boolean;
  /** Whether it is to port 80. */
  readonly isPlain?: boolean;
}

export interface GuestOptions {
  /** The size that /proc shows. It limits nothing. */
  readonly cpu: number;
  readonly memoryMb: number;
  /** The names that resolve. Every address is played inside the guest's own network. */
  readonly hosts: Readonly<Record<string, string>>;
  /** The address of a DNS server that knows every name, `hosts` among them, if it is admitted. */
  readonly resolver?: string;
  /** Whether `sudo` makes the user root. */
  readonly hasSudo?: boolean;
  /** More files, by their path in the guest. Each is executable. */
  readonly files?: Readonly<Record<string, string>>;
  /** Plays a container: makes the folder that commands see as their root. */
  readonly image?: () => string;
  /** An admitted connection gets an HTTP reply. Any other is accepted, then closed. */
  readonly admits: (attempt: Attempt) => boolean;
  /** With it, what is admitted on ports 80 and 443 goes on to a far host. */
  readonly interception?: Interception;
}

export interface Command {
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly user: "root" | "user";
  readonly hasStdin: boolean;
}

export type ProcessEvent =
  | { readonly type: "start"; readonly pid: number }
  | { readonly type: "stdout" | "stderr"; readonly bytes: Uint8Array }
  | { readonly type: "end"; readonly code: number | null; readonly signal: string | null };

export interface Guest {
  /** If the guest is stopped first, no `end` comes. */
  start(command: Command, listener: (event: ProcessEvent) => void): void;
  /** `kill` ends that one process, and not its children. */
  tell(
    pid: number,
    action: "write" | "close" | "kill",
    bytes?: Uint8Array,
  ): Promise<"done" | "no-process" | "broken-pipe">;
  stop(): Promise<void>;
}

/** What this machine lacks to run a guest, if anything. */
export function guestLack(): string | undefined {
  const check = "ip link add name a type veth && iptables -t nat -L -n && openssl version";
  const root = ["--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/run"];
  const { status } = spawnSync("bwrap", [...ISOLATION, ...root, "sh", "-c", check], {
    env: { PATH },
  });
  return status === 0
    ? undefined
    : "the stand-in's guest needs bubblewrap, user namespaces, iproute2, iptables and openssl";
}

/** A bubblewrap sandbox that plays a provider's VM. Its network has no way to any other but the gateway. */
export async function startGuest({ admits, ...machine }: GuestOptions): Promise<Guest> {
  const image = machine.image?.();
  const folder = mkdtempSync(join(tmpdir(), "sandpact-guest-"));
  const gateway = machine.interception && (await startGateway(machine.interception));
  const roots = gateway && { [SYSTEM_ROOTS]: gateway.roots };
  const files = Object.entries({ ...filesOf(machine), ...roots, ...machine.files }).flatMap(
    ([path, text]) => {
      const file = join(image ?? folder, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text, { mode: 0o755 });
      return [path === "/etc/hosts" ? "--bind" : "--ro-bind", file, path];
    },
  );
  const mounts = [
    ...SYSTEM.filter(existsSync).flatMap((path) => ["--ro-bind", path, path]),
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/usr/local"],
    ...["/tmp", "/run", "/root", "/home/user"].flatMap((path) => ["--dir", path]),
    ...["--ro-bind", process.execPath, "/usr/local/bin/node"],
    ...["--ro-bind", join(import.meta.dirname, "in-guest"), "/opt/agent"],
    ...(image ? imageMounts(image) : []),
    ...(gateway ? ["--bind", gateway.socket, "/run/gateway"] : []),
  ];
  const { hosts, resolver, hasSudo } = machine;
  const main = ["node", "/opt/agent/main.mjs", JSON.stringify({ hosts, resolver, hasSudo })];
  const sandbox = [...ISOLATION, ...mounts, ...files];
  const holder = hasSudo ? await holdOpen(sandbox) : undefined;
  const [program = "", ...args] = [...(holder?.enter ?? ["bwrap", ...sandbox]), ...main];
  const agent = spawn(program, args, {
    env: { PATH },
    stdio: ["ignore", "ignore", "inherit", "ipc"],
    serialization: "advanced",
  });
  const exited = once(agent, "exit").finally(() => {
    holder?.stop();
    gateway?.stop();
    rmSync(folder, { recursive: true });
  });
  const [first] = await Promise.race([once(agent, "message"), exited]);
  if (first !== "ready") throw new Error("the guest did not start");

  const listeners: ((event: never) => void)[] = [];
  // A message to a guest that has just been stopped is lost, as it would be on a network.
  const send = (message: object) => agent.send(message, () => {});
  const ask = (request: object, listener: (event: never) => void) =>
    send({ ...request, id: listeners.push(listener) - 1 });
  agent.on("message", (message: { id: number; event: never; attempt?: Attempt }) => {
    const { id, event, attempt } = message;
    if (attempt) send({ id, action: "decide", isAdmitted: admits(attempt) });
    else listeners[id]?.(event);
  });
  return {
    start({ argv, ...command }, listener) {
      const inImage = image ? ["/usr/sbin/chroot", IMAGE] : [];
      ask({ action: "start", argv: [...inImage, ...argv], ...command }, listener);
    },
    tell: (pid, action, bytes) =>
      Promise.race([
        new Promise<never>((resolve) => ask({ action, pid, bytes }, resolve)),
        exited.then(() => "no-process" as const),
      ]),
    async stop() {
      if (holder) holder.stop();
      else agent.kill("SIGKILL");
      await exited;
    },
  };
}

/** What bubblewrap starts has no_new_privs, under which the probes do not try sudo. What enters later has not. */
async function holdOpen(sandbox: readonly string[]) {
  const holder = spawn("bwrap", [...sandbox, "--info-fd", "3", "sh", "-c", "echo; exec cat"], {
    env: { PATH },
    stdio: ["pipe", "pipe", "inherit", "pipe"],
  });
  const [info] = await Promise.all([
    json(holder.stdio[3] as Readable),
    once(holder.stdout as Readable, "readable"),
  ]);
  const pid = String(Object(info)["child-pid"]);
  const spaces = ["--user", "--mount", "--net", "--pid", "--ipc", "--uts"];
  return {
    enter: [
      ...["nsenter", "--target", pid, ...spaces, "--root", "--wd", "--preserve-credentials"],
      ...["setpriv", `--bounding-set=-all,+${CAPABILITIES.join(",+").toLowerCase()}`],
    ],
    stop: () => void holder.kill("SIGKILL"),
  };
}

function imageMounts(image: string): string[] {
  return [
    ...["--cap-add", "CAP_SYS_CHROOT", "--bind", image, IMAGE],
    ...["--proc", `${IMAGE}/proc`, "--remount-ro", `${IMAGE}/proc`],
    ...["--dev", `${IMAGE}/dev`, "--dir", `${IMAGE}/tmp`],
  ];
}

function filesOf(machine: Omit<GuestOptions, "admits">): Record<string, string> {
  const { cpu, memoryMb, hosts, resolver, hasSudo } = machine;
  const entries = Object.entries({ localhost: "127.0.0.1", ...(!resolver && hosts) });
  return {
    ...(hasSudo && { "/usr/local/bin/sudo": '#!/bin/sh\nexec node /opt/agent/sudo.mjs "$@"\n' }),
    "/etc/hosts": entries.map(([name, address]) => `${address} ${name}\n`).join(""),
    "/etc/resolv.conf": `nameserver ${resolver ?? "192.0.2.53"}\noptions timeout:1 attempts:1\n`,
    "/etc/nsswitch.conf": "hosts: files dns\n",
    "/etc/passwd": "root:x:0:0::/root:/bin/bash\nuser:x:1000:1000::/home/user:/bin/bash\n",
    "/etc/group": "root:x:0:\nuser:x:1000:\n",
    // As Debian's does.
    "/etc/profile": `export PATH=${PATH}\n`,
    "/proc/cpuinfo": Array.from({ length: cpu }, (_, n) => `processor\t: ${n}\n\n`).join(""),
    // A VM's kernel keeps some memory for itself.
    "/proc/meminfo": `MemTotal: ${Math.round(memoryMb * 1024 * 0.94)} kB\n`,
  };
}
