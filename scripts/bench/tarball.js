import { execFileSync } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";

const CHECKOUT = join(import.meta.dirname, "../..");

/** Builds a tarball with the `node` in a folder, and installs it with this one. Gives its program. */
export function installBuiltWith(nodeFolder, scratch) {
  const [source, prefix] = [join(scratch, "source"), join(scratch, "installed")];
  const output = (command, args, options) =>
    execFileSync(command, args, { encoding: "utf8", stdio: ["ignore", "pipe", 2], ...options });
  for (const name of output("git", ["ls-files", "-z"], { cwd: CHECKOUT }).split("\0"))
    if (name && !name.startsWith("test/")) cpSync(join(CHECKOUT, name), join(source, name));
  symlinkSync(join(CHECKOUT, "node_modules"), join(source, "node_modules"));

  const env = { ...process.env, PATH: nodeFolder + delimiter + process.env.PATH };
  if (output("node", ["--version"], { env }).trim() === process.version)
    throw new Error(`${nodeFolder} holds no other version of Node`);
  const tarball = output("npm", ["pack", "--silent"], { cwd: source, env }).trim();
  output("npm", ["install", "--prefix", prefix, "--no-audit", "--no-fund", join(source, tarball)]);
  return join(prefix, "node_modules/sandpact/bin/sandpact.js");
}
