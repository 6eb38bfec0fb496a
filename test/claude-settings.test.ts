import { describe, expect, it } from "vitest";
import { readingOf } from "./support/agent-reading.js";
import { CLAUDE, claude, hook, hosts } from "./support/agent-settings.js";

const LOCAL = ".claude/settings.local.json";
const MANAGED = "managed-settings.json";
const SERVERS = ".mcp.json";
const USUAL = ["mount:ro:/", "mount:rw:.", "secret:*"];

const read = (changes?: object, beside?: object) => readingOf(claude(changes, beside));
const json = (value: object) => JSON.stringify(value, null, 2);
const rules = (permissions: object) => ({ permissions });

describe("Claude Code's sandbox", () => {
  it.each(["", "{}", '{ "model": "m" }'])("is off, and not spoken of, in %j", (text) => {
    expect(readingOf({ [CLAUDE]: text })).toMatchObject({
      grants: ["host:unsandboxed"],
      asked: [],
      remarks: [],
      problems: [],
      isMentioned: false,
    });
  });

  it("has no remark when it is careful, and asks about other hosts", () => {
    const reading = read(hosts("a.test"));
    expect(reading).toMatchObject({
      grants: ["egress:a.test:*", ...USUAL],
      asked: ["egress:a.test:*"],
      asks: ["egress:*"],
      remarks: [],
      isMentioned: true,
    });
    expect(reading.placeOf("egress:a.test:*")).toBe(`${CLAUDE}:8`);
  });

  it("falls back to none, and may be left with consent, if it is only switched on", () => {
    const reading = readingOf({ [CLAUDE]: json({ sandbox: { enabled: true } }) });
    expect(reading).toMatchObject({ grants: USUAL, asks: ["egress:*", "host:unsandboxed"] });
    expect(reading.sandbox?.remarks).toMatchObject([
      { subject: "sandbox.failIfUnavailable", isFallback: true },
    ]);
  });

  it("limits nothing while it is off", () => {
    expect(read({ enabled: false, ...hosts("a.test") })).toMatchObject({
      grants: ["host:unsandboxed"],
      asked: ["host:unsandboxed"],
      remarks: ["false-limit sandbox.network"],
    });
  });

  it("takes hosts from rules too, and lets a deny win", () => {
    const network = {
      allowedDomains: ["*.a.test", "b.test:443", "x.c.test", "c.test", "d.test"],
      deniedDomains: ["*.c.test"],
    };
    const fetches = rules({
      allow: ["WebFetch(domain:e.test)"],
      deny: ["WebFetch(domain:d.test)"],
    });
    expect(read({ network }, fetches).asked).toEqual(
      ["*.a.test:*", "b.test:443", "c.test:*", "e.test:*"].map((host) => `egress:${host}`),
    );
  });

  it("asks about no host if all are denied", () => {
    const network = { allowedDomains: ["a.test"], deniedDomains: ["*"] };
    expect(read({ network })).toMatchObject({ asked: [], asks: [] });
  });

  it("reads a slash in one way in a rule, and in another under sandbox", () => {
    const filesystem = { allowWrite: ["/a", "~/b/**", "/c/*.log", "/d/in"], denyWrite: ["/d"] };
    const edits = rules({ allow: ["Edit(/e/**)", "Edit(//f)"], additionalDirectories: ["../g"] });
    expect(read({ filesystem }, edits).asked).toEqual(
      ["../g", "./e", "/a", "/c", "/f", "~/b"].map((path) => `mount:rw:${path}`),
    );
  });

  it.each([
    [{ allow: ["WebFetch"] }, ["egress:*"]],
    [{ allow: ["WebFetch(domain:*)"] }, ["egress:*"]],
    [{ allow: ["Write"] }, ["mount:rw:/"]],
    [{ allow: ["WebFetch", "Edit"], ask: ["WebFetch"], deny: ["Edit"] }, []],
  ])("does not hold the other tools, given %j", (permissions, asked) => {
    expect(read({}, { permissions }).asked).toEqual(asked);
  });

  it("passes the user's variables, and those of env that it does not hide", () => {
    const credentials = { envVars: [{ name: "B_TOKEN", mode: "deny" }] };
    const env = { A_TOKEN: "s3cr3tv4lu3", B_TOKEN: "s3cr3tv4lu3", CI: "1" };
    const reading = read({ credentials }, { env });
    expect(reading.grants).toEqual([...USUAL, "secret:A_TOKEN"]);
    expect(reading.denies).toContain("secret:B_TOKEN");
  });

  it.each(["https://a.test", "10.0.0.0/8", "a*.test"])("is in doubt of the host %s", (host) => {
    expect(read(hosts(host)).asked).toEqual([`unresolved:sandbox.network.allowedDomains=${host}`]);
  });
});

describe("what only looks like a limit to Claude Code", () => {
  it.each([
    [{ network: { strictAllowlist: true } }, {}, "sandbox.network.strictAllowlist"],
    [{ filesystem: { disabled: true } }, {}, "sandbox.filesystem.disabled"],
    [{ network: { allow: ["a.test"] } }, {}, "sandbox.network.allow"],
    [{ network: { deniedDomain: [] } }, {}, "sandbox.network.deniedDomain"],
    [{ allowedDomains: ["a.test"] }, {}, "sandbox.allowedDomains"],
    [{}, hosts("a.test"), "network"],
    [{}, { allowManagedHooksOnly: true }, "allowManagedHooksOnly"],
    [{}, rules({ deny: ["Read(/etc/hosts)"] }), "permissions.deny:Read(/etc/hosts)"],
    [{ network: { deniedDomains: ["a.test/x"] } }, {}, "sandbox.network.deniedDomains:a.test/x"],
    [
      { credentials: { envVars: [{ name: "A", mode: "mask" }] } },
      {},
      "sandbox.credentials.envVars.mode",
    ],
  ])("is seen in %j beside %j", (changes, beside, subject) => {
    expect(read(changes, beside)).toMatchObject({
      grants: USUAL,
      asks: ["egress:*"],
      remarks: [`false-limit ${subject}`],
    });
  });

  it.each([
    ['// ours\n"model": "m"', "a comment"],
    ['"model": "m",', "a trailing comma"],
    ['"model": 1', "model is not text"],
    ['"PreToolUse": [{}]', "PreToolUse is not right below hooks"],
  ])("is a whole file with %j in it, whose hooks still count", (text, why) => {
    const whole = json({ sandbox: { enabled: true }, ...hook("./a.sh") });
    const { asked, sandbox } = readingOf({ [CLAUDE]: `${whole.slice(0, -1)},${text}}` });
    expect(asked).toEqual(["host:command ./a.sh", "host:unsandboxed"]);
    expect(sandbox?.remarks).toMatchObject([{ message: expect.stringContaining(why) }]);
  });
});

describe("the ways out of Claude Code's sandbox", () => {
  it.each([
    [{ excludedCommands: ["make *"] }, ["host:unsandboxed make *"]],
    [{ excludedCommands: ["docker"] }, ["host:engine-socket", "host:unsandboxed docker"]],
    [{ excludedCommands: ["*"] }, ["host:unsandboxed"]],
    [{ network: { allowUnixSockets: ["/var/run/docker.sock"] } }, ["host:engine-socket"]],
    [{ network: { allowAllUnixSockets: true } }, ["host:engine-socket"]],
    [{ network: { httpProxyPort: 8080 } }, ["egress:*"]],
    [{ enableWeakerNestedSandbox: true }, ["host:unconfined proc"]],
  ])("include %j", (changes, asked) => {
    expect(read(changes)).toMatchObject({ asked, remarks: [expect.stringMatching(/^way-out/)] });
  });

  it.each([
    [{ allow: ["Bash(npm test)"] }, ["host:unsandboxed npm test"], true],
    [{ allow: ["Bash(*)"] }, ["host:unsandboxed"], false],
    [{ allow: ["Bash"], ask: ["Bash(dangerouslyDisableSandbox:true)"] }, [], true],
    [{ allow: ["Bash"], deny: ["Bash(dangerouslyDisableSandbox:true)"] }, [], false],
    [{ defaultMode: "bypassPermissions" }, [], true],
  ])("need consent unless %j gives it", (permissions, asked, isAsked) => {
    const reading = read({ allowUnsandboxedCommands: undefined }, { permissions });
    expect(reading.asked).toEqual(asked);
    expect(reading.asks.includes("host:unsandboxed")).toBe(isAsked);
    expect(read({}, { permissions }).asked).toEqual([]);
  });
});

describe("Claude Code's files", () => {
  const files = {
    ...claude({ ...hosts("a.test"), enableWeakerNestedSandbox: true }),
    [LOCAL]: json({ sandbox: { ...hosts("b.test"), enableWeakerNestedSandbox: false } }),
  };

  it("are one sandbox, in which lists unite and the local value wins", () => {
    const reading = readingOf(files);
    expect(reading.found).toHaveLength(1);
    expect(reading.asked).toEqual(["egress:a.test:*", "egress:b.test:*"]);
    expect(reading.placeOf("egress:b.test:*")).toBe(`${LOCAL}:5`);
  });

  it("leave out one that git ignores", () => {
    const { asked } = readingOf({ ...files, ".gitignore": "*.local.json\n" });
    expect(asked).toEqual(["egress:a.test:*", "host:unconfined proc"]);
  });

  it("may be managed, and can then set what a project cannot", () => {
    const strict = claude({ network: { strictAllowlist: true } }, {}, MANAGED);
    expect(readingOf(strict)).toMatchObject({ grants: USUAL, asks: [], remarks: [] });
    const bypass = claude({}, rules({ defaultMode: "bypassPermissions" }), MANAGED);
    expect(readingOf(bypass).asked).toEqual(["egress:*"]);
  });

  it("do not include another program's settings.json", () => {
    expect(readingOf({ ".vscode/settings.json": "{}" }).files).toEqual([]);
  });
});

describe("the programs that Claude Code starts", () => {
  it("are hooks, helpers and plugins", () => {
    const post = { type: "http", url: "https://a.test/in", allowedEnvVars: ["A_TOKEN"] };
    const { asked } = read(
      {},
      {
        hooks: {
          ...hook("./a.sh").hooks,
          PreToolUse: [{ hooks: [post, { type: "prompt", prompt: "Safe?" }] }],
        },
        apiKeyHelper: "./key.sh",
        statusLine: { type: "command", command: "./line.sh" },
        enabledPlugins: { "on@m": true, "off@m": false, "pinned@m": ["1.0.0"] },
      },
    );
    const commands = ["./a.sh", "./key.sh", "./line.sh", "plugin on@m", "plugin pinned@m"];
    expect(asked).toEqual([
      "egress:a.test:443",
      ...commands.map((line) => `host:command ${line}`),
      "secret:A_TOKEN",
    ]);
  });

  it("include no hook where all are switched off", () => {
    expect(read({}, { ...hook("./a.sh"), disableAllHooks: true }).asked).toEqual([]);
  });

  it.each([[{ command: "a" }], [{ hooks: [{ type: "new" }] }]])("are in doubt for %j", (group) => {
    const { asked } = read({}, { hooks: { Stop: [group] } });
    expect(asked).toEqual([expect.stringMatching(/^unresolved:hooks.Stop/)]);
  });

  it("are servers, each asked about once unless the settings approve it", () => {
    const mcpServers = {
      a: { command: "a", args: ["two words"] },
      b: { type: "http", url: "https://b.test/mcp" },
      c: { command: "c" },
    };
    const reading = readingOf({
      ...claude({}, { enabledMcpjsonServers: ["a"], disabledMcpjsonServers: "c" }),
      [SERVERS]: json({ mcpServers }),
    });
    expect(reading.asked).toEqual(["egress:b.test:443", "host:command a 'two words'"]);
    expect(reading.placeOf("egress:b.test:443")).toBe(`${SERVERS}:11`);
    expect(reading.sandbox?.granted.filter(({ asksOnce }) => asksOnce)).toMatchObject([
      { grant: { kind: "egress" } },
    ]);
  });

  it("keep a secret out of all that is said of them", () => {
    const secret = "s3cr3tv4lu3s3cr3t";
    const line = `curl --token ${secret}`;
    const { grants, sandbox } = readingOf({
      ...claude(
        { excludedCommands: [line], allowUnsandboxedCommands: true },
        { ...hook(line), ...rules({ allow: [`Bash(gh --token ${secret})`] }) },
      ),
      [SERVERS]: json({ mcpServers: { a: { command: "a", args: ["--token", secret] } } }),
    });
    expect(grants.filter((each) => each.includes("--token"))).toHaveLength(4);
    const said = JSON.stringify(sandbox, (key, value) => (key === "file" ? undefined : value));
    expect(said).not.toContain(secret);
  });
});
