// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are compose's own variables
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { composeFormat } from "../../src/native/compose/index.js";
import { auditIn, DEVCONTAINER } from "../support/auditing.js";
import {
  allGrants,
  askedFor,
  firstSandbox,
  readIn,
  repositoryWith,
} from "../support/container-files.js";
import { COMPOSE_LACK } from "../support/devcontainer.js";
import { type Files, writeFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { PullRequest } from "../support/pull-request.js";

const over = (keys: string) => `services: { app: { ${keys} } }\n`;
const base = (keys = "") => over(`image: a, ${keys}`);
const LOCKED = base("network_mode: none, cap_drop: [ALL], user: me, mem_limit: 1g");

async function linesIn(files: Files, ...args: string[]) {
  const { report, found } = await auditIn(repositoryWith(files), ...args);
  const lines = report.sandboxes.map(({ file, name, grants }) =>
    [file, name, ...grants.filter((grant) => !grant.startsWith("cap:"))].join(" "),
  );
  return { lines, found };
}

describe("an overlay", () => {
  it.each([
    ["compose.yaml", "compose.prod.yaml", "./data"],
    ["compose.yaml", "overlays/prod/debug.yml", "./data"],
    ["stack.yml", "stack.debug.yml", "./data"],
    ["box/base.yml", "box/agent.yml", "./box/data"],
    ["deploy/base/app.yml", "deploy/overlays/debug.yml", "./deploy/base/data"],
    ["compose.yaml", "sub/docker-compose.yml", "./data"],
  ])("of %s is found at %s, and shows what it adds", async (under, path, data) => {
    const { lines } = await linesIn({
      [under]: base("pid: host"),
      [path]: over('volumes: ["./data:/d:ro"]'),
    });
    expect(lines.sort()).toEqual(
      [`${path} app mount:ro:${data}`, `${under} app egress:* host:pid root`].sort(),
    );
  });

  it("has its base's grants when it is audited without it", async () => {
    const files = { "compose.yaml": base("privileged: true"), "limits.yml": over("mem_limit: 1g") };
    expect((await linesIn(files)).lines[1]).toBe("limits.yml app");
    expect((await linesIn(files, "limits.yml")).found).toEqual(["error audit-privileged"]);
  });

  it("shows what it takes back, and what it makes dangerous", async () => {
    const { lines, found } = await linesIn({
      "compose.yaml": `${base("networks: [n], user: me, environment: [API_KEY]")}networks: { n: { internal: true } }`,
      "open.yml": "networks: { n: { internal: false } }",
      "root.yml": over("user: !reset null"),
    });
    expect(lines.slice(1)).toEqual(["open.yml app egress:* secret:API_KEY", "root.yml app root"]);
    expect(found).toEqual(["warning audit-secret-egress"]);
  });

  it("keeps what it asks for, and gets no default, where there is no base", async () => {
    const socket = 'privileged: true, volumes: ["/var/run/docker.sock:/s"]';
    expect((await linesIn({ "compose.debug.yml": over(socket) })).lines).toEqual([
      "compose.debug.yml app host:engine-socket host:privileged mount:rw:/var/run/docker.sock",
    ]);
  });

  it("may give the image to a base that has none", async () => {
    const { lines } = await linesIn({
      "base.yml": over("network_mode: none"),
      "codex.yml": base(),
      "limits.yml": over("mem_limit: 1g"),
    });
    expect(lines).toEqual(["base.yml app", "codex.yml app root", "limits.yml app"]);
  });

  it("is not hidden by a file that extends another of its services", async () => {
    const { found } = await linesIn({
      "compose.yaml": base("extends: { file: shared.yml, service: x }"),
      "shared.yml": "services: { x: { tty: true }, app: { privileged: true } }",
    });
    expect(found).toEqual(["error audit-privileged"]);
  });

  it("is a part of the dev container that names it", async () => {
    const dockerComposeFile = ["../compose.yaml", "extend.yml"];
    const { lines } = await linesIn({
      "compose.yaml": LOCKED,
      ".devcontainer/extend.yml": over("pid: host"),
      [DEVCONTAINER]: JSON.stringify({ dockerComposeFile, service: "app" }),
    });
    expect(lines.filter((line) => line.includes("host:pid"))).toEqual([
      `${DEVCONTAINER} app host:pid`,
    ]);
  });
});

describe("diff over an overlay", () => {
  const PROD = "compose.prod.yaml";
  const PRIVILEGED = ["null host:privileged unapproved"];
  it.each<[string, Files, Files, string[]]>([
    ["a new one that only limits", {}, { [PROD]: over("pids_limit: 9") }, []],
    ["a new one that widens", {}, { "odd.yml": over("mem_limit: 2g") }, ["null limit:memoryMb"]],
    [
      "a grant that the default override has too",
      { "compose.override.yaml": over("privileged: true, cap_drop: [ALL]") },
      { [PROD]: over("pid: host, privileged: true") },
      [...PRIVILEGED, "null host:pid unapproved"],
    ],
    [
      "a change to the base, once",
      { [PROD]: over("tty: true") },
      { "compose.yaml": LOCKED.replace("user", "pid: host, user") },
      ["null host:pid unapproved"],
    ],
    [
      "a denial that is dropped",
      { "compose.yaml": base("privileged: true"), [PROD]: over("privileged: false") },
      { [PROD]: over("tty: true") },
      PRIVILEGED,
    ],
    [
      "a service that it no longer limits",
      {
        "compose.yaml": "services: { app: { image: a }, db: { image: a } }",
        [PROD]: over("network_mode: none"),
      },
      { [PROD]: "services: { db: { tty: true } }" },
      ["null egress:*"],
    ],
  ])("judges %s", async (_, before, after, widened) => {
    const result = await new PullRequest({ "compose.yaml": LOCKED }, before).write(after).diff();
    expect(result.widened.filter((line) => !line.includes("cap:"))).toEqual(widened);
  });
});

describe("a bind of ${PWD}", () => {
  it.each([
    ["compose.yaml", "${PWD}:${PWD}", ["mount:rw:."]],
    ["compose.yaml", "$PWD/../x:/w", ["mount:rw:../x"]],
    ["compose.yaml", "${AT:-$PWD/a}:/w", ["mount:rw:./a", "unresolved:${AT}"]],
    ["compose.yaml", "${PWD}-cache:/w", ["unresolved:mount:rw:${PWD}-cache"]],
    ["sub/compose.yaml", "${PWD}:/w", ["mount:rw:./sub", "unresolved:${PWD}"]],
  ])("in %s, as %s", (path, volume, grants) => {
    const root = repositoryWith({ [path]: base(`volumes: ["${volume}"]`) });
    expect(askedFor(firstSandbox(readIn(root, composeFormat, path)))).toEqual(grants);
  });
});

describeUnless(COMPOSE_LACK, "against compose's own merge", () => {
  it("an overlay in another folder grants what the merged config does", () => {
    const root = repositoryWith({
      "compose.yaml": base('cap_add: [SYS_PTRACE], user: me, volumes: ["/a:/a:ro", "/b:/b"]'),
      "overlays/debug.yml": over(
        'cap_add: [SYS_ADMIN], user: root, volumes: ["/c:/b:ro", "./x:/x", "${PWD}/y:/y"]',
      ),
    });
    const args = ["-f", "compose.yaml", "-f", "overlays/debug.yml", "config"];
    const options = { cwd: root, env: { ...process.env, PWD: root }, encoding: "utf8" } as const;
    const plugin = spawnSync("docker", ["compose", ...args], options);
    const { stdout } = plugin.status === 0 ? plugin : spawnSync("docker-compose", args, options);
    const grantsOf = (path: string) => allGrants(firstSandbox(readIn(root, composeFormat, path)));
    const ours = grantsOf("overlays/debug.yml");
    writeFiles(root, { "merged.yml": stdout.replaceAll(join(root, "/"), "./") });
    expect(ours).toEqual(grantsOf("merged.yml"));
    expect(ours).toContain("mount:rw:./y");
  });
});
