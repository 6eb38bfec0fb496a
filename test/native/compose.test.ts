// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the format's own variables
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readDocument } from "../../src/document/read.js";
import { composeFormat } from "../../src/native/compose/index.js";
import { DiskTree } from "../../src/source/disk.js";
import {
  allGrants,
  askedFor,
  firstSandbox,
  readIn,
  repositoryWith,
  sourcesOf,
} from "../support/container-files.js";
import type { Files } from "../support/files.js";

const read = (text: string, files: Files = {}) =>
  readIn(repositoryWith({ "compose.yaml": text, ...files }), composeFormat, "compose.yaml");
const app = (keys: string, others = "") => `services: { app: { ${keys} }, ${others} }\n`;
const words = (text: string) => text.split(" ").filter(Boolean);

describe("a service", () => {
  it.each([
    ["image: a, restart: always, x-own: 1, privileged: false", ""],
    ["privileged: yes", "host:privileged"],
    ["privileged: '${P:-true}'", "host:privileged unresolved:${P}"],
    ["privileged: $P", "unresolved:${P}"],
    ["post_start: [{ command: a, privileged: true }]", "host:privileged"],
    [
      "cap_add: [CAP_NET_ADMIN], security_opt: ['seccomp:unconfined']",
      "cap:NET_ADMIN host:unconfined",
    ],
    ["pid: host, ipc: host, userns_mode: host", "host:ipc host:pid host:userns"],
    ["network_mode: host", "egress:* host:network"],
    ["network_mode: 'service:app'", "egress:* unresolved:network:service:app"],
    ["devices: ['/dev/kvm']", "host:device"],
    ["deploy: { resources: { reservations: { devices: [{ count: 1 }] } } }", "host:device"],
    ["use_api_socket: true", "host:engine-socket"],
    ["provider: { type: own }", "host:command"],
    ["user: '0:0'", "root"],
    [
      "volumes: ['./a:/a:ro', '~/.ssh:/s', '$HOME/b:/b', 'data:/d', /e]",
      "mount:ro:./a mount:rw:~/.ssh mount:rw:~/b",
    ],
    ["volumes: [{ type: bind, source: .., target: /a, read_only: true }]", "mount:ro:.."],
    [
      "volumes: ['${S:-${T:-/run/docker.sock}}:/s']",
      "host:engine-socket mount:rw:/run/docker.sock unresolved:${S} unresolved:${T}",
    ],
    ["volumes: ['${DATA:?give it}:/d']", "unresolved:mount:rw:${DATA}"],
    ["volumes: ['C:\\data:/d:ro']", "unresolved:mount:ro:C:\\data"],
    ["volumes_from: ['container:db']", "unresolved:volumes-from:container:db"],
    [
      "ports: ['${PORT:-81}:80', 22, '[::1]:1:2', { target: 3, published: 4 }]",
      "ingress:2 ingress:22 ingress:3 ingress:80",
    ],
    ["ports: ['${PORT}']", "unresolved:ingress:${PORT}"],
    [
      "environment: [GH_TOKEN, TZ, 'A=${NPM_TOKEN:-}', 'B=$$C_TOKEN', DB_PASSWORD=fake]",
      "secret:GH_TOKEN secret:NPM_TOKEN",
    ],
    ["environment: { GH_TOKEN: , API_KEY: $MINE }", "secret:API_KEY secret:GH_TOKEN"],
    ["command: [login, $A_TOKEN]", "secret:A_TOKEN"],
    ["env_file: [a.env, { path: b.env }]", "unresolved:env_file:a.env unresolved:env_file:b.env"],
    ["extra_hosts: { pc.test: host-gateway }", "egress:pc.test:*"],
    [
      "build: { dockerfile_inline: FROM a, context: /srv, ssh: [default] }",
      "mount:ro:/srv unresolved:build.ssh:default",
    ],
    ["build: web", "unresolved:web/Dockerfile"],
    ["novel: 1", "unresolved:novel:1"],
    ["cap_add: { a: b }", "unresolved:cap_add"],
  ])("with %s grants %j", (keys, grants) => {
    expect(askedFor(firstSandbox(read(app(keys))))).toEqual(words(grants));
  });

  it.each([
    [
      "volumes: ['v:/v']",
      "volumes: { v: { driver_opts: { o: bind, device: /etc } } }",
      "mount:rw:/etc",
    ],
    ["secrets: [db-key]", "secrets: { db-key: { file: ./key } }", "mount:ro:./key secret:db_key"],
    ["secrets: [{ source: a }]", "secrets: { a: { environment: GH_TOKEN } }", "secret:GH_TOKEN"],
    ["configs: [a]", "configs: { a: { file: ~/.npmrc } }", "mount:ro:~/.npmrc"],
    ["networks: [a]", "networks: { a: { external: true, name: host } }", "egress:* host:network"],
    ["networks: [a]", "networks: { a: { external: true } }", "egress:* unresolved:network:a"],
  ])("with %s and %s grants %j", (keys, definitions, grants) => {
    expect(askedFor(firstSandbox(read(app(keys) + definitions)))).toEqual(words(grants));
  });

  it.each([
    ["image: a", true],
    ["network_mode: none", false],
    ["networks: [inner]", false],
    ["networks: { inner: , outer: }", true],
    ["network_mode: 'service:fenced'", false],
  ])("with %s has egress: %s", (keys, isOpen) => {
    const text = `${app(keys, "fenced: { networks: [inner] }")}networks: { inner: { internal: true }, outer: }`;
    expect(allGrants(firstSandbox(read(text))).includes("egress:*")).toBe(isOpen);
  });

  it("takes only the network and the volumes that it shares", () => {
    const db = "db: { ports: [5432], volumes: ['/a:/a'], privileged: true, volumes_from: [app] }";
    const file = read(app("network_mode: 'service:db', volumes_from: [db]", db));
    expect(askedFor(firstSandbox(file))).toEqual(["ingress:5432", "mount:rw:/a"]);
  });

  it.each([
    "cpus: 0.5, mem_limit: 1gb, pids_limit: 9",
    "deploy: { resources: { limits: { cpus: '0.5', memory: 1024M, pids: 9 } } }",
  ])("is limited by %s", (keys) => {
    expect(firstSandbox(read(app(keys))).limits).toEqual({
      cpu: 0.5,
      memoryMb: 1024,
      maxProcesses: 9,
    });
  });
});

describe("merging", () => {
  it("finds a capability that arrives through a merge key, at its own line", () => {
    const file = read(`x-a: &a\n  cap_add: [SYS_ADMIN]\n${app("<<: *a")}`);
    expect(sourcesOf(firstSandbox(file), "cap:SYS_ADMIN")).toEqual([
      "compose.yaml:2 through cap_add",
    ]);
  });

  it.each([
    ["cap_add: [BPF]", "cap_add: [SYSLOG]", "cap:BPF cap:SYSLOG"],
    ["cap_add: [BPF]", "cap_add: !override [SYSLOG]", "cap:SYSLOG"],
    ["cap_add: [BPF], pid: host", "cap_add: !reset [], pid: !reset null", ""],
    ["privileged: true", "privileged: false", ""],
    ["privileged: true", "privileged: null", "host:privileged"],
    ["volumes: ['/a:/x', '/b:/y']", "volumes: ['/c:/x:ro']", "mount:ro:/c mount:rw:/b"],
    [
      "environment: [A_TOKEN, B_TOKEN, C_TOKEN=x]",
      "environment: { A_TOKEN: fake, C_TOKEN: }",
      "secret:B_TOKEN secret:C_TOKEN",
    ],
    ["env_file: a", "env_file: b", "unresolved:env_file:a unresolved:env_file:b"],
  ])("%s under %s grants %j", (under, over, grants) => {
    const layered = read(app(under), { "compose.override.yaml": app(over) });
    const extended = read(app(`extends: base, ${over}`, `base: { ${under} }`));
    for (const file of [layered, extended])
      expect(askedFor(firstSandbox(file))).toEqual(words(grants));
  });

  it.each([
    app("extends: { file: sub/a.yml, service: app }"),
    "include: [sub/a.yml]",
    "include: [{ path: [sub/a.yml] }]",
  ])("starts the paths of %s at that file", (text) => {
    const file = read(text, { "sub/a.yml": app("volumes: ['./data:/d']") });
    expect(askedFor(firstSandbox(file))).toEqual(["mount:rw:./sub/data"]);
    expect(file.parts).toHaveLength(1);
  });

  it.each([
    [app("extends: b", "b: { extends: app, pid: host }"), "host:pid unresolved:extends"],
    [app("extends: { file: compose.yaml, service: app }"), "unresolved:extends"],
    [app("extends: absent"), "unresolved:service:absent"],
    [app("extends: { file: absent.yml, service: a }"), "unresolved:absent.yml"],
    ["include: [absent.yml]", "unresolved:absent.yml"],
    ["include: [loop.yml]", "host:ipc"],
    ["include: ['${F:-loop.yml}']", "host:ipc unresolved:${F:-loop.yml}"],
  ])("ends %j with %s", (text, grants) => {
    const file = read(text, {
      "loop.yml": `include: [compose.yaml, loop.yml]\n${app("ipc: host")}`,
    });
    expect(askedFor(firstSandbox(file))).toEqual(words(grants));
  });
});

describe("the file", () => {
  it.each(["services: [", "services: [a]", "- a", app("pid: !own host")])(
    "%j is a problem",
    (text) => {
      expect(read(text).problems).toHaveLength(1);
    },
  );

  it("with an endless row of services is a problem, and the first are still read", () => {
    const row = Array.from(
      { length: 5000 },
      (_, index) => `s${index}: { volumes_from: [s${index + 1}] }`,
    );
    const file = read(app("volumes_from: [s0]", row.join(",\n  ")));
    expect(file.problems).toMatchObject([
      { message: expect.stringContaining("more than 256 services") },
    ]);
    expect(askedFor(firstSandbox(file))).toEqual(["unresolved:volumes-from:s64"]);
  });

  it("is passed over when only its name is like a compose file's", () => {
    const root = repositoryWith({ "compose-ci.yml": "jobs: {}" });
    expect(
      composeFormat.read(join(root, "compose-ci.yml"), { tree: new DiskTree(root), root }),
    ).toBeUndefined();
  });

  it("has tags that no other YAML file may have", () => {
    const root = repositoryWith({ "template.yaml": "a: !reset []" });
    expect(readDocument(new DiskTree(root), join(root, "template.yaml")).problems).toHaveLength(1);
  });
});
