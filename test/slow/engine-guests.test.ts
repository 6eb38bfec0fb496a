import { randomBytes } from "node:crypto";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import type { ResolvedMount } from "../../src/runtimes/driver.js";
import type { Spec } from "../../src/runtimes/spec.js";
import { execute } from "../support/cli.js";
import { capture, closedSpec, createSandbox } from "../support/contract.js";
import { ENGINES, IMAGES, interceptCli } from "../support/engines.js";
import { type Files, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";

const [UID, GID] = [process.getuid?.() || 1000, process.getgid?.() || 1000];

function mount(realPath: string, guestPath: string): ResolvedMount {
  chmodSync(realPath, 0o755);
  return { path: { base: ".", up: 0, segments: [] }, realPath, guestPath, mode: "ro" };
}

for (const { name, driver, lack } of ENGINES) {
  const machineWith = (env = {}) => ({ env: { ...process.env, ...env } });
  const create = (source: string, changes: Partial<Spec> = {}, machine = machineWith()) =>
    createSandbox(
      { runtime: name, driver, machine },
      { image: { source }, ...changes },
      {
        mounts: (changes.mounts ?? []) as ResolvedMount[],
      },
    );
  const shell = async (creating: ReturnType<typeof create>, script: string, stdin?: string) =>
    capture(await creating, ["sh", "-c", script], { stdin });

  async function imageWith(files: Files, prepare: string, ...changes: string[]) {
    const image = `localhost/sandpact-${randomBytes(8).toString("hex")}`;
    const build = `mkdir bin; cp /bin/busybox bin; ln -s busybox bin/sh; ln -s busybox bin/sleep; ${prepare}
      chmod -R a+rX .; tar -c . | ${name} import "$@" - ${image}`;
    const flags = changes.map((each) => `--change=${each}`);
    const built = await execute("sh", ["-ec", build, "sh", ...flags], { cwd: folderWith(files) });
    expect(built.code, built.stderr).toBe(0);
    onTestFinished(async () => void (await execute(name, ["rmi", "--force", image])));
    return image;
  }

  describeUnless(lack, `ordinary programs on ${name}`, () => {
    describe.each(Object.values(IMAGES))("in %s", (image) => {
      it("have a user name, a locale, a host name, and streams with names", async () => {
        const script = `echo $USER $(id -un) $(id -gn) $LANG $(printf '\\303\\251' | wc -m) $(uname -n)
          grep -E '^127.0.0.1\\s+sandbox$' /etc/hosts | wc -l
          cat /dev/stdin >/dev/stdout; echo warned >/dev/stderr`;
        expect(await shell(create(image), script, "typed\n")).toMatchObject({
          stdout: "sandbox sandbox sandbox C.UTF-8 1 sandbox\n1\ntyped\n",
          stderr: "warned\n",
        });
      });

      it("can write above a mount, and find one in /etc", async () => {
        const folder = folderWith({ rc: "words\n" });
        const mounts = [
          mount(folder, "/home/sandbox/.config/deep/tool"),
          mount(folder, "/tmp/a/b"),
          mount(folder, "/etc/new/folder"),
          mount(join(folder, "rc"), "/etc/other/file"),
        ];
        const compute = {
          ...closedSpec().compute,
          diskMb: image === IMAGES.debian ? 8 : undefined,
        };
        const script = `cat ~/.config/deep/tool/rc /etc/new/folder/rc /etc/other/file
          mkdir ~/.config/x ~/.config/deep/x /tmp/a/x`;
        expect(await shell(create(image, { mounts, compute }), script)).toMatchObject({
          exitCode: 0,
          stdout: "words\n".repeat(3),
        });
      });
    });

    it("name root too, which cannot change the entry, and keep the template's locale", async () => {
      const sandbox = create(IMAGES.busybox, { root: true, env: { LANG: "C" } });
      expect(await shell(sandbox, "echo $USER $(id -un) $LANG; touch /etc/passwd")).toMatchObject({
        stdout: "root root C\n",
        stderr: expect.stringContaining("Read-only file system"),
      });
    });

    it("keep the image's own entries and locale", async () => {
      const files = {
        "store/passwd": "sandbox:x:7:7::/:/bin/sh",
        "etc/group": `staff:x:${GID}:\n`,
      };
      const link = "ln -s /store/passwd etc/passwd";
      const image = await imageWith(files, link, "ENV LANG=de_DE.UTF-8", "ENV USER=other");
      expect(
        (await shell(create(image), "echo $USER $LANG; cat /etc/passwd /etc/group")).stdout,
      ).toBe(
        `sandbox${UID} de_DE.UTF-8
sandbox:x:7:7::/:/bin/sh
sandbox${UID}:x:${UID}:${GID}::/home/sandbox:/bin/sh
staff:x:${GID}:\n`,
      );
    });
  });

  /** The engine as it is, but for what `info` says. */
  const reporting = (edit: string, then = "") =>
    machineWith(
      interceptCli(name, `[ "$1" = info ] && { "$real" "$@" | sed -z '${edit}'; exit; }\n${then}`)
        .env,
    );

  describeUnless(lack, `${name} on another kind of machine`, () => {
    it("lacks a cpu controller that it was not given", async () => {
      const machine = reporting('s/"CpuCfsQuota":true/"CpuCfsQuota":false/; s/"cpu",//');
      const lack = expect.stringMatching(/^cpu limits do not bind: /);
      expect(await driver.diagnose(machine)).toEqual({ lacks: [lack], caveats: [] });
    });

    it("applies the other limits where it has no pids controller, and says so", async () => {
      const machine = reporting(
        's/"PidsLimit":true/"PidsLimit":false/; s/"pids"/"none"/',
        'case "$*" in *--pids-limit=*) echo "controller pids is not available" >&2; exit 126 ;; esac',
      );
      const compute = { ...closedSpec().compute, maxProcesses: 64 };
      const sandbox = await create(IMAGES.busybox, { compute }, machine);
      const note = expect.stringMatching(/^process limits do not bind: /);
      expect(sandbox.notes).toEqual([note]);
      expect(await sandbox.inspect()).toMatchObject({ cpu: 2, memoryMb: 512 });
      expect(await driver.diagnose(machine)).toEqual({ lacks: [], caveats: [note] });
    });

    it("names SELinux when a mount's permissions do not explain a denial", async () => {
      const machine = reporting(
        's/"SecurityOptions":\\[/&"name=selinux",/; s/"selinuxEnabled": false/"selinuxEnabled": true/',
        `case "$*" in *boot_id*/denied) "$real" "$@" | sed 's/^r /- /'; exit ;; esac`,
      );
      const folder = folderWith();
      const at = (path: string) =>
        create(IMAGES.busybox, { mounts: [mount(folder, path)] }, machine);
      await expect(at("/denied")).rejects.toThrow(/^SELinux denies .*chcon -R -t container_file_t/);
      expect((await shell(at("/labelled"), "ls /labelled")).exitCode).toBe(0);
    });

    it.runIf(name === "podman")("mounts nothing of mounts.conf", async () => {
      const secrets = folderWith({ key: "" });
      const conf = join(folderWith({ conf: `${secrets}:/run/secrets\n` }), "conf");
      const { env } = interceptCli(name, `set -- --default-mounts-file=${conf} "$@"`);
      const sandbox = create(IMAGES.busybox, {}, machineWith(env));
      expect((await shell(sandbox, "cat /proc/mounts")).stdout).not.toContain("/run/secrets");
    });
  });
}
