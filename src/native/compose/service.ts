import type { Node } from "../../document/node.js";
import type { Place } from "../../finding/place.js";
import { readBuild } from "../docker/build.js";
import { commandLine } from "../docker/commands.js";
import { Container, type Scope, type Setting, settingOf } from "../docker/container.js";
import { passEnvironment, passInText } from "../docker/environment.js";
import { locateSetting } from "../docker/mounts.js";
import { itemsOf, type Member, membersOf, textOf, textsIn, valueAt } from "../docker/nodes.js";
import * as options from "../docker/options.js";
import { sandboxOf } from "../docker/sandbox-of.js";
import { Sudoers } from "../docker/sudoers.js";
import type { NativeSandbox } from "../sandbox.js";
import { DEVICE_KEYS, readDevices } from "./devices.js";
import { longForm } from "./merge.js";
import { readNetwork } from "./network.js";
import type { Project } from "./project.js";
import { readAttached, readVolumes } from "./storage.js";

/** By the path of keys that leads to a value or a list of values. */
const OPTIONS: Readonly<Record<string, options.Option>> = {
  privileged: options.privileged,
  use_api_socket: options.engineSocket,
  cap_add: options.capAdd,
  cap_drop: options.capDrop,
  security_opt: options.securityOpt,
  pid: options.namespace("pid"),
  ipc: options.namespace("ipc"),
  userns_mode: options.namespace("userns"),
  uts: options.namespace("uts"),
  cgroup: options.namespace("cgroupns"),
  runtime: options.runtime,
  read_only: options.readOnly,
  user: options.user,
  tmpfs: options.tmpfs,
  cpus: options.cpus,
  mem_limit: options.memory,
  pids_limit: options.pids,
  "deploy.resources.limits.cpus": options.cpus,
  "deploy.resources.limits.memory": options.memory,
  "deploy.resources.limits.pids": options.pids,
};

const HOOKS = ["post_start", "pre_stop"];
const COMMANDS = ["command", "entrypoint", "healthcheck", ...HOOKS];

export const HARMLESS_KEYS =
  `annotations attach blkio_config container_name cpu_count cpu_percent cpu_period cpu_quota
  cpu_rt_period cpu_rt_runtime cpu_shares cpuset develop dns dns_opt dns_search domainname expose
  group_add hostname init labels label_file logging mac_address mem_reservation mem_swappiness
  memswap_limit oom_kill_disable oom_score_adj platform pull_policy restart scale shm_size
  stdin_open stop_grace_period stop_signal storage_opt sysctls tty ulimits working_dir`.split(
    /\s+/,
  );

export const KNOWN_KEYS = new Set([
  ...[...Object.keys(OPTIONS), ...Object.keys(DEVICE_KEYS), ...COMMANDS, ...HARMLESS_KEYS],
  ...`image build extends volumes volumes_from secrets configs environment env_file extra_hosts
  network_mode networks ports deploy provider depends_on links profiles`.split(/\s+/),
]);

export function serviceSandbox(
  service: Member,
  project: Project,
  isSidecar?: boolean,
): NativeSandbox {
  const container = new Container(service.key);
  readService(container, service, project);
  const identity = { runtime: "docker", name: service.name, isSidecar } as const;
  return {
    ...sandboxOf(container, project.files, identity),
    ...project.lineageOf(service.name),
    node: service.node,
  };
}

/** Applies a service to a container, and gives the image that it runs or that its build starts from. */
export function readService(
  container: Container,
  { name, node }: Member,
  project: Project,
): Setting | undefined {
  const { scope } = project;
  const at = (key: string) => valueAt(node, key);
  if (node.kind !== "map") container.misshapen(node, `services.${name}`);
  for (const gap of project.gaps)
    if ((gap.service ?? name) === name) container.unresolved(gap.name, gap);

  readOptions(container, node, project);
  for (const member of membersOf(node)) {
    if (at(member.name)) readKey(container, member, project);
    if (KNOWN_KEYS.has(member.name) || member.name.startsWith("x-")) continue;
    const origin = { at: member.key, cause: "through a key that is not known" };
    container.unresolved([member.name, ...textsIn(member.node)].join(":"), origin);
  }
  readVolumes(container, node, project);
  readNetwork(container, node, project);

  const [image, build] = [container.read(at("image"), "image", scope), at("build")];
  container.image = build ? undefined : image?.text;
  if (image && !build) container.sudoers = Sudoers.ofImage(image);
  return build ? readServiceBuild(container, build, project) : image;
}

function readOptions(container: Container, service: Node, { scope }: Project): void {
  const at = (path: string) => valueAt(service, ...path.split("."));
  for (const [path, option] of Object.entries(OPTIONS)) {
    for (const setting of container.readAll(at(path), path, scope)) option(container, setting);
  }
  readDevices(container, service, scope);
  container.groups.push(...textsIn(at("group_add")));
}

function readKey(container: Container, { name, key, node }: Member, project: Project): void {
  const { scope } = project;
  const each = (option: options.Option, pick: (item: Node) => Node | undefined) => {
    for (const item of itemsOf(node)) {
      const setting = container.read(pick(item), name, scope);
      if (setting) option(container, setting);
    }
  };
  if (name === "environment") passEnvironment(container, node, name, scope);
  if (name === "env_file") readEnvFiles(container, node, scope);
  if (name === "secrets" || name === "configs") readAttached(container, node, name, project);
  if (name === "provider") readProvider(container, node, key, scope);
  if (COMMANDS.includes(name)) passInText(container, node, name, scope);
  if (HOOKS.includes(name)) readHooks(container, node, name, scope);
  if (name === "extra_hosts" && node.kind !== "map") each(options.addHost, (item) => item);
  if (name !== "extra_hosts") return;
  for (const host of membersOf(node)) {
    const address = container.read(itemsOf(host.node)[0], name, scope);
    if (address) options.addHost(container, { ...address, text: `${host.name}:${address.text}` });
  }
}

function readEnvFiles(container: Container, list: Node, scope: Scope): void {
  for (const item of itemsOf(list)) {
    const setting = container.read(valueAt(item, "path") ?? item, "env_file", scope);
    const dialect = textOf(valueAt(item, "format")) === "raw" ? "docker" : "compose";
    if (setting) options.envFile(dialect)(container, setting);
  }
}

/** Compose runs a provider's type as a program on the host, with its options as flags. */
function readProvider(container: Container, provider: Node, at: Place, scope: Scope): void {
  const flags = membersOf(valueAt(provider, "options")).flatMap(({ name, node }) =>
    textsIn(node).map((value) => `--${name}=${value}`),
  );
  const written = [...textsIn(valueAt(provider, "type") ?? provider), ...flags.sort()].join(" ");
  const setting = settingOf(written, { at, cause: "through provider" }, scope);
  container.host("command", setting, setting.text);
}

/** A hook's privilege is that of its one command. */
function readHooks(container: Container, hooks: Node, key: string, scope: Scope): void {
  for (const hook of itemsOf(hooks)) {
    const setting = container.read(valueAt(hook, "privileged"), key, scope);
    const command = `${key}: ${commandLine(valueAt(hook, "command"))}`;
    if (setting) options.privilegedFor(command)(container, setting);
  }
}

const READ_OR_HARMLESS =
  /^(?:x-.*|context|dockerfile(?:_inline)?|args|target|labels|tags|platforms|pull|no_cache|cache_from|shm_size|ulimits|provenance|sbom)$/;

/** Reads a service's `build`, and gives the image that it starts from. */
function readServiceBuild(
  container: Container,
  written: Node,
  { files, scope }: Project,
): Setting | undefined {
  const build = longForm(written, "build");
  for (const { name, key, node } of membersOf(build)) {
    if (READ_OR_HARMLESS.test(name)) continue;
    const reference = `build.${name}:${textsIn(node).join(",")}`;
    container.unresolved(reference, { at: key, cause: "through build" }, "it may reach the host");
  }
  const field = (key: string, fallback: string) =>
    container.read(valueAt(build, key), `build.${key}`, scope) ??
    settingOf(fallback, { at: build.place, cause: "through build" }, scope);
  const [context, setting] = [field("context", "."), field("dockerfile", "Dockerfile")];
  const path = files.locate(locateSetting(context.text, context, files), setting.text);
  const args = valueAt(build, "args");
  if (args) passEnvironment(container, args, "build.args", scope);
  const dockerfile = { path, setting, text: textOf(valueAt(build, "dockerfile_inline")) };
  const target = textOf(valueAt(build, "target"));
  return readBuild(
    container,
    { context, dockerfile, target, args: args && longForm(args, "args") },
    files,
  );
}
