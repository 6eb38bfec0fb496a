import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { ownMachine } from "../support/booting.js";
import { BIN } from "../support/cli.js";
import { ENGINES, IMAGES } from "../support/engines.js";
import { startFarEngine } from "../support/far-engine.js";
import { type Changes, egressTo, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { type Network, networkLack, startNetwork } from "../support/network.js";
import { box, runRepository } from "../support/running.js";

/** Put before a command: it cannot tell that the engine shares its kernel. */
const ON_ANOTHER_KERNEL = [
  ...["unshare", "--mount", "sh", "-ec"],
  'mount -t tmpfs none /proc/sys/kernel/random; exec "$@"',
  "sh",
];

for (const { name, lack } of ENGINES) {
  describeUnless(lack ?? networkLack(), `${name} on another machine`, () => {
    let network: Network;
    let engine: Awaited<ReturnType<typeof startFarEngine>>;
    beforeAll(async () => {
      network = await startNetwork();
      engine = await startFarEngine(name, network);
      return async () => {
        await engine.stop();
        await network.stop();
      };
    }, 120_000);

    const project = (changes: Changes = {}, grants: string[] = []) => {
      const template = { runtime: name, baseImage: { source: IMAGES.busybox }, ...changes };
      const repo = runRepository(box(template, grants));
      Object.assign(repo.env, ownMachine(), engine.env);
      const via = [...network.onNear(repo.root), ...ON_ANOTHER_KERNEL];
      const shell = (line: string, flags: string[] = []) =>
        repo.start(["box", ...flags, "--shell", "--", line], { TOKEN: "plainly-fake" }, via);
      return { ...repo, shell };
    };
    const mounting = (mode: "ro" | "rw", hostPath: string) => {
      const list = mode === "ro" ? "readOnlyMounts" : "writableMounts";
      const trustEnvelope = {
        allowHostMounts: true,
        [list]: [{ hostPath, containerPath: "/data" }],
      };
      return project({ trustEnvelope }, [`mount:${mode}:${hostPath}`]);
    };
    const expectNothingLeft = async () => {
      expect((await engine.call("ps", "--all", "--quiet")).stdout).toBe("");
      expect((await engine.call("volume", "ls", "--quiet")).stdout).toBe("");
    };

    it("carries a workspace, a secret and input in, and a patch out", async () => {
      const { shell, patches } = project(
        {
          compute: { memoryMb: 128, maxProcesses: 64, diskMb: 16 },
          runtimeOptions: { userNamespaces: false },
          trustEnvelope: { secretSlots: ["TOKEN"] },
        },
        ["secret:TOKEN"],
      );
      const { child, ended } = shell(
        `cat >>a.txt; echo \${#TOKEN} $USER $(ls /run/secrets 2>/dev/null); unshare -U true || exit 3`,
      );
      child.stdin.end("two\n");
      const { code, stdout, stderr } = await ended;
      expect({ code, stdout }, stderr).toEqual({ code: 3, stdout: "12 sandbox\n" });
      expect(await patches()).toEqual([expect.stringContaining(" one\n+two\n")]);
      await expectNothingLeft();
    });

    it("reaches an allowed host through this machine's proxy, and no other", async () => {
      network.reset();
      const { shell } = project({ trustEnvelope: egressTo("allowed.test") }, [
        "egress:allowed.test",
      ]);
      const line =
        "wget -qO /dev/null http://allowed.test/mine && ! wget -q http://denied.test/mine";
      const { code, stderr } = await shell(line, ["--canary", "http://canary.test"]).ended;
      expect(code, stderr).toBe(0);
      expect(network.log().filter((entry) => entry.endsWith("/mine"))).toEqual([
        "http allowed.test /mine",
      ]);
    });

    it("leaves the work of a killed run to reap", async () => {
      const {
        shell,
        patches,
        root: cwd,
        env,
      } = project({ runtimeOptions: { userNamespaces: false } });
      const { child, ended, printed } = shell("echo kept >new.txt; echo ready; sleep 200");
      await Promise.race([printed(), ended]);
      child.kill("SIGKILL");
      await ended;
      const reaped = await network.run([BIN, "reap", name, "--yes"], { cwd, env });
      expect(await patches(), reaped.stdout + reaped.stderr).toEqual([
        expect.stringContaining("+kept"),
      ]);
      await expectNothingLeft();
    });

    it("mounts a folder that it shares, and covers a repository there", async () => {
      mkdirSync(join(engine.shared, "lib/.git"), { recursive: true });
      writeFileSync(join(engine.shared, "lib/.git/config"), "");
      const line = "ls -A /data/lib/.git; echo out >/data/made";
      const { code, stdout, stderr } = await mounting("rw", engine.shared).shell(line).ended;
      expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "" });
      expect(readFileSync(join(engine.shared, "made"), "utf8")).toBe("out\n");
      expect(readdirSync(engine.shared)).toEqual(["lib", "made"]);
    });

    it.each([
      ["lacks", () => folderWith({ file: "" })],
      ["has a folder of its own for", () => engine.mirrored],
    ])("refuses a path that it %s", async (_, place) => {
      const path = place();
      chmodSync(path, 0o755);
      const before = readdirSync(path);
      const { code, stdout, stderr } = await mounting("ro", path).shell("echo began").ended;
      expect({ code, stdout }).toEqual({ code: 125, stdout: "" });
      expect(stderr).toContain(`${name} does not see the same files`);
      expect(readdirSync(path)).toEqual(before);
      await expectNothingLeft();
    });
  });
}
