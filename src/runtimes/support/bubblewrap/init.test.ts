import { spawn } from "node:child_process";
import { expect, it } from "vitest";
import { Init, initName } from "./init.js";

/** A first process that greets after a login's banner, runs `script`, and never reads or exits. */
function commandUnder(script: string) {
  const prelude = `
    const write = (bytes) => process.stdout.write(bytes);
    const frame = (kind, text, length = text.length) => {
      const header = Buffer.from(kind + "\\0\\0\\0\\x01size");
      header.writeUInt32BE(length, 5);
      return Buffer.concat([header, Buffer.from(text)]);
    };
    process.stdout.on("error", () => {});
    setInterval(() => {}, 1000);
    write("Welcome\\n${initName("run")} is ready\\n");`;
  const child = spawn(process.execPath, ["-e", prelude + script]);
  const kill = () => child.kill("SIGKILL");
  const init = new Init("run", Promise.resolve({ child, kill, failure: Error }));
  return { init, child, command: init.spawn({ argv: ["true"], env: {}, cwd: "/" }) };
}

it("reads frames however they are cut, and kills a first process that does not end", async () => {
  const { init, child, command } = commandUnder(`
    const bytes = [...frame("1", "out"), ...frame("X", "768"), ...frame("1", "late")];
    setInterval(() => bytes.length && write(Buffer.of(bytes.shift())), 1);`);
  expect([await command.exited, String(await command.stdout.toArray())]).toEqual([3, "out"]);
  await init.end();
  expect(child.signalCode).toBe("SIGKILL");
});

it.each([
  ["a frame of no known kind", 'write(frame("?", ""))'],
  ["a huge frame", 'write(frame("1", "", 2 ** 31))'],
  ["an exit that is no status", 'write(frame("X", "none"))'],
  [
    "output that nobody asked for",
    'for (let n = 0; n < 99; n++) write(frame("1", "a".repeat(65536)))',
  ],
])("ends the sandbox on %s", async (_, script) => {
  const { child, command } = commandUnder(script);
  await expect(command.exited).rejects.toThrow(/tampered/);
  expect(child.signalCode).toBe("SIGKILL");
  expect(command.stdout.readableLength).toBeLessThan(3 << 20);
});
