import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { Bound } from "../../../src/envelope/bound.js";
import { type Grant, parseGrant } from "../../../src/envelope/grant.js";
import { Invalid } from "../../../src/envelope/invalid.js";
import { KEYS_OF, NO_LIMITS, NOT_FOR_PROJECTS } from "../../../src/native/agents/codex/keys.js";
import { readingIn } from "../../support/agent-reading.js";
import { codexWith, scratchIn } from "../../support/codex.js";
import { type Files, writeFiles } from "../../support/files.js";
import { AGENTS_LACK } from "../../support/model.js";
import { describeUnless } from "../../support/needs.js";
import { type Network, networkLack, startNetwork } from "../../support/network.js";

const CONFIG = ".codex/config.toml";
const INNER = `app/${CONFIG}`;
const PROFILE = 'default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n';
const PROXY = "[features]\nnetwork_proxy = true\n";
// To Codex the test network's addresses are private ones, which need allow_local_binding.
const withDomains = (domains: string) =>
  `${PROFILE}[permissions.p.network]\nenabled = true\nallow_local_binding = true\ndomains = { ${domains} }\n`;

type Reading = ReturnType<typeof readingIn>;

function grantOf(text: string): Grant {
  const grant = parseGrant(text);
  if (grant instanceof Invalid) throw new Error(`${text} ${grant.reason}`);
  return grant;
}

/** The nearest path that is granted or denied decides. */
function mayWrite({ grants, denies }: Reading, path: string): boolean {
  const nearest = (names: string[]) =>
    Math.max(
      ...names
        .filter((name) => name.startsWith("mount:rw:"))
        .filter((name) => new Bound([grantOf(name)]).covers(grantOf(`mount:rw:${path}`)))
        .map((name) => name.length),
    );
  return grants.includes("host:unsandboxed") || nearest(grants) > nearest(denies);
}

describeUnless(AGENTS_LACK ?? networkLack(), "the real Codex", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork({ extraPorts: [8080] });
  });
  afterAll(() => network.stop());

  const strictly = (config: string) => {
    const codex = codexWith(network, { [CONFIG]: config });
    const asked = codex.call("config/read", { cwd: codex.cwd }, "--strict-config");
    return asked.then((answer) => ({ ...answer, ...readingIn(codex.root) }));
  };

  it.each([
    'writable_roots = ["/srv"]',
    "network_access = false",
    'sandbox = "read-only"',
    'allowed_sandbox_modes = ["read-only"]',
    '[sandbox_workspace_write]\nallowed_domains = ["a.test"]',
    '[mcp_servers.a]\ncommand = "true"\nsandbox_mode = "read-only"',
    "[shell_environment_policy]\nexcludes = []",
  ])("does not know the key that we point at in %j", async (config) => {
    const { said, remarks } = await strictly(config);
    const key = /unknown configuration field `(.*)`/.exec(said)?.[1];
    expect(remarks).toEqual([`false-limit ${key}`]);
  });

  it("knows each key that we know", async () => {
    const values: Record<string, string> = {
      ...{ writable_roots: "[]", exclude: "[]", include_only: "[]", inherit: '"all"' },
      ...{ set: "{}", domains: "{}", unix_sockets: "{}", mode: '"full"' },
      ...{ proxy_url: '"http://127.0.0.1:1"', socks_url: '"http://127.0.0.1:2"' },
    };
    const lines = (keys: readonly string[]) =>
      // Filters exclude the two lists, and a test below has them.
      keys.filter((key) => key !== "filters").map((key) => `${key} = ${values[key] ?? "false"}`);
    // Codex does not check a profile's keys, even when it is strict.
    const tables = [...KEYS_OF].filter(([table]) => !table.startsWith("permissions."));
    const config = [
      NO_LIMITS.map((key) => `${key} = true`),
      ...tables.map(([table, keys]) => [`[${table}]`, ...lines(keys)]),
    ];
    const { result, said, remarks } = await strictly(config.flat().join("\n"));
    expect(said).not.toMatch(/unknown|ignored/i);
    expect(result).toBeDefined();
    expect(remarks).toEqual([]);
  });

  it("ignores in a project just the keys that we say it does", async () => {
    const values: Record<string, string> = {
      ...{ notify: '["true"]', profiles: "{}", model_providers: "{}", otel: "{}" },
      responses_api_metadata: "{}",
    };
    const config = NOT_FOR_PROJECTS.map(
      (key) => `${key} = ${values[key] ?? (key.includes(".") ? "true" : '"a"')}`,
    );
    const kept = ['sandbox_mode = "danger-full-access"', 'approval_policy = "never"'];
    const { said, remarks } = await strictly([...config, ...kept].join("\n"));
    const ignored = /project-local config keys in \S+ (.*?)\. If/.exec(said)?.[1]?.split(", ");
    expect(remarks.toSorted()).toEqual(ignored?.map((key) => `false-limit ${key}`).sort());
  });

  it.each([
    'default_permissions = "a"\npermissions = { a.extends = "b", b.extends = "a" }',
    'default_permissions = "a"\npermissions.a.extends = ":danger-full-access"',
    `${PROFILE}filesystem = { relative = "write" }`,
    `${PROFILE}filesystem = { "/srv/*/x" = "write" }`,
    'sandbox_workspace_write.network_access = "true"',
  ])("refuses %j, of which we are in doubt", async (config) => {
    const codex = codexWith(network, { [CONFIG]: config });
    const { stderr } = await codex.run("sandbox", "--", "true");
    expect(stderr).toMatch(/cycle|cannot extend|must be absolute|only supports|invalid type/);
    expect(readingIn(codex.root).grants).toContainEqual(expect.stringMatching(/^unresolved:/));
  });

  it("merges the layers as we do", async () => {
    const files = {
      [CONFIG]: `sandbox_workspace_write = { network_access = true, writable_roots = ["/gone"] }
        mcp_servers = { a = { command = "a", args = ["1"] }, b.command = "b" }`,
      [INNER]: `sandbox_workspace_write.writable_roots = ["/kept", "../out"]
        mcp_servers = { a.command = "c", b = { command = "b", enabled = false } }`,
    };
    const codex = codexWith(network, files, "app");
    interface Config {
      sandbox_workspace_write: { writable_roots: string[]; network_access: boolean };
      mcp_servers: Record<string, { command: string; args: string[]; enabled: boolean }>;
    }
    const { result, said } = await codex.call<{ config: Config }>("config/read", {
      cwd: codex.cwd,
    });
    const { sandbox_workspace_write: options, mcp_servers: servers = {} } = result?.config ?? {};
    const theirs = [
      ...(options?.network_access ? ["egress:*"] : []),
      ...(options?.writable_roots ?? []).map((path) => `mount:rw:${path.replace(codex.root, ".")}`),
      ...Object.values(servers)
        .filter(({ enabled }) => enabled)
        .map(({ command, args }) => `host:command ${command} ${args}`),
    ];
    expect(theirs, said).toHaveLength(4);
    expect(readingIn(codex.root, "app").asked).toEqual(theirs.sort());
  });

  const FOLDERS = [".", "src", "app", ".git/hooks", ".codex", "../next", "../next/in"];

  // `codex sandbox` passes over sandbox_mode, so the older form goes through the app server.
  it.each<[string, "sandbox" | "app-server", Files]>([
    ["no setting", "app-server", { [CONFIG]: "" }],
    ["full access", "app-server", { [CONFIG]: 'sandbox_mode = "danger-full-access"' }],
    [
      "relative roots",
      "app-server",
      {
        [CONFIG]:
          '[sandbox_workspace_write]\nwritable_roots = [".", "../../next/in", "~/cache"]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true',
      },
    ],
    [
      "both forms in one file",
      "app-server",
      { [CONFIG]: `sandbox_mode = "read-only"\n${PROFILE}` },
    ],
    [
      "a mode below a profile",
      "app-server",
      { [CONFIG]: PROFILE, [INNER]: 'sandbox_mode = "read-only"' },
    ],
    [
      "a profile below a mode",
      "app-server",
      { [CONFIG]: 'sandbox_mode = "read-only"', [INNER]: PROFILE },
    ],
    ["the read-only profile", "sandbox", { [CONFIG]: 'default_permissions = ":read-only"' }],
    [
      "a chain of profiles",
      "sandbox",
      {
        [CONFIG]: `default_permissions = "child"
        [permissions.base]
        extends = ":workspace"
        filesystem = { "~/cache" = "write", ":workspace_roots" = { src = "read" } }
        [permissions.child]
        extends = "base"
        workspace_roots = { "../next" = true }
        filesystem = { "~/cache" = "read", ":workspace_roots" = { ".git" = "write", in = "deny" } }`,
      },
    ],
  ])("writes what we say it can with %s", async (_, way, files) => {
    const project = INNER in files ? "app" : ".";
    const codex = codexWith(network, files, project);
    writeFiles(codex.root, Object.fromEntries(FOLDERS.map((folder) => [`${folder}/keep`, ""])));
    writeFiles(codex.home, { "cache/keep": "" });
    const paths = new Map([
      ...FOLDERS.map((folder) => [join(codex.root, folder), folder] as const),
      [join(codex.home, "cache"), "~/cache"],
      [scratchIn("/tmp"), "/tmp"],
    ]);
    const script = 'for each; do touch "$each/new" 2>/dev/null && echo "$each"; done; echo end';
    const command = ["sh", "-c", script, "sh", ...paths.keys()];
    const outcome =
      way === "sandbox"
        ? await codex.run("sandbox", "--", ...command)
        : (await codex.call<{ stdout: string }>("command/exec", { command })).result;
    const reading = readingIn(codex.root, project);
    const ours = [...paths].filter(([, name]) => mayWrite(reading, name)).map(([path]) => path);
    expect(outcome?.stdout.trim().split("\n")).toEqual([...ours, "end"]);
  });

  const HOSTS = ["allowed.test:80", "allowed.test:8080", "sub.allowed.test:80", "denied.test:80"];

  it.each([
    ["no network", PROFILE, 0],
    ["a list with no proxy", withDomains('"allowed.test" = "allow"'), 4],
    ["a name with a port", withDomains('"ALLOWED.test:80" = "allow"') + PROXY, 2],
    [
      "two spellings",
      withDomains('"allowed.test:80" = "allow", "allowed.test" = "deny"') + PROXY,
      2,
    ],
    ["one star", withDomains('"*.allowed.test" = "allow"') + PROXY, 1],
    ["two stars", withDomains('"**.allowed.test" = "allow"') + PROXY, 3],
    ["a deny, at any depth", withDomains('"*.test" = "allow", "denied.test" = "deny"') + PROXY, 3],
    [
      "a wide deny",
      withDomains('"*" = "allow", "sub.allowed.test" = "allow", "**.allowed.test" = "deny"') +
        PROXY,
      1,
    ],
    [
      "the feature's own list",
      `${withDomains('"allowed.test" = "allow", "denied.test" = "deny"')}[features.network_proxy]\nenabled = true\ndomains = { "denied.test" = "allow" }`,
      3,
    ],
  ])("reaches the hosts that we say it can with %s", async (_, config, total) => {
    const codex = codexWith(network, { [CONFIG]: config });
    network.reset();
    const script = 'for each; do curl -sm 20 "http://$each/$each"; done; echo end';
    const { stdout } = await codex.run("sandbox", "--", "sh", "-c", script, "sh", ...HOSTS);
    const { sandbox } = readingIn(codex.root);
    const [open, closed] = [sandbox?.granted, sandbox?.agent?.denies].map(
      (list = []) => new Bound(list.map(({ grant }) => grant)),
    );
    const ours = HOSTS.filter((host) => {
      const grant = grantOf(`egress:${host}`);
      return open?.covers(grant) && !closed?.covers(grant);
    });
    expect(stdout).toMatch(/end\n$/);
    expect(network.heard().map(({ url }) => url?.slice(1))).toEqual(ours);
    expect(ours).toHaveLength(total);
  });

  it.each([
    ["", true],
    ['inherit = "core"', false],
    ['filters = { PATH = "include", DUMMY_KEY = "include" }', true],
    ['include_only = ["PATH", "DUMMY_KEY"]\nignore_default_excludes = false', false],
  ])("passes a key on when we say it does, with %j", async (policy, passes) => {
    const codex = codexWith(network, { [CONFIG]: `[shell_environment_policy]\n${policy}` });
    const { stdout } = await codex.run("sandbox", "--", "env");
    expect(stdout).toMatch(/^PATH=/m);
    expect(stdout.includes("DUMMY_KEY=")).toBe(passes);
    expect(readingIn(codex.root).grants.some((each) => each.startsWith("secret:"))).toBe(passes);
  });

  it("allows the commands that we say its rules do", async () => {
    const rules = ".codex/rules/default.rules";
    const codex = codexWith(network, {
      [rules]: `prefix_rule(["make"])
prefix_rule(pattern = ["gh", ["pr", "repo"], 'view'], decision = "allow")
prefix_rule(["gh", "repo"], "prompt")`,
    });
    const allowed: string[] = [];
    for (const command of ["gh pr view", "gh repo view", "make"]) {
      const { stdout } = await codex.run(
        "execpolicy",
        "check",
        "--rules",
        rules,
        "--",
        ...command.split(" "),
      );
      if (JSON.parse(stdout).decision === "allow") allowed.push(`host:unsandboxed ${command}`);
    }
    expect(allowed).toHaveLength(2);
    expect(readingIn(codex.root).asked).toEqual(allowed);
  });
});
