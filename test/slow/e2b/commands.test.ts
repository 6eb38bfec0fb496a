import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { beforeEach, describe, expect, it } from "vitest";
import { driver } from "../../../src/runtimes/e2b/launch.js";
import { refusal } from "../../stand-ins/e2b/api.js";
import { startedBy } from "../../stand-ins/e2b/envd.js";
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

  it("sends a secret only as a command's variable, and hides it in an error", async () => {
    const sandbox = await createSandbox(subject(), { secretSlots: ["SLOT"] });
    const env = { SLOT: "plainly-fake-value" };
    const echo = { status: 400, json: { code: "invalid_argument", message: `bad ${env.SLOT}` } };
    e2b.inject("start", {
      answer: {
        status: 200,
        headers: { "content-type": "application/connect+json" },
        stream(response) {
          const body = JSON.stringify({ error: echo.json });
          response.end(Buffer.concat([Buffer.of(2, 0, 0, 0, body.length), Buffer.from(body)]));
        },
      },
    });
    await expect(capture(sandbox, ["true"], { env })).rejects.toThrow(/bad •••$/);
    const [sent] = e2b.calls("start").map(startedBy);
    expect(sent?.process.envs).toEqual(env);
    expect(`${sent?.process.args}${e2b.calls("create")[0]?.body}`).not.toContain(env.SLOT);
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

  it("fails, rather than go on, when input is lost", async () => {
    const sandbox = await createSandbox(subject());
    e2b.inject("input", { answer: "drop" });
    await expect(capture(sandbox, ["cat"], { stdin: "text" })).rejects.toThrow("could not run");
    expect(e2b.calls("signal")).toHaveLength(1);
  });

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
