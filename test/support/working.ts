import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { ReapReport } from "../../src/generated/types.js";
import { ownMachine } from "./booting.js";
import { BIN, execute } from "./cli.js";
import type { Subject } from "./faults.js";
import { type Files, folderWith } from "./files.js";
import { box, runRepository } from "./running.js";

export const ROOT_LACK = process.getuid?.() === 0 ? undefined : "limits and small disks need root";

/** Guest lines that use up all of a limit of `workOn`'s template, and keep it so where they can. */
export const EXHAUST = {
  memoryMb: `perl -e '$n = 400 << 20; $x = "a" x $n'`,
  diskMb: "mkdir -p deps; cat /dev/zero >deps/fill; cat /dev/zero >/tmp/fill",
  maxProcesses: `perl -e '$| = 1; while (1) { $p = fork; defined $p or print STDERR "full\\n" and sleep 100; $p eq 0 and sleep 100 }'`,
};

/** A repository whose template `box` has small limits, on a machine of its own. */
export function workOn(
  { runtime, image }: Subject,
  { hasSmallDisk = false, files = {} as Files } = {},
) {
  const diskMb = hasSmallDisk && image ? 16 : undefined;
  const compute = { memoryMb: 128, maxProcesses: 64, diskMb };
  const template = box({ runtime, baseImage: image && { source: image }, compute });
  const repo = runRepository({ ...template, ".gitignore": "deps/\n*.img\n", ...files });
  Object.assign(repo.env, ownMachine());
  // bubblewrap has no quota, and keeps its files in TMPDIR.
  if (hasSmallDisk && !image) {
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=8m,mode=755", "small", repo.tmp]);
    onTestFinished(() => void execFileSync("umount", ["--lazy", repo.tmp]));
  }
  const elsewhere = folderWith();
  const state = join(repo.env.XDG_STATE_HOME ?? "", "sandpact");

  async function reap(flags: readonly string[] = ["--yes"], cwd = elsewhere, more = {}) {
    const args = ["reap", runtime, "--json", ...flags];
    const { code, stdout, stderr } = await execute(BIN, args, {
      cwd,
      env: { ...repo.env, ...more },
    });
    expect(stdout, stderr).not.toBe("");
    return { code, leftovers: (JSON.parse(stdout) as ReapReport).leftovers };
  }
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") await reap(["--yes", "--force"]);
  });

  const shell = (line: string, flags: readonly string[] = [], more = {}) =>
    repo.start(["box", ...flags, "--shell", "--", line], more);
  return {
    ...repo,
    reap,
    shell,
    /** Ends sandpact by a signal, once the line has run. */
    async endBy(signal: NodeJS.Signals, line: string, flags: readonly string[] = [], more = {}) {
      const { child, ended, printed } = shell(`${line}; echo ready; sleep 200`, flags, more);
      await Promise.race([printed(), ended]);
      child.kill(signal);
      return ended;
    },
    /** All that is on the host, but for finished runs and the log. */
    litter(): string[] {
      const within = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
      const runs = join(repo.root, ".sandpact/runs");
      const ofRun = (id: string) => {
        const names = within(join(runs, id));
        const stray = names.filter(
          (name) => !["run.json", "change.patch", "log.jsonl"].includes(name),
        );
        return names.includes("run.json") ? stray.map((name) => `${id}/${name}`) : id;
      };
      return [
        ...repo.leftInTmp(),
        ...within(state).filter((name) => name !== "runs.jsonl"),
        ...within(runs).flatMap(ofRun),
      ];
    },
  };
}
