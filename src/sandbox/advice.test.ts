import { expect, it } from "vitest";
import { egressTo } from "../../test/support/files.js";
import { rootWith } from "../../test/support/judge.js";
import type { Refusal } from "../egress/policy.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import { adviser } from "./advice.js";
import { refusedHost } from "./refused.js";

async function entryFor(host: string, port: number, config?: object, runtime = "bubblewrap") {
  const cwd = rootWith(
    { runtime, trustEnvelope: egressTo("allowed.test") },
    { approve: ["egress:allowed.test"], config },
  );
  const advise = await adviser(selectTemplate(locatorFor({ cwd }), "subject"));
  return refusedHost(advise({ host, port, reason: "not-granted" }), String).entry;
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

async function behindRules(refusal: Partial<Refusal>, config?: object) {
  const allowedRequests = [{ host: "git.test", methods: ["GET"], paths: ["/app/**"] }];
  const trustEnvelope = { ...egressTo(), allowedRequests };
  const cwd = rootWith(
    { runtime: "bubblewrap", trustEnvelope },
    { approve: ["request:GET:git.test/app/**"], config },
  );
  const advise = await adviser(selectTemplate(locatorFor({ cwd }), "subject"));
  const advised = advise({ host: "git.test", port: 443, reason: "request", ...refusal });
  return refusedHost(advised, (text) => text.replace(/hidden|hid…/, "***"));
}

it.each([
  ["POST /app/push", ["/app/push"]],
  ["GET /%6fther", ["/other"]],
  ["GET /@a%2fb", ["/@a%2Fb", "/@a/b"]],
])("advises a rule for just %s", async (detail, paths) => {
  const rule = { host: "git.test", methods: [detail.split(" ")[0]], paths };
  expect(await behindRules({ detail })).toMatchObject({ entry: null, detail, rule });
});

it.each([
  "GET /app/allowed",
  "GET /**",
  "GET /a/../b",
  "GET /a?b",
  "GET /%68idden",
  `GET /${"a".repeat(250)}`,
])("advises no rule for %s", async (detail) => {
  expect((await behindRules({ detail })).rule).toBeUndefined();
});

it("advises no rule that the policy forbids", async () => {
  const policy = { grants: ["request:GET:git.test/**"] };
  expect((await behindRules({ detail: "GET /b" }, { policy })).rule).toBeDefined();
  expect((await behindRules({ detail: "PUT /b" }, { policy })).rule).toBeUndefined();
});

it.each([22, 80, 443, 8443])("never advises the whole of a ruled host, on %i", async (port) => {
  const refused = await behindRules({ port, reason: "not-granted" });
  expect(refused).toEqual({ host: "git.test", port, entry: null, reason: "ruled-host" });
});

it.each(["GET /hidden", `GET /${"a".repeat(247)}hid`])("masks a secret in %s", async (detail) => {
  const refused = await behindRules({ detail });
  expect(refused.detail).toMatch(/\*{3}$/);
  expect(JSON.stringify(refused)).not.toContain("hid");
});
