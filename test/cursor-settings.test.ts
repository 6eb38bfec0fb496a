import { describe, expect, it } from "vitest";
import { readingOf } from "./support/agent-reading.js";

const SANDBOX = ".cursor/sandbox.json";
const USUAL = ["mount:ro:/", "mount:rw:.", "mount:rw:/tmp", "secret:*"];
const read = (settings: object) => readingOf({ [SANDBOX]: JSON.stringify(settings, null, 1) });

describe("Cursor's sandbox", () => {
  it("reads the whole disk and reaches no host by default", () => {
    expect(read({})).toMatchObject({ grants: USUAL, asked: [], remarks: [], isMentioned: false });
  });

  it("has no remark for a careful config", () => {
    const reading = read({
      networkPolicy: { default: "deny", allow: ["packages.example"] },
      readBoundary: "workspace",
      additionalReadPaths: ["~/.cache/tools"],
      additionalReadwritePaths: ["../out"],
      disableTmpWrite: true,
    });
    expect(reading).toMatchObject({ remarks: [], asks: ["host:unsandboxed"], isMentioned: true });
    expect(reading.grants).toEqual([
      ...["egress:packages.example:*", "mount:ro:~/.cache/tools", "mount:rw:."],
      ...["mount:rw:../out", "secret:*"],
    ]);
    expect(reading.denies).toContain("mount:rw:./.git/hooks");
    expect(reading.placeOf("egress:packages.example:*")).toBe(`${SANDBOX}:5`);
  });

  it("covers the apex with a wildcard, takes ranges, and lets a deny win", () => {
    const allow = ["*.a.test", "b.test", "x.b.test", "192.0.2.0/24", "198.51.100.7"];
    const { asked } = read({ networkPolicy: { allow, deny: ["*.b.test", "198.51.100.0/24"] } });
    expect(asked).toEqual(["egress:*.a.test:*", "egress:192.0.2.0/24:*", "egress:a.test:*"]);
  });

  it.each([
    [
      { networkPolicy: { default: "allow", allow: ["a.test"] } },
      ["egress:*"],
      "networkPolicy.allow",
    ],
    [
      { type: "insecure_none", networkPolicy: { allow: ["a.test"] } },
      ["host:unsandboxed"],
      "networkPolicy",
    ],
    [{ additionalReadPaths: ["/srv"] }, [], "additionalReadPaths"],
    [{ networkPolicy: { denied: ["a.test"] } }, [], "networkPolicy.denied"],
    [{ denyRead: ["~/.ssh"] }, [], "denyRead"],
  ])("sees the false limit in %j", (settings, asked, subject) => {
    expect(read(settings)).toMatchObject({ asked, remarks: [`false-limit ${subject}`] });
  });

  it("writes no more paths when it is read-only", () => {
    expect(read({ type: "workspace_readonly", additionalReadwritePaths: ["/srv"] })).toMatchObject({
      asked: ["mount:ro:."],
      remarks: ["conflict additionalReadwritePaths"],
    });
  });

  it.each([
    { type: "readonly" },
    { disableTmpWrite: "yes" },
    { networkPolicy: [] },
    { networkPolicy: { allow: "a.test" } },
    { networkPolicy: { allow: ["https://a.test/x"] } },
  ])("is in doubt for %j", (settings) => {
    expect(read(settings).asked.filter((each) => each.startsWith("unresolved:"))).toHaveLength(1);
  });

  it("lets out the commands of its allowlist", () => {
    const files = { ".cursor/permissions.json": '{ "terminalAllowlist": ["docker"] }' };
    expect(readingOf(files)).toMatchObject({
      asked: ["host:unsandboxed docker"],
      remarks: ["way-out docker"],
    });
  });

  it("is one with its hooks and servers, and with no other tool's", () => {
    const others = {
      ".cursor/hooks.json": '{ "version": 1, "hooks": { "stop": [{ "command": "./check.sh" }] } }',
      ".cursor/mcp.json": '{ "mcpServers": { "db": { "command": "db", "args": ["--serve"] } } }',
      ".vscode/mcp.json": "{ broken",
    };
    const asked = ["host:command ./check.sh", "host:command db --serve"];
    expect(readingOf({ ...others, [SANDBOX]: "{}" })).toMatchObject({ files: [SANDBOX], asked });
    expect(readingOf(others)).toMatchObject({ files: [".cursor/hooks.json"], asked, problems: [] });
    const broken = readingOf({ ...others, [SANDBOX]: "[]" });
    expect(broken.problems).toEqual(["the file does not hold a map of settings"]);
    expect(broken.files).toEqual([SANDBOX]);
  });
});
