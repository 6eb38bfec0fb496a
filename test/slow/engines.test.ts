import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { parseTarget, type Target } from "../../src/envelope/target.js";
import type { Machine, ResolvedMount } from "../../src/runtimes/driver.js";
import type { Spec } from "../../src/runtimes/spec.js";
import { runFolder } from "../../src/runtimes/support/run-folder.js";
import { launch } from "../../src/sandbox/launch.js";
import { execute } from "../support/cli.js";
import {
  capture,
  closedSpec,
  createSandbox,
  requestFor,
  runtimeContract,
  sized,
} from "../support/contract.js";
import { ENGINES, IMAGES, interceptCli, isRunning } from "../support/engines.js";
import { folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";

const unique = () => randomBytes(8).toString("hex");
const EVENTUALLY = { timeout: 40_000, interval: 500 };

for (const { name, driver, lack } of ENGINES) {
  const subject = (source = IMAGES.busybox, env: Machine["env"] = {}) => ({
    runtime: name,
    driver,
    machine: { env: { ...process.env, ...env } },
    spec: { image: { source } },
  });
  const { machine } = subject();
  const shell = async (changes: Partial<Spec>, script: string, within = subject()) =>
    (await capture(await createSandbox(within, changes), ["sh", "-c", script])).stdout;

  const recorded = (then = "") => {
    const { folder, env } = interceptCli(
      name,
      `{ echo "call $*"; env; } >>"$(dirname "$0")/log"\n${then}`,
    );
    return { env, log: () => readFileSync(join(folder, "log"), "utf8") };
  };

  const request = (changes: Partial<Spec>, mounts: ResolvedMount[] = []) => {
    const labels = { run: unique(), owner: unique(), process: "0", template: "engines" };
    onTestFinished(() => driver.destroy({ id: `sandpact-${labels.run}`, labels }, machine));
    const spec = closedSpec({ ...subject().spec, mounts, ...changes });
    return requestFor(name, spec, { labels, mounts });
  };
  const mount = (realPath: string, guestPath: string, mode: "ro" | "rw"): ResolvedMount => ({
    path: { base: ".", up: 0, segments: [] },
    realPath,
    guestPath,
    mode,
  });

  describeUnless(lack, name, () => {
    describe("contract", () => runtimeContract(subject));

    it("is closed by default", async () => {
      const script = `id -u; grep -E 'CapBnd|NoNewPrivs' /proc/self/status; ls /sys/class/net
        for d in / /bin /run /var/tmp /tmp ~; do touch $d/x 2>/dev/null && echo $d; done
        cp /bin/busybox ~/echo && ~/echo runs`;
      expect(await shell({}, script)).toBe(
        `${process.getuid?.() || 1000}\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1\nlo\n/tmp\n/home/sandbox\nruns\n`,
      );
    });

    it("grants root, capabilities and sizes as declared", async () => {
      const size = sized({ cpu: 0.5, memoryMb: 64, maxProcesses: 40, diskMb: 8 });
      const sandbox = await createSandbox(subject(), {
        root: true,
        capabilities: ["CHOWN", "KILL"],
        ...size,
      });
      const script = `id -u; grep CapEff /proc/self/status; cd /sys/fs/cgroup; cat pids.max pids/pids.max
        for d in /tmp ~; do head -c 9000000 /dev/zero >$d/x; wc -c <$d/x; done`;
      expect((await capture(sandbox, ["sh", "-c", script])).stdout).toBe(
        "0\nCapEff:\t0000000000000021\n40\n4194304\n4194304\n",
      );
      expect(await sandbox.inspect()).toEqual({ cpu: 0.5, memoryMb: 64, lifetimeSeconds: 120 });
      const greedy = await capture(sandbox, [
        "dd",
        "if=/dev/zero",
        "of=/dev/null",
        "bs=200M",
        "count=1",
      ]);
      expect(greedy.exitCode).toBe(137);
    });

    it("copies in no proxy setting or hosts entry of the machine", async () => {
      const proxy = "http://proxy.test:1";
      const config = folderWith({
        "config.json": JSON.stringify({ proxies: { default: { httpsProxy: proxy } } }),
        hosts: "192.0.2.1 proxy.test\n",
      });
      const base = readFileSync(process.env.CONTAINERS_CONF ?? "/dev/null", "utf8");
      writeFileSync(
        join(config, "c.conf"),
        `${base}[containers]\nbase_hosts_file = "${config}/hosts"\n`,
      );
      const env = {
        https_proxy: proxy,
        DOCKER_CONFIG: config,
        CONTAINERS_CONF: join(config, "c.conf"),
      };
      const seen = await shell({}, "env; cat /etc/hosts", subject(IMAGES.busybox, env));
      expect(seen).toContain("HOME=/home/sandbox");
      expect(seen).toMatch(/^127.0.0.1\slocalhost$/m);
      expect(seen).not.toContain("proxy.test");
    });

    it("ignores an image's entrypoint, user and volumes", async () => {
      const image = `localhost/sandpact-${unique()}`;
      const folder = folderWith({ "bin/busybox": "" });
      const changes = ['ENTRYPOINT ["/bin/false"]', "USER 0", "VOLUME /data", "VOLUME /tmp"];
      const build = `cd ${folder} && cp /bin/busybox bin && chmod 755 . bin bin/busybox && mkdir -m 777 data &&
        for a in sh sleep; do ln -s busybox bin/$a; done && tar -c . | ${name} import "$@" - ${image}`;
      const built = await execute("sh", [
        "-c",
        build,
        "sh",
        ...changes.map((each) => `--change=${each}`),
      ]);
      expect(built.code, built.stderr).toBe(0);
      onTestFinished(async () => void (await execute(name, ["rmi", "--force", image])));
      const script = "for d in /data /tmp; do echo >$d/x && echo $d; done; busybox id -u";
      expect(await shell({}, script, subject(image))).toBe(`/tmp\n${process.getuid?.() || 1000}\n`);
    });

    it("mounts awkward paths as they are, each in its mode", async () => {
      const odd = `a,readonly=false,"b" c:d='e'`;
      const source = join(folderWith({}), odd);
      mkdirSync(source);
      chmodSync(source, 0o777);
      const mounts = [mount(source, `/in/${odd}`, "ro"), mount(source, "/home/sandbox", "rw")];
      const sandbox = await launch(driver, request({}, mounts), machine);
      const script = 'echo kept >~/file; cat "$0/file"; touch "$0/other"';
      expect(await capture(sandbox, ["sh", "-c", script, `/in/${odd}`])).toMatchObject({
        stdout: "kept\n",
        stderr: expect.stringContaining("Read-only file system"),
      });
      expect(readFileSync(join(source, "file"), "utf8")).toBe("kept\n");
    });

    it("keeps a secret out of the CLI's arguments, environment and errors", async () => {
      const { env, log } = recorded();
      const value = `canary-${unique()}`;
      const slots = {
        TOKEN: `${value}\n$(id) '$&\\`,
        DOCKER_HOST: value,
        CONTAINER_HOST: value,
        LD_PRELOAD: value,
      };
      const sandbox = await createSandbox(subject(IMAGES.debian, env), {
        env: { "odd.name": "kept" },
      });
      const names = [...Object.keys(slots), "odd.name"];
      expect((await capture(sandbox, ["printenv", ...names], { env: slots })).stdout).toBe(
        `${[...Object.values(slots), "kept"].join("\n")}\n`,
      );
      await execute(name, ["kill", sandbox.id]);
      const error = await capture(sandbox, ["true"], { env: slots }).catch((thrown) => thrown);
      expect(error).toMatchObject({
        code: "provider",
        message: expect.stringContaining(`${name} exec failed`),
      });
      expect(log()).toContain("call exec");
      expect(log() + error.stack).not.toContain(value);
    });

    it("does not begin a command that was called off", async () => {
      const sandbox = await createSandbox(subject());
      const result = await capture(sandbox, ["touch", "/tmp/began"], {
        signal: AbortSignal.abort(),
      });
      expect(result.exitCode).toBe(137);
      expect(await capture(sandbox, ["ls", "/tmp"])).toMatchObject({ exitCode: 0, stdout: "" });
    });

    it("reaps orphans where the image's env can have it done", async () => {
      const script = "(sleep 0.1 &); sleep 1; cat /proc/[0-9]*/stat | grep -c ') Z '";
      expect(await shell({}, script, subject(IMAGES.debian))).toBe("0\n");
    });

    it("ends at its deadline whatever signals PID 1 is sent, and leaves its files to reap", async () => {
      const asked = request({
        root: true,
        capabilities: ["KILL"],
        ...sized({ timeoutSeconds: 10 }),
      });
      const sandbox = await launch(driver, asked, machine);
      const script = "kill -STOP 1; kill -KILL 1; grep State /proc/1/status; cat /proc/1/environ";
      // The kernel shows a process's environment only to those who may trace it.
      expect(await capture(sandbox, ["sh", "-c", script])).toMatchObject({
        stdout: expect.stringContaining("sleeping"),
        stderr: expect.stringMatching(/environ.*Permission denied/),
      });
      await vi.waitFor(async () => {
        expect(await isRunning(name, sandbox.id)).toBe(false);
      }, EVENTUALLY);
      expect(await driver.list(asked.labels, machine)).toEqual([
        { id: sandbox.id, labels: asked.labels },
      ]);
    });

    it("fails on a missing local image, and does not pull it", async () => {
      const { env, log } = recorded('[ "$1" = pull ] && exit 1');
      await expect(createSandbox(subject("localhost/absent", env))).rejects.toThrow(
        `${name} has no image "localhost/absent"`,
      );
      expect(log().match(/^call \w+/gm)).toEqual(["call image"]);
    });

    it("pulls any other missing image first, and creates nothing if that fails", async () => {
      const { env, log } = recorded('[ "$1" = pull ] && echo denied >&2 && exit 1');
      await expect(createSandbox(subject("images.test/absent", env))).rejects.toThrow(
        `${name} pull failed: denied`,
      );
      expect(log().match(/^call \w+/gm)).toEqual(["call image", "call pull"]);
    });

    it("removes a container whose create was reported as failed", async () => {
      const { env } = interceptCli(
        name,
        `case "$*" in run*ignore-signal*) "$real" "$@" && exit 9 ;; esac`,
      );
      const asked = request({});
      await expect(launch(driver, asked, subject("", env).machine)).rejects.toThrow(
        "run failed: exit code 9",
      );
      expect(await driver.list(asked.labels, machine)).toEqual([]);
    });

    const egress = [parseTarget("allowed.test") as Target];

    it.each([
      ["busybox", '(printf "$0"; sleep 1) | nc 127.0.0.1 3128'],
      ["debian", 'bash -c \'exec 3<>/dev/tcp/127.0.0.1/3128; printf "$0" >&3; head -1 <&3\' "$0"'],
    ] as const)("leads %s to the proxy", async (image, send) => {
      const sandbox = await createSandbox(subject(IMAGES[image]), { egress });
      const connect = "CONNECT other.test:443 HTTP/1.1\\r\\nHost: other.test\\r\\n\\r\\n";
      const { stdout } = await capture(sandbox, [
        "sh",
        "-c",
        `echo $https_proxy; ${send}`,
        connect,
      ]);
      expect(stdout).toMatch(/^http:\/\/127.0.0.1:3128\nHTTP\/1.1 403/);
      expect(sandbox.proxy?.refusals()).toEqual([
        { host: "other.test", port: 443, reason: "not-granted" },
      ]);
      await sandbox.destroy();
      expect(existsSync(runFolder(sandbox.labels.run))).toBe(false);
    });

    it("says what is missing", async () => {
      expect((await driver.diagnose(machine)).lacks).toEqual([]);
      expect((await driver.diagnose({ env: {} })).lacks).toEqual([
        expect.stringMatching(`^${name} is not on PATH; install it: .*apt install ${name}`),
      ]);
      const nowhere = `unix://${folderWith({})}/absent.sock`;
      const down = subject("", { DOCKER_HOST: nowhere, CONTAINER_HOST: nowhere }).machine;
      expect((await driver.diagnose(down)).lacks).toEqual([
        expect.stringMatching(/^no .* answers: .*_HOST.*absent.sock/),
      ]);
    });
  });
}
