import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { thisProcess } from "../../src/host/process.js";
import { processesWith, wrapped } from "../support/booting.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { BIN, execute } from "../support/cli.js";
import { egressTo, type Files, folderWith, writeFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { box, runRepository } from "../support/running.js";

const sh = (line: string, ...flags: string[]) => ["box", ...flags, "--shell", "--", line];
const COMMIT = "echo two >a.txt; git commit -qam Two";
const withSlot = box({ trustEnvelope: { secretSlots: ["TOKEN"] } }, ["secret:TOKEN"]);
const writable = (hostPath: string) =>
  box(
    {
      trustEnvelope: { allowHostMounts: true, writableMounts: [{ hostPath, containerPath: "/m" }] },
    },
    [`mount:rw:${hostPath}`],
  );

describeUnless(BUBBLEWRAP_LACK, "run", () => {
  it("passes argv as it is, keeps its own words off stdout, and leaves the checkout", async () => {
    const repo = runRepository(box());
    const words = ["a b", "$HOME", "", "--help", "--", "-h", "--set"];
    const script = 'printf "%s|" "$@"; echo warn >&2; echo two >a.txt; exit 7';
    const { code, stdout, stderr } = await repo.run([
      "box",
      "--",
      "sh",
      "-c",
      script,
      "sh",
      ...words,
    ]);
    expect([code, stdout]).toEqual([7, `${words.join("|")}|`]);
    expect(stderr).toMatch(/^warn\nsandpact: 1 file changed/);
    expect(await repo.patches()).toEqual([expect.stringContaining("+two")]);
    expect([repo.git("status", "--porcelain"), repo.leftInTmp()]).toEqual(["", []]);
    expect(JSON.parse(repo.log())).toMatchObject({ command: "run", exitCode: 7, destroyed: true });
    expect(repo.log()).not.toContain("printf");
  });

  it("streams bytes in and out", async () => {
    const bytes = randomBytes(5_000_000);
    const { child, ended } = runRepository(box()).start(["box", "--", "cat"]);
    child.stdin.end(bytes);
    expect((await ended).bytes.equals(bytes)).toBe(true);
  });

  it("holds a command whose output is not read, and still ends it on time", async () => {
    const repo = runRepository(box({ compute: { timeoutSeconds: 8 } }));
    const { child, ended } = repo.start(sh("touch early; head -c 50000000 /dev/zero; touch late"));
    child.stdout.pause();
    await vi.waitFor(() => expect(repo.log()).toContain('"exitCode":124'), 30_000);
    child.stdout.resume();
    expect((await ended).code).toBe(124);
    expect(await repo.patches()).toEqual([expect.stringMatching(/^(?!.*late).*early/s)]);
  });

  it("stops when its reader has gone", async () => {
    const { child, ended, printed } = runRepository(box()).start(["box", "--", "yes"]);
    await printed();
    child.stdout.destroy();
    expect((await ended).code).toBe(141);
  });

  it("exits 125, and saves the work, when its output cannot be written", async () => {
    const repo = runRepository(box());
    const line = `"$0" run box --shell -- 'echo two >a.txt; yes' >/dev/full`;
    const outcome = await execute("sh", ["-c", line, BIN], { cwd: repo.root, env: repo.env });
    expect(outcome).toMatchObject({ code: 125, stderr: expect.stringContaining("stdout cannot") });
    expect(await repo.runs()).toMatchObject([{ exitCode: 125, patch: expect.any(String) }]);
  });

  it.each([
    ["its folder is cleaned away", "git clean -xdfq"],
    ["its disk is full", "cd .sandpact/runs/* && ln -s /dev/full tree.tar"],
  ])("saves the work though %s", async (_, meanwhile) => {
    const repo = runRepository(box());
    const { child, ended, printed } = repo.start(sh(`${COMMIT}; echo; cat`, "--branch", "work"));
    await printed();
    await execute("sh", ["-c", meanwhile], { cwd: repo.root });
    child.stdin.end();
    expect(await ended).toMatchObject({ code: 0 });
    expect(await repo.patches()).toEqual([expect.stringContaining("+two")]);
    expect(repo.git("log", "--format=%s", "main..work")).toBe("Two");
    expect([repo.git("status", "--porcelain"), repo.leftInTmp()]).toEqual(["", []]);
  });

  it("keeps the tree when no patch can be made, and does not call that no change", async () => {
    const repo = runRepository(box());
    const failing = wrapped("git", 'case "$*" in *--binary*) exit 1 ;; esac; exec "$REAL" "$@"');
    const { code, stderr } = await repo.run(sh("echo two >a.txt"), failing);
    const [, kept = ""] = /is kept in (\S+)/.exec(stderr) ?? [];
    expect([code, (await execute("tar", ["-xOf", kept, "./a.txt"])).stdout]).toEqual([
      125,
      "two\n",
    ]);
    expect((await repo.sandpact(["review"])).stdout).toContain("NOT SAVED");
    const [{ id = "" } = {}] = await repo.runs();
    expect((await repo.sandpact(["review", "apply", id])).code).toBe(1);
  });

  it("refuses a repository that git cannot use, and runs where there is none", async () => {
    const repo = runRepository(box());
    rmSync(join(repo.root, ".git/HEAD"));
    expect(await repo.run(sh("true"))).toMatchObject({
      code: 125,
      stderr: expect.stringContaining("cannot use"),
    });
    rmSync(join(repo.root, ".git"), { recursive: true });
    expect(await repo.run(sh("ls -A"))).toMatchObject({ code: 0, stdout: "" });
  });

  it("guards the template's own repository, from wherever it is started", async () => {
    const repo = runRepository(writable("."));
    const args = ["run", join(repo.root, "templates/box"), "--", "true"];
    const outcome = await execute(BIN, args, { cwd: folderWith(), env: repo.env });
    expect(outcome).toMatchObject({
      code: 125,
      stderr: expect.stringContaining("change the checkout"),
    });
  });

  it("refuses a writable mount of the hooks' folder", async () => {
    const repo = runRepository({ ...writable("scripts"), "scripts/hooks/pre-commit": "" });
    repo.git("config", "core.hooksPath", "scripts/hooks");
    expect((await repo.run(sh("true"))).stderr).toContain(`change ${repo.root}/scripts/hooks`);
  });

  it.each([
    [".git/hooks", "scripts"],
    [".git/hooks/pre-commit", "scripts/pre-commit"],
  ])("guards and flags what the link %s leads to", async (link, target) => {
    const repo = runRepository({ ...writable("scripts"), "scripts/pre-commit": "" });
    mkdirSync(join(repo.root, ".git/hooks"), { recursive: true });
    rmSync(join(repo.root, link), { recursive: true, force: true });
    symlinkSync(join(repo.root, target), join(repo.root, link));
    expect((await repo.run(sh("true"))).stderr).toContain(`change ${repo.root}/${target};`);

    await repo.run(["local-default", "--shell", "--", "echo exit >scripts/pre-commit"]);
    const flagged = [{ path: "scripts/pre-commit", reason: "git hooks" }];
    expect(await repo.runs()).toMatchObject([{ flagged }]);
  });

  it.each([
    ["kill -9 $$", 137],
    ["no-such-program", 127],
  ])("gives the code of %s", async (line, code) => {
    expect((await runRepository(box()).run(sh(line))).code).toBe(code);
  });

  it.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
    ["SIGHUP", 129],
  ] as const)("saves the work on %s", async (signal, code) => {
    const repo = runRepository(box());
    const { child, ended, printed } = repo.start(sh("echo two >a.txt; echo ready; sleep 200"));
    await printed();
    process.kill(-Number(child.pid), signal);
    expect((await ended).code).toBe(code);
    expect(await repo.patches()).toEqual([expect.stringContaining("+two")]);
    expect(repo.leftInTmp()).toEqual([]);
  });

  const archived = Object.entries(box({ status: "archived" })).map(([path, text]) => [
    path.replace("templates/", "templates/archive/"),
    text,
  ]);
  it.each<[string, Files, string[]]>([
    ["no gate approves", box({ trustEnvelope: egressTo("allowed.test") }), sh("true")],
    ["is archived", Object.fromEntries(archived), ["templates/archive/box", "--", "true"]],
    ["only an example", {}, ["e2b-github", "--", "true"]],
    ["microsandbox can boot but not", {}, ["microsandbox-default", "--", "true"]],
    ["no value for TOKEN", withSlot, sh("true")],
    ["nowhere.env cannot be read", withSlot, sh("true", "--env-file", "nowhere.env")],
    ["would let the command change the checkout", writable("."), sh("true")],
    ["would widen", box(), sh("true", "--set", "compute.cpu=3")],
    ["breaks its template", box({ preinstalledTools: [{ name: "no-such-tool" }] }), sh("true")],
    ["no-such-ref", box(), sh("true", "--base", "no-such-ref")],
    ["already exists", box(), sh("true", "--branch", "main")],
    ["--merge needs a workspace", box(), sh("true", "--merge", "--no-workspace")],
    ["there is no command", box(), ["box"]],
    ["--shell takes one", box(), ["box", "--shell", "--", "echo", "x"]],
    ["Unsupported option", box(), sh("true", "--no-such-flag")],
  ])("exits 125: %s", async (message, files, args) => {
    const repo = runRepository(files);
    const { code, stdout, stderr } = await repo.run(args, { TOKEN: undefined });
    expect([code, stdout, stderr]).toEqual([125, "", expect.stringContaining(message)]);
    expect([await repo.runs(), repo.leftInTmp()]).toEqual([[], []]);
  });

  it("takes only the slots from --env-file, and keeps the file from Node", async () => {
    const repo = runRepository(withSlot);
    writeFiles(repo.root, { ".env": 'TOKEN="from file"\nOTHER=1\nNODE_OPTIONS=--no-such-flag\n' });
    const args = sh('echo "$TOKEN,$OTHER,$NODE_OPTIONS,$MINE"', "--env-file", ".env");
    const outcome = await repo.run(args, { TOKEN: "from environment", MINE: "1" });
    expect(outcome).toMatchObject({ code: 0, stdout: "from file,,,\n" });
  });

  it("keeps a secret out of arguments, errors, records and the log", async () => {
    const TOKEN = `canary-${randomBytes(6).toString("hex")}`;
    const repo = runRepository(withSlot);
    const { child, ended, printed } = repo.start(sh('printf %s "$TOKEN" | wc -c; cat'), { TOKEN });
    await printed();
    expect(processesWith(TOKEN, ["cmdline"])).toEqual([]);
    child.stdin.end();
    const failing = wrapped("bwrap", 'case "$*" in *--args*) exit 1 ;; esac; exec "$REAL" "$@"');
    const outcomes = [await ended, await repo.run(sh("doomed"), { TOKEN, ...failing })];
    expect(outcomes).toMatchObject([{ code: 0, stdout: `${TOKEN.length}\n` }, { code: 125 }]);
    expect(JSON.stringify([outcomes, repo.log(), await repo.runs()])).not.toContain(TOKEN);
  });

  it("copies --base and --copy, says what is left out, or copies nothing", async () => {
    const repo = runRepository(box());
    writeFiles(repo.root, { "a.txt": "later\n" });
    repo.git("commit", "-qam", "Later");
    writeFiles(repo.root, { "extra.txt": "extra\n", "a.txt": "dirty\n" });
    const copied = await repo.run(sh("cat *.txt", "--base", "HEAD~", "--copy", "extra.txt"));
    expect(copied).toMatchObject({ code: 0, stdout: "one\nextra\n" });
    expect((await repo.run(sh("true"))).stderr).toMatch(/uncommitted/i);
    expect(await repo.run(sh("ls -A", "--no-workspace"))).toMatchObject({ code: 0, stdout: "" });
  });

  it.each([
    ["merges", COMMIT, ["--merge"], "two\n", /^main$/],
    ["keeps a branch", COMMIT, ["--branch", "work"], "one\n", /^main\nwork$/],
    ["does not merge a failure", `${COMMIT}; exit 1`, ["--merge"], "one\n", /\nsandpact\//],
    [
      "does not merge a flag",
      `touch CODEOWNERS; git add .; ${COMMIT}`,
      ["--merge"],
      "one\n",
      /\nsandpact\//,
    ],
  ])("%s", async (_, line, flags, content, branches) => {
    const repo = runRepository(box());
    const { stderr } = await repo.run(sh(line, ...flags));
    expect(readFileSync(join(repo.root, "a.txt"), "utf8"), stderr).toBe(content);
    expect(repo.git("branch", "--format=%(refname:short)"), stderr).toMatch(branches);
  });

  it("keeps eight runs at once apart", async () => {
    const repo = runRepository(box());
    const names = [..."abcdefgh"].map((letter) => `only-${letter}`);
    const outcomes = await Promise.all(names.map((name) => repo.run(sh(`touch ${name}`))));
    expect(outcomes.map(({ code }) => code)).toEqual(names.map(() => 0));
    const touched = (await repo.patches()).map((patch) => [...new Set(patch?.match(/only-./g))]);
    expect(touched.sort()).toEqual(names.map((name) => [name]));
  });

  it("merges eight runs that end together, past the lock of a killed one", async () => {
    const repo = runRepository(box());
    const names = [..."bcdefghi"].map((letter) => `${letter}.txt`);
    const runs = names.map((name) => repo.start(sh(`touch ${name}; echo; cat`, "--merge")));
    await Promise.all(runs.map(({ printed }) => printed()));
    symlinkSync(thisProcess().replace(/\d+$/, "1"), join(repo.root, ".sandpact/lock"));
    for (const { child } of runs) child.stdin.end();
    for (const { ended } of runs) expect((await ended).stderr).toContain("the commits are merged");
    expect(repo.git("ls-files", "*.txt").split("\n")).toEqual(["a.txt", ...names]);
    expect([repo.git("status", "--porcelain"), repo.git("branch")]).toEqual(["", "* main"]);
  });

  it("undoes a merge that fails while it writes the checkout", async () => {
    const repo = runRepository(box());
    const cramped = wrapped(
      "git",
      `case "$*" in *--ff-only*) ulimit -f 20 ;; esac; trap "" XFSZ; exec "$REAL" "$@"`,
    );
    const { stderr } = await repo.run(sh(`${COMMIT}; seq 99999 >z`, "--merge"), cramped);
    expect(stderr).toMatch(/not merged: .*unable to write file z.*on the branch sandpact/s);
    expect(repo.git("status", "--porcelain")).toBe("");
  });

  it("keeps the commits under another name when --branch is taken meanwhile", async () => {
    const repo = runRepository(box());
    const { child, ended, printed } = repo.start(sh(`${COMMIT}; echo; cat`, "--branch", "work"));
    await printed();
    repo.git("branch", "work");
    child.stdin.end();
    expect(await ended).toMatchObject({ code: 125, stderr: expect.stringContaining("exists") });
    const [{ branch = "" } = {}] = await repo.runs();
    expect(repo.git("log", "--format=%s", `work..${branch}`)).toBe("Two");
  });

  it("finishes the patch though Ctrl-C comes while git writes it", async () => {
    const repo = runRepository(box());
    const signalling = 'case "$*" in *--binary*) kill -INT -$PPID ;; esac; exec "$REAL" "$@"';
    const { code } = await repo.run(sh("echo two >a.txt"), wrapped("git", signalling));
    expect([code, await repo.patches()]).toEqual([130, [expect.stringContaining("+two")]]);
  });
});
