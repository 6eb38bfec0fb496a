import { mkdtempSync, readdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FailureWithOutput, messageOf, SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import { runChild } from "../../host/child.js";
import { settings, spawnGitAtTerminal } from "../../host/git.js";
import type { ListedFile } from "../../source/git-tree.js";
import { userGit } from "../../workspace/git.js";
import type { Source } from "./source.js";

export const MIB = 1024 * 1024;
const LARGEST_DOWNLOAD = 512 * MIB;
const LARGEST_LISTING = 32 * MIB;
const MOST_MINUTES = 10;
const WEIGH_EVERY_MS = 200;

export type SizedFile = ListedFile & { readonly size: number };

/** The shared config's folder in one commit of the source. */
export interface Snapshot {
  readonly commit: string;
  /** Where its files would lie if they were checked out, which they never are. */
  readonly top: string;
  readonly files: readonly SizedFile[];
}

/** The source does not give what it was asked for. */
export class NotFetched extends FailureWithOutput {}

/** A bare repository that lasts for one command, so that no hook, filter or submodule has a part. */
export class Download {
  readonly #top = realpathSync(mkdtempSync(join(tmpdir(), "sandpact-update-")));
  readonly #gitDir = join(this.#top, ".git");

  constructor(
    private readonly source: Source,
    private readonly signal?: AbortSignal,
  ) {}

  async snapshotOf(ref: string): Promise<Snapshot> {
    const { address, folder, written } = this.source;
    await this.#git(["init", "--bare", "--template="], "git cannot make a repository");
    await this.#git(
      [
        // All that arrives then lies in one folder, where it can be weighed.
        ...settings(["fetch.unpackLimit=1"]),
        ...["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules"],
        ...["--end-of-options", address, `+${ref}:refs/shared`],
      ],
      `git cannot fetch ${quote(ref)} from ${written.git}`,
    );
    const peeled = await this.#git(
      ["rev-parse", "--verify", "refs/shared^{commit}"],
      `${quote(ref)} is no commit`,
    );
    const commit = peeled.trim();
    const listing = await this.#git(
      ["ls-tree", "-rlz", `${commit}:${folder}`],
      `extends.path names ${quote(folder)}, which is no folder at ${quote(ref)}`,
    );
    const files = Array.from(
      listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)/g),
      ([, mode = "", id = "", size, name = ""]) => {
        return { mode, id, name, size: Number(size) || 0, gitDir: this.#gitDir };
      },
    );
    return { commit, top: this.#top, files };
  }

  remove(): void {
    rmSync(this.#top, { recursive: true, force: true, maxRetries: 3 });
  }

  async #git(args: readonly string[], failure: string): Promise<string> {
    const { cwd, env } = userGit(this.#top);
    const child = spawnGitAtTerminal(
      // The list also binds a redirect, and what the user's `insteadOf` makes of the address.
      { cwd, env: { ...env, GIT_DIR: this.#gitDir, GIT_ALLOW_PROTOCOL: "https:ssh:file" } },
      args,
    );
    const stop = () => {
      child.kill();
      // Its ssh or https helper may outlive it.
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
    };
    const stdout: Uint8Array[] = [];
    let [stderr, listed] = ["", 0];
    const isTooLarge = () => listed > LARGEST_LISTING || this.#weight() > LARGEST_DOWNLOAD;
    const scales = setInterval(() => isTooLarge() && stop(), WEIGH_EVERY_MS);
    const watch = {
      timeoutMs: MOST_MINUTES * 60_000,
      signal: this.signal,
      onStdout(chunk: Uint8Array) {
        stdout.push(chunk);
        listed += chunk.length;
      },
      onStderr(chunk: Uint8Array) {
        stderr = (stderr + chunk).slice(0, 4000);
      },
    };
    const { exitCode, timedOut } = await runChild(child, watch, stop)
      .catch((error) => refuse(`git cannot be run: ${messageOf(error)}`))
      .finally(() => clearInterval(scales));

    if (this.signal?.aborted) refuse("the update was interrupted, and changed nothing");
    if (timedOut) refuse(`${failure}: it took more than ${MOST_MINUTES} minutes`);
    if (isTooLarge())
      refuse(
        `the source has more than ${LARGEST_DOWNLOAD / MIB} MiB in one commit, or too many files; keep the shared config in a smaller repository`,
      );
    // The user's `insteadOf` may have put a token into the address that git quotes.
    const said = stderr.replace(/(?<=:\/\/)[^\s/]*@/g, "").match(/.+/g) ?? [];
    if (exitCode !== 0) throw new NotFetched(failure, said);
    return Buffer.concat(stdout).toString();
  }

  #weight(): number {
    const packs = join(this.#gitDir, "objects", "pack");
    const sizeOf = (name: string) => statSync(join(packs, name), { throwIfNoEntry: false })?.size;
    const names = statSync(packs, { throwIfNoEntry: false }) ? readdirSync(packs) : [];
    return names.reduce((total, name) => total + (sizeOf(name) ?? 0), 0);
  }
}

function refuse(message: string): never {
  throw new SandpactError("usage", message);
}
