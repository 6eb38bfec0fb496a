// A Debian machine with systemd and cgroup v2, under QEMU's software emulation. It has no network
// device: commands reach it through QEMU's guest agent, which runs them as root in a service.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { vi } from "vitest";
import { findProgram } from "../../src/host/child.js";
import { orEmpty } from "../../src/host/process.js";
import { CHECKOUT, execute, type Outcome } from "../support/cli.js";

const QEMU = "qemu-system-x86_64";
const PACKAGE_OF = { [QEMU]: "qemu-system-x86", mmdebstrap: "mmdebstrap", mke2fs: "e2fsprogs" };
const BUILD = join(import.meta.dirname, "build-disk.sh");
const BOOT_PATIENCE_MS = 600_000;

export interface Guest {
  /** Runs a shell script as root. */
  sh(script: string): Promise<Outcome>;
  stop(): Promise<void>;
}

function requirePrograms(...names: (keyof typeof PACKAGE_OF)[]): void {
  const missing = names.filter((name) => !findProgram(name, process));
  if (missing.length === 0) return;
  const packages = missing.map((name) => PACKAGE_OF[name]).join(" ");
  throw new Error(`${missing.join(", ")} not found; run \`sudo apt-get install ${packages}\``);
}

/** It is named by its recipe, so a change to that builds another. */
async function cachedDisk(): Promise<string> {
  const recipe = createHash("sha256");
  for (const script of [BUILD, join(import.meta.dirname, "furnish.sh")])
    recipe.update(readFileSync(script));
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const folder = join(cache, "sandpact/vm", recipe.digest("hex").slice(0, 12));
  if (existsSync(folder)) return folder;
  if (process.getuid?.() !== 0)
    throw new Error(
      `only root can build the guest's disk; run \`sudo ${BUILD} ${folder}\` once, which needs the mmdebstrap package`,
    );
  requirePrograms(QEMU, "mmdebstrap", "mke2fs");
  const { code, stderr } = await execute(BUILD, [folder]);
  if (code !== 0) throw new Error(`the guest's disk was not built:\n${stderr.slice(-4000)}`);
  return folder;
}

/** Boots it with this Node and the built checkout installed. Nothing that it writes is kept. */
export async function bootGuest(): Promise<Guest> {
  if (process.platform !== "linux" || process.arch !== "x64")
    throw new Error("the guest runs this machine's Node, so this needs Linux on x86-64");
  const disk = await cachedDisk();
  requirePrograms(QEMU);
  const folder = mkdtempSync(join(tmpdir(), "sandpact-vm-"));
  execFileSync("tar", [
    ...["-cf", join(folder, "product.tar"), "-C", dirname(process.execPath)],
    ...[basename(process.execPath), "-C", CHECKOUT, "package.json", "bin", "dist", "templates"],
  ]);
  const drive = (file: string) => ["-drive", `file=${file},format=raw,if=virtio,snapshot=on`];
  const qemu = spawn(
    "nice",
    [
      ...[QEMU, "-accel", "tcg", "-smp", "1", "-m", "2048", "-nic", "none", "-no-reboot"],
      ...["-display", "none", "-monitor", "none", "-serial", "file:console"],
      ...["-kernel", join(disk, "vmlinuz"), "-initrd", join(disk, "initrd.qemu")],
      ...["-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off panic=-1"],
      ...[...drive(join(disk, "disk.img")), ...drive("product.tar")],
      ...["-chardev", "socket,id=agent,path=agent,server=on,wait=off", "-device", "virtio-serial"],
      ...["-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"],
    ],
    { cwd: folder, stdio: ["ignore", "ignore", "inherit"] },
  );
  const closed = once(qemu, "close");
  const stop = async () => {
    qemu.kill("SIGKILL");
    await closed;
    rmSync(folder, { recursive: true, force: true });
  };
  const watchdog = setTimeout(() => qemu.kill("SIGKILL"), BOOT_PATIENCE_MS);
  try {
    await vi.waitUntil(() => existsSync(join(folder, "agent")), 60_000);
    const sh = shellOver(connect(join(folder, "agent")));
    const installed = await sh(`systemctl is-system-running --wait
      mkdir /opt/sandpact && tar -C /opt/sandpact -xf /dev/vdb &&
      ln -s /opt/sandpact/${basename(process.execPath)} /usr/local/bin/node &&
      ln -s /opt/sandpact/bin/sandpact.js /usr/local/bin/sandpact && node --version`);
    if (installed.code !== 0) throw new Error(installed.stderr);
    return { sh, stop };
  } catch (cause) {
    const printed = orEmpty(() => readFileSync(join(folder, "console"), "utf8"));
    await stop();
    throw new Error(`the guest did not start; its console said:\n${printed}`, { cause });
  } finally {
    clearTimeout(watchdog);
  }
}

/** The agent answers each line of JSON with one, in order. */
function shellOver(socket: Socket): Guest["sh"] {
  const answers = createInterface(socket)[Symbol.asyncIterator]();
  async function ask(execute: string, args: object) {
    socket.write(`${JSON.stringify({ execute, arguments: args })}\n`);
    const { done, value } = await answers.next();
    if (done) throw new Error("QEMU has ended");
    const answer = JSON.parse(value);
    if (answer.error) throw new Error(answer.error.desc);
    return answer.return;
  }
  return async (script) => {
    const command = { path: "/bin/sh", arg: ["-c", script], "capture-output": true };
    const { pid } = await ask("guest-exec", command);
    for (;;) {
      await delay(500);
      const status = await ask("guest-exec-status", { pid });
      const text = (name: string) => String(Buffer.from(status[name] ?? "", "base64"));
      const code = status.exitcode ?? 128 + status.signal;
      if (status.exited) return { code, stdout: text("out-data"), stderr: text("err-data") };
    }
  };
}
