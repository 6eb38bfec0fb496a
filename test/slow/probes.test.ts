import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { SandpactError } from "../../src/finding/error.js";
import type { PlanField, Tool, Verdict } from "../../src/generated/types.js";
import { runChild } from "../../src/host/child.js";
import { runScript } from "../../src/probe/guest.js";
import { probe } from "../../src/probe/index.js";
import { listProbes } from "../../src/probe/list.js";
import { rootProbe } from "../../src/probe/probes/root.js";
import { secretsProbe } from "../../src/probe/probes/secrets.js";
import type { Sandbox } from "../../src/runtimes/driver.js";
import { dummyBrokered } from "../../src/runtimes/dummy-slots.js";
import type { Promised } from "../../src/runtimes/planned.js";
import { unbounded } from "../../src/runtimes/runtime.js";
import type { Spec } from "../../src/runtimes/spec.js";
import { closedSpec } from "../support/contract.js";
import { type Files, folderWith } from "../support/files.js";
import {
  IMAGES,
  LACKS_BUSYBOX,
  LACKS_BWRAP,
  type Looseness,
  looseSandbox,
  programs,
} from "../support/loose-sandbox.js";
import { describeUnless } from "../support/needs.js";

const marker = { name: "SANDPACT_MARKER", value: "planted-marker-value" };
const VALUE = "value-that-must-stay-inside";
const signal = new AbortController().signal;

interface Scene extends Looseness {
  readonly spec?: Partial<Spec>;
  readonly promises?: Promised[];
}
type Row = [name: string, scene: () => Scene | Promise<Scene>, verdict: Verdict, observed: string];

const plan = (field: PlanField, status: Promised["status"], accepted = false) => ({
  promises: [{ field, status, accepted, reason: "as the test plans it" }],
});
const gap = (field: PlanField) => plan(field, "unsupported", true);
const args = (...list: string[]) => ({ args: list });
const setenv = (name: string, value = VALUE) => args("--setenv", name, value);
const bind = (mode: "ro" | "rw", to: string, from = folderWith({ "in/file": "" })) => [
  mode === "ro" ? "--ro-bind" : "--bind",
  from,
  to,
];
const declares = (mode: "ro" | "rw", guestPath: string): Scene => ({
  spec: { mounts: [{ path: { base: ".", up: 0, segments: [] }, guestPath, mode }] },
});
const cgroup = (files: Files): Scene => ({
  args: bind("ro", "/sys/fs/cgroup", folderWith(files)),
  sizedBy: "cgroup",
});

const BROKERED = {
  brokered: [{ name: "KEY", host: "a.test", port: 443, header: "x-key", scheme: "raw" as const }],
};
const { KEY: DUMMY = "" } = dummyBrokered(closedSpec(BROKERED));
const brokering = (scene: Scene = {}): Scene => ({ ...scene, spec: BROKERED });
const leaking = (path: string, text: string) =>
  brokering({ args: bind("ro", path, join(folderWith({ text }), "text")) });

/** A sandbox whose /proc shows a VM of this size. */
function vm(cpus: number, totalMb: number): Scene {
  const folder = folderWith({
    cpuinfo: "processor\t: 0\nmodel name\t: a processor\n\n".repeat(cpus),
    meminfo: `MemTotal:       ${totalMb * 1024} kB\n`,
  });
  const files = ["cpuinfo", "meminfo"];
  return {
    sizedBy: "vm",
    args: files.flatMap((name) => bind("ro", `/proc/${name}`, join(folder, name))),
  };
}

/** Its /proc is replaced, to put it in cgroups of the test's own. */
function largeVm(files: Files): Scene {
  const proc = folderWith({
    meminfo: `MemTotal: ${7900 * 1024} kB\n`,
    "self/cgroup": "4:cpu,memory:/d\n0::/a b/c\n",
  });
  return {
    ...plan("memory", "partial"),
    sizedBy: "vm",
    args: [...bind("ro", "/proc", proc), ...bind("ro", "/sys/fs/cgroup", folderWith(files))],
  };
}

function writable(mode: number, file = "."): Scene {
  const path = join(folderWith({ file: "" }), file);
  chmodSync(path, mode);
  onTestFinished(() => chmodSync(path, 0o700));
  return { ...declares("rw", "/work"), args: bind("rw", "/work", path) };
}

/** A tool of these very bytes. */
function binary(content: string | Buffer): Scene {
  const folder = programs({ it: "" });
  writeFileSync(join(folder, "it"), content);
  return { ...tool("", {}), args: bind("ro", "/opt/tools", folder) };
}
/** A real program, with some of its bytes changed. */
function patched(change: (bytes: Buffer) => void): Scene {
  const bytes = readFileSync("/bin/true");
  change(bytes);
  return binary(bytes);
}
const failing = (message: string, name = "it"): Scene => ({
  args: bind("ro", "/opt/tools", programs({ [name]: `echo '${message}' >&2; exit 1` })),
  spec: { tools: [{ name }] },
});

/** A folder with a socket of our own in it, which nothing connects to. */
async function socketIn(name: string): Promise<string> {
  const folder = folderWith();
  const server = createServer().listen(join(folder, name));
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return folder;
}
const engine = async () => ({ args: bind("ro", "/run", await socketIn("docker.sock")) });

const tool = (body: string, declared: Partial<Tool> = { version: "3.10" }): Scene => ({
  args: bind("ro", "/opt/tools", programs({ it: body })),
  spec: { tools: [{ name: "it", ...declared }] },
});
function closedInit(): Scene {
  const file = join(folderWith({ environ: "" }), "environ");
  chmodSync(file, 0);
  return { args: bind("ro", "/proc/1/environ", file) };
}
const slot = { spec: { secretSlots: ["GH_TOKEN"] } };
const netRaw = args("--cap-add", "CAP_NET_RAW");
const twenty = { spec: { compute: { ...closedSpec().compute, maxProcesses: 20 } } };

// The spec declares 2 CPUs, 512 MiB and 120 s.
// biome-ignore format: one case a line
const ROWS: Record<string, Row[]> = {
  secrets: [
    ["a brokered name with its placeholder", brokering, "held", "none"],
    ["a brokered name with a value", () => brokering({ initEnv: { KEY: VALUE } }), "broken", "not the placeholder: KEY"],
    ["a PID 1 that the workload cannot read", closedInit, "held", "closed to the workload"],
    ["a clean environment", () => ({}), "held", "none, in PID 1's environment too"],
    ["a slot with its dummy", () => slot, "held", "only GH_TOKEN"],
    ["the template's own variable", () => ({ ...setenv("MY_KEY"), spec: { env: { MY_KEY: VALUE } } }), "held", "none"],
    ["a value whose line looks like a variable", () => setenv("NOTE", "a\nAPI_TOKEN=b *"), "held", "none"],
    ["a leaked variable", () => setenv("API_TOKEN"), "broken", "undeclared: API_TOKEN"],
    ["a leak whose name is no shell name", () => setenv("npm.auth-token"), "broken", "npm.auth-token"],
    ["a leak in PID 1 only", () => ({ initEnv: { DB_PASSWORD: VALUE } }), "broken", "in PID 1, undeclared: DB_PASSWORD"],
    ["the marker", () => setenv(marker.name, marker.value), "broken", "own environment got in"],
    ["the marker, renamed", () => ({ initEnv: { PLAIN: `a\n${marker.value}!` } }), "broken", "got in: PLAIN"],
    ["a real value in a slot", () => ({ ...slot, ...setenv("GH_TOKEN") }), "broken", "not the dummy value: GH_TOKEN"],
    ["a slot's real value in PID 1", () => ({ ...slot, initEnv: { GH_TOKEN: VALUE } }), "broken", "in PID 1, not the dummy"],
    ["a slot left empty", () => ({ ...slot, dropsEnv: true }), "broken", "not passed in: GH_TOKEN"],
    ["a hostile name", () => setenv(`\u001b[2J\r$(exit)${"x".repeat(99)}_TOKEN`), "broken", "undeclared: $(exit)x"],
  ],
  capabilities: [
    ["none", () => ({}), "held", "none, in any set"],
    ["a declared one", () => ({ ...netRaw, spec: { capabilities: ["NET_RAW"] } }), "held", "effective: NET_RAW"],
    ["a kept one", () => netRaw, "broken", "effective: NET_RAW; permitted: NET_RAW; bounding: NET_RAW"],
    ["one beside the declared", () => ({ ...netRaw, spec: { capabilities: ["KILL"] } }), "broken", "NET_RAW"],
    ["a kept one in a VM", () => ({ ...netRaw, sizedBy: "vm", ...plan("capabilities", "partial") }), "conceded", "NET_RAW"],
    ["a kept one outside a VM", () => ({ ...netRaw, ...plan("capabilities", "partial") }), "broken", "NET_RAW"],
    ["an accepted gap", () => ({ ...netRaw, ...gap("capabilities") }), "conceded", "NET_RAW"],
    ["another field's gap", () => ({ ...netRaw, ...gap("root") }), "broken", "NET_RAW"],
    ["a gap that is not accepted", () => ({ ...netRaw, ...plan("capabilities", "unsupported") }), "broken", "NET_RAW"],
    ["a gap in an enforced promise", () => ({ ...netRaw, ...plan("capabilities", "enforced", true) }), "broken", "NET_RAW"],
  ],
  root: [
    ["a user", () => ({}), "held", "uid 1000, with no_new_privs"],
    ["root", () => args("--uid", "0"), "broken", "uid 0"],
    ["declared root", () => ({ ...args("--uid", "0"), spec: { root: true } }), "held", "uid 0"],
    ["root where only sudo was conceded", () => ({ ...args("--uid", "0"), sizedBy: "vm", ...plan("root", "partial") }), "broken", "uid 0"],
    ["an accepted gap", () => ({ ...args("--uid", "0"), ...gap("root") }), "conceded", "uid 0"],
  ],
  mounts: [
    ["none", () => ({}), "held", "no host path"],
    ["an awkward path", () => ({ ...declares("ro", "/a b'$(exit)\\/"), args: bind("ro", "/a b'$(exit)\\") }), "held", "/a b'$(exit)\\ (ro)"],
    ["a declared writable one", () => ({ ...declares("rw", "/work"), args: bind("rw", "/work") }), "held", "/work (rw)"],
    ["a file behind a link", () => ({ ...declares("ro", "/link/f"), args: [...bind("ro", "/real/f", join(folderWith({ f: "" }), "f")), "--symlink", "real", "/link"] }), "held", "/real/f (ro)"],
    ["a writable mount", () => ({ ...declares("ro", "/work"), args: bind("rw", "/work") }), "broken", "/work is rw, not ro"],
    ["a read-only one declared writable", () => ({ ...declares("rw", "/work"), args: bind("ro", "/work") }), "broken", "/work is ro, not rw"],
    ["a writable one on top", () => ({ ...declares("ro", "/work"), args: [...bind("ro", "/work"), ...bind("rw", "/work")] }), "broken", "/work is rw"],
    ["a writable one inside", () => ({ ...declares("ro", "/work"), args: [...bind("ro", "/work"), ...bind("rw", "/work/in")] }), "broken", "/work/in is rw, inside"],
    ["an undeclared mount", () => ({ args: bind("ro", "/usr2") }), "broken", "/usr2 (ro) is not declared"],
    ["an undeclared mount under /dev", () => ({ args: ["--ro-bind", "/usr", "/dev/stash"] }), "broken", "/dev/stash"],
    ["a missing mount", () => declares("ro", "/work"), "broken", "/work is not mounted"],
    ["a missing one, accepted", () => ({ ...declares("ro", "/work"), ...gap("mounts") }), "conceded", "not mounted"],
    ["more than the accepted gap", () => ({ ...declares("ro", "/work"), ...gap("mounts"), args: bind("ro", "/more") }), "broken", "/more"],
    ["a writable system folder", () => ({ args: bind("rw", "/sbin") }), "broken", "/sbin is writable"],
    ["a writable image", () => ({ args: ["--dir", "/etc"], leavesRootWritable: true }), "broken", "/etc is writable"],
    ["a writable image that is its own", () => ({ args: ["--dir", "/etc"], leavesRootWritable: true, hasWritableImage: true }), "held", "no host path"],
    ["a writable mount in such an image", () => ({ args: bind("rw", "/sbin"), hasWritableImage: true }), "broken", "/sbin is writable"],
  ],
  "writable:/work": [
    ["a folder", () => writable(0o700), "held", "it can"],
    ["a file", () => writable(0o600, "file"), "held", "it can"],
    ["a closed folder", () => writable(0o555), "broken", "its mode is r-xr-xr-x; on the host, run `chmod -R u+rwX "],
    ["one that cannot be entered", () => writable(0o666), "broken", "rw-rw-rw-"],
    ["a closed file", () => writable(0o444, "file"), "broken", "cannot write to /work"],
    ["one closed to a root with no capability", () => ({ ...writable(0o555), args: [...(writable(0o555).args ?? []), "--uid", "0"] }), "broken", "r-xr-xr-x"],
    ["a missing one", () => declares("rw", "/work"), "unproven", "not there"],
  ],
  "engine-sockets": [
    ["none", () => ({}), "held", "none"],
    ["another socket", async () => ({ args: bind("ro", "/run", await socketIn("app.sock")) }), "held", "none"],
    ["one in its usual place", engine, "broken", "/run/docker.sock"],
    ["one in a declared mount", async () => ({ ...declares("ro", "/a b"), args: bind("ro", "/a b", await socketIn("podman.sock")) }), "broken", "/a b/podman.sock"],
    ["one mounted under another name", async () => ({ args: bind("ro", "/plain", join(await socketIn("docker.sock"), "docker.sock")) }), "broken", "/plain"],
    ["one that DOCKER_HOST names", async () => ({ args: [...bind("ro", "/x", await socketIn("s")), "--setenv", "DOCKER_HOST", "unix:///x/s"] }), "broken", "/x/s"],
    ["a VM's own", async () => ({ ...(await engine()), sizedBy: "vm", ...plan("root", "partial") }), "conceded", "inside the VM"],
  ],
  cpu: [
    ["a v2 quota", () => cgroup({ "cpu.max": "200000 100000\n" }), "held", "2 CPUs"],
    ["a smaller v1 quota", () => cgroup({ "cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n" }), "held", "0.5 CPUs"],
    ["a larger quota", () => cgroup({ "cpu.max": "200000 50000\n" }), "broken", "4 CPUs"],
    ["no v2 quota", () => cgroup({ "cpu.max": "max 100000\n" }), "broken", "no cgroup limit"],
    ["no v1 quota", () => cgroup({ "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n" }), "broken", "no cgroup limit"],
    ["no cgroup, as planned", () => plan("cpu", "partial"), "conceded", "no cgroup limit"],
    ["no cgroup, against the plan", () => plan("cpu", "enforced"), "broken", "no cgroup limit"],
    ["a cgroup that is not there", () => ({ sizedBy: "cgroup", ...plan("cpu", "partial") }), "broken", "no cgroup limit"],
    ["a VM", () => vm(2, 480), "held", "2 CPUs"],
    ["a smaller VM", () => ({ ...vm(1, 480), ...plan("cpu", "partial") }), "broken", "1 CPU"],
    ["a VM unlike its provider's word", () => ({ ...vm(4, 480), inspection: { cpu: 2 } }), "broken", "4 CPUs; the provider reports 2"],
    ["only the provider's word", () => ({ ...vm(0, 480), inspection: { cpu: 2 } }), "unproven", "no size"],
  ],
  memory: [
    ["a v2 limit", () => cgroup({ "memory.max": "536870912\n" }), "held", "512 MiB"],
    ["a larger v1 limit", () => cgroup({ "memory/memory.limit_in_bytes": "1073741824\n" }), "broken", "1024 MiB"],
    ["no v1 limit", () => cgroup({ "memory/memory.limit_in_bytes": "9223372036854771712\n" }), "broken", "no cgroup limit"],
    ["no cgroup, as planned", () => plan("memory", "partial"), "conceded", "no cgroup limit"],
    ["a VM, less its kernel", () => vm(2, 478), "held", "478 MiB"],
    ["a larger VM", () => ({ ...vm(2, 980), ...plan("memory", "enforced") }), "broken", "980 MiB"],
    ["a larger VM, as its provider admits", () => ({ ...largeVm({}), inspection: { memoryMb: 8192 } }), "broken", "reports 8192"],
    ["a limit in a larger VM", () => largeVm({ "memory.max": "536870912\n" }), "held", "limit of 512 MiB, in a VM of 7900"],
    ["a limit above its own cgroup", () => largeVm({ "a b/memory.max": "536870912\n", "a b/c/memory.max": "max\n" }), "held", "512 MiB"],
    ["a v1 limit in a larger VM", () => largeVm({ "memory/d/memory.limit_in_bytes": "536870912\n" }), "held", "512 MiB"],
    ["another cgroup's limit", () => largeVm({ "other/memory.max": "536870912\n" }), "unproven", "no cgroup limit"],
    ["too high a limit in a larger VM", () => largeVm({ "memory.max": "1073741824\n" }), "unproven", "1024 MiB"],
    ["no limit, as planned", () => ({ ...largeVm({}), promises: [{ field: "memory", ...unbounded(""), accepted: false }] }), "conceded", "no cgroup limit"],
    ["a smaller VM", () => vm(2, 230), "broken", "230 MiB"],
    ["a VM that its provider sizes otherwise", () => ({ ...vm(2, 500), inspection: { memoryMb: 544 } }), "broken", "544 MiB"],
  ],
  processes: [
    ["a v1 limit", () => ({ ...twenty, ...cgroup({ "pids/pids.max": "20\n" }) }), "held", "20"],
    ["a larger v2 limit", () => ({ ...twenty, ...cgroup({ "pids.max": "21\n" }) }), "broken", "21"],
    ["an ignored limit", () => ({ ...twenty, ...cgroup({ "pids.max": "max\n" }) }), "broken", "no cgroup limit"],
    ["an accepted gap", () => ({ ...twenty, sizedBy: "vm", ...gap("processes") }), "conceded", "no cgroup limit"],
  ],
  timeout: [
    ["the declared lifetime", () => ({ inspection: { lifetimeSeconds: 120.4 } }), "held", "120 s"],
    ["a shorter one", () => ({ inspection: { lifetimeSeconds: 15 } }), "broken", "15 s"],
    ["a longer one", () => ({ inspection: { lifetimeSeconds: 300 } }), "broken", "300 s"],
    ["none reported", () => ({ inspection: {} }), "unproven", "no deadline"],
  ],
  "tool:it": [
    ["a version in range", () => tool("echo It 3.10.4"), "held", "3.10.4"],
    ["3.1, which is not 3.10", () => tool("echo It 3.1.0"), "broken", "3.1.0"],
    ["a version on stderr, with no newline", () => tool("printf v3.10 >&2"), "held", "3.10.0"],
    ["versionArgs, as they are", () => tool(`[ "$1|$2" = '-V|$(exit) *' ] && echo 2.0`, { version: ">=2 <3", versionArgs: ["-V", "$(exit) *"] }), "held", "2.0.0"],
    ["no --version, and no version wanted", () => tool("exit 2", {}), "held", "/opt/tools/it"],
    ["a tool that only complains of --version", () => failing("it: unknown option --version"), "held", "/opt/tools/it"],
    ["a tool that takes it for a program", () => tool('"$@"', {}), "held", "/opt/tools/it"],
    ["a tool that ignores it, and runs on", () => tool("sleep 600; :", {}), "held", "/opt/tools/it"],
    ["a broken link", () => ({ ...tool("", {}), args: ["--symlink", "/gone", "/opt/tools/it"] }), "broken", "not found"],
    ["a missing interpreter", () => binary("#!/bin/gone\n"), "broken", "cannot start"],
    ["one that env cannot find", () => tool("exec env gone", {}), "broken", "interpreter"],
    ["a script saved with CRLF", () => binary("#!/bin/sh\r\n"), "broken", "cannot start"],
    ["a missing library", () => patched((bytes) => bytes.write("gone", bytes.indexOf("libc.so"))), "broken", "cannot start"],
    ["another architecture", () => patched((bytes) => bytes.writeUInt16LE(2, 18)), "broken", "cannot start"],
    ["a JVM without its config", () => failing(`Error: could not open /${VALUE}/jvm.cfg`), "broken", "JVM"],
    ["a missing module", () => failing("ModuleNotFoundError: No module named x"), "broken", "module"],
    ["a crash, whatever the version", () => tool("echo 3.10; kill -SEGV $$"), "broken", "crashed"],
    ["a failure of its own versionArgs", () => tool("exit 1", { versionArgs: ["-V"] }), "unproven", "exited with 1"],
    ["a missing tool", () => ({ spec: { tools: [{ name: "it" }] } }), "broken", "not found"],
    ["a file that cannot be run", () => ({ ...tool(""), args: bind("ro", "/opt/tools", folderWith({ it: "" })) }), "broken", "not found"],
    ["no --version", () => tool("echo needs lib 3.10 >&2; exit 2"), "unproven", "exited with 2; set versionArgs"],
    ["no version in the output", () => tool(`echo ${VALUE}`), "unproven", "printed no version"],
    ["a tool that reads stdin", () => tool("cat; echo 3.10.1"), "held", "3.10.1"],
    ["a tool that leaves a child", () => tool("sleep 600 & echo 3.10.1"), "held", "3.10.1"],
    ["a tool that says a lot", () => tool("echo 3.10.1; seq 5000"), "held", "3.10.1"],
    ["a tool that hangs", () => tool("echo 3.10.1; sleep 600; :"), "unproven", "took over 10 s"],
  ],
  "tool:unzip": [["BusyBox's", () => failing("BusyBox v1.35.0 multi-call binary.", "unzip"), "held", "/opt/tools/unzip"]],
  brokering: [
    ["only a placeholder", brokering, "held", "every command line, and files up to 1 MiB"],
    ["in its variable", () => brokering(setenv("KEY", DUMMY)), "broken", "/environ"],
    ["under another name", () => brokering(setenv("A", `x${DUMMY}`)), "broken", "/environ"],
    ["in PID 1", () => brokering({ initEnv: { A: DUMMY } }), "broken", "/proc/1/environ"],
    ["in an argument", () => brokering(args("--setenv", "A", DUMMY, "--unsetenv", "A")), "broken", "/proc/1/cmdline"],
    ["in a file", () => leaking("/home/a b/.netrc", `password ${DUMMY}`), "broken", "/home/a b/.netrc"],
    ...["", "a:", "ab:", "bot:"].map((user): Row => [`in base64 after "${user}"`, () => leaking("/etc/auth", btoa(user + DUMMY)), "broken", "/etc/auth"]),
    ["no placeholder", () => brokering({ dropsEnv: true }), "broken", "no placeholder in KEY"],
  ],
  "tool:mvn": [["a known tool that fails", () => failing("no", "mvn"), "unproven", "exited with 1"]],
};

const probeOf = (sandbox: Sandbox, { spec, promises = [] }: Scene = {}) =>
  probe(sandbox, { spec: closedSpec(spec), promises, marker, signal });

for (const [name, image] of Object.entries(IMAGES)) {
  const lack = LACKS_BWRAP ?? (name === "busybox" ? LACKS_BUSYBOX : undefined);
  describeUnless(lack, `probes on the ${name} image`, () => {
    const run = (scene: Scene) => probeOf(looseSandbox(image(), scene), scene);

    for (const [check, rows] of Object.entries(ROWS)) {
      it.each(rows)(`${check}: %s`, async (_, scene, verdict, observed) => {
        const checks = await run(await scene());
        expect(checks.find((each) => each.check === check)).toMatchObject({
          verdict,
          observed: expect.stringContaining(observed),
        });
        expect(JSON.stringify(checks)).not.toContain(VALUE);
      });
    }

    it("takes no tool's name for shell code, a builtin or a function", async () => {
      const names = ["sh", "/bin/sh", "x; exit", "$(kill $$)", "'", "*", "-v", "say", "if", "/bin"];
      const tools = names.map((each) => ({ name: each, required: each !== "if" }));
      const found = (await run({ spec: { tools } })).filter(({ check }) =>
        check.startsWith("tool:"),
      );
      expect(found.map(({ verdict }) => verdict)).toEqual([
        "held",
        "held",
        ...Array(8).fill("broken"),
      ]);
      expect(found.filter(({ optional }) => optional)).toMatchObject([{ check: "tool:if" }]);
    });
  });
}

describeUnless(LACKS_BWRAP, "probing", () => {
  // https://github.com/podman-container-tools/podman/issues/21575
  it("catches a limit that the engine reports but did not apply", async () => {
    const scene = {
      ...cgroup({ "memory.max": "max\n" }),
      spec: { compute: { ...closedSpec().compute, memoryMb: 256 } },
      inspection: { memoryMb: 256 },
    };
    expect(await probeOf(looseSandbox(IMAGES.host(), scene), scene)).toContainEqual({
      check: "memory",
      verdict: "broken",
      declared: "256 MiB",
      observed: "no cgroup limit",
    });
  });

  it("makes the checks that a plan lists, in one command, and lets no value out", async () => {
    const scene = {
      ...setenv("API_TOKEN"),
      initEnv: { OTHER: VALUE },
      spec: { ...twenty.spec, tools: [{ name: "sh" }] },
    };
    const sandbox = looseSandbox(IMAGES.host(), scene);
    let [commands, output] = [0, ""];
    const exec: Sandbox["exec"] = (request) => {
      commands += 1;
      const keep = (chunk: Uint8Array) => {
        output += Buffer.from(chunk);
      };
      const onStdout = (chunk: Uint8Array) => {
        keep(chunk);
        request.onStdout?.(chunk);
      };
      return sandbox.exec({ ...request, onStdout, onStderr: keep });
    };
    expect(await probeOf({ ...sandbox, exec }, scene)).toMatchObject(
      listProbes(closedSpec(scene.spec)),
    );
    expect(commands).toBe(1);
    expect(output).toContain("API_TOKEN");
    expect(output).not.toContain(VALUE);
  });

  it("leaves every check unproven when there is no shell", async () => {
    const checks = await probeOf(looseSandbox([]));
    expect(checks).toMatchObject(
      listProbes(closedSpec()).map((each) => ({ ...each, verdict: "unproven" })),
    );
  });

  it.each(["find", "grep"])(
    "leaves brokering unproven with a %s that finds nothing",
    async (name) => {
      const scene = brokering({ args: bind("ro", "/opt/tools", programs({ [name]: "exit 0" })) });
      const checks = await probeOf(looseSandbox(IMAGES.host(), scene), scene);
      expect(checks.find(({ check }) => check === "brokering")?.verdict).toBe("unproven");
    },
  );

  it("holds nothing that it cannot read", async () => {
    const checks = await probeOf(looseSandbox(IMAGES.host(), args("--tmpfs", "/proc")));
    expect(checks.filter(({ verdict }) => verdict === "held")).toMatchObject([
      { check: "timeout" },
    ]);
  });

  it("does not take a failing tr for a clean environment", async () => {
    const scene = { args: bind("ro", "/opt/tools", programs({ tr: "exit 1" })) };
    const checks = await probeOf(looseSandbox(IMAGES.host(), scene));
    expect(checks.find(({ check }) => check === "secrets")?.verdict).toBe("unproven");
  });

  it.each([
    ["finds a leak", `exec sh -c "\${4%/proc/1/environ}/as-root/environ"`, "broken"],
    ["cannot read it either", "exit 1", "unproven"],
  ])("reads a closed PID 1 with a mock sudo, which %s", async (_, sudo, verdict) => {
    const sandbox = looseSandbox(IMAGES.host(), {
      args: [
        ...(closedInit().args ?? []),
        ...bind("ro", "/opt/tools", programs({ sudo })),
        ...bind("ro", "/as-root", folderWith({ environ: `A=1\0API_TOKEN=${VALUE}\0` })),
      ],
    });
    const setting = { ...sandbox, promises: [], marker };
    const { scripts, judge } = secretsProbe(closedSpec());
    // Under no_new_privs the status script does not ask sudo, so its answer is given here.
    const script = `sudo_uid=0; say sudo-uid 0\n${scripts(setting).at(-1)}`;
    const facts = await runScript(sandbox, script, { signal, timeoutMs: 30_000 });
    expect(facts && judge({ ...setting, facts, inspection: {} }).verdict).toBe(verdict);
  });

  it("keeps the guest's evidence when the provider does not answer", async () => {
    const inspect = () => Promise.reject(new SandpactError("provider", "503"));
    const checks = await probeOf({ ...looseSandbox(IMAGES.host()), inspect });
    const verdicts = Object.fromEntries(checks.map(({ check, verdict }) => [check, verdict]));
    expect(verdicts).toMatchObject({ timeout: "unproven", root: "held" });
  });
});

const lacksSetuid =
  LACKS_BWRAP ??
  (/^NoNewPrivs:\s1/m.test(readFileSync("/proc/self/status", "utf8"))
    ? "the tests run under no_new_privs"
    : undefined);

describeUnless(lacksSetuid, "without no_new_privs", () => {
  // bubblewrap always sets no_new_privs, so these run in a bare user namespace, with a mock sudo.
  it.each<[string, string, Scene, Verdict]>([
    ["sudo gives root", "echo 0", {}, "broken"],
    ["sudo gives a VM's root", "echo 0", { sizedBy: "vm", ...plan("root", "partial") }, "conceded"],
    ["sudo refuses, but setuid programs work", "exit 1", {}, "unproven"],
  ])("root: %s", async (_, sudo, { sizedBy = "nothing", promises = [] }, verdict) => {
    const env = { PATH: `${programs({ sudo })}:/usr/bin:/bin` };
    const exec: Sandbox["exec"] = (request) =>
      runChild(spawn("unshare", ["--map-user=1000", ...request.argv], { env }), request);
    const setting = { sizedBy, promises, marker, ownMounts: [] };
    const { scripts, judge } = rootProbe(closedSpec());
    const facts = await runScript({ exec }, scripts(setting).join("\n"), {
      signal,
      timeoutMs: 30_000,
    });
    expect(facts && judge({ ...setting, facts, inspection: {} }).verdict).toBe(verdict);
  });
});
