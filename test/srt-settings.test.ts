import { describe, expect, it } from "vitest";
import { readingOf } from "./support/agent-reading.js";
import { SRT, srt } from "./support/agent-settings.js";

const USUAL = ["mount:ro:/", "secret:*"];

const read = (changes?: Record<string, unknown>) => readingOf({ [SRT]: srt(changes) });

describe("sandbox-runtime's settings", () => {
  it("with empty lists let commands read the disk and the environment", () => {
    expect(read()).toMatchObject({ grants: USUAL, asked: [], asks: [], remarks: [] });
  });

  it("grant the hosts and paths that no deny takes away", () => {
    const reading = read({
      network: {
        allowedDomains: ["*.a.test", "b.test:443", "x.c.test"],
        deniedDomains: ["*.c.test"],
      },
      filesystem: { allowWrite: [".", "/a/in"], denyWrite: ["/a"], denyRead: ["~/.ssh"] },
      credentials: { envVars: [{ name: "A_TOKEN", mode: "deny" }] },
    });
    expect(reading.asked).toEqual(["egress:*.a.test:*", "egress:b.test:443", "mount:rw:."]);
    expect(reading.denies).toEqual(expect.arrayContaining(["mount:ro:~/.ssh", "secret:A_TOKEN"]));
    expect(reading.placeOf("egress:b.test:443")).toBe(`${SRT}:5`);
  });

  it.each([
    [{ filesystem: { disabled: true } }, "mount:rw:/"],
    [{ filesystem: { allowGitConfig: true } }, "host:unconfined git"],
    [{ network: { allowAllUnixSockets: true } }, "host:engine-socket"],
    [{ allowAppleEvents: true }, "host:unconfined apple-events"],
  ])("have a way out in %j", (changes, grant) => {
    expect(read(changes)).toMatchObject({
      asked: [grant],
      remarks: [expect.stringMatching(/^way-out/)],
    });
  });

  it("start the programs that they name on the host", () => {
    expect(read({ ripgrep: { command: "./rg" } }).asked).toEqual(["host:command ./rg"]);
  });

  it.each([
    [{ denyRead: ["~"] }, "denyRead"],
    [{ network: { deniedDomain: [] } }, "network.deniedDomain"],
    [{ allowNewRepositories: true }, "allowNewRepositories"],
    [{ network: { deniedDomains: undefined } }, "file"],
  ])("have a false limit in %j", (changes, subject) => {
    expect(read(changes)).toMatchObject({ grants: USUAL, remarks: [`false-limit ${subject}`] });
  });

  it.each(["\ufeff", "// ours\n"])("are refused by srt after %j, and still read", (start) => {
    const text = start + srt({ network: { allowedDomains: ["a.test"] } });
    expect(readingOf({ [SRT]: text })).toMatchObject({
      asked: ["egress:a.test:*"],
      remarks: ["false-limit file"],
    });
  });

  it("are known by their keys under another name", () => {
    const { files } = readingOf({ "ci/srt.json": srt(), "film.srt.json": '{ "lines": [] }' });
    expect(files).toEqual(["ci/srt.json"]);
  });
});
