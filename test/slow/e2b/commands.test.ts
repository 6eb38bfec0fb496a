import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { pipeline, Readable } from "node:stream";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { driver } from "../../../src/runtimes/e2b/launch.js";
import { refusal } from "../../stand-ins/e2b/api.js";
import { type E2bStandIn, startE2b } from "../../stand-ins/e2b/index.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { capture, createSandbox, runtimeContract } from "../../support/contract.js";
import { describeUnless } from "../../support/needs.js";

describeUnless(guestLack(), "e2b, through its SDK", () => {
  let e2b: E2bStandIn;
  beforeEach(async () => {
    e2b = await startE2b();
  });
  const subject = () => ({ runtime: "e2b" as const, driver, machine: { env: e2b.env } });

  describe("contract", () => runtimeContract(subject));

  it.each([
    [false, "1000\n"],
    [true, "0\n"],
  ])("with root %s, runs as uid %j", async (root, uid) => {
    expect((await capture(await createSandbox(subject(), { root }), ["id", "-u"])).stdout).toBe(
      uid,
    );
  });

  it("keeps the template's PATH, which the login shell would overwrite", async () => {
    const sandbox = await createSandbox(subject(), { env: { PATH: "/it's mine:/usr/bin" } });
    expect((await capture(sandbox, ["printenv", "PATH"])).stdout).toBe("/it's mine:/usr/bin\n");
  });

  it("hides a secret that an error echoes", async () => {
    const sandbox = await createSandbox(subject(), { secretSlots: ["SLOT"] });
    const env = { SLOT: "plainly-fake-value" };
    e2b.inject("write", { answer: refusal(400, `bad ${env.SLOT}`) });
    await expect(capture(sandbox, ["true"], { env })).rejects.toThrow(/bad •••$/);
  });

  it("returns with a command, though its background process holds the output", async () => {
    const result = await capture(await createSandbox(subject()), [
      "sh",
      "-c",
      "sleep 100 & echo done",
    ]);
    expect(result).toEqual({ exitCode: 0, timedOut: false, stdout: "done\n", stderr: "" });
  });

  it("lets a command open its streams by name, and leaves no pipe behind", async () => {
    const sandbox = await createSandbox(subject());
    const script = "sleep 0.3; cat /dev/stdin >/dev/stdout; echo oops >/dev/stderr";
    const result = await capture(sandbox, ["sh", "-c", script], { stdin: "text" });
    expect(result).toMatchObject({ exitCode: 0, stdout: "text", stderr: "oops\n" });
    const waitForNone = 'until [ -z "$(ls -A /tmp)" ]; do sleep 0.1; done';
    expect((await capture(sandbox, ["sh", "-c", waitForNone])).exitCode).toBe(0);
  });

  it.each(["0.6.13", "0.4.0"])(
    "holds a dialogue, and closes input, on envd %s",
    async (envdVersion) => {
      const { env } = await startE2b({ envdVersion });
      const sandbox = await createSandbox({ runtime: "e2b", driver, machine: { env } });
      const stdin = new Readable({ read() {} });
      const answers = ["one\n", "two\n", null];
      const script =
        'echo ready; while read -r a; do all=$all$a; echo more; done; [ "$all" = onetwo ]';
      const onStdout = () => stdin.push(answers.shift());
      expect((await capture(sandbox, ["sh", "-c", script], { stdin, onStdout })).exitCode).toBe(0);
    },
  );

  it("takes no more of an endless input than the pipes hold", async () => {
    let given = 0;
    const stdin = new Readable({
      read() {
        given += 2 ** 16;
        this.push(Buffer.alloc(2 ** 16));
      },
    });
    const argv = ["sh", "-c", "head -c 3 | wc -c; sleep 1"];
    expect((await capture(await createSandbox(subject()), argv, { stdin })).stdout).toBe("3\n");
    expect(given).toBeLessThan(2 ** 25);
  });

  it("sends every request through the machine's proxy", async () => {
    const asked = new Set<string>();
    const proxy = createServer().on("connect", ({ url, headers }, socket) => {
      asked.add(`${url} ${atob(headers["proxy-authorization"]?.slice(6) ?? "")}`);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, connect(Number(new URL(e2b.url).port), "127.0.0.1"), socket, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const env = {
      ...{ ...e2b.env, E2B_API_URL: "http://api.test", E2B_SANDBOX_URL: "http://sandbox.test" },
      HTTP_PROXY: `http://me:made%3Aup%2F@127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    };
    const sandbox = await createSandbox({ runtime: "e2b", driver, machine: { env } });
    expect((await capture(sandbox, ["cat"], { stdin: "text" })).stdout).toBe("text");
    expect([...asked]).toEqual(["api.test:80 me:made:up/", "sandbox.test:80 me:made:up/"]);
  });

  it("gives its user sudo", async () => {
    const { stdout } = await capture(await createSandbox(subject()), ["sudo", "-n", "id", "-u"]);
    expect(stdout).toBe("0\n");
  });

  it("carries any bytes in, and any UTF-8 out, however it is split", async () => {
    const sandbox = await createSandbox(subject());
    const bytes = Buffer.from(Array.from({ length: 1_500_000 }, (_, index) => index % 251));
    const { stdout } = await capture(sandbox, ["sha256sum"], { stdin: Readable.from(bytes) });
    expect(stdout).toBe(`${createHash("sha256").update(bytes).digest("hex")}  -\n`);
    const split = String.raw`printf '\303'; sleep 0.2; printf '\251\0\r\n\377'`;
    expect((await capture(sandbox, ["sh", "-c", split])).stdout).toBe("é\0\r\n\ufffd");
  });

  it.each([
    ["exit 3", 3],
    ["exec <&-; sleep 0.3; exit 4", 4],
    ["kill -TERM $$", 143],
    ["kill -KILL $PPID; sleep 60", 137],
  ])("gives `%s` the code %i, though it reads none of its input", async (script, exitCode) => {
    const sandbox = await createSandbox(subject());
    const result = await capture(sandbox, ["sh", "-c", script], { stdin: "x".repeat(2_000_000) });
    expect(result).toEqual({ exitCode, timedOut: false, stdout: "", stderr: "" });
  });

  it("waits for a command that is slow to read its input", async () => {
    const env = { ...e2b.env, SANDPACT_REQUEST_TIMEOUT_MS: "3000" };
    const sandbox = await createSandbox({ runtime: "e2b", driver, machine: { env } });
    const stdin = "x".repeat(1_000_000);
    const { stdout } = await capture(sandbox, ["sh", "-c", "sleep 4; wc -c"], { stdin });
    expect(stdout).toBe("1000000\n");
  });

  it.each(["write", "input"] as const)(
    "fails, rather than go on, when the request to %s is lost",
    async (route) => {
      const sandbox = await createSandbox(subject());
      e2b.inject(route, { answer: "drop" });
      await expect(capture(sandbox, ["cat"], { stdin: "text" })).rejects.toThrow("could not run");
      expect(e2b.calls("signal")).toHaveLength(1);
    },
  );

  it("kills a command's children with it, but leaves those of one that ended", async () => {
    const sandbox = await createSandbox(subject());
    const inBackground = (name: string) => `sleep 60 >/dev/null 2>&1 & echo $! >/tmp/${name}`;
    await capture(sandbox, ["sh", "-c", inBackground("kept")]);
    const stop = new AbortController();
    await capture(sandbox, ["sh", "-c", `${inBackground("killed")}; echo up; wait`], {
      signal: stop.signal,
      onStdout: () => stop.abort(),
    });
    const alive = "sleep 0.3; cd /tmp; for n in kept killed; do kill -0 $(cat $n) && echo $n; done";
    expect((await capture(sandbox, ["sh", "-c", alive])).stdout).toBe("kept\n");
  });

  it("does not say that a command was killed when the kill failed", async () => {
    const sandbox = await createSandbox(subject());
    e2b.inject("signal", { answer: refusal(500, "no") });
    await expect(capture(sandbox, ["sleep", "60"], { timeoutMs: 1 })).rejects.toThrow(sandbox.id);
  });

  it("stops a command that prints without end", async () => {
    const sandbox = await createSandbox(subject());
    const flood = sandbox.exec({ argv: ["head", "-c", "130M", "/dev/zero"], timeoutMs: 55_000 });
    await expect(flood).rejects.toThrow("printed more than 128 MiB");
  });

  it("fails when the sandbox dies under a command", async () => {
    const sandbox = await createSandbox(subject());
    const onStdout = () => void sandbox.destroy();
    await expect(capture(sandbox, ["sh", "-c", "echo; sleep 60"], { onStdout })).rejects.toThrow(
      `${sandbox.id}: the sandbox is gone`,
    );
  });
});
