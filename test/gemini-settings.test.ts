import { describe, expect, it } from "vitest";
import { readingOf } from "./support/agent-reading.js";
import type { Files } from "./support/files.js";

const SETTINGS = ".gemini/settings.json";
const ENV = ".gemini/.env";
const CLOSED = { enabled: true, command: "docker", networkAccess: false };
const read = (settings: object, more: Files = {}) =>
  readingOf({ [SETTINGS]: JSON.stringify(settings), ...more });

describe("Gemini CLI's sandbox", () => {
  it("is off by default", () => {
    expect(read({})).toMatchObject({ grants: ["host:unsandboxed"], asked: [], isMentioned: false });
    expect(read({ tools: { sandbox: false } }).asked).toEqual(["host:unsandboxed"]);
  });

  it("has no remark for a careful config", () => {
    const reading = read({ tools: { sandbox: CLOSED, sandboxAllowedPaths: ["/srv"] } });
    expect(reading).toMatchObject({ asked: ["mount:ro:/srv", "mount:rw:."], remarks: [] });
    expect(reading.grants).not.toContain("egress:*");
    const security = { toolSandboxing: true, environmentVariableRedaction: { enabled: true } };
    expect(read({ security, tools: { sandboxNetworkAccess: false } })).toMatchObject({
      grants: ["mount:ro:/", "mount:rw:."],
      asks: ["egress:*"],
      remarks: [],
    });
  });

  it.each([
    [{ sandbox: "docker", sandboxNetworkAccess: false }, "sandboxNetworkAccess"],
    [{ sandbox: CLOSED, sandboxNetworkAccess: true }, "sandbox.networkAccess"],
    [{ sandbox: { enabled: true, networkAccess: false } }, "sandbox.networkAccess"],
    [{ sandbox: { enabled: true, network: false } }, "sandbox.network"],
  ])("leaves the network open with %j", (tools, key) => {
    const { grants, remarks } = read({ tools });
    expect(grants).toContain("egress:*");
    expect(remarks).toEqual([`false-limit tools.${key}`]);
  });

  it.each([
    [{ sandbox: true }, {}, "sandbox"],
    [{ tools: { toolSandboxing: true } }, {}, "tools.toolSandboxing"],
    [{ tools: { sandboxNetworkAccess: false } }, {}, "tools.sandboxNetworkAccess"],
    [{ tools: { sandbox: { command: "docker" } } }, {}, "tools.sandbox"],
    [{ tools: { sandbox: true } }, { ".env": "GEMINI_SANDBOX=false" }, "tools.sandbox"],
    [{ tools: { sandbox: true } }, { ".env": "SANDBOX=stripe" }, "tools.sandbox"],
    [{}, { ".gemini/policies/a.toml": "" }, ".gemini/policies"],
  ])("stays off with %j and %j", (settings, more, subject) => {
    expect(read(settings, more)).toMatchObject({
      grants: ["host:unsandboxed"],
      remarks: [`false-limit ${subject}`],
      isMentioned: true,
    });
  });

  it("is widened by the flags, mounts and ports of its env file", () => {
    const secret = "s3cr3tv4lu3s3cr3t";
    const reading = read(
      { tools: { sandbox: CLOSED } },
      {
        [ENV]: `GEMINI_API_KEY=${secret}
          SANDBOX_FLAGS="--privileged -v '/my data:/d' -e GH_TOKEN -e DB_PASSWORD=${secret} --memory 1g"
          SANDBOX_MOUNTS=/a, /b:/b:rw,/var/run/docker.sock
          SANDBOX_PORTS=3000`,
        ".env": "SANDBOX_FLAGS=--pid=host",
      },
    );
    expect(reading.asked).toEqual([
      ...["host:engine-socket", "host:privileged", "ingress:3000", "mount:ro:/a"],
      ...["mount:ro:/var/run/docker.sock", "mount:rw:.", "mount:rw:/b", "mount:rw:/my data"],
      "secret:GH_TOKEN",
    ]);
    expect(reading.files).toEqual([SETTINGS]);
    expect(reading.sandbox?.limits).toEqual({ memoryMb: 1024 });
    expect(reading.placeOf("host:privileged")).toBe(`${ENV}:2`);
    expect(JSON.stringify(reading.found)).not.toContain(secret);
  });

  it("is set up by an env file alone, but never by one that git ignores", () => {
    for (const name of [ENV, ".env"]) {
      const files = { [name]: "GEMINI_SANDBOX=runsc" };
      expect(readingOf(files)).toMatchObject({
        files: [name],
        sandbox: { protections: [{ name: "gvisor" }] },
      });
      expect(read({}, { ...files, ".gitignore": ".env" }).grants).toEqual(["host:unsandboxed"]);
    }
    expect(readingOf({ ".env": "SANDBOX=1\n'oops" }).found).toEqual([]);
  });

  it("does not lose its sandbox to another tool's line in a plain env file", () => {
    const reading = read({ tools: { sandbox: CLOSED } }, { ".env": "PAY_SANDBOX=1\nnot a line" });
    expect(reading).toMatchObject({ problems: [], asked: ["mount:rw:."] });
  });

  it.each([
    { sandbox: "Docker" },
    { sandbox: [true] },
    { sandbox: true, sandboxAllowedPaths: "/a" },
  ])("is in doubt for %j", (tools) => {
    expect(read({ tools }).asked.filter((each) => each.startsWith("unresolved:"))).toHaveLength(1);
  });

  it("reaches the host of a remote server", () => {
    const { asked } = read({ mcpServers: { a: { httpUrl: "https://a.test/mcp" } } });
    expect(asked).toEqual(["egress:a.test:443"]);
  });

  it("lists the commands that it starts", () => {
    const { asked } = read({
      tools: { discoveryCommand: "list-tools" },
      mcp: { excluded: ["off"] },
      mcpServers: { on: { command: "on" }, off: { command: "off" } },
      hooks: { BeforeTool: [{ matcher: "*", hooks: [{ type: "command", command: "$DIR/a.sh" }] }] },
    });
    expect(asked).toEqual(["$DIR/a.sh", "list-tools", "on"].map((each) => `host:command ${each}`));
  });
});
