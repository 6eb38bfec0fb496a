import { spawn, spawnSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { folderWith } from "../../test/support/files.js";
import { describeUnless } from "../../test/support/needs.js";
import { shellWord } from "../finding/words.js";
import { findProgram, runChild } from "../host/child.js";
import { GUEST_PROXY_PORT, GUEST_SOCKET, NO_RELAY, withRelay } from "./relay.js";

const SANDBOX =
  "--unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /run".split(" ");
const programAt = (name: string) =>
  name === "node" ? process.execPath : findProgram(name, { env: { PATH: "/usr/bin:/bin" } });

function lackOf(name: string): string | undefined {
  if (spawnSync("bwrap", [...SANDBOX, "true"]).status !== 0) return "bubblewrap does not work here";
  return programAt(name) ? undefined : `${name} is not installed`;
}

interface Guest {
  readonly tools: readonly string[];
  readonly failing?: readonly string[];
  readonly stdin?: string;
  readonly hasSocket?: boolean;
}

/** Runs argv in a fresh network namespace, with an echo server on the proxy's socket. */
async function runIn({ tools, failing = [], stdin, hasSocket = true }: Guest, argv: string[]) {
  const folder = folderWith(
    Object.fromEntries(failing.map((name) => [name, "#!/bin/sh\nexit 1\n"])),
  );
  for (const name of failing) chmodSync(join(folder, name), 0o755);
  for (const name of ["env", "sleep", "setsid", ...tools])
    symlinkSync(programAt(name) ?? name, join(folder, name));
  const socket = join(folder, "p.sock");
  const server = createServer({ allowHalfOpen: true }, (peer) => peer.pipe(peer));
  await once(server.listen(socket), "listening");
  onTestFinished(() => void server.close());

  const bind = hasSocket ? ["--ro-bind", socket, GUEST_SOCKET] : [];
  const child = spawn(programAt("bwrap") ?? "bwrap", [...SANDBOX, ...bind, ...argv], {
    env: { PATH: folder, TOKEN: "plainly-fake", state: "mine" },
  });
  const output = { stdout: "", stderr: "" };
  const { exitCode } = await runChild(child, {
    stdin,
    timeoutMs: 30_000,
    onStdout: (chunk) => (output.stdout += chunk),
    onStderr: (chunk) => (output.stderr += chunk),
  });
  return { exitCode, ...output };
}

/** Sends its stdin down eight connections at once, and prints a digest of each echo. */
const CLIENT = [
  process.execPath,
  "-e",
  `const input = fs.readFileSync(0);
  for (let n = 0; n < 8; n++) {
    const hash = require("crypto").createHash("sha256");
    net.connect(${GUEST_PROXY_PORT}, "127.0.0.1").end(input)
      .on("data", (chunk) => hash.update(chunk)).on("end", () => console.log(hash.digest("hex")));
  }`,
];
const stdin = randomBytes(1 << 20).toString("hex");
const ECHOED = {
  exitCode: 0,
  stdout: `${createHash("sha256").update(stdin).digest("hex")}\n`.repeat(8),
  stderr: "",
};

for (const tool of ["perl", "socat", "python3", "node"]) {
  describeUnless(lackOf(tool), `a guest with only ${tool}`, () => {
    it("relays the command's whole input both ways, on many connections", async () => {
      expect(await runIn({ tools: [tool], stdin }, withRelay(CLIENT))).toEqual(ECHOED);
    });
  });
}

describeUnless(lackOf("perl"), "the relay", () => {
  it("passes over a tool that fails", async () => {
    const guest = { tools: ["node"], failing: ["perl", "python3"], stdin };
    expect(await runIn(guest, withRelay(CLIENT))).toEqual(ECHOED);
  });

  it("outlives its command without its streams or variables, and serves the next", async () => {
    // The substitution ends only once nothing holds the first command's output open.
    const script = `first=$(eval "$0" 2>&1)
      /bin/grep -qs TOKEN /proc/$(/bin/grep -ls '^perl$' /proc/[0-9]*/comm | /bin/cut -d/ -f3)/environ
      [ $? = 1 ] && PATH=/nowhere exec "$@"`;
    const argv = [
      "/bin/sh",
      "-c",
      script,
      withRelay(["/bin/true"]).map(shellWord).join(" "),
      ...withRelay(CLIENT),
    ];
    expect(await runIn({ tools: ["perl"], stdin }, argv)).toEqual(ECHOED);
  });

  it("leaves arguments, variables and the exit code as they are", async () => {
    const argv = [
      "/bin/sh",
      "-c",
      'printf "[%s]" "$@" "$state"; exit 7',
      "sh",
      "",
      "a b",
      "$(x) *",
    ];
    expect(await runIn({ tools: ["perl"] }, withRelay(argv))).toEqual({
      exitCode: 7,
      stdout: "[][a b][$(x) *][mine]",
      stderr: "",
    });
  });

  it.each([
    [{ tools: [], failing: ["perl"] }, /needs a working perl, socat, python3 or node/],
    [{ tools: ["perl"], hasSocket: false }, /proxy.sock is missing/],
  ])("never starts the command in %j", async (guest, message) => {
    expect(await runIn(guest, withRelay(["/bin/echo", "started"]))).toEqual({
      exitCode: NO_RELAY,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  });
});
