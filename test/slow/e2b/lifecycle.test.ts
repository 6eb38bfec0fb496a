import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { E2B, type SandboxOpts } from "e2b";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { driver } from "../../../src/runtimes/e2b/launch.js";
import { toProviderLabels } from "../../../src/runtimes/labels.js";
import type { Spec } from "../../../src/runtimes/spec.js";
import { launch } from "../../../src/sandbox/launch.js";
import type { Behaviour } from "../../stand-ins/e2b/account.js";
import { KEY, refusal } from "../../stand-ins/e2b/api.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import type { Fault } from "../../stand-ins/shared/server.js";
import { closedSpec, requestFor } from "../../support/contract.js";

const labels = { run: "run1", owner: "me", process: "1", template: "contract" };

async function setUp(behaviour: Behaviour = {}, env: Record<string, string> = {}) {
  const e2b = await startE2b(behaviour);
  const machine = { env: { ...e2b.env, ...env } };
  const stop = new AbortController();
  const create = (changes: Partial<Spec> = {}) =>
    launch(
      driver,
      requestFor("e2b", closedSpec(changes), { labels, signal: stop.signal }),
      machine,
    );
  const running = () => e2b.account.running().map(({ id }) => id);
  const sdk = new E2B({ apiKey: KEY, apiUrl: e2b.url, sandboxUrl: e2b.url, debug: false }).Sandbox;
  return { ...e2b, machine, stop, create, running, sdk };
}

const lasting = (timeoutSeconds: number) => ({
  compute: { ...closedSpec().compute, timeoutSeconds },
});
const busy = (status: number, seconds?: number): Fault => ({
  answer: refusal(status, "busy", seconds === undefined ? {} : { "Retry-After": `${seconds}` }),
});
const providerError = (text: string) => ({
  code: "provider",
  message: expect.stringContaining(text),
});

describe("create", () => {
  it("sends the plan and our labels, and nothing else", async () => {
    const e2b = await setUp();
    await e2b.create({ env: { PLAIN: "1" } });
    expect(e2b.calls().map(({ body }) => JSON.parse(body.toString()))).toEqual([
      {
        templateID: "base",
        timeout: 120,
        allow_internet_access: false,
        network: { denyOut: ["0.0.0.0/0"], allowPublicTraffic: false },
        autoPause: false,
        autoResume: { enabled: false },
        envVars: { PLAIN: "1" },
        metadata: toProviderLabels(labels),
      },
    ]);
  });

  it.each<[Partial<Spec>, Fault, string]>([
    [lasting(7200), {}, "from the template base: 400: timeout cannot be greater"],
    [{ image: { source: "two words" } }, {}, "400: invalid template"],
    [{ image: { source: "absent" } }, {}, "404: template 'absent' not found"],
    [{}, { answer: refusal(403, "not yours\u001b[2J") }, "403: not yours\\u001b[2J"],
    [{}, busy(500), "500: busy"],
    [{}, busy(504), "504: busy"],
    [{}, busy(429, 3600), "for another 3600 s: 429"],
  ])("gives up at once on %j, %j", async (changes, fault, text) => {
    const e2b = await setUp();
    e2b.inject("create", fault);
    await expect(e2b.create(changes)).rejects.toMatchObject(providerError(text));
    expect(e2b.calls()).toHaveLength(1);
  });

  it("does not print a key that the server echoes", async () => {
    const e2b = await setUp({}, { E2B_API_KEY: "plainly-wrong" });
    const error = await e2b.create().catch((thrown) => thrown);
    expect(error).toMatchObject(providerError("refused E2B_API_KEY"));
    expect(`${error.stack}${error.cause}`).not.toContain("plainly-wrong");
  });

  it("waits out a rate limit, and sends the same request again", async () => {
    const e2b = await setUp();
    e2b.inject("create", busy(429, 1), busy(429, 0));
    const { id } = await e2b.create();
    expect(e2b.running()).toEqual([id]);
    const bodies = e2b.calls().map(({ body }) => body.toString());
    expect(bodies).toEqual(Array(3).fill(bodies[0]));
  });

  it("tries four times at the concurrency cap, which names no wait", async () => {
    const e2b = await setUp({ mostConcurrent: 0 });
    await expect(e2b.create()).rejects.toThrow(/in 4 tries: 429: .*concurrent/);
    expect(e2b.calls()).toHaveLength(4);
  });

  it("stops waiting when told to", async () => {
    const e2b = await setUp();
    e2b.inject("create", busy(429, 60));
    const creating = e2b.create();
    await vi.waitUntil(() => e2b.calls().length > 0, 20_000);
    e2b.stop.abort();
    await expect(creating).rejects.toMatchObject(providerError("told to stop"));
    expect(e2b.calls()).toHaveLength(1);
  });

  it("lets a request finish when told to stop, so that its sandbox is known", async () => {
    const e2b = await setUp();
    e2b.inject("create", { delayMs: 500 });
    const creating = e2b.create();
    await vi.waitUntil(() => e2b.calls().length > 0, 20_000);
    e2b.stop.abort();
    expect([(await creating).id]).toEqual(e2b.running());
  });

  it.each([502, 503])(
    "leaves no duplicate after a %i that created all the same",
    async (status) => {
      const e2b = await setUp({ mostConcurrent: 1 });
      e2b.inject("create", { ...busy(status, 0), takesEffect: true });
      const { id } = await e2b.create();
      expect(e2b.account.created).toHaveLength(2);
      expect(e2b.running()).toEqual([id]);
    },
  );

  it("removes a duplicate that shows only during the next try", async () => {
    const e2b = await setUp();
    e2b.inject("create", { ...busy(503, 0), takesEffect: true });
    e2b.inject("list", { answer: { status: 200, json: [] } });
    expect([(await e2b.create()).id]).toEqual(e2b.running());
    expect(e2b.account.created).toHaveLength(2);
  });

  it("does not try again after a 503 if it cannot look first", async () => {
    const e2b = await setUp();
    e2b.inject("create", busy(503, 0));
    e2b.inject("list", busy(500));
    await expect(e2b.create()).rejects.toMatchObject(providerError("could not list"));
    expect(e2b.calls("create")).toHaveLength(1);
  });

  it.each([
    ["silence", "no answer came in time"],
    ["drop", "the connection failed"],
  ] as const)("after %s, does not try again, and its orphan can be found", async (answer, text) => {
    const e2b = await setUp({}, { SANDPACT_REQUEST_TIMEOUT_MS: "2000" });
    e2b.inject("create", { answer, takesEffect: true });
    await expect(e2b.create()).rejects.toMatchObject(providerError(text));
    expect(e2b.calls()).toHaveLength(1);
    expect(await driver.list(labels, e2b.machine)).toEqual([{ id: e2b.running()[0], labels }]);
  });
});

it("times out every kind of request, however often garbage is collected", async () => {
  const e2b = await setUp({}, { SANDPACT_REQUEST_TIMEOUT_MS: "2000" });
  const sandbox = await e2b.create();
  setFlagsFromString("--expose-gc");
  const collector = setInterval(runInNewContext("() => gc()"), 200);
  onTestFinished(() => clearInterval(collector));
  for (const route of ["create", "list", "info", "kill", "start"] as const) {
    e2b.inject(route, { answer: "silence" });
  }
  const outcomes = await Promise.allSettled([
    e2b.create(),
    driver.list(labels, e2b.machine),
    sandbox.inspect(),
    sandbox.destroy(),
    sandbox.exec({ argv: ["true"], timeoutMs: 600_000 }),
  ]);
  expect(outcomes).toMatchObject(
    Array(5).fill({ reason: providerError("no answer came in time") }),
  );
});

describe("list and destroy", () => {
  it("reads every page, and lists only what has all of our labels", async () => {
    const e2b = await setUp({ pageSize: 2 });
    const others = [
      undefined,
      { "sandpact.owner": "me" },
      toProviderLabels({ ...labels, owner: "x" }),
    ];
    for (const metadata of others) e2b.account.create({ templateID: "base", metadata });
    const ours = await Promise.all([1, 2, 3, 4, 5].map(() => e2b.create()));
    const listed = await driver.list({ owner: "me" }, e2b.machine);
    expect(listed.map(({ id }) => id).sort()).toEqual(ours.map(({ id }) => id).sort());
    expect(e2b.calls("list")).toHaveLength(3);
  });

  it("trusts neither the server's filter nor its paging", async () => {
    const e2b = await setUp();
    const json = [{ sandboxID: "theirs", metadata: toProviderLabels({ ...labels, owner: "x" }) }];
    e2b.inject("list", { answer: { status: 200, json } });
    expect(await driver.list({ owner: "me" }, e2b.machine)).toEqual([]);
    const circle = { answer: { status: 200, json, headers: { "x-next-token": "again" } } };
    e2b.inject("list", circle, circle);
    await expect(driver.list({ owner: "me" }, e2b.machine)).rejects.toThrow("circle");
  });

  it("destroys through passing failures, and names the sandbox when it cannot", async () => {
    const e2b = await setUp();
    const sandbox = await e2b.create();
    e2b.inject("kill", busy(500), busy(503), { answer: "drop" }, busy(429, 0));
    await expect(sandbox.destroy()).rejects.toMatchObject(providerError(sandbox.id));
    await sandbox.destroy();
    expect(e2b.running()).toEqual([]);
  });
});

describe("lifetime and size", () => {
  it("reads them back from the provider", async () => {
    const e2b = await setUp({ templates: { big: { cpuCount: 8, memoryMB: 4096 } } });
    const sandbox = await e2b.create({ image: { source: "big" }, ...lasting(20) });
    expect(await sandbox.inspect()).toEqual({ lifetimeSeconds: 20, cpu: 8, memoryMb: 4096 });
  });

  // https://github.com/e2b-dev/E2B/issues/1055
  it("sees that somebody's connect has reset the lifetime", async () => {
    const e2b = await setUp();
    const sandbox = await e2b.create(lasting(1800));
    expect((await sandbox.inspect()).lifetimeSeconds).toBe(1800);
    await e2b.sdk.connect(sandbox.id);
    expect((await sandbox.inspect()).lifetimeSeconds).toBeLessThan(400);
  });

  // https://github.com/NousResearch/hermes-agent/issues/28804
  it("leaves the deadline with the provider", async () => {
    const e2b = await setUp();
    const sandbox = await e2b.create(lasting(1));
    await vi.waitUntil(() => e2b.running().length === 0, 20_000);
    expect(e2b.calls("kill")).toEqual([]);
    await expect(sandbox.inspect()).rejects.toMatchObject(providerError("is gone"));
  });
});

// A plan that the stand-in accepts means something only if it refuses what E2B refuses.
it.each<SandboxOpts>([
  { allowInternetAccess: false, network: { allowOut: ["api.test"] } },
  { network: { denyOut: ["api.test"] } },
  { network: { denyOut: ["0.0.0.0/0", "::/0"] } },
  { network: { allowOut: ["0.0.0.0/1"] } },
  { timeoutMs: 0 },
])("the stand-in answers 400 to %j", async (options) => {
  await expect((await setUp()).sdk.create(options)).rejects.toMatchObject({ statusCode: 400 });
});
