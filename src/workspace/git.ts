import { closeSync, openSync } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { SandpactError } from "../finding/error.js";
import { type Git as HostGit, spawnGit } from "../host/git.js";
import { textOf } from "./names.js";

export type Git = Required<HostGit>;

interface Streams {
  readonly input?: string | Buffer | AsyncIterable<Uint8Array | string>;
  /** A file that takes the output, which may be large. */
  readonly into?: string;
}

export const IDENTITY = { name: "sandpact", email: "sandpact@localhost" };

/** The user's own repository, with their settings but none of their hooks. */
export function userGit(cwd: string): Git {
  // A hook that calls sandpact sets these for a repository that may be another.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...env } = process.env;
  return { cwd, env: { ...env, GIT_OPTIONAL_LOCKS: "0" } };
}

/** A filter's script may be in the tree, where a command's change can replace it. */
export async function withoutFilters(git: Git): Promise<Git> {
  const keys = await filterKeys(git);
  // Unlike `-c`, these take any name. To git, an empty value is both no command and false.
  const first = Number(git.env.GIT_CONFIG_COUNT ?? 0);
  const env: Git["env"] = { ...git.env, GIT_CONFIG_COUNT: String(first + keys.length) };
  for (const [index, key] of keys.entries()) {
    env[`GIT_CONFIG_KEY_${first + index}`] = textOf(key);
    env[`GIT_CONFIG_VALUE_${first + index}`] = "";
  }
  return { ...git, env };
}

export async function filterKeys(git: Git): Promise<string[]> {
  const args = ["config", "-z", "--name-only", "--get-regexp", "^filter\\."];
  return splitNul((await tryGit(git, args)).stdout);
}

/** Its output has one character for each byte, since a file's name need not be UTF-8. */
export async function tryGit(git: Git, args: readonly string[], { input, into }: Streams = {}) {
  const file = into === undefined ? undefined : openSync(into, "w", 0o600);
  const { child, ended } = spawnGit(git, args, file);
  if (file !== undefined) closeSync(file);
  let stdout = "";
  child.stdout?.setEncoding("latin1").on("data", (text) => {
    stdout += text;
  });
  const source = Readable.from(input ?? []);
  const unsent = child.stdin && (await pipeline(source, child.stdin).catch((error) => error));
  const result = await ended;
  // If git stopped reading, its own message says why.
  if (unsent && !/EPIPE|PREMATURE_CLOSE|DESTROYED/.test(unsent.code)) throw unsent;
  return { ...result, stdout };
}

export async function runGit(git: Git, args: readonly string[], streams?: Streams) {
  const { ok, stdout, stderr } = await tryGit(git, args, streams);
  if (!ok) throw gitFailure(args, stderr);
  return stdout.replace(/\n$/, "");
}

export function gitFailure(args: readonly string[], stderr: string): SandpactError {
  const verb = args.find((arg) => /^[a-z][a-z-]+$/.test(arg));
  return new SandpactError("usage", `git ${verb} failed: ${stderr.replaceAll("\n", "; ")}`);
}

export const splitNul = (text: string) => text.split("\0").filter(Boolean);
