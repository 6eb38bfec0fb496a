import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import type { ReapReport } from "../../src/generated/types.js";
import { startE2b } from "../stand-ins/e2b/index.js";
import { clusterLack, startCluster } from "../stand-ins/kubernetes/index.js";
import { guestLack } from "../stand-ins/shared/guest.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { BIN } from "../support/cli.js";
import { ENGINES, IMAGES } from "../support/engines.js";
import { type Changes, egressTo, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { networkLack, startNetwork } from "../support/network.js";
import { box, runRepository } from "../support/running.js";
import { SSHD_LACK, startSshd } from "../support/sshd.js";
import { AWKWARD_EDITS, AWKWARD_TREE, FINGERPRINT, sh } from "../support/workspace.js";

const TOKEN = "plainly-fake";

interface Provider {
  readonly template?: Changes;
  readonly env?: NodeJS.ProcessEnv;
  /** For one whose sandboxes have a network, and so need a canary. */
  readonly bridge?: readonly string[];
}

async function forThisTest<T extends { stop(): unknown }>(starting: Promise<T>): Promise<T> {
  const started = await starting;
  onTestFinished(async () => void (await started.stop()));
  return started;
}

const BUSYBOX = { template: { baseImage: { source: IMAGES.busybox } } };
const E2B_LACK = guestLack() ?? networkLack();
const RUNTIMES: [string, string | undefined, () => Promise<Provider>][] = [
  ["bubblewrap", BUBBLEWRAP_LACK, async () => ({})],
  ...ENGINES.map(({ name, lack }): (typeof RUNTIMES)[number] => [name, lack, async () => BUSYBOX]),
  ["ssh", SSHD_LACK, () => forThisTest(startSshd())],
  ["e2b", E2B_LACK, startE2b],
  ["kubernetes", clusterLack(), () => forThisTest(startCluster())],
];

/**
 * Makes sandpact's process write down its id, and at its end the most memory that it held. With a
 * host name of its own, its `reap` and those of other tests cannot see each other's sandboxes.
 */
const WATCH = `require("os").hostname = () => __dirname;
require("module").syncBuiltinESMExports();
const note = (name, value) => require("fs").writeFileSync(__dirname + "/" + name, String(value));
note("pid", process.pid);
process.on("exit", () => note("kilobytes", process.resourceUsage().maxRSS));`;

async function repositoryOn(runtime: string, { template, env, bridge }: Provider) {
  const trustEnvelope = { secretSlots: ["TOKEN"] };
  const repo = runRepository(box({ ...template, runtime, trustEnvelope }, ["secret:TOKEN"]));
  const watch = folderWith({ "watch.cjs": WATCH });
  // With a small heap, garbage is collected before it can pass for something held.
  const NODE_OPTIONS = `--require=${watch}/watch.cjs --max-old-space-size=80 --max-semi-space-size=2`;
  const via = [
    ...(bridge ? [...(await forThisTest(startNetwork())).onNear(repo.root), ...bridge] : []),
    ...["env", `NODE_OPTIONS=${NODE_OPTIONS}`],
  ];
  const start = (line: string, flags = bridge ? ["--canary", "http://canary.test"] : []) =>
    repo.start(["box", ...flags, "--shell", "--", line], { TOKEN, ...env }, via);
  async function reap(...flags: string[]): Promise<ReapReport["leftovers"]> {
    const args = ["reap", runtime, "--json", ...flags];
    return JSON.parse((await repo.sandpact(args, { ...env, NODE_OPTIONS })).stdout).leftovers;
  }
  const watched = (name: string) => Number(readFileSync(join(watch, name), "utf8"));

  /** Runs the edits, applies their patch, and compares the checkout with the sandbox's tree. */
  async function expectReproduced(edits: string) {
    const { code, stdout, stderr } = await start(`set -e\n${edits}\n${FINGERPRINT}`).ended;
    expect(code, stderr).toBe(0);
    const [{ id = "" } = {}] = await repo.runs();
    expect(await repo.sandpact(["review", "apply", id])).toMatchObject({ code: 0 });
    expect(sh(repo.root, FINGERPRINT)).toBe(stdout);
  }
  return { ...repo, start, reap, watched, expectReproduced };
}

for (const [runtime, lack, provider] of RUNTIMES) {
  describeUnless(lack, `run on ${runtime}`, () => {
    it("carries the streams, the secret and the exit code, and saves a failure's work", async () => {
      const repo = await repositoryOn(runtime, await provider());
      const { child, ended } = repo.start(
        'cat a.txt -; echo "$TOKEN" >&2; echo two >a.txt; exit 3',
      );
      child.stdin.end("in\n");
      const stderr = expect.stringMatching(`^${TOKEN}\nsandpact: 1 file changed`);
      expect(await ended).toMatchObject({ code: 3, stdout: "one\nin\n", stderr });
      expect(await repo.patches()).toEqual([expect.stringContaining("-one\n+two\n")]);
      expect(repo.log()).toContain('"destroyed":true');
    });

    it("reproduces every kind of edit, and a 100 MB file that it never holds", async () => {
      const repo = await repositoryOn(runtime, await provider());
      sh(repo.root, `${AWKWARD_TREE}\ngit add -A; git commit -qm Awkward`);
      await repo.expectReproduced(AWKWARD_EDITS);
      const usual = repo.watched("kilobytes");
      repo.git("add", "-A");
      repo.git("commit", "-qm", "Edited");
      await repo.expectReproduced(
        "{ head -c 1000000 /dev/urandom; head -c 99000000 /dev/zero; } >large",
      );
      expect(repo.watched("kilobytes") - usual).toBeLessThan(90_000);
    }, 180_000);

    it("saves the work on a signal, and leaves to reap what a SIGKILL cuts short", async () => {
      const repo = await repositoryOn(runtime, await provider());
      const endBy = async (signal: string) => {
        const { ended, printed } = repo.start("echo two >a.txt; echo ready; sleep 200");
        await printed();
        process.kill(repo.watched("pid"), signal);
        return (await ended).code;
      };
      expect(await endBy("SIGTERM")).toBe(143);
      expect(await repo.patches()).toEqual([expect.stringContaining("+two")]);
      await endBy("SIGKILL");
      const [run] = JSON.parse((await repo.sandpact(["review", "--json"])).stdout).unfinished;
      expect(await repo.reap("--yes")).toMatchObject([{ run, removed: true }]);
      expect(await repo.reap()).toEqual([]);
    });
  });
}

for (const [runtime, lack, provider] of RUNTIMES.slice(0, 1 + ENGINES.length)) {
  describeUnless(lack, `run on ${runtime}, with a read-only mount`, () => {
    async function runMounting(path: string, line: string) {
      const readOnlyMounts = [{ hostPath: path, containerPath: "/source" }];
      const trustEnvelope = { allowHostMounts: true, readOnlyMounts };
      const { template } = await provider();
      const repo = runRepository(
        box({ ...template, runtime, trustEnvelope }, [`mount:ro:${path}`]),
      );
      chmodSync(repo.root, 0o755);
      const outcome = await repo.run(["box", "--shell", "--", line]);
      expect(repo.leftInTmp()).toEqual([]);
      return outcome;
    }

    it("shows the checkout, and nothing of its repository", async () => {
      const outcome = await runMounting(".", "cat /source/a.txt && ls -A /source/.git");
      expect(outcome).toMatchObject({ code: 0, stdout: "one\n" });
    });

    it("refuses a mount of a part of the repository", async () => {
      const outcome = await runMounting("./.git/refs", "true");
      expect(outcome).toMatchObject({ code: 125, stderr: expect.stringMatching(/read .*\.git;/) });
    });
  });
}

describeUnless(E2B_LACK, "run with a dead canary", () => {
  it("goes on only if that is allowed, and gives the provider no secret at create", async () => {
    const e2b = await startE2b();
    const { start } = await repositoryOn("e2b", e2b);
    const dead = ["--canary", "https://absent.test"];
    const refused = await start("exit 3", dead).ended;
    expect(refused).toMatchObject({ code: 125, stderr: expect.stringContaining("not proven") });
    const allowed = await start("exit 3", [...dead, "--allow-unproven"]).ended;
    expect(allowed).toMatchObject({ code: 3, stderr: expect.stringContaining("is unproven") });
    expect(JSON.stringify(e2b.account.created)).not.toContain(TOKEN);
    expect(e2b.account.running()).toEqual([]);
  });
});

describeUnless(BUBBLEWRAP_LACK ?? networkLack(), "run behind the proxy", () => {
  it("names the host that serves the files, though an allowed host is down", async () => {
    const network = await forThisTest(startNetwork());
    const hosts = ["allowed.test", "absent.test"];
    const grants = hosts.map((host) => `egress:${host}`);
    const repo = runRepository(box({ trustEnvelope: egressTo(...hosts) }, grants));
    const urls = ["allowed.test/index", "sub.allowed.test/file", "allowed.test:8080/"];
    const { stderr } = await network.run(
      [BIN, "run", "box", "--", "curl", "-s", ...urls.map((url) => `http://${url}`)],
      { cwd: repo.root, env: repo.env },
    );
    expect(stderr.match(/(?<=add ")[^"]+/g), stderr).toEqual([
      "sub.allowed.test",
      "allowed.test:8080",
    ]);
    expect(stderr).toContain("sandpact gate box");
    expect(network.log()).toContain("http allowed.test /index");
    expect(network.log().join()).not.toContain("/file");
  });
});
