import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../../src/host/child.js";
import { folderWith } from "./files.js";

export const lacksKeygen = findProgram("ssh-keygen", process) ? undefined : "ssh-keygen is missing";

/** A new key, with its line for a signers file. */
export function newKey(principal: string, { type = "ed25519", passphrase = "" } = {}) {
  const path = join(folderWith(), "key");
  execFileSync("ssh-keygen", ["-q", "-t", type, "-N", passphrase, "-C", "", "-f", path]);
  const publicKey = readFileSync(`${path}.pub`, "utf8").trim();
  return {
    path,
    publicKey,
    line: (options = "") => `${principal} ${options} ${publicKey}\n`,
    sign: (input: string, namespace = "gate@sandpact") =>
      execFileSync("ssh-keygen", ["-q", "-Y", "sign", "-n", namespace, "-f", path], {
        input,
        encoding: "utf8",
      }),
  };
}
