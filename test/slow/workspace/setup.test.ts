import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import type { CacheReport } from "../../../src/generated/types.js";
import { ownMachine } from "../../support/booting.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { ENGINES, IMAGES } from "../../support/engines.js";
import { type Changes, type Files, writeFiles } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { box, runRepository } from "../../support/running.js";
import { schemaErrors } from "../../support/schemas.js";
import { ROOT_LACK } from "../../support/working.js";

const [WRITTEN, SKIPPED] = ["set-up's result is now in the cache", "set-up is skipped"];
const DEPS = { run: "mkdir deps; cat a.txt >deps/x", cacheKey: ["a.txt"], cachePaths: ["deps"] };

function project(setup: object, files: Files = {}, changes: Changes = {}) {
  const repo = runRepository({ ...box({ ...changes, setup }), ...files });
  const shell = (line: string, flags: readonly string[] = [], env = {}) =>
    repo.run(["box", ...flags, "--shell", "--", line], env);
  const folder = join(repo.env.XDG_STATE_HOME ?? "", "sandpact/setup-cache");
  const cache = async (...args: string[]): Promise<CacheReport> =>
    JSON.parse((await repo.sandpact(["cache", ...args, "--json"])).stdout);
  /** The paths that the newest run's patch changes. */
  const changed = async () => (await repo.patches())[0]?.match(/(?<=^diff --git a\/)\S+/gm) ?? [];
  return { ...repo, shell, folder, cache, changed };
}

const AWKWARD = {
  run: `find . ! -type d | sort >/tmp/seen; mkdir -p deps/bin deps/fixed vendor 'odd one'
mv /tmp/seen deps; echo 'echo ran' >deps/tool; chmod 750 deps/tool; ln -s ../tool deps/bin/tool
ln deps/tool deps/twin; echo x >deps/fixed/x; chmod 555 deps/fixed; ln -s deps 'odd one/link'
echo theirs | tee stray vendor/old vendor/new >>a.txt; ln -s deps via; cat`,
  cacheKey: ["./a.txt", "**/*.lock", "app/[id]", "absent.*"],
  cachePaths: ["deps/", "deps/bin", "vendor", "odd one/link", "never", "via/tool"],
};
const AWKWARD_FILES = {
  ...{ "é/b.lock": "", "app/[id]/c": "", "app/other": "" },
  ...{ "vendor/old": "ours\n", "vendor/kept": "ours\n" },
};
const LOOK = `deps/bin/tool; cat deps/seen a.txt vendor/*; stat -c '%a %h' deps/twin; ls -A ..
find . -name .git -prune -o -exec stat -c '%A %N' {} + | sort`;

const local = [{ name: "bubblewrap", lack: BUBBLEWRAP_LACK }, ...ENGINES];
for (const { name: runtime, lack } of local)
  describeUnless(lack, `a cached set-up on ${runtime}`, () => {
    it("gives a hit the workspace of a miss, whatever the last command did", async () => {
      const baseImage = runtime === "bubblewrap" ? undefined : { source: IMAGES.busybox };
      const repo = project(AWKWARD, AWKWARD_FILES, { runtime, baseImage });
      const line = `${LOOK}; echo 'echo altered' >deps/tool; rm vendor/kept; echo new >made`;
      const [miss, hit] = [await repo.shell(line), await repo.shell(line)];
      expect([miss.code, hit.code], miss.stderr + hit.stderr).toEqual([0, 0]);
      expect(miss.stdout).toContain(
        "ran\n./a.txt\n./app/[id]/c\n./é/b.lock\none\nours\ntheirs\ntheirs\n750 2\n",
      );
      expect(miss.stdout).not.toMatch(/stray|via|workspace\./);
      expect(hit.stdout).toBe(miss.stdout);
      expect(miss.stderr).toContain(WRITTEN);
      expect(hit.stderr).toContain(SKIPPED);
      for (const { stderr } of [miss, hit]) {
        expect(stderr).toContain('matches no file of the workspace with: "absent.*"');
        expect(stderr).toContain('did not make these of its cachePaths: "never", "via/tool"');
        expect(stderr).toContain('any change to them: "deps"\n');
      }
      expect(await repo.changed()).toEqual(["made", "vendor/kept"]);
    }, 120_000);
  });

describeUnless(BUBBLEWRAP_LACK, "set-up's cache", () => {
  it("is keyed by the key files as they are sent, the template and the repository", async () => {
    const repo = project(DEPS);
    const seen = async (flags: string[] = [], from = repo) => {
      const { stdout, stderr } = await from.shell("cat deps/x", flags, repo.env);
      return `${stderr.includes(SKIPPED) ? "hit" : "miss"} ${stdout}`;
    };
    expect(await seen()).toBe("miss one\n");
    writeFiles(repo.root, { "a.txt": "two\n", other: "" });
    expect(await seen(["--copy", "other"])).toBe("hit one\n");
    expect(await seen(["--copy", "."])).toBe("miss two\n");
    repo.git("commit", "-qam", "Two");
    expect(await seen()).toBe("hit two\n");
    expect(await seen(["--set", "compute.timeoutSeconds=100"])).toBe("miss two\n");
    expect(await seen([], project(DEPS))).toBe("miss one\n");
  }, 120_000);

  it("is shared by two runs at once, drops a damaged entry, and is listed and cleared", async () => {
    const repo = project(DEPS);
    const both = await Promise.all([repo.shell("cat deps/x"), repo.shell("cat deps/x")]);
    expect(both).toMatchObject(Array(2).fill({ code: 0, stdout: "one\n" }));
    const report = await repo.cache();
    expect(schemaErrors("reports/cache.schema.json", report)).toBeNull();
    expect(report.entries).toMatchObject([
      { repository: repo.root, template: "box", paths: ["deps"] },
    ]);
    expect((await repo.sandpact(["cache"])).stdout).toMatch(/^box +\S+ +deps +1 MiB/m);

    const [name = "", ...others] = readdirSync(repo.folder);
    expect(others).toEqual([]);
    const entry = join(repo.folder, name);
    writeFileSync(entry, readFileSync(entry, "latin1").replace("one\n", "bad\n"), "latin1");
    const { stdout, stderr } = await repo.shell("cat deps/x");
    expect(stdout).toBe("one\n");
    expect(stderr).toMatch(/damaged[\s\S]*now in the cache/);

    expect(await repo.cache("clear")).toMatchObject({ cleared: true, entries: [{ key: name }] });
    expect(readdirSync(repo.folder)).toEqual([]);
  }, 120_000);

  it("is out of reach of a mount and of the repository", async () => {
    const repo = project(DEPS);
    const inside = await repo.shell("cat deps/x", [], { XDG_STATE_HOME: join(repo.root, "state") });
    expect(inside).toMatchObject({ code: 0, stdout: "one\n" });
    expect(inside.stderr).toMatch(/not cached: .* is in the repository/);

    const state = repo.env.XDG_STATE_HOME;
    const writableMounts = [{ hostPath: state, containerPath: "/m" }];
    const trustEnvelope = { allowHostMounts: true, writableMounts, notes: "It shares a folder." };
    writeFiles(repo.root, box({ trustEnvelope }, [`mount:rw:${state}`]));
    const { code, stderr } = await repo.shell("true");
    expect([code, stderr]).toEqual([125, expect.stringContaining("set-up's cache")]);
  });

  it("saves edits to tracked files in its paths, and refuses to continue with other files there", async () => {
    const run = "mkdir deps vendor; echo setup | tee vendor/a vendor/b >vendor/own";
    const files = { "vendor/a": "", "vendor/b": "", "vendor/c": "", ".gitignore": "deps/\n" };
    const repo = project({ run, cacheKey: ["a.txt"], cachePaths: ["deps", "vendor"] }, files);
    const first = await repo.shell("echo mine | tee deps/x vendor/c >>vendor/a");
    expect(first.stderr).not.toContain("cachePaths are left out");
    const [{ id = "" } = {}] = await repo.runs();
    const second = await repo.shell("cat vendor/a; touch vendor/new", ["--continue", id]);
    expect(second.stdout, second.stderr).toBe("setup\nmine\n");
    expect(second.stderr).toContain('out of the patch, with any change to them: "vendor/new"\n');
    expect(await repo.changed()).toEqual(["vendor/a", "vendor/c"]);

    writeFiles(repo.root, box());
    await repo.shell("touch vendor/new");
    const [{ id: plain = "" } = {}] = await repo.runs();
    repo.git("checkout", ".");
    const { code, stderr } = await repo.shell("true", ["--continue", plain]);
    expect([code, stderr]).toEqual([125, expect.stringContaining('new patch: "vendor/new"')]);
  }, 120_000);

  it("refuses a cachePath that lies behind a tracked link", async () => {
    const repo = project({ ...DEPS, cachePaths: ["link/deps"] });
    symlinkSync("templates", join(repo.root, "link"));
    repo.git("add", "link");
    repo.git("commit", "-qm", "Link");
    const { code, stderr } = await repo.shell("true");
    expect([code, stderr]).toEqual([125, expect.stringContaining('is below "link"')]);
  });

  describeUnless(ROOT_LACK, "on a full disk", () => {
    it("costs the run nothing, and keeps no part", async () => {
      const repo = project({ ...DEPS, run: `${DEPS.run}; head -c 2000000 /dev/zero >deps/big` });
      mkdirSync(repo.folder, { recursive: true });
      execFileSync("mount", ["-t", "tmpfs", "-o", "size=1m", "small", repo.folder]);
      onTestFinished(() => void execFileSync("umount", ["--lazy", repo.folder]));
      const { code, stdout, stderr } = await repo.shell("cat deps/x");
      expect([code, stdout, readdirSync(repo.folder)], stderr).toEqual([0, "one\n", []]);
      expect(stderr).toMatch(/not cached: .*no space/);
    });
  });
});

describeUnless(BUBBLEWRAP_LACK, "a set-up that fails", () => {
  it("stops the run, shows the start and the end of its output as text, and leaves nothing", async () => {
    const run = String.raw`${DEPS.run}; seq 100000; printf 'no \033[2Jluck\n' >&2; exit 3`;
    const repo = project({ ...DEPS, run });
    writeFiles(repo.root, { "new.lock": "" });
    const { code, stdout, stderr } = await repo.shell("echo started");
    expect(stderr).toContain('uncommitted work is left out (--copy adds it): "new.lock"');
    expect(stderr).toContain("it printed:\n  | 1\n  | 2\n");
    expect([code, stdout]).toEqual([125, ""]);
    expect(stderr).toContain("set-up exited with 3");
    expect(stderr).toContain("  | 100000\n  | no \\u001b[2Jluck\n");
    expect(stderr.length).toBeLessThan(2000);
    const runs = readdirSync(join(repo.root, ".sandpact/runs"));
    expect([runs, repo.leftInTmp(), (await repo.cache()).entries]).toEqual([[], [], []]);
  });

  it("is not shown the secrets file, and prints no value that another file holds", async () => {
    const SLOT = "plainly-fake-value";
    const changes = {
      trustEnvelope: { secretSlots: ["SLOT"] },
      setup: { run: "cat conf/*; false" },
    };
    const repo = runRepository(box(changes, ["secret:SLOT"]));
    writeFiles(repo.root, { "conf/keys.env": `SLOT=${SLOT}\n` });
    const run = (...flags: string[]) =>
      repo.run(["box", "--copy", "conf", ...flags, "--", "true"], { SLOT });
    const refused = await run("--secrets-file", "conf/keys.env");
    expect(refused.code).toBe(125);
    expect(refused.stderr).toContain(
      "set-up, which gets no secret, could read SLOT in conf/keys.env",
    );
    expect((await run()).stderr).toContain(`  | SLOT=${"•".repeat(SLOT.length)}\n`);
  });

  it("says that its time ran out", async () => {
    const repo = project(
      { run: "echo waiting; sleep 100" },
      {},
      { compute: { timeoutSeconds: 6 } },
    );
    const { code, stderr } = await repo.shell("true");
    expect([code, stderr]).toEqual([
      125,
      expect.stringMatching(/ran out of time.*\n {2}\| waiting/),
    ]);
  });
});

describeUnless(BUBBLEWRAP_LACK, "a set-up without cachePaths", () => {
  const run = `git rev-parse HEAD >/dev/null || exit; rm -r gone old; mkdir deps gen
echo setup | tee deps/x gen/left gen/touched gen/edited >>a.txt`;
  const files = { gone: "x\n", "old/x": "x\n", ".gitignore": "deps\n" };
  const EDITS = "touch gen/touched; echo mine | tee old new >>gen/edited; : >.gitignore";
  const CHANGED = [".gitignore", "gen/edited", "new", "old", "old/x"];

  it("is left out of the patch and the branch, and the command's edits are not", async () => {
    const repo = project({ run }, files);
    const line = `cat a.txt; ${EDITS}; git commit -qam Mine`;
    const { code, stdout, stderr } = await repo.shell(line, ["--branch", "work"]);
    expect([code, stdout], stderr).toEqual([0, "one\nsetup\n"]);
    expect(stderr).toContain('the work of both: "gen/edited"');
    expect(await repo.changed()).toEqual(CHANGED);
    const inBranch = repo.git("diff", "--name-only", "--no-renames", "main", "work");
    expect(inBranch.split("\n")).toEqual(CHANGED);
    expect(repo.git("show", "work:gen/edited")).toBe("setup\nmine");

    const [{ id = "" } = {}] = await repo.runs();
    expect((await repo.shell("cat gen/edited", ["--continue", id])).stdout).toBe("setup\nmine\n");
    expect(await repo.changed()).toEqual(CHANGED);
  });

  it("hides only its own files with the ignore rules that it writes", async () => {
    const run = `printf '*.md\\nout*\\n' >>.gitignore; mkdir .venv .venv/lib; echo '*' >.venv/.gitignore
touch .venv/lib/x own.md edited.md`;
    const repo = project({ run }, files);
    const line = "mkdir out deps; echo x | tee NOTES.md edited.md out/a deps/x .venv/lib/x.pyc";
    const { code, stderr } = await repo.shell(line);
    expect(code, stderr).toBe(0);
    expect(await repo.changed()).toEqual(["NOTES.md", "edited.md", "out/a"]);
  });

  it("runs in the empty folder of --no-workspace, as one with cachePaths does", async () => {
    const repo = project({ ...DEPS, run: "ls -A >/tmp/seen; mv /tmp/seen ." });
    expect(await repo.shell("ls; cat seen", ["--no-workspace"])).toMatchObject({
      code: 0,
      stdout: "seen\n",
    });
    expect((await repo.cache()).entries).toEqual([]);
  });

  it.each([
    ["whole", { run }, EDITS, CHANGED],
    [
      "cached",
      DEPS,
      "rm .gitignore; echo x >new; git add -A; git commit -qm All",
      [".gitignore", "new"],
    ],
  ])("is left out of what reap saves, as a cached one is: %s", async (_, setup, edits, changed) => {
    const repo = project(setup, files);
    Object.assign(repo.env, ownMachine());
    const line = `${edits}; echo ready; sleep 200`;
    const { child, ended, printed } = repo.start([
      "box",
      "--branch",
      "work",
      "--shell",
      "--",
      line,
    ]);
    await Promise.race([printed(), ended]);
    child.kill("SIGKILL");
    await ended;
    expect((await repo.sandpact(["reap", "bubblewrap", "--yes"])).code).toBe(0);
    expect(await repo.changed()).toEqual(changed);
    const inCommits = repo.git("log", "--format=", "--name-only", "--no-renames", "main..work");
    expect(inCommits.split("\n")).toEqual(changed);
  });
});
