import { type StdioOptions, spawn, spawnSync } from "node:child_process";
import { devNull } from "node:os";
import { SandpactError } from "../finding/error.js";
import { findProgram } from "./child.js";

/** Which repository a git command works on, and with which settings. */
export interface Git {
  readonly cwd: string;
  readonly env?: NodeJS.ProcessEnv;
}

export const settings = (pairs: readonly string[]) => pairs.flatMap((pair) => ["-c", pair]);

/** Every git that sandpact starts gets these, since a repository's files are not trusted. */
const HARDENING = [
  // A replace ref could make the base look like the change.
  "--no-replace-objects",
  // Each of these would start a program.
  ...settings(["core.fsmonitor=", "maintenance.auto=0"]),
  // A committed folder that looks like a bare repository could bring a base of its own.
  ...settings(["safe.bareRepository=explicit"]),
];

/** Only a command that writes runs hooks, and one that reads may be asked where they are. */
const NO_HOOKS = settings([`core.hooksPath=${devNull}`]);

/** Windows looks for a bare name in the working directory first, where a repository may have a git.exe. */
function program(): string {
  if (process.platform !== "win32") return "git";
  return findProgram("git", process) ?? String.raw`C:\Program Files\Git\cmd\git.exe`;
}

/** For a command that only reads. */
export function spawnGitSync({ cwd, env }: Git, args: readonly string[], input?: string) {
  return spawnSync(program(), [...HARDENING, ...args], { cwd, env, input, maxBuffer: Infinity });
}

export function spawnGit({ cwd, env }: Git, args: readonly string[], output?: number) {
  const stdio: StdioOptions = ["pipe", output ?? "pipe", "pipe"];
  // Detached, so that a Ctrl-C does not cut short a patch or a merge.
  const child = spawn(program(), [...HARDENING, ...NO_HOOKS, ...args], {
    cwd,
    env,
    stdio,
    detached: true,
  });
  let stderr = "";
  child.stderr?.on("data", (chunk) => {
    stderr = (stderr + chunk).slice(-4000);
  });
  const ended = new Promise<{ ok: boolean; stderr: string }>((resolve) => {
    child.on("error", (error) => resolve({ ok: false, stderr: error.message }));
    child.on("close", (status, signal) => {
      resolve({ ok: status === 0, stderr: signal ? `git ended with ${signal}` : stderr.trim() });
    });
  });
  return { child, ended };
}

/** For a fetch. It keeps the terminal, where git and ssh ask for a password. */
export function spawnGitAtTerminal({ cwd, env }: Git, args: readonly string[]) {
  return spawn(program(), [...HARDENING, ...NO_HOOKS, ...args], { cwd, env });
}

function readGit(cwd: string, args: readonly string[], input?: string) {
  const result = spawnGitSync({ cwd }, args, input);
  if (result.error) throw new SandpactError("usage", `git cannot be run: ${result.error.message}`);
  return result;
}

/** Runs a git command that only reads. Undefined if git says no. */
export function git(cwd: string, args: readonly string[], input?: string): Buffer | undefined {
  const { status, stdout } = readGit(cwd, args, input);
  return status === 0 ? stdout : undefined;
}

/** The output of a git command that must succeed. `need` says what it is for, should git refuse. */
export function gitOutput(cwd: string, args: readonly string[], need: string): string {
  const { status, stdout, stderr } = readGit(cwd, args, "");
  if (status === 0) return stdout.toString();
  // git also refuses a repository that another user owns, as is common in a CI container.
  const [reason] = stderr.toString().split("\n");
  throw new SandpactError("usage", `${need}, but git says: ${reason}`);
}
