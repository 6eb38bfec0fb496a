import { afterEach, expect, it, vi } from "vitest";
import { driver } from "../../../src/runtimes/e2b/launch.js";
import { refusal } from "../../stand-ins/e2b/api.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { createSandbox } from "../../support/contract.js";

afterEach(() => vi.unstubAllEnvs());

const CLOSED = "http://127.0.0.1:1";

// Only `diagnose` is called with the addresses unset: it sends nothing.
it.each([
  [{}, undefined],
  [{ E2B_API_URL: CLOSED, E2B_SANDBOX_URL: CLOSED }, undefined],
  [{ E2B_API_URL: CLOSED, E2B_DOMAIN: "own.test" }, undefined],
  [{ E2B_API_KEY: " " }, "E2B_API_KEY is not set"],
  [{ E2B_API_KEY: "made\nup" }, "E2B_API_KEY holds a space"],
  [{ E2B_API_URL: CLOSED }, "E2B_API_URL is set and E2B_SANDBOX_URL is not"],
  [{ E2B_SANDBOX_URL: CLOSED, E2B_API_URL: "" }, "E2B_SANDBOX_URL is set and E2B_API_URL is not"],
  [{ E2B_API_URL: "own.test:80", E2B_SANDBOX_URL: CLOSED }, "E2B_API_URL is not an http"],
  [{ E2B_API_URL: CLOSED, E2B_SANDBOX_URL: "http://a@own.test" }, "E2B_SANDBOX_URL is not an"],
  [{ HTTPS_PROXY: "socks5://proxy.test" }, "HTTPS_PROXY is not an http"],
  [{ HTTP_PROXY: "socks5://proxy.test", E2B_API_URL: CLOSED, E2B_SANDBOX_URL: CLOSED }, undefined],
  [{ HTTPS_PROXY: "socks5://proxy.test", NO_PROXY: "e2b.app" }, undefined],
  [{ SANDPACT_REQUEST_TIMEOUT_MS: "0" }, "SANDPACT_REQUEST_TIMEOUT_MS is not"],
  [{ SANDPACT_REQUEST_TIMEOUT_MS: "5s" }, "SANDPACT_REQUEST_TIMEOUT_MS is not"],
])("diagnoses %j: %s", async (env, lack) => {
  for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL", "E2B_DOMAIN"]) vi.stubEnv(name, undefined);
  const { lacks } = await driver.diagnose({ env: { E2B_API_KEY: "made-up", ...env } });
  expect(lacks).toEqual(lack ? [expect.stringContaining(lack)] : []);
});

it("takes no key from the process, and sends nothing without one", async () => {
  const e2b = await startE2b();
  const { E2B_API_KEY, ...env } = e2b.env;
  vi.stubEnv("E2B_API_KEY", E2B_API_KEY);
  await expect(createSandbox({ runtime: "e2b", driver, machine: { env } })).rejects.toThrow(
    "is not set",
  );
  expect(e2b.calls()).toEqual([]);
});

it("really creates and kills, whatever E2B_DEBUG says", async () => {
  const e2b = await startE2b();
  vi.stubEnv("E2B_DEBUG", "true");
  await (await createSandbox({ runtime: "e2b", driver, machine: { env: e2b.env } })).destroy();
  expect([e2b.account.created.length, e2b.account.running().length]).toEqual([1, 0]);
});

it("says what a server without the SDK's create lacks", async () => {
  const e2b = await startE2b();
  e2b.inject("create", { answer: refusal(400, "validation error: method not allowed") });
  await expect(
    createSandbox({ runtime: "e2b", driver, machine: { env: e2b.env } }),
  ).rejects.toThrow("must be newer than August 2026");
});
