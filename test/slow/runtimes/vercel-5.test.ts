import workers from "node:worker_threads";
import zlib from "node:zlib";
import { beforeEach, expect, it, vi } from "vitest";
import { driver } from "../../../src/runtimes/vercel/launch.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { startVercel } from "../../stand-ins/vercel.js";
import { createSandbox, runtimeContract } from "../../support/contract.js";
import { describeUnless } from "../../support/needs.js";

vi.mock("@vercel/sandbox", () => {
  // Its undici looks for these as it loads, and Node 20 has neither. sandpact's own fetch does the work.
  const unused = () => {};
  Object.assign(zlib, { createZstdDecompress: unused });
  Object.assign(workers, {
    markAsUncloneable: Reflect.get(workers, "markAsUncloneable") ?? unused,
  });
  return import("vercel-sandbox-5");
});

describeUnless(guestLack(), "vercel, with version 5 of its SDK", () => {
  let cloud: Awaited<ReturnType<typeof startVercel>>;
  beforeEach(async () => {
    cloud = await startVercel();
  });
  const subject = () => ({ runtime: "vercel" as const, driver, machine: { env: cloud.env } });

  it("is the version that makes the requests", async () => {
    await createSandbox(subject());
    expect(cloud.calls("create")[0]?.headers["user-agent"]).toContain("sandbox/5.");
  });

  runtimeContract(subject);
});
