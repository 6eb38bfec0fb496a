// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the formats' own variables
import { feature } from "../support/devcontainer.js";

/** Laid over a project: maps merge, lists add up, and null removes. */
export interface Patch {
  readonly config?: object;
  /** Of the main compose service. */
  readonly service?: object;
  /** Of the compose file's top level. */
  readonly top?: object;
  readonly files?: Readonly<Record<string, string>>;
}

export interface Edit {
  /** A dev container that the CLI starts itself, one on compose, or a compose file alone. */
  readonly on: readonly ("single" | "composed" | "compose")[];
  readonly from?: Patch;
  readonly to: Patch;
  /** The widening that it is known to be. */
  readonly gains?: string;
}

type Change = [to: Patch, gains?: string, from?: Patch];

const edits = (on: Edit["on"], changes: Change[]): Edit[] =>
  changes.map(([to, gains, from]) => ({ on, to, gains, from }));
const words = (text: string) => text.trim().split(/\s+/);
const flags = (text: string): Patch => ({ config: { runArgs: words(text) } });
const config = (values: object, files = {}): Patch => ({ config: values, files });
const service = (values: object, files = {}, top = {}): Patch => ({ service: values, files, top });
const ownNetwork = (values: object, top = {}) =>
  service({ network_mode: null, ...values }, {}, top);
const resources = (values: object) => service({ deploy: { resources: values } });

/** One patch, with two texts of a file. */
function inFile(patch: Patch, name: string, from: string, to: string, gains?: string): Change {
  const holding = (text: string) => ({ ...patch, files: { ...patch.files, [name]: text } });
  return [holding(to), gains, holding(from)];
}

const RUN_ARGS = edits(
  ["single"],
  [
    [flags("--privileged"), "host:privileged"],
    [flags("--use-api-socket"), "host:engine-socket"],
    [flags("--cap-add=BPF"), "cap:BPF"],
    [flags("--cap-drop=KILL"), "cap:CHOWN", flags("--cap-drop=CHOWN")],
    [
      flags("--security-opt=label=disable --security-opt=apparmor=unconfined"),
      "host:unconfined",
      flags("--security-opt=label=disable"),
    ],
    [{}, "protection:no-new-privileges", flags("--security-opt=no-new-privileges")],
    [flags("--read-only --read-only=false"), "protection:read-only-root", flags("--read-only")],
    [flags("--runtime=runc"), "protection:gvisor", flags("--runtime=runsc")],
    [{}, "protection:kata", flags("--runtime=kata")],
    [flags("--net=host"), "host:network"],
    [flags("--network=bridge"), "egress:*", flags("--network=none")],
    [flags("--add-host=pc.test:host-gateway")],
    [flags("--publish=81:81"), "ingress:81", flags("--publish=127.0.0.1:81:81")],
    [flags("--publish-all"), "unresolved:--publish-all"],
    ...words("pid ipc userns").map((name): Change => [flags(`--${name}=host`), `host:${name}`]),
    ...words("uts cgroupns").map(
      (name): Change => [flags(`--${name}=host`), `unresolved:${name}:host`],
    ),
    [flags("--device=/dev/fuse --device=/dev/sda"), "host:device", flags("--device=/dev/fuse")],
    [flags("--device=/dev/sda:rw"), "host:device", flags("--device=/dev/sda:r")],
    [config({ runArgs: ["--device-cgroup-rule=b *:* rwm"] }), "host:device", flags("--gpus=1")],
    [flags("--gpus=all"), "host:device", flags("--gpus=1")],
    [flags("--volume=/srv:/srv"), "mount:rw:/srv", flags("--volume=/srv:/srv:ro")],
    [flags("--mount=type=bind,src=/srv,dst=/srv"), "mount:rw:/srv"],
    [flags("--volume=/srv:/a"), "mount:rw:/srv", flags("--volume=/srv:/a --tmpfs=/a")],
    [flags("--volumes-from=db"), "unresolved:volumes-from:db"],
    [flags("--env=GH_TOKEN"), "secret:GH_TOKEN"],
    [flags("--user=0"), undefined, flags("--user=1000")],
    [flags("--cpus=2"), "limit:cpu", flags("--cpus=1")],
    [flags("--memory=2g"), "limit:memoryMb", flags("--memory=1g")],
    [{}, "limit:maxProcesses", flags("--pids-limit=9")],
    [flags("--novel"), "unresolved:--novel"],
    inFile(flags("--env-file=a.env"), "a.env", "A=1", "A=1\nGH_TOKEN", "secret:GH_TOKEN"),
    inFile(
      flags("--security-opt=seccomp=a.json"),
      "a.json",
      '{"defaultAction":"SCMP_ACT_ERRNO"}',
      '{"defaultAction":"SCMP_ACT_ALLOW"}',
    ),
    [config({ appPort: "81:81" }), "ingress:81", config({ appPort: 81 })],
    [config({ workspaceMount: "type=bind,src=/srv,dst=/w" }), "mount:rw:/srv"],
    [config({ image: "other" })],
    [config({ dockerFile: "Dockerfile" })],
    ...[
      [".devcontainer/Own", "FROM a\n", "FROM a\nRUN id\n"],
      [".devcontainer/Own.dockerignore", ".env\n", "\n"],
      [".dockerignore", ".env\n", "\n"],
    ].map(([name = "", from = "", to = ""]) =>
      inFile(
        config(
          { dockerFile: null, build: { dockerfile: "Own", context: ".." } },
          { ".devcontainer/Own": "FROM a\n" },
        ),
        name,
        from,
        to,
      ),
    ),
  ],
);

const LOCAL = config({ features: { "./own": {} } }, feature(".devcontainer/own", {}));

const PROPERTIES = edits(
  ["single", "composed"],
  [
    [config({ privileged: true }), "host:privileged"],
    [config({ capAdd: ["BPF"] }), "cap:BPF"],
    [config({ securityOpt: ["systempaths=unconfined"] }), "host:unconfined"],
    [config({ mounts: [{ type: "bind", source: "/srv", target: "/srv" }] }), "mount:rw:/srv"],
    [config({ containerEnv: { A: "${localEnv:GH_TOKEN}" } }), "secret:GH_TOKEN"],
    [config({ remoteEnv: { A: "${localEnv:GH_TOKEN}" } }), "secret:GH_TOKEN"],
    [config({ secrets: { GH_TOKEN: {} } }), "secret:GH_TOKEN"],
    [config({ forwardPorts: [81] }), "ingress:81"],
    [config({ hostRequirements: { gpu: true } }), "host:device"],
    [config({ containerUser: "root" }), undefined, config({ containerUser: "dev" })],
    [config({ remoteUser: "root" }), "root", config({ containerUser: "dev", remoteUser: "dev" })],
    [
      config({ initializeCommand: "id; true" }),
      "host:command",
      config({ initializeCommand: "id" }),
    ],
    [
      config({ initializeCommand: { a: "id", b: ["true"] } }),
      "host:command",
      config({ initializeCommand: { a: "id" } }),
    ],
    inFile(config({ initializeCommand: "sh tools/a.sh" }), "tools/a.sh", "true\n", "id\n"),
    ...words("onCreate updateContent postCreate postStart postAttach").map(
      (stage): Change => [
        config({ [`${stage}Command`]: "use ${localEnv:GH_TOKEN}" }),
        "secret:GH_TOKEN",
      ],
    ),
    [
      config({ features: { "ghcr.io/devcontainers/features/docker-in-docker:2": {} } }),
      "host:privileged",
    ],
    [config({ features: { "registry.test/a/b:1": {} } }), "unresolved:registry.test/a/b:1"],
    [{ ...LOCAL, files: feature(".devcontainer/own", { capAdd: ["BPF"] }) }, "cap:BPF", LOCAL],
    inFile(LOCAL, ".devcontainer/own/install.sh", "true\n", "id\n"),
    inFile(
      LOCAL,
      ".devcontainer/devcontainer-lock.json",
      '{"features":{}}',
      '{"features":{"a":{}}}',
    ),
  ],
);

const DOT_ENV = ".devcontainer/.env";
const DATA = service({ volumes: ["${DATA:-./data}:/data"] });
const BASE = ".devcontainer/base.yml";
const inOwnFile = (keys: string) => `services: { other: { image: a, ${keys} } }\n`;

const SERVICES = edits(
  ["composed", "compose"],
  [
    [service({ privileged: true }), "host:privileged"],
    [service({ use_api_socket: true }), "host:engine-socket"],
    [service({ cap_add: ["BPF"] }), "cap:BPF"],
    [{}, "cap:CHOWN", service({ cap_drop: ["ALL"] })],
    [
      service({ security_opt: ["apparmor:unconfined", "label:disable"] }),
      "host:unconfined",
      service({ security_opt: ["label:disable"] }),
    ],
    [
      service({ security_opt: ["no-new-privileges:false"] }),
      "protection:no-new-privileges",
      service({ security_opt: ["no-new-privileges:true"] }),
    ],
    [{}, "protection:read-only-root", service({ read_only: true })],
    [{}, "protection:gvisor", service({ runtime: "runsc" })],
    [service({ pid: "host" }), "host:pid"],
    [service({ ipc: "host" }), "host:ipc"],
    [service({ userns_mode: "host" }), "host:userns"],
    [service({ uts: "host" }), "unresolved:uts:host"],
    [service({ cgroup: "host" }), "unresolved:cgroupns:host"],
    [service({ user: "0" }), undefined, service({ user: "1000" })],
    [service({ tmpfs: ["/a"] })],
    [service({ cpus: 2 }), "limit:cpu", service({ cpus: 1 })],
    [service({ mem_limit: "2g" }), "limit:memoryMb", service({ mem_limit: "1g" })],
    [{}, "limit:maxProcesses", service({ pids_limit: 9 })],
    [{}, "limit:cpu", resources({ limits: { cpus: "1" } })],
    [{}, "limit:memoryMb", resources({ limits: { memory: "1g" } })],
    [{}, "limit:maxProcesses", resources({ limits: { pids: 9 } })],
    [resources({ reservations: { devices: [{ capabilities: ["gpu"] }] } }), "host:device"],
    [
      service({ devices: ["/dev/fuse", "/dev/sda"] }),
      "host:device",
      service({ devices: ["/dev/fuse"] }),
    ],
    [
      service({ device_cgroup_rules: ["b *:* rwm"] }),
      "host:device",
      service({ device_cgroup_rules: ["c 1:3 r"] }),
    ],
    [service({ gpus: "all" }), "host:device", service({ gpus: [{ count: 1 }] })],
    [service({ provider: { type: "b" } }), "host:command", service({ provider: { type: "a" } })],
    [service({ post_start: [{ command: "id", privileged: true }] }), "host:privileged"],
    [
      service({ privileged: true }),
      "host:privileged",
      service({ pre_stop: [{ command: "id", privileged: true }] }),
    ],
    ...[
      { command: "$GH_TOKEN" },
      { entrypoint: "$GH_TOKEN" },
      { healthcheck: { test: "$GH_TOKEN" } },
      { environment: ["A=$GH_TOKEN"] },
    ].map((values): Change => [service(values), "secret:GH_TOKEN"]),
    [service({ image: "other" })],
    [service({ build: { context: "/srv" } }), "mount:ro:/srv"],
    [service({ volumes: ["/srv:/srv"] }), "mount:rw:/srv", service({ volumes: ["/srv:/srv:ro"] })],
    [
      service(
        { volumes: ["v:/v"] },
        {},
        { volumes: { v: { driver_opts: { o: "bind", device: "/srv" } } } },
      ),
      "mount:rw:/srv",
    ],
    [service({ volumes_from: ["container:a"] }), "unresolved:volumes-from:container:a"],
    [service({ secrets: ["a"] }, {}, { secrets: { a: { file: "/srv" } } }), "mount:ro:/srv"],
    [service({ configs: ["a"] }, {}, { configs: { a: { file: "/srv" } } }), "mount:ro:/srv"],
    [service({ extra_hosts: ["pc.test:host-gateway"] })],
    [service({ network_mode: "host", networks: null }), "host:network"],
    [
      ownNetwork({ networks: ["a"] }, { networks: { a: {} } }),
      undefined,
      ownNetwork({ networks: ["a"] }, { networks: { a: { internal: true } } }),
    ],
    [ownNetwork({ ports: ["81:81"] }), "ingress:81", ownNetwork({ ports: ["127.0.0.1:81:81"] })],
    [service({ novel: 1 }), "unresolved:novel:1"],
    [{ ...DATA, files: { [DOT_ENV]: "DATA=/srv" } }, "mount:rw:/srv", DATA],
    inFile(DATA, DOT_ENV, "DATA=./a", "TOP=/srv\nDATA=${TOP}", "mount:rw:/srv"),
    inFile(
      ownNetwork({ ports: ["${BIND}:81:81"] }),
      DOT_ENV,
      "BIND=127.0.0.1",
      "BIND=0.0.0.0",
      "ingress:81",
    ),
    inFile(service({ mem_limit: "${SIZE}" }), DOT_ENV, "SIZE=1g", "SIZE=9g"),
    inFile(
      service({ env_file: ["a.env"] }),
      ".devcontainer/a.env",
      "A=1",
      "A=1\nGH_TOKEN",
      "secret:GH_TOKEN",
    ),
    inFile(
      service({ security_opt: ["seccomp:a.json"] }),
      ".devcontainer/a.json",
      "{}",
      '{"syscalls":[]}',
    ),
    inFile(
      service({ extends: { file: "base.yml", service: "other" } }),
      BASE,
      inOwnFile(""),
      inOwnFile("pid: host"),
      "host:pid",
    ),
    inFile(
      { top: { include: ["base.yml"] } },
      BASE,
      inOwnFile(""),
      inOwnFile("pid: host"),
      "host:pid",
    ),
    inFile(
      {
        top: { include: [{ path: "base.yml", env_file: "a.env" }] },
        files: { [BASE]: inOwnFile("pid: $P") },
      },
      ".devcontainer/a.env",
      "P=",
      "P=host",
      "host:pid",
    ),
    [
      { files: { ".devcontainer/docker-compose.override.yml": inOwnFile("pid: host") } },
      "host:pid",
    ],
  ],
);

const HIDDEN_SIDECAR = {
  top: { services: { other: { image: "a", pid: "host", profiles: ["a"] } } },
};
const withSidecar = (patch: Patch) => ({ ...HIDDEN_SIDECAR, ...patch });

const PROJECTS = [
  ...edits(
    ["composed"],
    [
      [
        config(
          { dockerComposeFile: ["docker-compose.yml", "base.yml"] },
          { [BASE]: inOwnFile("pid: host") },
        ),
        "host:pid",
      ],
      [withSidecar(config({ runServices: ["other"] })), undefined, HIDDEN_SIDECAR],
      [withSidecar(config({ service: "other" })), undefined, HIDDEN_SIDECAR],
      [withSidecar(service({ depends_on: ["other"] })), undefined, HIDDEN_SIDECAR],
      [withSidecar(service({ links: ["other"] })), undefined, HIDDEN_SIDECAR],
      inFile(HIDDEN_SIDECAR, DOT_ENV, "COMPOSE_PROFILES=b", "COMPOSE_PROFILES=a"),
    ],
  ),
  ...edits(
    ["compose"],
    [
      [service({ profiles: ["a"] })],
      inFile(
        { files: { [BASE]: inOwnFile("pid: host") } },
        DOT_ENV,
        "A=1",
        "COMPOSE_FILE=docker-compose.yml:base.yml",
        "host:pid",
      ),
    ],
  ),
];

/** The settings that grant something. */
export const EDITS: readonly Edit[] = [...RUN_ARGS, ...PROPERTIES, ...SERVICES, ...PROJECTS];

/** For a flag or a key that the readers take to grant nothing. */
export const harmlessFlag = (name: string): Edit => ({ on: ["single"], to: flags(`--${name}=7`) });
export const harmlessKey = (name: string): Edit => ({
  on: ["composed", "compose"],
  to: service({ [name]: "7" }),
});

/** Files that the real tools are thought not to read. */
export const BESIDE_THE_POINT: readonly Edit[] = [
  ...edits(["composed"], [inFile(DATA, ".env", "DATA=./a", "DATA=/srv")]),
  ...edits(
    ["compose"],
    [inFile(DATA, DOT_ENV, "DATA=./a", "# A note\r\nexport DATA=./a # kept\r\n")],
  ),
  ...edits(["compose"], [inFile(DATA, `${DOT_ENV}.local`, "DATA=./a", "DATA=/srv")]),
  ...edits(["single"], [inFile({}, DOT_ENV, "DATA=./a", "DATA=/srv")]),
];
