// The programs that sandpact is compared with. Each is installed on first use, and is no dependency.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "sandpact/bench");
const TO_STDERR = { stdio: ["ignore", 2, 2] };

export function fromNpm(name, version, command) {
  const prefix = join(CACHE, `${command}-${version}`);
  const path = join(prefix, "node_modules/.bin", command);
  if (!existsSync(path)) {
    mkdirSync(prefix, { recursive: true });
    const flags = ["--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund"];
    execFileSync("npm", ["install", ...flags, `${name}@${version}`], TO_STDERR);
  }
  return path;
}

export function fromCondaForge(name, version, command = name) {
  const prefix = join(CACHE, `${command}-${version}`);
  const path = join(prefix, "bin", command);
  const args = ["create", "-qy", "-p", prefix, "-c", "conda-forge", `${name}=${version}`];
  if (!existsSync(path)) execFileSync("micromamba", args, TO_STDERR);
  return path;
}
