import { spawn } from "node:child_process";
import { once } from "node:events";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import type { Command } from "../../src/runtimes/driver.js";
import { hostedStart } from "../../src/runtimes/support/cloud/hosted-start.js";
import { describeUnless } from "../support/needs.js";

function start(command: Command) {
  const pipes = { stdout: new PassThrough(), stderr: new PassThrough() };
  const hosted = hostedStart(command, pipes);
  const [program = "", ...args] = hosted.argv;
  const child = spawn(program, args);
  child.stdout.pipe(hosted.stdout);
  child.stderr.pipe(hosted.stderr);
  const result = hosted.exited.then(async (code) => ({
    code,
    stdout: await text(pipes.stdout.end()),
    stderr: await text(pipes.stderr.end()),
  }));
  return { ...hosted, child, result };
}

describeUnless(
  process.platform === "linux" ? undefined : "it needs bash 4",
  "a hosted start",
  () => {
    const env = { SLOT: "plainly\n'fake' $(é) ", EMPTY: "", code: "mine" };
    const script = 'printf "[%s]" "$SLOT" "$code" "$PWD" "$@"; cat; echo oops >&2; exit 7';
    const command = { argv: ["sh", "-c", script, "sh", "", "a b"], env, cwd: "/usr" };
    const expected = { code: 7, stdout: `[${env.SLOT}][mine][/usr][][a b]input`, stderr: "oops\n" };

    it("takes its orders ahead of stdin, and has none of them in its arguments", async () => {
      const { argv, orders, child, result } = start(command);
      child.stdin.end(Buffer.concat([orders, Buffer.from("input")]));
      expect(await result).toEqual(expected);
      expect(argv.join(" ")).not.toMatch(/plainly|oops/);
    });

    it("reports the exit while a background process holds the output", async () => {
      const { orders, child, result } = start({
        argv: ["sh", "-c", "exec 3<&0; cat <&3 & echo ok"],
      });
      child.stdin.write(orders);
      expect(await result).toEqual({ code: 0, stdout: "ok\n", stderr: "" });
      child.stdin.end();
    });

    it("runs nothing when the orders are cut short", async () => {
      const { orders, child } = start({ argv: ["true", "last"] });
      child.stdin.end(orders.subarray(0, -2));
      expect((await once(child, "close"))[0]).toBe(125);
    });

    it("refuses a NUL, which would end a field early", () => {
      expect(() => start({ argv: ["true"], env: { A: "\0" } })).toThrow("cannot hold a NUL");
    });
  },
);
