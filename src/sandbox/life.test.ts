import { expect, it, onTestFinished, vi } from "vitest";
import { BUBBLEWRAP_LACK } from "../../test/support/bubblewrap.js";
import { folderWith } from "../../test/support/files.js";
import { describeUnless } from "../../test/support/needs.js";
import { box, runRepository } from "../../test/support/running.js";
import { boot } from "../operations/boot.js";
import { prepare } from "../project/prepare.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import type { Driver } from "../runtimes/driver.js";
import { RUNTIMES } from "../runtimes/index.js";
import type { SandboxEvent } from "./events.js";
import { Life } from "./life.js";
import { isAbandoned, newLabels } from "./ownership.js";
import { Providers } from "./providers.js";

const machine = { env: process.env };
const driver = await RUNTIMES.bubblewrap.driver();
const failure = () => Promise.reject(new Error("the provider is down"));

/** On the real driver, with some of its calls replaced. */
async function lifeWith(changes: Partial<Driver> = {}, files = box()) {
  const spy = vi.spyOn(RUNTIMES.bubblewrap, "driver").mockResolvedValue({ ...driver, ...changes });
  const prepared = await prepare(selectTemplate(locatorFor({ cwd: folderWith(files) }), "box"), {});
  const events: SandboxEvent[] = [];
  const life = new Life(prepared, {
    providers: new Providers(machine),
    signal: new AbortController().signal,
    onEvent: (event) => events.push(event),
  });
  const left = () => driver.list(life.labels, machine);
  onTestFinished(async () => {
    spy.mockRestore();
    await life.close().catch(() => {});
    for (const sandbox of await left()) await driver.destroy(sandbox, machine);
  });
  return { life, events, left };
}

const creating = (more: object): Pick<Driver, "create"> => ({
  create: async (...args) => Object.assign(await driver.create(...args), more),
});

describeUnless(BUBBLEWRAP_LACK, "a sandbox's life", () => {
  it("tells of its create, its checks, each limit once, and its end", async () => {
    const { life, events, left } = await lifeWith(creating({ limitsHit: async () => ["diskMb"] }));
    const { checks } = await life.open();
    expect([await life.limitsHit(), await life.limitsHit()]).toEqual([["diskMb"], ["diskMb"]]);
    await Promise.all([life.close(), life.close()]);
    expect(events).toMatchObject([
      { type: "created" },
      ...checks.map((check) => ({ type: "check", check })),
      { type: "limit", limit: "diskMb" },
      { type: "closed", leak: undefined },
    ]);
    expect(await left()).toEqual([]);
  });

  it("tells of the workload's connections, and not of the probes'", async () => {
    const trustEnvelope = {
      allowNetworkEgress: true,
      allowedEgressDomains: ["allowed.test"],
      notes: "A name that leads nowhere.",
    };
    const { life, events } = await lifeWith({}, box({ trustEnvelope }, ["egress:allowed.test"]));
    await life.open();
    const script = String.raw`for to; do exec 3<>/dev/tcp/127.0.0.1/3128
      printf 'CONNECT %s HTTP/1.1\r\n\r\n' $to >&3; read -r _ <&3; done`;
    const argv = ["bash", "-c", script, "bash", "other.test:443"];
    await life.exec({ argv, timeoutMs: 30_000 });
    expect(events.filter(({ type }) => type === "connection")).toEqual([
      { type: "connection", host: "other.test", port: 443, reason: "not-granted" },
    ]);
  });

  it("finds a driver that lets its environment in, and leaves process.env as it is", async () => {
    const before = { ...process.env };
    const { life } = await lifeWith({
      create(request, { env }) {
        const leaked = { ...request.spec.env, RENAMED: String(env.SANDPACT_MARKER) };
        const spec = { ...request.spec, env: leaked };
        return driver.create({ ...request, spec, plan: RUNTIMES.bubblewrap.plan(spec) }, { env });
      },
    });
    expect((await life.open()).checks.find(({ check }) => check === "secrets")).toMatchObject({
      verdict: "broken",
      observed: expect.stringContaining("own environment got in: RENAMED"),
    });
    expect({ ...process.env }).toEqual(before);
  });

  it("guards the checkout, whichever command it serves", async () => {
    const writableMounts = [{ hostPath: ".", containerPath: "/m" }];
    const trustEnvelope = { allowHostMounts: true, writableMounts };
    const repo = runRepository(box({ trustEnvelope }, ["mount:rw:."]));
    const { results } = await boot(["box"], {
      cwd: repo.root,
      machine: { env: repo.env },
      signal: new AbortController().signal,
    });
    expect(results).toMatchObject([
      { verdict: "refused", error: expect.stringContaining("change the checkout") },
    ]);
  });

  it("finds a sandbox by its label when the create's answer is lost", async () => {
    const create: Driver["create"] = (...args) => driver.create(...args).then(failure);
    const { life, left } = await lifeWith({ create });
    await expect(life.open().catch((error) => life.abandon(error))).rejects.toThrow(/is down$/);
    expect(await left()).toEqual([]);
  });

  it("names the sandbox when it cannot be destroyed", async () => {
    const { life, left } = await lifeWith({ ...creating({ destroy: failure }), destroy: failure });
    await life.open();
    const [{ id } = { id: "none" }] = await left();
    await expect(life.abandon(new Error("first"))).rejects.toThrow(
      `first; NOT DESTROYED: ${id} may still be running: the provider is down`,
    );
  });
});

it.runIf(process.platform === "linux")(
  "calls a run abandoned only when its process is certainly gone",
  () => {
    const labels = newLabels("test");
    const [namespace, pid, started] = labels.process.split("-");
    const abandoned = (process: string) => isAbandoned({ ...labels, process });
    expect(abandoned(labels.process)).toBe(false);
    expect(abandoned(`${namespace}-${pid}-1${started}`)).toBe(true);
    expect(abandoned(`1${namespace}-${pid}-1${started}`)).toBe(false);
    expect(abandoned("unreadable")).toBe(false);
  },
);
