import { once } from "node:events";
import { createServer } from "node:net";
import { join, relative } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { CAPABILITIES } from "../../src/envelope/capabilities.js";
import { formatGrants } from "../../src/envelope/grant.js";
import { devcontainerFormat } from "../../src/native/devcontainer/index.js";
import { DiskTree } from "../../src/source/disk.js";
import { execute } from "../support/cli.js";
import {
  COMPOSE_LACK,
  DEVCONTAINER_LACK,
  docker,
  feature,
  offlineCli,
  unique,
} from "../support/devcontainer.js";
import { IMAGES } from "../support/engines.js";
import { type Files, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";

const HERE = `\${localWorkspaceFolder}`;
const SLOW = 180_000;
const image = IMAGES.debian;
const withArgs = (...runArgs: string[]) => ({ image, runArgs });

/** The grants and limits of a running container, from the engine and the kernel and not from our reader. */
function observed(id: string, root: string) {
  const [{ HostConfig: host, Config, Mounts }] = JSON.parse(docker("inspect", id));
  const mounts: { Type: string; Source: string; RW: boolean }[] = Mounts;
  const binds = mounts.filter(({ Type }) => Type === "bind");
  // `inspect` only repeats the capability flags, so what they add up to is asked of the kernel.
  const status = host.Privileged ? "" : docker("exec", id, "cat", "/proc/1/status");
  const mask = /CapBnd:\s*(\w+)/.exec(status)?.[1] ?? "0";
  const flags = {
    root: /^(?:root|0|)(?::|$)/.test(Config.User),
    "egress:*": host.NetworkMode !== "none",
    "host:privileged": host.Privileged,
    "host:network": host.NetworkMode === "host",
    "host:engine-socket": binds.some(({ Source }) => Source.endsWith("/docker.sock")),
    "host:unconfined":
      !host.Privileged && /unconfined|label.disable/.test(String(host.SecurityOpt)),
  };
  const grants = [
    ...Object.entries(flags).flatMap(([grant, isOn]) => (isOn ? grant : [])),
    ...CAPABILITIES.flatMap((name, bit) =>
      (BigInt(`0x${mask}`) >> BigInt(bit)) & 1n ? `cap:${name}` : [],
    ),
    ...binds.map(({ Source, RW }) =>
      `mount:${RW ? "rw" : "ro"}:./${relative(root, Source)}`.replace(/\/$/, ""),
    ),
    ...Object.keys(host.PortBindings ?? {}).map((port) => `ingress:${Number.parseInt(port, 10)}`),
    ...(Config.Env ?? []).flatMap(
      (entry: string) => /^(\w+)=of-the-host$/.exec(entry)?.[1]?.replace(/^/, "secret:") ?? [],
    ),
  ];
  const limits = {
    cpu: host.NanoCpus / 1e9 || host.CpuQuota / (host.CpuPeriod || 100_000) || undefined,
    memoryMb: host.Memory / 2 ** 20 || undefined,
    maxProcesses: host.PidsLimit > 0 ? host.PidsLimit : undefined,
  };
  return comparable(
    Config.Labels["com.docker.compose.service"],
    [...new Set(grants)].sort(),
    limits,
  );
}

/** Privilege stands for every capability, so they are not listed beside it. */
function comparable(name: string | undefined, grants: string[], limits: object) {
  const isPrivileged = grants.includes("host:privileged");
  return {
    name,
    limits,
    grants: grants.filter((grant) => !isPrivileged || !grant.startsWith("cap:")),
  };
}

async function compare(config: object, files: Files = {}) {
  const file = ".devcontainer/devcontainer.json";
  const root = folderWith({
    ...Object.fromEntries([..."abcdefg"].map((name) => [`${name}/file`, ""])),
    [file]: JSON.stringify({ updateRemoteUserUID: false, userEnvProbe: "none", ...config }),
    ...files,
  });
  const dummy = createServer().listen(join(root, "docker.sock"));
  await once(dummy, "listening");
  const name = `reading${unique()}`;
  const filters = [`test=${name}`, `com.docker.compose.project=${name}`];
  const started = () => [
    ...new Set(
      filters
        .flatMap((label) => docker("ps", "-aq", `--filter=label=${label}`).split("\n"))
        .filter(Boolean),
    ),
  ];
  onTestFinished(() => {
    dummy.close();
    for (const id of started()) {
      const used = docker("inspect", "--format={{.Config.Image}}", id);
      docker("rm", "--force", "--volumes", id);
      if (used !== image) docker("rmi", used);
    }
  });

  const { program } = offlineCli();
  const env = {
    DOCKER_HOST: process.env.DOCKER_HOST,
    COMPOSE_PROJECT_NAME: name,
    API_TOKEN: "of-the-host",
  };
  const up = await execute(
    program,
    ["up", `--workspace-folder=${root}`, `--id-label=test=${name}`],
    { env, cwd: root },
  );
  // An engine that lacks a capability itself creates a privileged container, but cannot start it.
  if (!up.stderr.includes("unable to apply caps")) expect(up.code, up.stderr).toBe(0);

  const native = devcontainerFormat.read(join(root, file), { tree: new DiskTree(root), root });
  const audited = native?.sandboxes.map(({ name, granted, limits }) =>
    comparable(name, formatGrants(granted.map(({ grant }) => grant)), limits),
  );
  const real = started().map((id) => observed(id, root));
  const byName = (a: { name?: string }, b: { name?: string }) =>
    String(a.name).localeCompare(String(b.name));
  expect(audited?.sort(byName)).toEqual(real.sort(byName));
}

describeUnless(
  DEVCONTAINER_LACK,
  "the audited grants equal those of a real `devcontainer up`",
  () => {
    it.each<[string, object, Files?]>([
      [
        "the defaults, and sizes that are only wishes",
        { image, hostRequirements: { cpus: 1, memory: "1gb" } },
      ],
      [
        "privileged by a local feature, despite privileged: false",
        { ...withArgs("--network=none"), privileged: false, features: { "./local": {} } },
        feature(".devcontainer/local", { privileged: true }),
      ],
      [
        "a local feature's capabilities, profile and mount",
        { image, features: { "./local": {} } },
        feature(".devcontainer/local", {
          capAdd: ["SYS_PTRACE"],
          securityOpt: ["seccomp=unconfined"],
          mounts: [{ type: "bind", source: `${HERE}/a`, target: "/a" }],
        }),
      ],
      ['privileged by the text "false"', { ...withArgs("--network=none"), privileged: "false" }],
      [
        "privileged taken back by a later flag",
        withArgs("--network=none", "--privileged", "--privileged=false"),
      ],
      [
        "capabilities in each spelling",
        {
          ...withArgs(
            "--cap-add",
            "net_admin",
            "--cap-add=CAP_SYS_NICE",
            "--cap-drop",
            "cap_chown",
            "--cap-drop=MKNOD",
          ),
          capAdd: ["IPC_LOCK"],
        },
      ],
      ["all dropped and one added", { ...withArgs("--cap-drop=all"), capAdd: ["KILL"] }],
      [
        "one both added and dropped",
        withArgs(
          "--cap-add=NET_RAW",
          "--cap-drop=NET_RAW",
          "--cap-add=SYS_NICE",
          "--cap-drop=SYS_NICE",
        ),
      ],
      [
        "mounts as text and as objects",
        {
          image,
          workspaceMount: `source=${HERE},target=/w,type=bind,readonly`,
          workspaceFolder: "/w",
          mounts: [
            `source=${HERE}/a,target=/a,type=bind`,
            `type=bind,src=${HERE}/b,dst=/b,ro=1`,
            `type=bind,src=${HERE}/c,destination=/c,readonly=false`,
            { type: "bind", source: `${HERE}/d`, target: "/d", readonly: true },
            { type: "bind,readonly", source: `${HERE}/e`, target: "/e" },
            `type=bind,src=${HERE}/f,dst=/same`,
            `type=bind,src=${HERE}/g,dst=/same,readonly`,
            "type=volume,target=/volume",
            "type=tmpfs,target=/scratch",
          ],
        },
      ],
      [
        "mounts in runArgs, and no workspace mount",
        {
          ...withArgs(
            ...[
              "-v",
              `${HERE}/a:/a`,
              `--volume=${HERE}/b:/b:ro`,
              `-v${HERE}/c:/c:rw`,
              "-v",
              "/anonymous",
            ],
            ...["--mount", `type=bind,"source=${HERE}/d",target=/d,readonly`, "--tmpfs=/scratch"],
          ),
          workspaceMount: "",
          workspaceFolder: "/",
        },
      ],
      [
        "a read-only dummy engine socket",
        { image, mounts: [`type=bind,src=${HERE}/docker.sock,dst=/s,readonly`] },
      ],
      ["no network, as another user", { ...withArgs("--net", "none"), containerUser: "1000" }],
      [
        "a user in runArgs over containerUser",
        { ...withArgs("--network=none", "-u", "0"), containerUser: "1000" },
      ],
      ["the host's network", withArgs("--network=host")],
      [
        "security options",
        { ...withArgs("--security-opt=no-new-privileges"), securityOpt: ["seccomp=unconfined"] },
      ],
      [
        "limits, where the last wins",
        withArgs("--cpus", "0.5", "-m", "1g", "--memory=64m", "--pids-limit=50"),
      ],
      [
        "a quota, and limits that are none",
        withArgs("--cpu-quota=25000", "--cpu-period=50000", "--memory=0", "--pids-limit=-1"),
      ],
      [
        "a secret of the host",
        { image, containerEnv: { API_TOKEN: `\${localEnv:API_TOKEN}`, TZ: `\${localEnv:TZ}` } },
      ],
      [
        "a Dockerfile's user",
        { build: { dockerfile: "Dockerfile" } },
        { ".devcontainer/Dockerfile": `FROM ${image}\nUSER 1000\n` },
      ],
    ])("%s", (_, config, files = {}) => compare(config, files), SLOW);
  },
);

describeUnless(COMPOSE_LACK, "the audited grants equal those of a real compose project", () => {
  const services = `version: "2.4"
x-base: &base { image: ${image}, network_mode: none, command: sleep 300 }
services:
  app:
    <<: *base
    cap_drop: [ALL]
    mem_limit: 64m
    volumes: ["..:/w:ro", "../a:/a", { type: bind, source: ../b, target: /b, read_only: true }]
  db:
    <<: *base
    user: "1000"
    cpus: 0.5
    security_opt: ["seccomp:unconfined"]
    volumes: ["../docker.sock:/s:ro"]
`;
  const layer = `version: "2.4"
services:
  app: { cap_add: [KILL], pids_limit: 60, volumes: ["../c:/a:ro"] }
`;
  it(
    "layers, a merge key, a sidecar, and what compose ignores",
    () =>
      compare(
        {
          dockerComposeFile: ["compose.yaml", "layer.yaml"],
          service: "app",
          workspaceFolder: "/w",
          capAdd: ["SYS_NICE"],
          runArgs: ["--privileged"],
          mounts: [`type=bind,source=${HERE}/d,target=/d,readonly`],
        },
        { ".devcontainer/compose.yaml": services, ".devcontainer/layer.yaml": layer },
      ),
    SLOW,
  );
});
