import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { folderWith } from "./files.js";
import { busyboxRoot } from "./loose-sandbox.js";

const CLIENTS = [
  "/usr/bin/curl",
  "/usr/bin/perl",
  "/usr/bin/git",
  "/usr/lib/git-core/git-remote-https",
];

const [NODE, NPM] = ["/usr/bin/node", "/usr/bin/npm"];

export const NPM_LACK = [NODE, NPM].every(existsSync)
  ? undefined
  : "node and npm are not in /usr/bin";

/** Gives an engine an image of busybox with this machine's curl, git and perl, and no root certificates. */
export function importClientImage(engine: string, { hasNpm = false } = {}) {
  const programs = hasNpm ? [...CLIENTS, NODE, "/usr/bin/env"] : CLIENTS;
  const name = `localhost/sandpact-clients-${randomBytes(4).toString("hex")}`;
  const [root, archive] = [busyboxRoot(), join(folderWith(), "image.tar")];
  const libraries = execFileSync("ldd", programs, { encoding: "utf8" }).match(/\/\S+(?= \(0x)/g);
  const modules = execFileSync("/usr/bin/perl", ["-e", "print grep /perl-base$/, @INC"], {
    encoding: "utf8",
  });
  const files = new Set([...programs, modules, ...(libraries ?? [])]);
  execFileSync("cp", ["--recursive", "--dereference", "--parents", ...files, root]);
  if (hasNpm)
    execFileSync("cp", [
      "--recursive",
      "--no-dereference",
      "--parents",
      NPM,
      dirname(dirname(realpathSync(NPM))),
      root,
    ]);
  execFileSync("tar", ["-C", root, "--mode=a+rX", "-cf", archive, "."]);
  execFileSync(engine, ["import", archive, name], { stdio: "pipe" });
  return { name, remove: () => void execFileSync(engine, ["rmi", name], { stdio: "pipe" }) };
}
