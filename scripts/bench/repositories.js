import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A folder of repositories, each with one dev container and something to ignore. */
export function writeRepositories(folder, count) {
  const config = {
    image: "debian:12",
    features: { "ghcr.io/devcontainers/features/node:1": {} },
    runArgs: ["--cap-add=NET_ADMIN", "--cap-add=NET_RAW"],
  };
  for (let index = 0; index < count; index++) {
    const top = join(folder, String(index));
    for (const name of [".git", ".devcontainer", "node_modules"])
      mkdirSync(join(top, name), { recursive: true });
    writeFileSync(join(top, ".gitignore"), "node_modules/\n*.log\n");
    writeFileSync(join(top, ".devcontainer/devcontainer.json"), JSON.stringify(config, null, 2));
  }
}

/** One repository with its files committed. Gives a way to run git in it. */
export function writeCheckout(cwd, count) {
  for (let index = 0; index < count; index++) {
    const folder = join(cwd, String(index % 50));
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${index}.txt`), `Line of file ${index}.\n`.repeat(100));
  }
  return commitAll(cwd);
}

export function commitAll(cwd) {
  const git = (...args) => execFileSync("git", args, { cwd, stdio: "pipe" });
  git("init");
  git("add", ".");
  // A repack in the background would take a core from what is being timed.
  git("config", "gc.auto", "0");
  git("-c", "user.name=Bench", "-c", "user.email=bench@example.test", "commit", "-m", "Start");
  return git;
}
