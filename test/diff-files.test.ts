import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { compose, DEVCONTAINER, devcontainer } from "./support/auditing.js";
import { sandpact } from "./support/cli.js";
import { egressTo, type Files, gateFile, templateFiles } from "./support/files.js";
import { PullRequest, QUIET } from "./support/pull-request.js";

const app = (service: object) => compose({ app: service });
const pod = (spec: object, ...others: object[]) => ({
  "pod.yaml": [
    {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "p" },
      spec: { containers: [{ name: "c", image: "a:1" }], ...spec },
    },
    ...others,
  ]
    .map((each) => stringify(each))
    .join("---\n"),
});
const CLOSED = ["--network=none", "--cap-drop=ALL", "--cpus=2", "--memory=512m", "--user=1000"];
const change = (before: Files, after: Files) => new PullRequest(before).write(after);

describe("a setting that is no grant is listed", () => {
  const built = { ...app({ build: "." }), Dockerfile: "FROM a:1\n" };

  test.each<[Files, Files, string]>([
    [app({}), app({ image: "other:1" }), "services.app.image: debian:12 > other:1"],
    [built, { Dockerfile: "FROM b:2 AS x\n" }, "FROM: a:1 > b:2"],
    [app({}), app({ sysctls: { "a.b": 1 } }), "services.app.sysctls.a.b: null > …"],
    [app({ command: ["a", "b"] }), app({ command: ["b", "a"] }), "services.app.command: … > …"],
    [
      pod({ serviceAccountName: "a" }),
      pod({ serviceAccountName: "b" }),
      "Pod/p.spec.serviceAccountName: a > b",
    ],
    [
      pod({}),
      pod({ shareProcessNamespace: true }),
      "Pod/p.spec.shareProcessNamespace: null > true",
    ],
    [
      pod({}),
      pod({ containers: [{ name: "c", image: "b:1" }] }),
      "Pod/p.spec.containers.c.image: a:1 > b:1",
    ],
    [devcontainer(), devcontainer({ postStartCommand: "x" }), "postStartCommand: null > …"],
    [{ "fly.toml": 'app = "a"\n' }, { "fly.toml": 'app = "b"\n' }, "app: … > …"],
    [
      { ...app({ image: "${A}" }), ".env": "A=${B:-a}\nB=b\n" },
      { ".env": "B=b\nA=${B:-a}\n" },
      "order of the variables: … > …",
    ],
    [built, { Dockerfile: "FROM a:1\nRUN true\n" }, "text from line 2: … > …"],
    [
      app({}),
      { "compose.override.yaml": "services: { app: { tty: true } }" },
      "file: null > added",
    ],
  ])("case %#", async (before, after, listed) => {
    expect(await change(before, after).diff()).toMatchObject({
      code: 0,
      changed: expect.arrayContaining([listed]),
    });
  });

  test("but not layout, comments, line ends or the order of keys and documents", async () => {
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "x" } };
    const [first, second] = pod({}, account)["pod.yaml"].split("---\n");
    const pr = new PullRequest(built, pod({}, account), devcontainer()).write({
      "compose.yaml": '\ufeff# mine\r\nservices: { app: { build: ".", image: "debian:12" } }\r\n',
      Dockerfile: "FROM a:1\r\n",
      "pod.yaml": `${second}---\n${first}`,
      [DEVCONTAINER]: '// mine\n{ "workspaceMount": "", "image": "debian:12", }',
    });
    expect(await pr.diff()).toMatchObject(QUIET);
  });

  test("and many are counted", async () => {
    const labels = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`l${n}`, "x"]));
    const { changed } = await change(app({}), app({ labels })).diff();
    expect([changed.length, changed.at(-1)]).toEqual([21, "10 more settings: … > …"]);
  });

  test.each<[string, (value: string) => Files]>([
    ["a variable", (value) => app({ environment: { user: value, DB_PASSWORD: value } })],
    ["an argument", (value) => app({ command: ["serve", "-p", value] })],
    ["a .env", (value) => ({ ...app({ environment: ["K=${K}"] }), ".env": `K=${value}\n` })],
    [
      "a .env's stray line",
      (value) => ({ ...app({ environment: ["K=${K}"] }), ".env": `K=a\n${value}==\n` }),
    ],
    ["a Dockerfile", (value) => ({ ...built, Dockerfile: `FROM a:1\nENV K ${value}\n` })],
    [
      "a Secret",
      (image) =>
        pod({}, { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, data: { image } }),
    ],
  ])("without the value of %s", async (_, files) => {
    const { root } = change(files("first-hunter"), files("other-hunter"));
    for (const format of ["text", "markdown", "json"]) {
      const { stdout } = await sandpact(root, ["diff", "--base", "main", "--format", format]);
      expect(stdout).not.toMatch(/hunter|No envelope or setting changed/);
    }
  });
});

describe("a file that cannot be read", () => {
  const large = (spec: object) => ({
    "pod.yaml": `${pod(spec)["pod.yaml"]}# ${"x".repeat(1_100_000)}\n`,
  });
  const broken = (value: string) => ({
    "compose.yaml": `services:\n  app: { image: a, token: ghp_${value.repeat(30)}\n`,
  });
  const withPart = (text: string) => ({
    "compose.yaml": "include: [part.yml]\n",
    "part.yml": text,
  });

  test.each<[string, Files, Files]>([
    ["for its size", large({}), large({ hostPID: true })],
    ["and differs only in what is masked", broken("a"), broken("b")],
    ["as a part of another", withPart("services: {"), withPart("services: { a:")],
  ])("%s fails once it is edited", async (_, before, after) => {
    const pr = new PullRequest(before).write({ "notes.txt": "words" });
    expect(await pr.diff()).toMatchObject(QUIET);
    const { errors, changed } = await pr.write(after).diff();
    expect({ errors, isListed: changed.length > 0 }).toEqual({
      errors: ["audit-unreadable"],
      isListed: true,
    });
  });
});

test.each(["\u0085", "\u2028", "\u2029"])("a comment hides no setting behind %j", async (mark) => {
  const pr = new PullRequest(app({}), pod({})).write({
    "compose.yaml": `${app({})["compose.yaml"]}# note${mark}    privileged: true\n`,
    "pod.yaml": `${pod({})["pod.yaml"]}# note${mark}  hostPID: true\n`,
  });
  expect((await pr.diff()).errors).toEqual(["audit-unreadable", "audit-unreadable"]);
});

test("a file that moves is compared with the old one, and judged as new", async () => {
  const pr = new PullRequest(app({ read_only: true, mem_limit: "1g" })).remove("compose.yaml");
  const moved = (service: object) => pr.write(compose({ app: service }, "x/compose.yml")).diff();
  expect(await moved({ read_only: true, mem_limit: "1g" })).toMatchObject({
    ...QUIET,
    changed: ["file: compose.yaml > x/compose.yml"],
  });
  expect((await moved({})).widened).toEqual([
    "null limit:memoryMb",
    "null protection:read-only-root",
  ]);

  const old = new PullRequest(app({ pid: "host" })).move("compose.yaml", "x/compose.yaml");
  expect((await old.diff()).errors).toEqual(["audit-host-namespace"]);
});

describe("an attribute that rewrites a file on checkout", () => {
  const checkedOut = async (attribute: string, text: string) => {
    const pr = new PullRequest(app({})).write({ "compose.yaml": text }).commit();
    pr.write({ ".gitattributes": `compose.yaml ${attribute}\n` }).remove("compose.yaml");
    pr.git("checkout", "--", "compose.yaml");
    return sandpact(pr.root, ["diff", "--base", "main"]);
  };
  const HIDING = 'services: { app: { image: a, x-a: "$Id:","privileged":true,"x-b":"$" } }\n';

  test.each(["ident", "working-tree-encoding=IBM037"])("hides nothing: %s", async (attribute) => {
    expect(await checkedOut(attribute, HIDING)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(".gitattributes"),
    });
  });

  test.each(["ident", "working-tree-encoding=UTF-16"])("has honest uses: %s", async (attribute) => {
    const text = "# $Id$\nservices: { app: { image: a } }\n";
    expect((await checkedOut(attribute, text)).code).toBe(0);
  });
});

describe("a grant stays whole", () => {
  const policy = (...grants: string[]) => ({
    "sandpact.yaml": stringify({ policy: { grants: ["root", "cap:*", "egress:*", ...grants] } }),
  });
  const devices = (...paths: string[]) => app({ devices: paths });

  test.each(["/srv/a, b", "/srv/a, root", "/srv/x "])("with the path %j", async (path) => {
    const pr = new PullRequest(policy(), app({})).write(app({ volumes: [`${path}:/x`] }));
    expect((await pr.diff()).widened).toEqual([`null mount:rw:${path.trim()} unapproved`]);
  });

  test("and a mount of / is refused with the socket that it holds", async () => {
    expect((await change(app({}), app({ volumes: ["/:/host"] })).diff()).widened).toEqual([
      "null mount:rw:/ unapproved",
      "null host:engine-socket unapproved",
    ]);
  });

  test("so a second device fails a policy that the first was older than", async () => {
    const pr = new PullRequest(policy(), devices("/dev/fuse")).write(
      devices("/dev/fuse", "/dev/sda"),
    );
    const { errors, report } = await pr.diff();
    expect(errors).toEqual(["audit-policy"]);
    expect(report.widened).toMatchObject([
      { grant: "host:device", value: "/dev/sda", approved: false },
    ]);
  });

  test.each([
    policy("host:device"),
    {
      "sandpact.yaml": `${policy()["sandpact.yaml"]}waivers: [{ rule: audit-policy, file: compose.yaml, subject: "host:device", reason: Agreed. }]\n`,
    },
  ])("and a policy or a waiver that names no value covers each: %#", async (config) => {
    const pr = new PullRequest(config, devices("/dev/fuse")).write(
      devices("/dev/fuse", "/dev/sda"),
    );
    expect(await pr.diff()).toMatchObject({ code: 0, widened: ["null host:device"] });
  });
});

test("a dev container that drifts is judged as a file where the drift rule is off", async () => {
  const path = "templates/dev/devcontainer.json";
  const pr = new PullRequest(templateFiles("dev", { runtime: "devcontainer" }), {
    "sandpact.yaml": "rules: { devcontainer-drift: 'off' }",
    ...devcontainer({ runArgs: CLOSED }, path),
  });
  expect(await pr.diff()).toMatchObject(QUIET);
  pr.write(devcontainer({ runArgs: CLOSED, mounts: ["type=bind,src=/etc,dst=/e"] }, path));
  expect((await pr.diff()).errors).toContain("audit-mount");
});

describe("a template is not called unchanged", () => {
  test("when it loses a command line, whose secret is not shown", async () => {
    const before = templateFiles("t", { env: { ARGS: "--token hunter-two" } });
    const { changed } = await change(before, templateFiles("t")).diff();
    expect(changed).toEqual([expect.stringMatching(/^env.ARGS: --token •+ > null$/)]);
  });

  test("when a mount inside a writable one becomes writable", async () => {
    const mounting = (readOnlyMounts: string[], ...more: string[]) =>
      templateFiles("t", {
        runtime: "docker",
        trustEnvelope: {
          allowHostMounts: true,
          readOnlyMounts,
          writableMounts: ["/data", ...more],
        },
      });
    const { changed } = await change(mounting(["/data/x"]), mounting([], "/data/x")).diff();
    expect(changed).toEqual(["mode of the mount on /data/x: ro > rw"]);
  });

  test("when its allowlist grows beside an accepted gap", async () => {
    const acceptedGaps = [{ field: "egress", reason: "The test accepts this gap." }];
    const reaching = (...hosts: string[]) =>
      templateFiles("t", { trustEnvelope: { ...egressTo(...hosts), acceptedGaps } });
    const pr = new PullRequest(reaching("a.test"), gateFile("t", ["gap:egress", "egress:*"]));
    const { changed } = await pr.write(reaching("a.test", "b.test")).diff();
    expect(changed).toEqual([expect.stringContaining("egress:b.test")]);
  });

  test("when the base's could not be read", async () => {
    const after = templateFiles("t", { baseImage: { source: "other" } });
    const { changed } = await change(templateFiles("t", { status: "actve" }), after).diff();
    expect(changed).toEqual(["contents that cannot be compared: … > …"]);
  });
});
