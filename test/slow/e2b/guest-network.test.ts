import { expect, it } from "vitest";
import { driver } from "../../../src/runtimes/e2b/launch.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { capture, createSandbox } from "../../support/contract.js";
import { describeUnless } from "../../support/needs.js";

const hosts = { "api.test": "198.51.100.1", "other.test": "198.51.100.2" };

describeUnless(guestLack(), "the stand-in's network", () => {
  it("answers for an allowed name on 80 and 443, and accepts, then closes, the rest", async () => {
    const { env } = await startE2b({ hosts });
    const sandbox = await createSandbox(
      { runtime: "e2b", driver, machine: { env } },
      { egress: [{ host: { kind: "name", name: "api.test" }, port: "web" }] },
    );
    const codeOf = async (script: string) =>
      (await capture(sandbox, ["bash", "-c", script])).exitCode;
    const expected = {
      "curl -fm 20 http://api.test": 0,
      "curl -fkm 20 https://api.test": 0,
      "curl -m 20 http://api.test:8080": 52,
      "curl -m 20 http://other.test": 52,
      "curl -km 20 https://other.test": 35,
      "curl -m 20 http://198.51.100.1": 52,
      ": </dev/tcp/other.test/5432": 0,
      "curl -m 20 http://127.0.0.1": 7,
    };
    for (const [script, code] of Object.entries(expected)) {
      expect(await codeOf(script), script).toBe(code);
    }
  });
});
