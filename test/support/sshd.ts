import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";
import { BUBBLEWRAP_LACK } from "./bubblewrap.js";

const SSHD = "/usr/sbin/sshd";
export const SSHD_LACK = existsSync(SSHD) ? BUBBLEWRAP_LACK : "openssh-server is not installed";

/** Under root, the server sees accounts of the test's own, so that the machine's stay as they are. */
const WITH_OWN_ACCOUNTS =
  'mount --bind "$0" /etc/passwd && mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && exec "$@"';

/** A real OpenSSH server on loopback, with keys of its own. `via` goes before its command. */
export async function startSshd(settings: readonly string[] = [], via: readonly string[] = []) {
  const folder = mkdtempSync(join(tmpdir(), "sshd-"));
  chmodSync(folder, 0o755);
  const file = (name: string, lines: readonly string[]) => {
    writeFileSync(join(folder, name), `${lines.join("\n")}\n`);
    return join(folder, name);
  };
  const newKey = (name: string) => {
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(folder, name)]);
    return readFileSync(join(folder, `${name}.pub`), "utf8").trim();
  };
  const placeholder = createServer().listen(0, "127.0.0.1");
  await once(placeholder, "listening");
  const { port } = placeholder.address() as AddressInfo;
  await once(placeholder.close(), "close");
  const [hostKey, userKey] = [newKey("host"), newKey("user")];
  const config = file("config", [
    ...settings,
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${folder}/host`,
    `AuthorizedKeysFile ${folder}/user.pub`,
    ...[
      "PidFile none",
      "UsePAM no",
      "StrictModes no",
      "AuthenticationMethods publickey",
      "AcceptEnv *",
    ],
  ]);
  const accounts = Object.entries({ root: 0, sshd: 65532, far: 65531 }).map(
    ([name, id]) => `${name}:*:${id}:${id}::${folder}:/bin/sh`,
  );
  const isRoot = process.getuid?.() === 0;
  const prefix = isRoot
    ? ["unshare", "--mount", "sh", "-c", WITH_OWN_ACCOUNTS, file("passwd", accounts)]
    : [];
  const [program = "", ...args] = [...via, ...prefix, SSHD, "-D", "-e", "-f", config];
  const server = spawn(program, args, { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  server.stderr.on("data", (chunk) => {
    log += chunk;
  });
  await vi.waitFor(() => {
    if (!log.includes("Server listening")) throw new Error(`sshd does not start: ${log}`);
  }, 20_000);

  return {
    env: {
      SANDPACT_SSH_HOST: "127.0.0.1",
      SANDPACT_SSH_PORT: String(port),
      SANDPACT_SSH_USER: isRoot ? "far" : userInfo().username,
      SANDPACT_SSH_IDENTITY_FILE: join(folder, "user"),
      SANDPACT_SSH_KNOWN_HOSTS_FILE: file("known", [`[127.0.0.1]:${port} ${hostKey}`]),
    },
    knownHosts: {
      empty: file("empty", []),
      changed: file("changed", [`[127.0.0.1]:${port} ${userKey}`]),
    },
    logins: () => log.match(/Accepted publickey/g)?.length ?? 0,
    stop() {
      server.kill();
      rmSync(folder, { recursive: true });
    },
  };
}
