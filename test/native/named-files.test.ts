// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the formats' own variables
import { describe, expect, it } from "vitest";
import { auditIn, DEVCONTAINER } from "../support/auditing.js";
import { sandpact } from "../support/cli.js";
import type { Files } from "../support/files.js";
import { PullRequest } from "../support/pull-request.js";

const app = (keys = "", others = "") => `services: { app: { image: a, ${keys} }, ${others} }\n`;
const PLAIN = { "compose.yaml": app() };
const PRIVILEGED = { "compose.yaml": app("privileged: true") };
const DENIAL = { "dev.yml": app("privileged: false") };
const REFUSED = { code: 1, errors: ["audit-privileged"] };
const over = (layers: string[], more = {}) => ({
  [DEVCONTAINER]: JSON.stringify({ dockerComposeFile: layers, service: "app", ...more }),
});
const NAMERS: [string, Files][] = [
  ["a .env elsewhere", { "docs/.env": "COMPOSE_FILE=../compose.yaml:../dev.yml" }],
  ["an include", { "docs/compose.yaml": "include: [{ path: [../compose.yaml, ../dev.yml] }]" }],
  ["a dev container", over(["../compose.yaml", "../dev.yml"])],
];

describe("a compose file that starts by itself", () => {
  it.each(NAMERS)("is not hidden by %s", async (_, namer) => {
    const change = new PullRequest(PLAIN, DENIAL).write(namer, PRIVILEGED);
    expect(await change.diff()).toMatchObject(REFUSED);
    expect((await auditIn(change.root)).found).toEqual(["error audit-privileged"]);
  });

  it.each<[string, Files, Files]>([
    [
      "its override",
      { ...PLAIN, ...over(["../compose.yaml"]) },
      { "compose.override.yaml": app("privileged: true") },
    ],
    [
      "its .env",
      {
        "compose.yaml": app("privileged: '${P:-false}'"),
        "docs/compose.yaml": "include: [{ path: ../compose.yaml, env_file: x.env }]",
        "docs/x.env": "P=false",
      },
      { ".env": "P=true" },
    ],
    [
      "no .env from above",
      { ".env": "COMPOSE_FILE=sub/compose.yaml:dev.yml", "sub/compose.yaml": app() },
      { "sub/compose.yaml": app("privileged: true") },
    ],
    [
      "no credit for another service",
      {
        "compose.yaml": app("", "db: { privileged: true }"),
        ...over(["../compose.yaml", "../dev.yml"]),
      },
      { "compose.yaml": app("privileged: true", "db: { privileged: true }") },
    ],
  ])("is judged with %s", async (_, base, edit) => {
    expect(await new PullRequest(DENIAL, base).write(edit).diff()).toMatchObject(REFUSED);
  });

  it("keeps the defaults that a service which extends it gives up", async () => {
    const copy = app("extends: { file: ../compose.yaml, service: app }, network_mode: none");
    const base = { "compose.yaml": app("network_mode: none"), "docs/compose.yaml": copy };
    expect((await new PullRequest(base).write(PLAIN).diff()).widened).toEqual(["null egress:*"]);
  });

  it("gives each finding once, though it is reported beside the dev container", async () => {
    const { root } = new PullRequest(over(["../compose.yaml", "../dev.yml"]), {
      "compose.yaml": app("privileged: true", "db: { image: a, pid: host }"),
      "dev.yml": app("user: me", "db: { user: me }"),
    });
    const { found, report } = await auditIn(root);
    expect([found.length, report.sandboxes.length]).toEqual([2, 4]);
  });
});

describe("a service that another file comes to report", () => {
  it.each<[string, Files]>([
    [DEVCONTAINER, over(["../compose.yaml"])],
    ["all/compose.yaml", { "all/compose.yaml": "include: [../compose.yaml]" }],
  ])("keeps its grants when %s comes or goes", async (path, namer) => {
    const same = { code: 0, widened: [], narrowed: [] };
    const change = new PullRequest(PRIVILEGED).write(namer);
    expect(await change.diff()).toMatchObject(same);
    expect(await change.merge().remove(path).diff()).toMatchObject(same);
  });

  it("does not inherit what the dev container asked for", async () => {
    const change = new PullRequest(PLAIN, over(["../compose.yaml"], { privileged: true }));
    expect(await change.remove(DEVCONTAINER).write(PRIVILEGED).diff()).toMatchObject(REFUSED);
  });

  it("is not a new copy of it", async () => {
    const copy = { "x/compose.yaml": app("extends: { file: ../compose.yaml, service: app }") };
    expect(await new PullRequest(PRIVILEGED).write(copy).diff()).toMatchObject(REFUSED);
  });
});

it.each(["compose.yaml", "a.compose.yml", "devcontainer.json"])(
  "judges a pod in %s",
  async (name) => {
    const spec = { hostPID: true, containers: [{ name: "a", image: "a" }] };
    const pod = JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec });
    const { widened } = await new PullRequest(PLAIN).write({ [`k/${name}`]: pod }).diff();
    expect(widened).toContain("null host:pid unapproved");
  },
);

it.each<[string, Files]>([
  ["e2b.Dockerfile", { "e2b.toml": 'template_name = "a"' }],
  ["x/D", { "e2b.toml": 'dockerfile = "x/D"' }],
  ["x/Dockerfile", { "x/fly.toml": 'app = "a"' }],
  ["D", { "fly.toml": '[build]\ndockerfile = "D"' }],
  ["m.json", { "fly.toml": 'machine_config = "m.json"' }],
  ["x\\y.yaml", { "compose.yaml": "include: ['x\\y.yaml']", "x/y.yaml": "{}" }],
  ["x/y.yaml", { "compose.yaml": "include: ['x\\y.yaml']", "x\\y.yaml": "{}" }],
])("lists a change to %s", async (name, files) => {
  const change = new PullRequest(files, { [name]: '{"a": 1}' }).write({ [name]: '{"a": 2}' });
  expect((await change.diff()).report.changed.map(({ file }) => file)).toEqual([name]);
});

it("prints no secret that stands in a command or an address", async () => {
  const initializeCommand = [
    "curl -su bot:hush1 https://a.test; docker login -u me -p 'hush 2 hush'",
    "mysql -phush3; mkdir -p kept; docker login -p x$(shown)",
  ].join("; ");
  const build = { dockerfile: "D", options: ["--token", "hush4", "--secret", "id=npm"] };
  const change = new PullRequest(PLAIN).write({
    ".devcontainer.json": JSON.stringify({ build, initializeCommand }),
    "compose.yaml": app(
      "privileged: true, command: [x, --password, hush5], build: { context: 'https://hush6@a.test/a.git' }",
      `b: { build: 'https://${"hush7".repeat(8)}@a.test/b.git' }`,
    ),
  });
  for (const format of ["text", "json"]) {
    const { stdout } = await sandpact(change.root, ["diff", "--base=main", `--format=${format}`]);
    expect(stdout).not.toContain("hush");
    for (const kept of ["mkdir -p kept", "$(shown)", "--secret id=npm"])
      expect(stdout).toContain(kept);
  }
});
