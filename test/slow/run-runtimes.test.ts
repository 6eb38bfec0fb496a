// The contract of `run`, `open` and the Sandcastle provider. A runtime joins it in work-runtimes.ts.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, vi } from "vitest";
import type { ReapReport } from "../../src/generated/types.js";
import { RUNTIMES } from "../../src/runtimes/index.js";
import { startE2b } from "../stand-ins/e2b/index.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { BIN, CHECKOUT } from "../support/cli.js";
import { egressTo, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { networkLack, startNetwork } from "../support/network.js";
import { box, runRepository } from "../support/running.js";
import {
  discloses,
  forThisTest,
  HOSTED,
  HOSTED_LACK,
  LOCAL,
  type Provider,
  WORK_RUNTIMES,
} from "../support/work-runtimes.js";
import { AWKWARD_EDITS, AWKWARD_TREE, FINGERPRINT, sh } from "../support/workspace.js";

vi.setConfig({ testTimeout: 120_000 });

const TOKEN = "plainly-fake-token";
const INPUT = "words from standard input\n";
const CONTENT = "words from a private file\n";
const CANARY = "http://canary.test";

/**
 * Makes sandpact's process write down its id, and at its end the most memory that it held. With a
 * host name of its own, its `reap` and those of other tests cannot see each other's sandboxes.
 */
const WATCH = `require("os").hostname = () => __dirname;
require("module").syncBuiltinESMExports();
const note = (name, value) => require("fs").writeFileSync(__dirname + "/" + name, String(value));
note("pid", process.pid);
process.on("exit", () => note("kilobytes", process.resourceUsage().maxRSS));`;

async function repositoryOn(runtime: string, provider: Provider, files = {}) {
  const { template, grants = [], env, bridge, records } = provider;
  const trustEnvelope = { ...template?.trustEnvelope, secretSlots: ["TOKEN"] };
  const repo = runRepository({
    ...box({ ...template, runtime, trustEnvelope }, ["secret:TOKEN", ...grants]),
    "private.txt": CONTENT,
    ...files,
  });
  const watch = folderWith({ "watch.cjs": WATCH });
  // With a small heap, garbage is collected before it can pass for something held.
  const NODE_OPTIONS = `--require=${watch}/watch.cjs --max-old-space-size=80 --max-semi-space-size=2`;
  const via = [
    ...(bridge ? [...(await forThisTest(startNetwork())).onNear(repo.root), ...bridge] : []),
    ...["env", `NODE_OPTIONS=${NODE_OPTIONS}`],
  ];
  const start = (line: string, flags = bridge ? ["--canary", CANARY] : []) =>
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

  /** What library-user.mjs saw, once it has ended by itself and left no sandbox. */
  async function useLibrary(use: "open" | "sandcastle") {
    const program = [process.execPath, join(CHECKOUT, "test/support/library-user.mjs")];
    const [first = "", ...rest] = [...via, ...program, use, ...(bridge ? [CANARY] : [])];
    const options = { cwd: repo.root, env: { ...repo.env, ...env, TOKEN, PROMPT: INPUT } };
    const running = promisify(execFile)(first, rest, options);
    running.child.stdin?.end(INPUT);
    const { stdout } = await running;
    expect(await reap()).toEqual([]);
    return JSON.parse(stdout.trim().split("\n").at(-1) ?? "");
  }

  function expectNothingRecorded() {
    const record = records?.();
    if (record === undefined) return;
    expect(record).toContain("sandpact");
    expect([TOKEN, INPUT, CONTENT].filter((text) => discloses(record, text.trim()))).toEqual([]);
  }
  return { ...repo, start, reap, watched, expectReproduced, useLibrary, expectNothingRecorded };
}

it("covers every runtime that takes work, and no other", () => {
  const taking = Object.entries(RUNTIMES).flatMap(([name, { takesWork }]) =>
    takesWork ? name : [],
  );
  expect(WORK_RUNTIMES.map(([runtime]) => runtime).sort()).toEqual(taking.sort());
});

for (const [runtime, lack, provider] of WORK_RUNTIMES) {
  describeUnless(lack, `work on ${runtime}`, () => {
    it("carries the streams, the secret and the exit code, and saves a failure's work", async () => {
      const repo = await repositoryOn(runtime, await provider());
      const { child, ended } = repo.start(
        'sleep 200 & cat private.txt -; echo "$TOKEN" >&2; cp private.txt a.txt; exit 3',
      );
      child.stdin.end(INPUT);
      const stderr = expect.stringMatching(`^${TOKEN}\nsandpact: 1 file changed`);
      expect(await ended).toMatchObject({ code: 3, stdout: CONTENT + INPUT, stderr });
      expect(await repo.patches()).toEqual([expect.stringContaining(`-one\n+${CONTENT}`)]);
      expect(repo.log()).toContain('"destroyed":true');
      repo.expectNothingRecorded();
    });

    it("opens a sandbox that carries bytes both ways, kills only what it is told to, and closes", async () => {
      const repo = await repositoryOn(runtime, await provider());
      const bytes = Buffer.concat([Buffer.from(CONTENT), randomBytes(1_200_000)]);
      mkdirSync(join(repo.root, "in"));
      writeFileSync(join(repo.root, "in/bytes"), bytes);
      expect(await repo.useLibrary("open")).toEqual({
        streams: { exitCode: 3, timedOut: false, stdout: `${TOKEN} a b\n`, stderr: "e\n" },
        background: { exitCode: 0, timedOut: false, stdout: "done\n", stderr: "" },
        killed: expect.objectContaining({ exitCode: 137, timedOut: false }),
        left: "spared\n",
        closed: expect.stringContaining("is closed"),
      });
      const sent = Buffer.concat([bytes, Buffer.from(INPUT)]);
      expect(readFileSync(join(repo.root, "out")).equals(sent)).toBe(true);
      repo.expectNothingRecorded();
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

for (const [runtime, lack, provider] of HOSTED) {
  describeUnless(lack, `Sandcastle on ${runtime}`, () => {
    it("brings an agent's commit back, and names the provider's sandbox", async () => {
      const cloud = await provider();
      const repo = await repositoryOn(runtime, cloud, {
        ".gitignore": ".sandcastle/\n",
        "agent.sh": 'cat private.txt - >a.txt; echo "$TOKEN" >>a.txt; git commit -qam Work',
      });
      const { commits, sandboxId } = await repo.useLibrary("sandcastle");
      expect(commits).toBe(1);
      expect(cloud.calls().flatMap(({ url }) => url.pathname.split("/"))).toContain(sandboxId);
      expect(repo.git("show", "agent:a.txt")).toBe(CONTENT + INPUT + TOKEN);
      repo.expectNothingRecorded();
    });
  });
}

for (const [runtime, lack, provider] of LOCAL) {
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

describeUnless(HOSTED_LACK, "run with a dead canary", () => {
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
    expect(stderr.match(/\S+(?= is unproven)/g)).toEqual(["egress:allow:absent.test"]);
    expect(network.log()).toContain("http allowed.test /index");
    expect(network.log().join()).not.toContain("/file");
  });
});
