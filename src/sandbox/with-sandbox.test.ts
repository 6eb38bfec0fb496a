import { expect, it } from "vitest";
import { BUBBLEWRAP_LACK } from "../../test/support/bubblewrap.js";
import { closedSpec, requestFor } from "../../test/support/contract.js";
import { describeUnless } from "../../test/support/needs.js";
import { driver } from "../runtimes/bubblewrap/launch.js";
import type { Driver, Sandbox } from "../runtimes/driver.js";
import { isAbandoned, newLabels } from "./ownership.js";
import { withSandbox } from "./with-sandbox.js";

const machine = { env: process.env };

/** The real driver, with some of its calls made to fail. */
async function lifecycle(faults: Partial<Driver>, use: (sandbox: Sandbox) => Promise<unknown>) {
  const labels = newLabels("test");
  const request = requestFor("bubblewrap", closedSpec(), { labels });
  const result = await withSandbox(
    { driver: { ...driver, ...faults }, machine, isCloud: false },
    request,
    use,
  );
  const left = await driver.list(labels, machine);
  for (const sandbox of left) await driver.destroy(sandbox, machine);
  return { ...result, left };
}

const failure = () => Promise.reject(new Error("the provider is down"));

describeUnless(BUBBLEWRAP_LACK, "withSandbox", () => {
  it("destroys the sandbox when its use fails", async () => {
    expect(await lifecycle({}, failure)).toMatchObject({
      outcome: { status: "rejected" },
      leak: undefined,
      left: [],
    });
  });

  it("finds a sandbox by its label when the create's answer is lost", async () => {
    const create: Driver["create"] = (...args) => driver.create(...args).then(failure);
    expect(await lifecycle({ create }, failure)).toMatchObject({
      id: undefined,
      leak: undefined,
      left: [],
    });
  });

  it("names the sandbox when it cannot be destroyed", async () => {
    const create: Driver["create"] = async (...args) =>
      Object.assign(await driver.create(...args), { destroy: failure });
    const { leak, id, left } = await lifecycle({ create, destroy: failure }, async () => "done");
    expect(left).toHaveLength(1);
    expect(leak).toBe(`${id} may still be running: the provider is down`);
  });

  it("calls a run abandoned only when its process is certainly gone", () => {
    const labels = newLabels("test");
    const [namespace, pid, started] = labels.process.split("-");
    const abandoned = (process: string) => isAbandoned({ ...labels, process });
    expect(abandoned(labels.process)).toBe(false);
    expect(abandoned(`${namespace}-${pid}-1${started}`)).toBe(true);
    expect(abandoned(`1${namespace}-${pid}-1${started}`)).toBe(false);
    expect(abandoned("unreadable")).toBe(false);
  });
});
