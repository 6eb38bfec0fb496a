import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { driver } from "../../src/runtimes/bubblewrap/launch.js";
import { findCheckout } from "../../src/source/checkout.js";
import { keepBranch } from "../../src/workspace/branch.js";
import { captureWorkspace } from "../../src/workspace/capture.js";
import { packCommit, sendWorkspace } from "../../src/workspace/send.js";
import type { Exec } from "../../src/workspace/transport.js";
import { capture, createSandbox } from "./contract.js";
import { folderWith } from "./files.js";

/** Runs a script on this machine, with a git that has an identity and no other settings. */
export function sh(cwd: string, script: string, ...args: string[]): string {
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_NOSYSTEM: "1",
    EMAIL: "test@example.test",
    GIT_AUTHOR_NAME: "test",
    GIT_COMMITTER_NAME: "test",
  };
  return execFileSync("sh", ["-ec", script, "sh", ...args], { cwd, env, stdio: "pipe" }).toString();
}

/** A repository whose one commit holds what the script makes. */
export function repositoryWith(script = "echo one >a; echo two >b"): string {
  const top = folderWith();
  sh(top, `git init -qb main\n${script}\ngit add -A; git commit -qm base`);
  return top;
}

/** Lists each file with its content's hash, each program, and each link with its target. */
export const FINGERPRINT = `each() { find . '(' -name .git -o -name .sandpact ')' -prune -o "$@"; }
{ each -type f -exec sh -c 'for f; do echo $(md5sum <"$f") "$f"; done' sh {} +
  each -type f -perm -100 -print
  each -type l -print -exec readlink {} ';'; } | LC_ALL=C sort | od -c`;

export async function sandboxFor() {
  const sandbox = await createSandbox({
    runtime: "bubblewrap",
    driver,
    machine: { env: process.env },
  });
  const exec: Exec = (request) => sandbox.exec(request);
  async function shell(cwd: string, script: string) {
    const result = await capture(sandbox, ["sh", "-ec", `cd "$0"\n${script}`, cwd]);
    expect(result.exitCode, result.stderr).toBe(0);
    return result.stdout;
  }
  return { exec, shell };
}

interface Options {
  readonly base?: string;
  readonly copy?: string[];
  /** Stands between sandpact and the sandbox. */
  readonly via?: (exec: Exec) => Exec;
}

/** Sends a checkout into a new sandbox, runs a script there, and captures what it did. */
export async function roundTrip(cwd: string, script: string, options: Options = {}) {
  const { exec: direct, shell } = await sandboxFor();
  const exec = options.via?.(direct) ?? direct;
  const folder = join(folderWith({ "run/.keep": "" }), "run");
  const checkout = findCheckout(cwd);
  const packed = checkout && (await packCommit(checkout, folder, options.base));
  const workspace = await sendWorkspace(exec, { packed, copy: options.copy ?? [] });
  const stdout = await shell(workspace.guestPath, script);
  const captured = await captureWorkspace(exec, workspace, folder);
  const keep = (name: string) => keepBranch(exec, workspace, { ...captured, folder }, name);
  return { workspace, folder, stdout, keep, ...captured };
}

const LONG = "é".repeat(70);

/** A tree with every kind of file, and an edit of every kind to it. */
export const AWKWARD_TREE = String.raw`mkdir folder ${LONG}; seq 500 >moved; echo gone >deleted; echo x >folder/file
printf 'a\r\nb\r\n' >crlf; printf '\0\377' >binary; echo x >café; echo x >${LONG}/${LONG}
echo x >program; chmod +x program; echo x >plain; ln -s plain link; ln -s ${LONG}/${LONG} far`;

export const AWKWARD_EDITS = String.raw`mv moved 'moved here'; rm -r deleted folder link; echo file >folder
printf 'c\r\n' >>crlf; head -c 70000 /dev/urandom >binary; echo y >>café; echo y >>${LONG}/${LONG}
chmod -x program; chmod +x plain; mkdir link; ln -s /etc/passwd link/out; ln -s ${LONG}/${LONG} 長い
ln crlf hard; : >empty; echo x >':(odd) "name\'; echo x >"$(printf 'line\nbreak\351')"`;
