import { join } from "node:path";
import { writeFiles } from "./files.js";
import type { Network } from "./network.js";
import { gitIn } from "./pull-request.js";

/** Puts acme/app.git and acme/other.git on git.test, for the user `bot` with this token. */
export function hostRepositories({ gitFolder }: Network, token: string) {
  writeFiles(gitFolder, { login: `bot:${token}`, "seed/hello.txt": "hello from git\n" });
  const seed = join(gitFolder, "seed");
  gitIn(seed, "init", "--initial-branch=main");
  gitIn(seed, "add", ".");
  gitIn(seed, "-c", "user.name=test", "-c", "user.email=test@git.test", "commit", "-m", "Start");
  for (const name of ["app", "other"])
    gitIn(gitFolder, "clone", "--bare", seed, `acme/${name}.git`);
  return { branches: () => gitIn(join(gitFolder, "acme/app.git"), "branch").match(/\w+/g) };
}
