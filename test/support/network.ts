import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { execute, type Outcome } from "./cli.js";
import type { FarConfig, Filter, Heard } from "./far-host.js";
import { writeFiles } from "./files.js";

/** The far host's addresses. The first three are for documentation, and so count as public. */
export const FAR = {
  ipv4: "198.51.100.2",
  apart: "198.51.100.3",
  ipv6: "2001:db8::2",
  private: "10.77.0.2",
  linkLocal: "169.254.77.2",
};

const RECORDS = {
  "allowed.test": [FAR.ipv4],
  "sub.allowed.test": [FAR.ipv4],
  "git.test": [FAR.ipv4],
  "denied.test": [FAR.ipv4],
  "canary.test": [FAR.ipv4, FAR.ipv6],
  "apart.test": [FAR.apart],
  "six.test": [FAR.ipv6],
  "private.test": [FAR.private],
  "link.test": [FAR.linkLocal],
  "mixed.test": [FAR.private, FAR.ipv4],
  "loop.test": ["127.0.0.1"],
};

const SBIN_PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

/** Why this machine cannot make the network, for `describeUnless`. */
export function networkLack(): string | undefined {
  if (process.getuid?.() !== 0) return "a private network needs root";
  const trial = "ip link add one type veth peer name two && nsenter --version && openssl version";
  const { status } = spawnSync("unshare", ["--net", "--mount", "sh", "-c", trial], {
    env: { PATH: SBIN_PATH },
  });
  return status === 0
    ? undefined
    : "a private network needs iproute2, openssl and network namespaces";
}

/**
 * Two machines, each linked to a far host and to nothing else. The far host serves DNS for the
 * `.test` names above, HTTP on 80 and HTTPS on 443. Like most real hosts, it serves no other port.
 */
export interface Network {
  /** The far host's certificate. */
  readonly certificate: string;
  /** Runs a program on the near machine, whose traffic is not filtered. */
  run(
    argv: readonly string[],
    options?: { cwd?: string; env?: NodeJS.ProcessEnv },
  ): Promise<Outcome>;
  /** Put before a command, it runs that on the near machine, in this folder. */
  onNear(cwd: string): readonly string[];
  /** Put before a command, it runs that on the filtered machine. */
  readonly onFiltered: readonly string[];
  /** Put before a command, it runs that on the far host. */
  readonly onFar: readonly string[];
  /** Empties the log, and sets what the filtered machine may reach. */
  reset(filter?: Filter): void;
  /** What reached the far host: `dns NAME A`, `tcp ADDRESS PORT`, `tls NAME`, `http HOST PATH`. */
  log(): string[];
  /** Each HTTP request among them, with its method and headers. */
  heard(): Heard[];
  /** Holds the repositories of git.test, and in `login` the `USER:TOKEN` that it takes. */
  readonly gitFolder: string;
  /** Makes a module of test/support into a program that node can run. */
  bundle(name: string): Promise<string>;
  stop(): Promise<void>;
}

/** Of the `extraPorts`, 3128 is a proxy, 4873 and 8443 speak HTTPS, 9000 accepts and then closes, and any other speaks HTTP. */
export async function startNetwork({
  extraPorts = [] as readonly number[],
} = {}): Promise<Network> {
  const folder = mkdtempSync(join(tmpdir(), "sandpact-net-"));
  chmodSync(folder, 0o755);
  const children: ChildProcess[] = [];
  const options = { cwd: folder, env: { PATH: SBIN_PATH } };
  const stop = async () => {
    const running = children.filter((child) => child.exitCode === null);
    await Promise.all(running.map((child) => child.stdin?.end() && once(child, "close")));
    rmSync(folder, { recursive: true, force: true });
  };
  /** Each lives until its stdin closes, so none outlives a test run that is killed. */
  const start = (command: string, ...args: string[]) =>
    new Promise<string>((resolve, reject) => {
      const child = spawn(command, args, { ...options, stdio: ["pipe", "pipe", "inherit"] });
      children.push(child);
      child.stdout.on("data", () => resolve(String(child.pid)));
      child.on("close", () =>
        reject(new Error(`${command} ended before the test network was ready`)),
      );
    });
  const machine = () => start("unshare", "--net", "--mount", "sh", "-ec", MACHINE);
  const configure = (pid: string, input: string) =>
    execFileSync("nsenter", ["-t", pid, "--net", "ip", "-batch", "-"], { ...options, input });
  const enter = (pid: string, cwd = "/") => ["-t", pid, "--net", "--mount", `--wd=${cwd}`];
  const bundle = (name: string) => bundleInto(folder, name);
  const linesOf = (name: string) =>
    readFileSync(join(folder, name), "utf8").split("\n").slice(0, -1);
  const reset = (filter: Filter = {}) =>
    writeFiles(folder, {
      "requests.log": "",
      "heard.log": "",
      "filter.json": JSON.stringify(filter),
    });

  try {
    writeSettings(folder, [80, 443, ...extraPorts]);
    reset();
    const [far, near, filtered] = await Promise.all([machine(), machine(), machine()]);
    configure(
      far,
      Object.values(FAR)
        .map((address) => `addr add ${address} dev lo\n`)
        .join(""),
    );
    for (const [index, pid] of [near, filtered].entries()) {
      const ends = linkEnds(index + 1);
      configure(
        far,
        `link add to${index} type veth peer name eth0 netns ${pid}\n${up(`to${index}`, ends.far)}`,
      );
      const routes = ends.far.map((gateway) => `route add default via ${gateway}\n`);
      configure(pid, up("eth0", ends.own) + routes.join(""));
    }
    await start("nsenter", "-t", far, "--net", process.execPath, await bundle("far-host.ts"));
    return {
      certificate: join(folder, "cert.pem"),
      run: (argv, { cwd, env } = {}) => execute("nsenter", [...enter(near, cwd), ...argv], { env }),
      onNear: (cwd) => ["nsenter", ...enter(near, cwd)],
      onFiltered: ["nsenter", ...enter(filtered)],
      onFar: ["nsenter", ...enter(far)],
      reset,
      log: () => linesOf("requests.log"),
      heard: () => linesOf("heard.log").map((line) => JSON.parse(line)),
      gitFolder: join(folder, "git"),
      bundle,
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Without duplicate address detection, IPv6 works as soon as a link is up. */
const MACHINE = `
for file in hosts resolv.conf nsswitch.conf; do mount --bind $file /etc/$file; done
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
ip link set lo up
echo ready
exec cat`;

function linkEnds(link: number) {
  const end = (host: number) => [`203.0.113.${link * 4 + host}`, `2001:db8:${link}::${host}`];
  return { far: end(1), own: end(2) };
}

function up(device: string, [ipv4, ipv6]: readonly string[]): string {
  return `addr add ${ipv4}/30 dev ${device}\naddr add ${ipv6}/64 dev ${device}\nlink set ${device} up\n`;
}

function writeSettings(folder: string, ports: readonly number[]): void {
  const config: FarConfig = {
    records: RECORDS,
    ports,
    resolvers: [FAR.ipv4, FAR.linkLocal],
    filtered: linkEnds(2).own,
  };
  writeFileSync(join(folder, "far.json"), JSON.stringify(config));
  writeFiles(folder, {
    hosts: "127.0.0.1 localhost\n",
    "resolv.conf": `nameserver ${FAR.ipv4}\nsearch .\n`,
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
  });
  const names = Object.keys(RECORDS).map((name) => `DNS:${name}`);
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=far";
  const args = `${request} -addext subjectAltName=${names} -keyout key.pem -out cert.pem`;
  execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "pipe" });
}

async function bundleInto(folder: string, name: string): Promise<string> {
  const outfile = join(folder, `${name}.mjs`);
  await build({
    entryPoints: [join(import.meta.dirname, name)],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    external: ["e2b"],
    plugins: [
      {
        name: "guest-scripts",
        setup: ({ onLoad }) =>
          onLoad({ filter: /\/guest\// }, ({ path, suffix }) =>
            suffix === "?raw" ? { contents: readFileSync(path), loader: "text" } : undefined,
          ),
      },
    ],
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  });
  return outfile;
}
