import { once } from "node:events";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { wrapped } from "../support/booting.js";
import { IMAGES } from "../support/engines.js";
import { expectGone, SUBJECTS } from "../support/faults.js";
import { folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { box } from "../support/running.js";
import { EXHAUST, ROOT_LACK, workOn } from "../support/working.js";

const EDIT = "echo two >a.txt";
const COMMIT = `${EDIT}; git commit -qam Two`;
const EDITED = [expect.stringContaining("-one\n+two\n")];

for (const subject of SUBJECTS) {
  const { runtime, lack, image } = subject;
  const withBusyBox = { ...subject, image: image && IMAGES.busybox };

  describeUnless(lack ?? ROOT_LACK, `a command on ${runtime}`, () => {
    it.each([
      ["memoryMb", EXHAUST.memoryMb],
      ["maxProcesses", `{ ${EXHAUST.maxProcesses} 2>&1 & } | read -r full`],
      ["diskMb", EXHAUST.diskMb],
    ])("that uses up %s keeps its work, and the field is named", async (limit, line) => {
      const repo = workOn(subject, { hasSmallDisk: limit === "diskMb" });
      const { code, stderr } = await repo.shell(`${EDIT}; ${line}; exit 3`).ended;
      expect([code, await repo.patches(), repo.litter()], stderr).toEqual([3, EDITED, []]);
      const named = stderr.match(/(?<=raise compute\.)\w+/g) ?? [];
      expect(named).toEqual(limit === "diskMb" && !image ? [] : [limit]);
    });

    it("keeps its work beside 9 GB that is ignored, and an edit that keeps size and time", async () => {
      const repo = workOn(withBusyBox);
      const large = "mkdir -p 'My App/deps'; truncate -s 9G disk.img 'My App/deps/x'";
      const line = `${large}; touch -r a.txt /tmp/t; ${EDIT}; touch -r /tmp/t a.txt`;
      const { code, stderr } = await repo.shell(line).ended;
      expect([code, await repo.patches()], stderr).toEqual([0, EDITED]);
      expect(stderr).toContain('left out: "My App/deps", "disk.img"');
    });

    it("keeps its work on SIGQUIT, and when the reader of stderr has gone", async () => {
      const repo = workOn(withBusyBox);
      expect((await repo.endBy("SIGQUIT", EDIT)).code).toBe(131);
      const { child, ended } = repo.shell(`${EDIT}; yes >&2`);
      await once(child.stderr, "data");
      child.stderr.destroy();
      expect((await ended).code).toBe(141);
      expect([await repo.patches(), repo.litter()]).toEqual([[...EDITED, ...EDITED], []]);
    });

    it("is saved by reap after SIGKILL, from anywhere, and is kept until it is", async () => {
      const repo = workOn(withBusyBox, { hasSmallDisk: true });
      await repo.endBy("SIGKILL", `${EDIT}; ${EXHAUST.diskMb}`);
      const [{ run = "" } = {}] = (await repo.reap([])).leftovers;
      const failing = wrapped("git", 'case "$*" in *--binary*) exit 1 ;; esac; exec "$REAL" "$@"');
      expect(await repo.reap(["--yes"], undefined, failing)).toMatchObject({
        code: 2,
        leftovers: [{ removed: false, saved: false, error: expect.stringContaining("--force") }],
      });
      expect(await repo.reap()).toMatchObject({
        code: 0,
        leftovers: [{ run, removed: true, saved: true, repository: repo.root }],
      });
      expect(await repo.runs()).toMatchObject([{ id: run, exitCode: 137 }]);
      expect([await repo.patches(), repo.litter()]).toEqual([EDITED, []]);
      await expectGone(subject, [run]);
    }, 120_000);

    it.runIf(image)("keeps its work though the engine is away for a while", async () => {
      const repo = workOn(withBusyBox);
      const away = join(folderWith(), "away");
      const flaky = wrapped(runtime, `[ -e ${away} ] && exit 1; exec "$REAL" "$@"`);
      const { child, ended, printed } = repo.shell(`${EDIT}; echo; cat`, [], flaky);
      await printed();
      writeFileSync(away, "");
      child.stderr.on("data", (text) => /trying again/.test(text) && rmSync(away));
      child.stdin.end();
      const { stderr } = await ended;
      expect([await repo.patches(), repo.litter()], stderr).toEqual([EDITED, []]);
    });
  });
}

for (const subject of SUBJECTS.slice(0, 1)) {
  describeUnless(subject.lack ?? ROOT_LACK, "a branch", () => {
    it("has the commits though the sandbox's disk is full", async () => {
      const repo = workOn(subject, { hasSmallDisk: true });
      const aside = "git checkout -qb aside; git commit -qm Aside --allow-empty; git checkout -q -";
      const line = `${COMMIT}; ${aside}; ${EXHAUST.diskMb}; true`;
      expect(await repo.shell(line, ["--branch", "work"]).ended).toMatchObject({
        code: 0,
        stderr: expect.stringContaining('left out: "aside"'),
      });
      expect(repo.git("log", "--format=%s", "main..work")).toBe("Two");
    });
  });

  describeUnless(subject.lack, "reap", () => {
    it("keeps the commits unmerged, and says that it could not search for a secret", async () => {
      const files = box({ trustEnvelope: { secretSlots: ["TOKEN"] } }, ["secret:TOKEN"]);
      const repo = workOn(subject, { files });
      await repo.endBy("SIGKILL", COMMIT, ["--merge"], { TOKEN: "plainly-fake" });
      repo.git("clean", "-xdfq");
      expect((await repo.sandpact(["reap", "bubblewrap"])).stdout).toContain("has work to save");
      expect((await repo.sandpact(["reap", "bubblewrap", "--yes"])).stdout).toContain(
        "review show",
      );
      const [{ branch = "", notes = [] } = {}] = await repo.runs();
      expect(repo.git("log", "--format=%s", `main..${branch}`)).toBe("Two");
      expect(notes.join()).toMatch(/not searched for the value of TOKEN.*not merged/);
    });

    it.each([
      ["as its workspace goes in", "*read-tree*", []],
      ["as its patch is written", "*--binary*", ["work"]],
      ["once its branch is made", "*create-reflog*", ["work"]],
    ])("finishes a run that was killed %s", async (_moment, pattern, branches) => {
      const repo = workOn(subject);
      const script = `case "$*" in ${pattern}) "$REAL" "$@"; kill -9 $PPID; exit ;; esac; exec "$REAL" "$@"`;
      await repo.shell(COMMIT, ["--branch", "work"], wrapped("git", script)).ended;
      expect(await repo.reap()).toMatchObject({ code: 0, leftovers: [{ removed: true }] });
      expect((await repo.runs()).map(({ branch }) => branch)).toEqual(branches);
      expect(repo.git("branch", "--format=%(refname:short)").split("\n")).toEqual([
        "main",
        ...branches,
      ]);
      expect(repo.litter()).toEqual([]);
    });

    it("saves into a repository that has moved, from inside it", async () => {
      const repo = workOn(subject);
      await repo.endBy("SIGKILL", EDIT);
      const moved = join(folderWith(), "moved");
      renameSync(repo.root, moved);
      expect(await repo.reap()).toMatchObject({ code: 2, leftovers: [{ removed: false }] });
      expect((await repo.reap(["--yes"], moved)).leftovers).toMatchObject([{ saved: true }]);
      renameSync(moved, repo.root);
      expect(await repo.patches()).toEqual(EDITED);
    });

    it("gives up a run whose sandbox is not found only with --force", async () => {
      const repo = workOn(subject);
      await repo.endBy("SIGKILL", EDIT);
      const blind = { TMPDIR: folderWith() };
      expect(await repo.reap(["--yes"], undefined, blind)).toMatchObject({ code: 2 });
      expect(await repo.reap(["--yes", "--force"], undefined, blind)).toMatchObject({
        code: 0,
        leftovers: [{ removed: true, saved: false }],
      });
      expect(await repo.runs()).toMatchObject([{ unsaved: true }]);
      await repo.reap();
      expect(repo.litter()).toEqual([]);
    });

    it("saves a run once, though two are at it and the state folder is unusable", async () => {
      const repo = workOn(subject);
      const stateless = { XDG_STATE_HOME: join(repo.root, "a.txt") };
      await repo.endBy("SIGKILL", EDIT, [], stateless);
      const both = await Promise.all([1, 2].map(() => repo.reap(["--yes"], undefined, stateless)));
      expect(both.flatMap(({ leftovers }) => leftovers).filter(({ saved }) => saved)).toHaveLength(
        1,
      );
      expect([await repo.patches(), repo.litter()]).toEqual([EDITED, []]);
    });
  });
}
