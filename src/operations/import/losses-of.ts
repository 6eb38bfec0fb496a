import { dirname, join, resolve } from "node:path";
import type { Node } from "../../document/node.js";
import { itemsOf, membersOf, textOf, textsIn, valueAt } from "../../native/docker/nodes.js";
import type { NativeGrant, ReadContext } from "../../native/sandbox.js";
import { Losses, words } from "./lost.js";
import { sortPod } from "./lost-pod.js";
import { sortService } from "./lost-service.js";
import type { Importable } from "./source.js";
import { imageParts } from "./template-text.js";

/** A dev container loses nothing, since its own file is what boots. */
export function lossesOf(
  sandbox: Importable,
  granted: readonly NativeGrant[],
  files: ReadContext,
): Losses {
  const losses = new Losses(sandbox, granted, files);
  const { node, runtime, image, at } = sandbox;
  if (!node || runtime === "devcontainer") return losses;
  const isBeside = (name: string) => files.tree.kind(join(dirname(at.file.path), name)) === "file";
  if (runtime === "kubernetes") sortPod(node, losses);
  else if (runtime === "fly-machines") sortFly(node, losses, isBeside("Dockerfile"));
  else if (runtime === "e2b")
    sortE2b(node, losses, ["e2b.Dockerfile", "Dockerfile"].find(isBeside));
  else sortService(node, losses);

  const holder = itemsOf(valueAt(node, "containers"))[0] ?? valueAt(node, "build") ?? node;
  const written = valueAt(holder, "image") ?? valueAt(node, "image");
  if ((written || image) && !losses.carried && !imageParts(image)) {
    losses.lacksImage = true;
    losses.lose("image", written?.place ?? at, "it is no plain name of an image; set baseImage");
  }
  return losses;
}

const FLY_KEYS = {
  carried: words("build vm compute http_service services machine_config primary_region"),
  omitted: words("deploy files mounts statics swap_size_mb"),
  // Machines in the original's app would get its secrets.
  ignored: words("app checks console_command kill_signal kill_timeout metrics restart"),
};

function sortFly(top: Node, losses: Losses, hasDockerfile: boolean): void {
  const region = textOf(valueAt(top, "primary_region"));
  if (region && /^[a-z]{3}$/.test(region)) losses.runtimeOptions.region = region;
  else if (region) losses.ignored.push("primary_region");
  const build = membersOf(top).find(({ name }) => name === "build");
  if (!valueAt(top, "build", "image") && (hasDockerfile || membersOf(build?.node).length > 0))
    losses.build(build?.key ?? top.place);
  for (const { name, key, node } of losses.rest(top, FLY_KEYS)) {
    if (name === "env")
      losses.variables(
        name,
        key,
        membersOf(node).map((each) => each.name),
      );
    else if (name === "processes") losses.command(name, key, textsIn(node));
    else losses.lose(name, key);
  }
  sortMachines(top, losses);
}

function sortMachines(top: Node, losses: Losses): void {
  const sizes = {
    carried: words("size memory memory_mb cpus"),
    ignored: words("cpu_kind processes"),
  };
  for (const machine of ["vm", "compute"].flatMap((name) => itemsOf(valueAt(top, name))))
    for (const { name, key } of losses.rest(machine, sizes, "vm.")) losses.lose(`vm.${name}`, key);
}

/** The template that it names is the result of its build, with its start command. */
function sortE2b(top: Node, losses: Losses, beside: string | undefined): void {
  const carried = words("template_id template_name id name cpu_count memory_mb");
  const rest = losses.rest(top, { carried });
  losses.ignored.push(...rest.map(({ name }) => name));
  const built = rest.find(({ name }) => /^(?:dockerfile|start_cmd)$/.test(name));
  if (losses.sandbox.image || !(built || beside)) return;
  const context = dirname(top.place.file.path);
  const name = textOf(valueAt(top, "dockerfile")) ?? beside;
  const options = ["start_cmd", "ready_cmd"].filter((key) => valueAt(top, key));
  const build = name ? { context, dockerfile: resolve(context, name), options } : undefined;
  losses.build(built?.key ?? top.place, build);
}
