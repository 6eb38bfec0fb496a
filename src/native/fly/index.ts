import type { Limits } from "../../envelope/envelope.js";
import { holdsSecret } from "../../finding/secrets.js";
import { type Setting, secretNamed, type Tally } from "../setting.js";
import { tomlFormat } from "../toml-format.js";

const DEFAULT_PORT = 8080;

export const flyFormat = tomlFormat("fly", (top, tally) => {
  const cause = "by default, unless the image names another user";
  tally.grant({ kind: "root" }, top.place, cause, { byDefault: true });
  readServices(top, tally);
  readSecrets(top, tally);
  const configs = [top.get("machine_config"), top.get("experimental", "machine_config")];
  for (const config of configs) {
    if (config.isGiven)
      tally.unresolved(config.name, config.key, "since it can replace any setting of the machine");
  }
  const image = top.get("build", "image").text();
  const built = [
    top.get("build", "dockerfile").written ?? "Dockerfile",
    top.get("build", "ignorefile").written ?? ".dockerignore",
  ];
  return {
    fedBy: [...(image ? [] : built), ...configs.map(({ written }) => written)],
    runtime: "fly-machines",
    image,
    limits: flyLimits(top, tally),
  };
});

/** A grant names the port inside the machine, whichever public ports lead to it. */
function readServices(top: Setting, tally: Tally): void {
  const published = top
    .get("services")
    .oneOrMore()
    .filter((service) => service.get("ports").oneOrMore().length > 0);
  for (const service of [top.get("http_service"), ...published].filter(({ isGiven }) => isGiven)) {
    const setting = service.get("internal_port");
    const port = setting.isGiven ? setting.port() : DEFAULT_PORT;
    if (port)
      tally.grant(
        { kind: "ingress", name: String(port) },
        setting.place,
        `through ${service.name}`,
      );
  }
}

function readSecrets(top: Setting, tally: Tally): void {
  for (const [name, { key, written }] of top.get("env").entries()) {
    if (holdsSecret(name, written)) tally.grant(secretNamed(name), key, "written out under env");
  }
  for (const file of top.get("files").oneOrMore()) {
    const secret = file.get("secret_name");
    const name = secret.text();
    if (name) tally.grant(secretNamed(name), secret.place, "as a file in the machine");
  }
}

const MB_PER_CPU: Readonly<Record<string, number>> = { "shared-cpu": 256, performance: 2048 };

/** The largest of the file's machines, since any of them may run the workload. */
function flyLimits(top: Setting, tally: Tally): Limits {
  const machines = ["vm", "compute"].flatMap((key) => top.get(key).oneOrMore());
  const sizes = machines.map((machine) => sizeOf(machine, tally));
  const largest = (name: "cpu" | "memoryMb") => {
    const most = sizes.reduce((most, size) => Math.max(most, size[name] ?? Infinity), 0);
    return most > 0 && most < Infinity ? most : undefined;
  };
  return { cpu: largest("cpu"), memoryMb: largest("memoryMb") };
}

/** flyctl applies size, then memory, then memory_mb, whatever their order in the file. */
function sizeOf(machine: Setting, tally: Tally): Limits {
  const preset = presetOf(machine.get("size"));
  const [memory, memoryMb] = [machine.get("memory"), machine.get("memory_mb")];
  const [loser, winner] = [megabytes(memory), memoryMb.count()];
  if (loser && winner && loser !== winner) {
    tally.remarks.push({
      kind: "conflict",
      at: memoryMb.place,
      subject: "memory",
      message: `memory is ${loser} MB and memory_mb is ${winner}; memory_mb wins`,
      help: "Keep one of memory and memory_mb.",
      related: [{ at: memory.place, message: "this size is ignored" }],
    });
  }
  return {
    cpu: machine.get("cpus").count() ?? preset.cpu,
    memoryMb: winner ?? loser ?? preset.memoryMb,
  };
}

function presetOf(size: Setting): Limits {
  const [, kind = "", cpus] = /^([a-z-]+)-([1-9]\d{0,2})x$/.exec(size.text() ?? "") ?? [];
  const perCpu = Object.hasOwn(MB_PER_CPU, kind) ? MB_PER_CPU[kind] : undefined;
  if (!perCpu) return size.doubt("a shared-cpu or performance size") ?? {};
  return { cpu: Number(cpus), memoryMb: perCpu * Number(cpus) };
}

function megabytes(memory: Setting): number | undefined {
  const size = /^(\d{1,9}(?:\.\d+)?) ?(?:([mg])i?b?)?$/i.exec(memory.text() ?? "");
  const amount = Math.ceil(Number(size?.[1]) * (size?.[2]?.toLowerCase() === "g" ? 1024 : 1));
  return amount > 0 ? amount : memory.doubt("a size such as 512mb or 2gb");
}
