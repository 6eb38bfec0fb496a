import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { KEY, refusal } from "../../stand-ins/e2b/api.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { BIN, CHECKOUT, execute } from "../../support/cli.js";
import { folderWith, templateFiles } from "../../support/files.js";

/** No command starts in these sandboxes, so they need no guest. */
async function setUp(changes: NodeJS.ProcessEnv = {}, timeoutSeconds = 20) {
  const e2b = await startE2b();
  e2b.inject("start", { answer: "silence" });
  const cwd = folderWith(templateFiles("job", { compute: { timeoutSeconds } }));
  const options = { cwd, env: { ...e2b.env, XDG_STATE_HOME: cwd, ...changes } };
  const boot = ["boot", "job", "--canary", e2b.url];
  const run = (args = boot, bin = BIN) => execute(process.execPath, [bin, ...args], options);
  async function startProbing() {
    const child = spawn(process.execPath, [BIN, ...boot], { ...options, stdio: "ignore" });
    onTestFinished(() => void child.kill("SIGKILL"));
    await vi.waitUntil(() => e2b.calls("start").length > 0, 30_000);
    return child;
  }
  return { ...e2b, boot, run, startProbing };
}

it("exits 2 without a key, and sends nothing", async () => {
  const e2b = await setUp({ E2B_API_KEY: undefined });
  const { code, stderr } = await e2b.run();
  expect([code, e2b.calls()]).toEqual([2, []]);
  expect(stderr).toContain("E2B_API_KEY is not set");
});

it("exits 2 without the SDK, and says how to get it", async () => {
  const e2b = await setUp();
  const copy = folderWith();
  for (const part of ["bin", "dist", "package.json"]) {
    cpSync(join(CHECKOUT, part), join(copy, part), { recursive: true });
  }
  const { code, stderr } = await e2b.run(e2b.boot, join(copy, "bin/sandpact.js"));
  expect([code, e2b.calls()]).toEqual([2, []]);
  expect(stderr).toContain("is not installed: run `npm install e2b@2.52.0`");
});

it.each([0, 3000])(
  "sweeps up a create that timed out, and took effect after %i ms",
  async (delayMs) => {
    const e2b = await setUp({ SANDPACT_REQUEST_TIMEOUT_MS: "2000" });
    e2b.inject("create", { answer: "silence", takesEffect: true, delayMs });
    const { code, stdout, stderr } = await e2b.run();
    expect([code, e2b.account.created.length, e2b.account.running()]).toEqual([2, 1, []]);
    expect(stderr).toContain("no answer came in time");
    expect(stdout + stderr).not.toContain(KEY);
  },
);

it("names a sandbox that it could not destroy", async () => {
  const e2b = await setUp({ SANDPACT_REQUEST_TIMEOUT_MS: "2000" }, 300);
  e2b.inject("kill", ...Array(20).fill({ answer: refusal(500, "stuck") }));
  const { code, stderr } = await e2b.run();
  expect(code).toBe(2);
  expect(stderr).toContain(`NOT DESTROYED: ${e2b.account.running()[0]?.id}`);
});

it("destroys the sandbox on SIGTERM, even while envd does not answer", async () => {
  const e2b = await setUp({ SANDPACT_REQUEST_TIMEOUT_MS: "600000" }, 300);
  const child = await e2b.startProbing();
  child.kill("SIGTERM");
  const [code] = await once(child, "exit");
  expect([code, e2b.account.running()]).toEqual([143, []]);
});

// https://github.com/NousResearch/hermes-agent/issues/28804
it("refuses a lifetime of 0", async () => {
  const e2b = await setUp({}, 0);
  expect([(await e2b.run()).code, e2b.calls()]).toEqual([1, []]);
});

it("leaves a killed run's deadline with the provider, and reaps only that run", async () => {
  const e2b = await setUp({}, 200);
  const theirs = e2b.account.create({ templateID: "base", metadata: { team: "other" } });
  const child = await e2b.startProbing();
  const reap = ["reap", "e2b", "--yes"];
  expect((await e2b.run(reap)).code).toBe(0);
  expect(e2b.account.running()).toHaveLength(2);

  child.kill("SIGKILL");
  await once(child, "exit");
  expect(e2b.account.running()[1]?.order.timeout).toBe(200);
  expect((await e2b.run(reap)).code).toBe(0);
  expect(e2b.account.running()).toEqual([theirs]);
});
