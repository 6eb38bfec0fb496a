import { expect, it } from "vitest";
import { egressTo } from "../../test/support/files.js";
import { rootWith } from "../../test/support/judge.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import { adviser } from "./advice.js";
import { refusedHost } from "./refused.js";

async function entryFor(host: string, port: number, config?: object, runtime = "bubblewrap") {
  const cwd = rootWith(
    { runtime, trustEnvelope: egressTo("allowed.test") },
    { approve: ["egress:allowed.test"], config },
  );
  const advise = await adviser(selectTemplate(locatorFor({ cwd }), "subject"));
  return refusedHost(advise({ host, port, reason: "not-granted" })).entry;
}

it.each([
  ["files.test", 443, "files.test"],
  ["files.test", 8080, "files.test:8080"],
  ["198.51.100.2", 80, "198.51.100.2"],
  ["2001:db8::2", 22, "[2001:db8::2]:22"],
  ["10.2.0.7", 443, "10.2.0.7"],
])("advises an entry for %s on %i", async (host, port, entry) => {
  expect(await entryFor(host, port)).toBe(entry);
});

it.each([
  ...["0.0.0.0", "127.0.0.1", "::1", "169.254.77.2", "fe80::1", "localhost", "app.localhost"],
  ...["metadata", "host.docker.internal", "127.1", "a?b", "", "*", "*.com", "*.files.test"],
  ...["10.0.0.0/8", '"]'],
])("advises no entry for %j", async (host) => {
  expect(await entryFor(host, 443)).toBeNull();
});

it("advises no entry for a port that none can name", async () => {
  expect(await entryFor("files.test", 0)).toBeNull();
});

it("follows the config: its policy, and the severity that it gives a rule", async () => {
  const policy = { grants: ["egress:allowed.test", "egress:*.files.test"] };
  expect(await entryFor("in.files.test", 443, { policy })).toBe("in.files.test");
  expect(await entryFor("other.test", 443, { policy })).toBeNull();
  const rules = { "egress-private-address": "error" };
  expect(await entryFor("10.2.0.7", 443, { rules })).toBeNull();
});
