import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, it, vi } from "vitest";
import { folderWith } from "../../test/support/files.js";
import { describeUnless } from "../../test/support/needs.js";
import type { Instance } from "../runtimes/driver.js";
import type { Terminal } from "../work.js";
import { exec } from "./exec.js";

vi.setConfig({ testTimeout: 60_000 });

const PROGRAMS = ["perl", "python3", "script", "busybox"];
const PATH = "/usr/bin:/bin";
const missing = PROGRAMS.find((name) => spawnSync(name, ["--help"], { env: { PATH } }).error);
const LACK = process.platform === "linux" ? missing && `it needs ${missing}` : "it needs Linux";

/** This machine as the guest, where all of `PROGRAMS` but one fail. */
function guestWith(program?: string): Pick<Instance, "spawn"> {
  const broken = folderWith();
  for (const name of PROGRAMS) if (name !== program) symlinkSync("/bin/false", join(broken, name));
  return {
    spawn({ argv: [first = "", ...rest], env }) {
      const child = spawn(first, rest, {
        env: { ...env, PATH: `${broken}:${PATH}` },
        detached: true,
      });
      const exited = once(child, "close").then(([code, signal]) => code ?? signal);
      return Object.assign(child, { exited });
    },
  };
}

function start(program: string | undefined, argv: string[], more: Partial<Terminal> = {}) {
  const keys = new PassThrough();
  const chunks: Uint8Array[] = [];
  const size = { resize: (_columns: number, _rows: number) => {} };
  const onResize: Terminal["onResize"] = (listener) => {
    size.resize = listener;
    return () => {};
  };
  const ended = exec(guestWith(program), {
    argv,
    env: { ENV: "/its own" },
    terminal: { columns: 90, rows: 20, onResize, ...more },
    stdin: keys,
    onStdout: (chunk) => void chunks.push(chunk),
    timeoutMs: 50_000,
  });
  const screen = () => Buffer.concat(chunks).toString("latin1");
  const sees = (text: string) => vi.waitFor(() => expect(screen()).toContain(text), 20_000);
  return { keys, size, ended, screen, sees };
}

describeUnless(LACK, "a terminal in the guest", () => {
  const BYTES = Buffer.from(Array.from({ length: 255 }, (_, byte) => byte + 1));
  // NUL is a key, Ctrl-Space, but no terminal pastes it.
  const PASTE = Buffer.from(`\0\r\0${`${BYTES.toString("latin1")}\r\n`.repeat(300)}`, "latin1");
  const LINE = String.raw`printf '%s\t' "$0" "$ENV" "$TERM" "$(stty size)" >/dev/tty; env | grep sandpact_
    grep SigIgn /proc/self/status; stty raw -echo; echo raw; head -c ${PASTE.length} | sha256sum
    printf '\377\377\0\200'; stty sane; trap 'stty size' WINCH; echo waiting
    while :; do sleep 0.1 & wait; done`;

  it.each(PROGRAMS)("carries every byte, the size and Ctrl-C with %s alone", async (program) => {
    const word = `it's "$odd"`;
    const { keys, size, ended, screen, sees } = start(program, ["/bin/sh", "-c", LINE, word]);
    await sees("raw\n");
    expect(screen()).toBe(
      `${word}\t/its own\txterm-256color\t20 90\tSigIgn:\t${"0".repeat(16)}\r\nraw\n`,
    );
    keys.write(PASTE);
    await sees(`${createHash("sha256").update(PASTE).digest("hex")}  -\n\xff\xff\0\x80waiting`);
    size.resize(120, 40);
    await sees("40 120");
    keys.write("\x03");
    expect(await ended).toEqual({ exitCode: 130, timedOut: false });
  });

  it.each(PROGRAMS)(
    "brings back a command that suspends itself, with %s alone",
    async (program) => {
      const line = "trap 'echo back' CONT; kill -TSTP 0; kill -STOP $$; exit 3";
      const { ended, screen } = start(program, ["/bin/sh", "-c", line]);
      expect([(await ended).exitCode, screen()]).toEqual([3, "back\r\nback\r\n"]);
    },
  );

  it("says what to add to an image that can open none", async () => {
    await expect(start(undefined, ["true"]).ended).rejects.toThrow(
      /cannot open a terminal: .*perl, python3 and script.*add one to the image/,
    );
  });

  it.each([{ columns: 0 }, { rows: 1.5 }, { name: "../x" }])("refuses %j", async (more) => {
    await expect(start("perl", ["true"], more).ended).rejects.toMatchObject({ code: "usage" });
  });
});
