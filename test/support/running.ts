import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ReviewReport } from "../../src/generated/types.js";
import { bootRoot, localTemplate } from "./booting.js";
import { BIN, reportOf } from "./cli.js";
import { type Changes, type Files, gateFile } from "./files.js";

/** A template named `box`, with a gate for these grants. */
export function box(changes: Changes = {}, grants: readonly string[] = []): Files {
  const header = { runtime: changes.runtime ?? "bubblewrap" };
  return {
    ...localTemplate("box", changes),
    ...(grants.length > 0 && gateFile("box", grants, { header })),
  };
}

/** A repository with these files and `a.txt` committed, in which the built command runs. */
export function runRepository(files: Files = {}) {
  const scene = bootRoot({ "a.txt": "one\n", ...files });
  const { root: cwd, env } = scene;
  const git = (...args: string[]) => execFileSync("git", args, { cwd, encoding: "utf8" }).trim();
  git("init", "-q", "-b", "main");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.test");
  git("add", "-A");
  git("commit", "-qm", "Start");

  /** Through the file itself, as a shell starts it. Its stdin stays open. `via` goes before it. */
  function start(
    args: readonly string[],
    more: NodeJS.ProcessEnv = {},
    via: readonly string[] = [],
  ) {
    const [program = BIN, ...rest] = [...via, BIN, "run", ...args];
    const child = spawn(program, rest, { cwd, env: { ...env, ...more }, detached: true });
    const [out, err]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on("data", (chunk) => out.push(chunk));
    child.stderr.on("data", (chunk) => err.push(chunk));
    const ended = once(child, "close").then(([code]) => {
      const bytes = Buffer.concat(out);
      return { code, bytes, stdout: String(bytes), stderr: String(Buffer.concat(err)) };
    });
    return { child, ended, printed: () => once(child.stdout, "data") };
  }

  const runs = async () => (await reportOf<ReviewReport>(cwd, ["review"])).report.runs;
  return {
    ...scene,
    git,
    start,
    runs,
    sandpact: scene.run,
    startAny: scene.start,
    run: (...args: Parameters<typeof start>) => start(...args).ended,
    patches: async () =>
      (await runs()).map(({ patch }) => patch && readFileSync(join(cwd, patch), "utf8")),
  };
}
