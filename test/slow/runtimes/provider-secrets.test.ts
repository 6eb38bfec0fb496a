// What becomes of a brokered secret at a provider. No command starts here, so no guest is needed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { Brokered } from "../../../src/egress/brokered.js";
import { driver as e2bDriver } from "../../../src/runtimes/e2b/launch.js";
import { toProviderLabels } from "../../../src/runtimes/labels.js";
import { driver as vercelDriver } from "../../../src/runtimes/vercel/launch.js";
import { destroyRun } from "../../../src/sandbox/destroy.js";
import type { Behaviour } from "../../stand-ins/e2b/account.js";
import { refusal } from "../../stand-ins/e2b/api.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { startVercel } from "../../stand-ins/vercel.js";
import { BIN, CHECKOUT, execute } from "../../support/cli.js";
import { targets } from "../../support/cloud-boot.js";
import { createSandbox } from "../../support/contract.js";
import { egressTo, folderWith, gateFile, templateFiles } from "../../support/files.js";
import { sandpactWith } from "../../support/package-copy.js";

const VALUE = "plainly-fake-value";
const SITE = { host: "allowed.test", port: 443 };
const KEY: Brokered = { ...SITE, name: "KEY", header: "x-api-key", scheme: "raw" };
const SPEC = { egress: targets(SITE.host), brokered: [KEY] };

/** Answers that quote the request, in ways that no masking would catch. */
const ECHOES = [
  { status: 400, json: { message: VALUE.slice(0, -1), error: { message: VALUE.slice(0, -1) } } },
  { status: 400, stream: (response: NodeJS.WritableStream) => response.end(VALUE) },
  { status: 200, stream: (response: NodeJS.WritableStream) => response.end(VALUE) },
];

function bootOn(runtime: string, cloud: { url: string; env: NodeJS.ProcessEnv }) {
  const brokeredSecrets = ["KEY", "OTHER"].map((name) => ({
    name,
    hosts: [SITE.host],
    header: `x-${name}`,
  }));
  const grants = ["egress:allowed.test", "secret:KEY", "secret:OTHER"];
  const cwd = folderWith({
    ...templateFiles("job", {
      runtime,
      trustEnvelope: { ...egressTo(SITE.host), brokeredSecrets },
    }),
    ...gateFile("job", grants, { header: { runtime } }),
  });
  const options = { cwd, env: { ...cloud.env, XDG_STATE_HOME: cwd } };
  const boot = ["boot", "job", "--canary", cloud.url];
  return {
    run: (args = boot, bin = BIN) => execute(process.execPath, [bin, ...args], options),
    boot,
    start() {
      const child = spawn(process.execPath, [BIN, ...boot], { ...options, stdio: "ignore" });
      onTestFinished(() => void child.kill("SIGKILL"));
      return child;
    },
  };
}

describe("E2B's store", () => {
  async function setUp(behaviour?: Behaviour) {
    const e2b = await startE2b(behaviour);
    const subject = { runtime: "e2b" as const, driver: e2bDriver, machine: { env: e2b.env } };
    const stored = () => [...e2b.account.store.secrets.keys()];
    return { ...e2b, ...bootOn("e2b", e2b), subject, stored };
  }

  it.each(ECHOES)("is not quoted when it refuses a value, with $status", async (answer) => {
    const e2b = await setUp();
    const sandbox = await createSandbox(e2b.subject, SPEC);
    e2b.inject("updateSecret", { answer });
    await expect(sandbox.useSecrets?.({ KEY: VALUE })).rejects.toThrow(
      /^E2B could not store KEY: (400: )?its answer is not shown, since it may quote a secret$/,
    );
  });

  it("has the value when useSecrets returns, though it was busy at first", async () => {
    const e2b = await setUp();
    const sandbox = await createSandbox(e2b.subject, SPEC);
    e2b.inject("updateSecret", { answer: refusal(502, "busy") }, { delayMs: 100 });
    await sandbox.useSecrets?.({ KEY: VALUE });
    expect([...e2b.account.store.secrets.values()][0]?.versions.at(-1)).toBe(VALUE);
  });

  it("is needed before a sandbox is created", async () => {
    const e2b = await setUp({ lacksStore: true });
    const { code, stderr } = await e2b.run();
    expect([code, e2b.calls("create")]).toEqual([2, []]);
    expect(stderr).toContain("could not make room for KEY in its secret store: 403");
    expect(stderr).not.toContain("NOT DESTROYED");
    expect((await e2b.run(["reap", "e2b"])).code).toBe(0);
  });

  it("is not asked about a sandbox that has no brokered secret", async () => {
    const e2b = await setUp();
    const { labels } = await createSandbox(e2b.subject);
    expect(await destroyRun(e2bDriver, labels, e2b.subject.machine)).toBeUndefined();
    expect(e2b.calls("listSecrets")).toEqual([]);
  });

  it.each([
    ["create", { answer: refusal(400, "no") }],
    ["createSecret", { answer: "drop", takesEffect: true }],
    ["updateSecret", { answer: refusal(400, "no") }],
  ] as const)("is left empty when %s fails", async (route, fault) => {
    const e2b = await setUp();
    e2b.inject(route, fault);
    const { code } = await e2b.run();
    expect([code, e2b.stored(), e2b.account.running()]).toEqual([2, [], []]);
    expect(e2b.calls("destroySecret")).not.toEqual([]);
  });

  it("is left empty when a create is interrupted", async () => {
    const e2b = await setUp();
    e2b.inject("createSecret", {}, { answer: "silence", takesEffect: true });
    const child = e2b.start();
    await vi.waitUntil(() => e2b.stored().length === 2, 30_000);
    child.kill("SIGTERM");
    const [code] = await once(child, "exit");
    expect([code, e2b.stored(), e2b.calls("create")]).toEqual([143, [], []]);
  });

  it("is not taken for empty when it keeps a secret, or closes", async () => {
    const e2b = await setUp();
    const { labels } = await createSandbox(e2b.subject, SPEC);
    e2b.inject("destroySecret", { answer: { status: 204 } });
    e2b.inject("listSecrets", {}, ...Array(4).fill({ answer: refusal(403, "closed") }));
    expect(await destroyRun(e2bDriver, labels, e2b.subject.machine)).toContain(e2b.stored()[0]);
  });

  it("loses to reap what a killed run left, and nothing else", async () => {
    const e2b = await setUp({ pageSize: 1 });
    e2b.inject("start", { answer: "silence" });
    const child = e2b.start();
    await vi.waitUntil(() => e2b.calls("start").length > 0, 30_000);
    const reap = ["reap", "e2b", "--yes"];
    expect([(await e2b.run(reap)).code, e2b.stored().length]).toEqual([0, 2]);

    child.kill("SIGKILL");
    await once(child, "exit");
    await e2b.account.running()[0]?.kill();
    const [ours] = e2b.account.store.secrets.values();
    const theirs = { ...ours?.metadata, ...toProviderLabels({ owner: "another" }) };
    e2b.account.store.add("sandpact-secret-theirs-0", VALUE, theirs);
    e2b.account.store.add("the-team-s-own", VALUE);
    expect((await e2b.run(["reap", "e2b"])).stdout).toContain("sandpact-secret-");
    expect(e2b.stored()).toHaveLength(4);
    expect((await e2b.run(reap)).code).toBe(0);
    expect(e2b.stored()).toEqual(["sandpact-secret-theirs-0", "the-team-s-own"]);
  });

  it("needs an SDK that has it", async () => {
    const e2b = await setUp();
    const real = JSON.stringify(join(CHECKOUT, "node_modules/e2b/dist/index.mjs"));
    const old = folderWith({
      "package.json": '{ "type": "module", "exports": "./index.js" }',
      "index.js": `export * from ${real}; import * as sdk from ${real};
        export class E2B { constructor(options) { this.Sandbox = new sdk.E2B(options).Sandbox; } }`,
    });
    const { code, stderr } = await e2b.run(e2b.boot, sandpactWith("e2b", old));
    expect([code, e2b.calls("create")]).toEqual([2, []]);
    expect(stderr).toContain("this e2b package has no secret store");
  });
});

describe("Vercel's policy", () => {
  it.each(ECHOES)("is not quoted when it refuses a value, with $status", async (answer) => {
    const vercel = await startVercel();
    const machine = { env: vercel.env };
    const sandbox = await createSandbox({ runtime: "vercel", driver: vercelDriver, machine }, SPEC);
    vercel.inject("policy", { answer });
    await expect(sandbox.useSecrets?.({ KEY: VALUE })).rejects.toThrow(
      /secrets: (400: )?its answer is not shown, since it may quote a secret$/,
    );
  });

  it("needs an SDK that knows every kind of rule", async () => {
    const vercel = await startVercel();
    const real = JSON.stringify(join(CHECKOUT, "node_modules/@vercel/sandbox/dist/index.js"));
    const old = folderWith({
      "package.json": '{ "version": "2.0.0", "type": "module", "main": "index.js" }',
      "index.js": `export * from ${real};`,
    });
    const { run, boot } = bootOn("vercel", vercel);
    const { code, stderr } = await run(boot, sandpactWith("@vercel/sandbox", old));
    expect([code, vercel.calls("create")]).toEqual([2, []]);
    expect(stderr).toContain("@vercel/sandbox 2.0.0 is too old");
  });
});
