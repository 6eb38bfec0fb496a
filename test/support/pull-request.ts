import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { DiffReport } from "../../src/generated/types.js";
import { reportOf } from "./cli.js";
import { type Files, folderWith, writeFiles } from "./files.js";

/** Runs git with none of the developer's own settings. */
export function gitIn(cwd: string, ...args: string[]): string {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@sandpact.test"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" });
}

/** A real repository with some files on `main`, and the branch `change` checked out. */
export class PullRequest {
  readonly root: string;

  constructor(...base: Files[]) {
    this.root = folderWith();
    this.git("init", "--initial-branch=main");
    this.write(...base).commit();
    this.git("switch", "--create", "change");
  }

  git(...args: string[]): string {
    return gitIn(this.root, ...args);
  }

  write(...files: Files[]): this {
    for (const each of files) writeFiles(this.root, each);
    return this;
  }

  remove(path: string): this {
    rmSync(join(this.root, path), { recursive: true });
    return this;
  }

  move(from: string, to: string): this {
    mkdirSync(dirname(join(this.root, to)), { recursive: true });
    renameSync(join(this.root, from), join(this.root, to));
    return this;
  }

  link(path: string, target: string): this {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    symlinkSync(target, join(this.root, path));
    return this;
  }

  addSubmodule(source: PullRequest, path: string): this {
    this.git("-c", "protocol.file.allow=always", "submodule", "add", source.root, path);
    return this;
  }

  /** Makes all that is there a part of the base. */
  merge(): this {
    this.commit().git("branch", "--force", "main");
    return this;
  }

  commit(): this {
    this.git("add", "--all");
    this.git("commit", "--allow-empty", "--message=A change");
    return this;
  }

  diff({ from = ".", args = [] as string[] } = {}) {
    return diffIn(join(this.root, from), ["--base", "main", ...args]);
  }
}

export const QUIET = { code: 0, widened: [], narrowed: [], changed: [], errors: [] };

/** The report of `diff`, with each list as short lines. */
export async function diffIn(cwd: string, args: readonly string[]) {
  const { code, report } = await reportOf<DiffReport>(cwd, ["diff", ...args]);
  return {
    code,
    report,
    widened: report.widened.map(
      ({ template, grant, approved }) => `${template} ${grant}${approved ? "" : " unapproved"}`,
    ),
    narrowed: report.narrowed.map(({ template, grant }) => `${template} ${grant}`),
    changed: report.changed.map(({ what, from, to }) => `${what}: ${from} > ${to}`),
    errors: report.findings
      .flatMap(({ rule, severity }) => (severity === "error" ? rule : []))
      .sort(),
  };
}
