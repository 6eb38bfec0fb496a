import { describe, expect, it } from "vitest";
import { readingOf } from "./support/agent-reading.js";

const CONFIG = ".codex/config.toml";
const RULES = ".codex/rules/default.rules";
const PROFILE = 'default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n';
const NETWORK = `${PROFILE}[permissions.p.network]\nenabled = true\n`;
const PROXY = "[features]\nnetwork_proxy = true\n";
const USUAL = ["mount:ro:/", "mount:rw:.", "mount:rw:/tmp", "secret:*"];

const read = (config: string) => readingOf({ [CONFIG]: config });
const only = (kind: string, grants: string[]) => grants.filter((each) => each.startsWith(kind));

describe("Codex's sandbox", () => {
  it.each(["", "# nothing yet\n", 'model = "m"\n'])("is the default one for %j", (config) => {
    expect(read(config)).toMatchObject({
      grants: USUAL,
      asked: [],
      asks: ["host:unsandboxed"],
      denies: ["mount:rw:./.agents", "mount:rw:./.codex", "mount:rw:./.git"],
      problems: [],
      isMentioned: false,
    });
  });

  it("has no remark for a careful config", () => {
    const reading = read(`approval_policy = "never"\n${NETWORK}
      [permissions.p.network.domains]
      "packages.example" = "allow"
      [permissions.p.filesystem]
      "~/.ssh" = "deny"
      ":workspace_roots" = { "**/*.env" = "deny" }
      [shell_environment_policy]
      inherit = "core"\n${PROXY}`);
    expect(reading).toMatchObject({ remarks: [], asks: [], isMentioned: true });
    expect(reading.grants).toEqual(["egress:packages.example:*", ...USUAL.slice(0, 3)]);
    expect(reading.denies).toContain("mount:ro:~/.ssh");
    expect(reading.placeOf("egress:packages.example:*")).toBe(`${CONFIG}:9`);
  });

  it("starts a relative writable root from .codex, and sees what that lays open", () => {
    const reading = read(`[sandbox_workspace_write]
      writable_roots = ["out", "../../next", "~/.cache", ".", "../.git", "$HOME/x"]`);
    expect(reading.asked).toEqual([
      ...["mount:rw:../next", "mount:rw:./.codex", "mount:rw:./.codex/out", "mount:rw:./.git"],
      ...["mount:rw:~/.cache", "unresolved:sandbox_workspace_write.writable_roots=$HOME/x"],
    ]);
    expect(reading.denies).toEqual(["mount:rw:./.agents"]);
  });

  it("gives only the lack of one for full access", () => {
    const off = 'sandbox_mode = "danger-full-access"\n';
    expect(read(off)).toMatchObject({ grants: ["host:unsandboxed"], remarks: [], asks: [] });
    expect(read('default_permissions = ":danger-full-access"').asked).toEqual(["host:unsandboxed"]);
    expect(read(`${off}[sandbox_workspace_write]\nnetwork_access = false`).remarks).toEqual([
      "false-limit sandbox_workspace_write",
    ]);
  });

  it.each([
    [`sandbox_mode = "read-only"\n${PROFILE}`, "sandbox_mode"],
    [`${PROFILE}[sandbox_workspace_write]\nnetwork_access = false`, "sandbox_workspace_write"],
    ['[permissions.p]\nextends = ":read-only"', "permissions"],
    ['writable_roots = ["/srv"]', "writable_roots"],
    ['[tui]\nsandbox_mode = "read-only"', "tui.sandbox_mode"],
    ['sandbox = "read-only"', "sandbox"],
    ['[profiles.safe]\nsandbox_mode = "read-only"', "profiles"],
    ['approval_policy = "untrusted"', "approval_policy"],
    [`${PROFILE}[permissions.p.network]\nenable = false`, "permissions.p.network.enable"],
    [`${PROFILE}[permissions.p.filesystem]\n":home" = "deny"`, "permissions.p.filesystem.:home"],
  ])("sees the false limit in %j", (config, subject) => {
    expect(read(config)).toMatchObject({
      grants: USUAL,
      remarks: [`false-limit ${subject}`],
      isMentioned: true,
    });
  });

  it.each([
    'sandbox_mode = "Read-Only"',
    "sandbox_workspace_write = true",
    '[sandbox_workspace_write]\nnetwork_access = "false"',
    '[sandbox_workspace_write]\nwritable_roots = "/srv"',
    'default_permissions = "elsewhere"',
    'default_permissions = "a"\npermissions = { a.extends = "b", b.extends = "a" }',
    'default_permissions = "a"\npermissions.a.extends = ":danger-full-access"',
    `${PROFILE}filesystem = { "relative" = "write" }`,
    `${PROFILE}filesystem = { "/srv/*/x" = "write" }`,
    `${PROFILE}filesystem.":workspace_roots" = { "../x" = "write" }`,
    `${NETWORK}domains = { "a*.test" = "allow" }\n${PROXY}`,
    `${NETWORK}domains = { "10.0.0.0/8" = "allow" }\n${PROXY}`,
    "approval_policy = 1",
    "mcp_servers.a.command = [1]",
  ])("is in doubt for %j", (config) => {
    expect(only("unresolved:", read(config).grants)).toHaveLength(1);
  });

  it("lays a profile over those that it extends", () => {
    const { grants } = read(`default_permissions = "child"
      [permissions.base]
      filesystem = { "/a" = "write", "/b/**" = "write", "~/c" = { d = "read" } }
      network = { enabled = true, domains = { "A.test" = "deny", "b.test" = "allow" } }
      [permissions.child]
      extends = "base"
      workspace_roots = { "../other" = true, "../off" = false }
      filesystem = { "/a" = "deny", ":workspace_roots" = { src = "write" } }
      network.domains = { "a.test:443" = "allow" }\n${PROXY}`);
    expect(grants).toEqual([
      ...["egress:a.test:*", "egress:b.test:*", "mount:ro:~/c/d", "mount:rw:../other/src"],
      ...["mount:rw:./src", "mount:rw:/b", "secret:*"],
    ]);
  });

  it("is in doubt where roots and their rules multiply past a limit", () => {
    const many = (line: (index: number) => string) =>
      Array.from({ length: 100 }, (_, index) => line(index)).join("\n");
    const { grants } = read(
      `${PROFILE}${many(
        (index) => `workspace_roots."/r${index}" = true
      filesystem.":workspace_roots".s${index} = "write"`,
      )}`,
    );
    expect(only("unresolved:", grants)).toEqual(["unresolved:permissions.p.workspace_roots"]);
  });

  it("opens every host to a list with no proxy", () => {
    const reading = read(`${NETWORK}domains = { "a.test" = "allow" }`);
    expect(only("egress:", reading.grants)).toEqual(["egress:*"]);
    expect(reading.remarks).toEqual(["false-limit permissions.p.network.domains"]);
  });

  it("knows each wildcard, and lets a deny win", () => {
    const domains = `"*.a.test" = "allow", "**.b.test" = "allow", "x.c.test" = "allow",
      "c.test" = "allow", "*.c.test" = "deny"`.replace("\n", "");
    const reading = readingOf({
      [CONFIG]: `${NETWORK}domains = { ${domains} }\n${PROXY}`,
      [RULES]: 'network_rule(host = "d.test", protocol = "https", decision = "allow")',
    });
    expect(only("egress:", reading.grants)).toEqual(
      ["*.a", "*.b", "b", "c", "d"].map((name) => `egress:${name}.test:*`),
    );
    expect(reading.denies).toContain("egress:*.c.test:*");
  });

  it("reports sockets, loopback and a reviewing model as ways out", () => {
    const reading = read(`approvals_reviewer = "auto_review"\n${NETWORK}
      allow_local_binding = true
      unix_sockets = { "/var/run/docker.sock" = "allow", "/run/other" = "deny" }\n${PROXY}`);
    expect(reading.asked).toEqual(
      expect.arrayContaining(["egress:localhost:*", "host:engine-socket", "host:unsandboxed"]),
    );
    expect(only("way-out", reading.remarks)).toHaveLength(3);
    expect(reading.asks).toEqual([]);
  });

  it.each([
    ['inherit = "none"', []],
    ['exclude = ["*"]', []],
    ["ignore_default_excludes = false", ["secret:*"]],
    ['include_only = ["PATH", "LC_*", "GH_TOKEN"]', ["secret:GH_TOKEN"]],
    ['include_only = ["GH_TOKEN"]\nignore_default_excludes = false', []],
    ['filters = { "AWS_*" = "include" }', ["secret:*"]],
  ])("passes the variables that %j leaves", (policy, secrets) => {
    expect(only("secret:", read(`[shell_environment_policy]\n${policy}`).grants)).toEqual(secrets);
  });
});

describe("a Codex project inside another", () => {
  const hook = (command: string) =>
    JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
  const files = {
    [CONFIG]: `[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = ["../out"]
      [mcp_servers.a]\ncommand = "a"\n[mcp_servers.b]\ncommand = "b"\nargs = ["two words"]`,
    ".codex/hooks.json": hook("outer"),
    "app/.codex/config.toml": "mcp_servers.a.enabled = false",
    "app/.codex/hooks.json": hook("inner"),
  };

  it("takes the layers above it, and hides none of them", () => {
    const reading = readingOf(files, "app");
    expect(reading.files).toEqual([CONFIG, `app/${CONFIG}`]);
    expect(reading.asked).toEqual([
      ...["egress:*", "host:command b 'two words'", "host:command inner", "host:command outer"],
      "mount:rw:./out",
    ]);
    expect(reading.placeOf("egress:*")).toBe(`${CONFIG}:2`);
  });

  it("is in doubt if one of them is broken", () => {
    const reading = readingOf({ ...files, [CONFIG]: "[oops" }, "app");
    expect(reading.grants).toContain(`unresolved:${CONFIG}`);
    expect(reading.problems).toHaveLength(1);
    expect(reading.found[0]).toMatchObject({ isAgentSettings: true, sandboxes: [] });
  });

  it("leaves out a file that git ignores", () => {
    const reading = readingOf({ ...files, ".gitignore": "hooks.json\n" }, "app");
    expect(only("host:", reading.grants)).toEqual(["host:command b 'two words'"]);
  });
});

describe("Codex's rules", () => {
  it("let out what they allow, unless a stricter one matches", () => {
    const reading = readingOf({
      [RULES]: `"""prefix_rule(pattern = ["in a text"])"""
        # prefix_rule(pattern = ["in a comment"])
        prefix_rule(["docker"])
        prefix_rule(pattern = ['gh', ["pr", "repo"], r"view"], decision = "allow", match = ["a \\" b"],)
        prefix_rule(["rm"], "prompt")`,
      ".codex/rules/more.rules": 'prefix_rule(decision = "forbidden", pattern = ["gh", "repo"])',
    });
    expect(reading.files).toEqual([RULES]);
    expect(reading.asked).toEqual(["host:unsandboxed docker", "host:unsandboxed gh pr view"]);
    expect(reading.remarks).toEqual(["way-out docker", "way-out gh pr view"]);
    expect(reading.placeOf("host:unsandboxed docker")).toBe(`${RULES}:3`);
  });

  it("are in doubt where they are computed, and the rest is still read", () => {
    const code = 'for name in ["a"]:\n  prefix_rule([name])\nprefix_rule(["b"] + C)\n';
    expect(readingOf({ [RULES]: `${code}prefix_rule(["make"])` }).asked).toEqual([
      "host:unsandboxed make",
      'unresolved:rules:for name in ["a"]: prefix_rule([name])',
      'unresolved:rules:prefix_rule(["b"] + C)',
    ]);
  });

  it.each([
    ['prefix_rule(["a', /quote is never closed/],
    ['prefix_rule(["a"]', /bracket is never closed/],
    [`prefix_rule(${"[".repeat(5000)}`, /deep/],
    ["#".repeat(2 ** 20 + 1), /larger than 1 MiB/],
  ])("are refused when broken or too large (%#)", (text, message) => {
    expect(readingOf({ [CONFIG]: "", [RULES]: text }).problems).toEqual([
      expect.stringMatching(message),
    ]);
  });

  it("stay one grant where their choices multiply", () => {
    const { asked } = readingOf({ [RULES]: `prefix_rule([${'["a", "b"],'.repeat(2000)}])` });
    expect(asked).toEqual([expect.stringMatching(/^host:unsandboxed \{a,b\} /)]);
  });
});

it("keeps a secret in a Codex command out of all that it gives", () => {
  const secret = "s3cr3tv4lu3s3cr3t";
  const { grants, remarks } = readingOf({
    [CONFIG]: `mcp_servers.a = { command = "srv", args = ["--token", "${secret}"] }`,
    [RULES]: `prefix_rule(["curl", "--token", "${secret}"])\nAPI_TOKEN = "${secret}"`,
  });
  expect(grants.filter((each) => /token/i.test(each))).toHaveLength(3);
  expect(`${grants}${remarks}`).not.toContain(secret);
});

it("sees what Codex sends to a remote server, and its plugins", () => {
  const { asked } = read(`plugins = { "on@market".enabled = true, "off@market".enabled = false }
    mcp_servers.a = { url = "https://a.test/mcp", bearer_token_env_var = "A_LOGIN" }`);
  expect(asked).toEqual(["egress:a.test:443", "host:command plugin on@market", "secret:A_LOGIN"]);
});
