// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the formats' own variables
import { describe, expect, it } from "vitest";
import { formatGrant, grantValue } from "../../src/envelope/grant.js";
import { composeFormat } from "../../src/native/compose/index.js";
import { devcontainerFormat } from "../../src/native/devcontainer/index.js";
import { firstSandbox, readIn, repositoryWith } from "../support/container-files.js";

/** A service's keys as text, a dev container's runArgs as a list, or its properties. */
type Settings = string | string[] | object;

function sandboxWith(settings: Settings) {
  const config = Array.isArray(settings) ? { runArgs: settings } : settings;
  const [format, name, text] =
    typeof config === "string"
      ? [composeFormat, "compose.yaml", `services: { app: { ${config} } }`]
      : [devcontainerFormat, ".devcontainer.json", JSON.stringify({ image: "a", ...config })];
  return firstSandbox(readIn(repositoryWith({ [name]: text }), format, name));
}

function valuesOf(settings: Settings, name: string) {
  const grants = sandboxWith(settings).granted.filter(({ grant }) => formatGrant(grant) === name);
  return grants.map(({ grant }) => grantValue(grant));
}

describe("a grant has one value, however it is spelt", () => {
  it.each<[string, (string | undefined)[], ...Settings[]]>([
    [
      "host:device",
      ["/dev/fuse"],
      ["--device=/dev/fuse"],
      ["--device", "/dev//fuse:/dev/inside:mwr"],
      "devices: ['/dev/fuse:/dev/fuse']",
      "devices: [{ source: /dev/fuse, target: /dev/a }]",
    ],
    [
      "host:device",
      ["/dev/sda:rw"],
      ["--device=/dev/sda:wr"],
      "devices: [{ source: /dev/sda, permissions: rw }]",
    ],
    [
      "host:device",
      ["/dev/kvm", "${D}"],
      ["--device=${localEnv:D:/dev/kvm}"],
      "devices: ['${D-/dev/kvm}']",
    ],
    ["host:device", ["a.example/gpu=0:1"], ["--device=a.example/gpu=0:1"]],
    [
      "host:device",
      ["b 8:* rm"],
      ["--device-cgroup-rule=b  8:* mr"],
      "device_cgroup_rules: ['b 8:* rm']",
    ],
    [
      "host:device",
      ["gpu:all"],
      ["--gpus", "all"],
      ["--gpus=count=-1,driver=nvidia"],
      { hostRequirements: { gpu: "optional" } },
      "gpus: all",
      "deploy: { resources: { reservations: { devices: [{ capabilities: [gpu] }] } } }",
    ],
    [
      "host:device",
      ["gpu:device=0,capabilities=video", "gpu:device=2,capabilities=video"],
      ['--gpus="device=0,2",capabilities=video'],
      "gpus: [{ capabilities: [gpu, video], device_ids: ['0', '2'] }]",
    ],
    ["host:device", ["runtime=nvidia"], ["--runtime=nvidia"], "runtime: nvidia"],
    [
      "host:unconfined",
      ["seccomp=unconfined"],
      ["--security-opt", "seccomp:unconfined"],
      { features: { "ghcr.io/devcontainers/features/go:1": {} } },
      "security_opt: [seccomp=unconfined]",
    ],
    [
      "host:unconfined",
      ["label=disable"],
      { securityOpt: ["disable"] },
      "security_opt: ['label:disable']",
    ],
    ["host:unconfined", ["label=type:spc_t"], ["--security-opt=label:type:spc_t"]],
    ["host:unconfined", ["unmask=/proc/A", "unmask=/sys"], ["--security-opt=unmask=/proc/A:/sys"]],
    [
      "host:command",
      ["mkdir -p .cache"],
      { initializeCommand: " mkdir  -p .cache" },
      { initializeCommand: ["mkdir", "-p", ".cache"] },
      { initializeCommand: { any: "mkdir -p .cache", none: "" } },
    ],
    [
      "host:command",
      ["echo '$(id)'", "'A=1' b"],
      { initializeCommand: { a: ["echo", "$(id)"], b: ["A=1", "b"] } },
    ],
    [
      "host:command",
      ["login --password •••••••"],
      { initializeCommand: ["login", "--password", "hunter2"] },
    ],
    ["host:command", ["own --a=1 --b=2"], "provider: { options: { b: 2, a: [1] }, type: own }"],
    [
      "host:privileged",
      ["post_start: ip link"],
      "post_start: [{ command: [ip, link], privileged: true }]",
    ],
    [
      "ingress:80",
      ["loopback"],
      ["-p", "127.0.0.1:${localEnv:PORT:81}:80"],
      { appPort: 80 },
      { forwardPorts: ["db:80"] },
      "ports: ['[::1]::80']",
      "ports: [{ target: 80, host_ip: '::1' }]",
    ],
    [
      "ingress:80",
      ["10.0.0.5"],
      ["-p10.0.0.5::80/udp"],
      "ports: [{ target: 80, host_ip: 10.0.0.5 }]",
    ],
    [
      "ingress:80",
      ["loopback", "${BIND}"],
      "ports: ['${BIND:-127.0.0.1}:80:80']",
      "ports: [{ target: 80, host_ip: '${BIND:-127.0.0.1}' }]",
    ],
    [
      "ingress:80",
      [undefined],
      { appPort: "80:80" },
      ["-p", "0.0.0.0:80:80"],
      "ports: ['[::]:80:80']",
      "ports: [80]",
    ],
  ])("%s with %j", (grant, values, ...spellings) => {
    for (const each of spellings)
      expect(valuesOf(each, grant), JSON.stringify(each)).toEqual(values);
  });
});

it.each<[Settings, string[]]>([
  [
    ["--runtime=runsc", "--read-only"],
    ["gvisor", "read-only-root"],
  ],
  [["--runtime=runsc", "--runtime", "io.containerd.kata.v2"], ["kata"]],
  [["--runtime=runsc", "--runtime=runc"], []],
  [["--read-only", "--read-only=false"], []],
  [["--read-only=false", "--read-only"], ["read-only-root"]],
  [
    ["--security-opt=no-new-privileges=false", "--security-opt=no-new-privileges"],
    ["no-new-privileges"],
  ],
  [["--security-opt=no-new-privileges", "--security-opt=no-new-privileges:false"], []],
  [{ runArgs: ["--security-opt=no-new-privileges"], securityOpt: ["no-new-privileges=0"] }, []],
  [["${localEnv:FLAG:--read-only}", "--runtime=${localEnv:RUNTIME:runsc}"], []],
  [
    "runtime: kata-qemu, read_only: true, security_opt: ['no-new-privileges:true']",
    ["kata", "no-new-privileges", "read-only-root"],
  ],
  [
    "runtime: '${R:-runsc}', read_only: '${RO:-true}', security_opt: ['no-new-privileges:${N:-true}']",
    [],
  ],
  ["read_only: false", []],
])("%j protects with %j", (settings, names) => {
  expect(
    sandboxWith(settings)
      .protections?.map(({ name }) => name)
      .sort(),
  ).toEqual(names);
});
