import { basename, dirname, join } from "node:path";
import type { Node } from "../../document/node.js";
import type { Place, SourceFile } from "../../finding/place.js";
import { upToGitTop } from "../../source/ancestors.js";
import { isStdin, STDIN } from "../../source/stdin.js";
import { isWithin } from "../../source/tree.js";
import { Container } from "../docker/container.js";
import { Files } from "../docker/files.js";
import { valueAt } from "../docker/nodes.js";
import { sandboxOf } from "../docker/sandbox-of.js";
import type { NativeFile, NativeFormat, ReadContext } from "../sandbox.js";
import { notCoveredBy } from "../stand-ins.js";
import { baseOf, canStart } from "./base.js";
import { type Choice, choiceIn, DOT_ENV, dotEnvIn } from "./dot-env.js";
import { readOverlay } from "./overlay.js";
import { Project } from "./project.js";
import {
  COMPOSE_NAME,
  DATA_NAME,
  DEFAULT_NAME,
  isCompose,
  likelyText,
  onlyDefines,
} from "./recognize.js";
import { serviceSandbox } from "./service.js";

export const composeFormat: NativeFormat = {
  name: "compose",
  mayRead: (fileName) => fileName === DOT_ENV || fileName === STDIN || DATA_NAME.test(fileName),
  read(path, context) {
    if (hasComposeName(path)) return readNamed(path, context);
    const text = likelyText(context.tree, path);
    return text === undefined ? undefined : readAlone(path, context, text);
  },
};

/** Any other is known only by its content, and so may be a file that nothing starts. */
export const hasComposeName = (path: string): boolean =>
  basename(path) === DOT_ENV || COMPOSE_NAME.test(basename(path));

function readNamed(path: string, context: ReadContext): NativeFile | undefined {
  const dotEnv = basename(path) === DOT_ENV ? path : chooserOf(path, context);
  const chosen = dotEnv && readChosen(dotEnv, path, context);
  if (dotEnv && dirname(dotEnv) === dirname(path))
    return chosen ? { ...chosen, startsAlone: true } : undefined;
  if (!DEFAULT_NAME.test(basename(path))) return chosen || readAlone(path, context);
  const alone = readAlone(path, context);
  // An overlay does not start alone, whatever its name.
  if (!alone || alone.isPartial) return chosen || alone;
  return { ...(chosen ? bothWays(chosen, alone) : alone), startsAlone: true };
}

/** A `.env` in a folder above has no say when the file is started in its own. */
function bothWays(chosen: NativeFile, alone: NativeFile): NativeFile {
  const broken = new Set(chosen.problems.map(({ at }) => at.file.path));
  return {
    file: chosen.file,
    sandboxes: [...chosen.sandboxes, ...notCoveredBy(chosen.sandboxes, alone.sandboxes)],
    problems: [...chosen.problems, ...alone.problems.filter(({ at }) => !broken.has(at.file.path))],
    parts: [...new Set([...chosen.parts, ...alone.parts])],
    inputs: [chosen, alone].flatMap(({ inputs }) => inputs ?? []),
  };
}

/** `text` is given for a file that only its content can show to be compose. */
function readAlone(path: string, context: ReadContext, text?: string): NativeFile | undefined {
  const files = new Files(context);
  const project = new Project(files);
  const root = project.addLayer(path);
  const isOne =
    text === undefined
      ? hasServices(root) || root.kind === "unreadable" || DEFAULT_NAME.test(basename(path))
      : isCompose(root, text, files.tree);
  if (!isOne && !onlyDefines(root)) return undefined;
  const { file } = root.place;
  const override = overrideOf(path, files);
  if (override) project.addLayer(override);
  const base = root.kind === "map" && !isStdin(path) && baseOf(path, project, context);
  if (base)
    return readOverlay(base, override ? [path, override] : [path], { project, file }, context);
  return isOne ? resultOf(project, file, root.kind === "map" ? root.place : undefined) : undefined;
}

const hasServices = (root: Node) => Boolean(valueAt(root, "services") ?? valueAt(root, "include"));

/** Compose lays these over its default files without being asked. */
function overrideOf(path: string, files: Files): string | undefined {
  if (!DEFAULT_NAME.test(basename(path))) return undefined;
  return ["compose", "docker-compose"]
    .flatMap((stem) => ["yml", "yaml"].map((ending) => `${stem}.override.${ending}`))
    .map((name) => join(dirname(path), name))
    .find((candidate) => files.has(candidate));
}

/** The layers of a COMPOSE_FILE, as the file at `path`: their main one, or else the `.env` itself. */
function readChosen(dotEnv: string, path: string, context: ReadContext): NativeFile | undefined {
  const files = new Files(context);
  const choice = choiceIn(dotEnv, files);
  if (!choice) return undefined;
  const { at, layers, variables } = choice;
  const main = mainLayer(choice, files);
  if (path === dotEnv && main && chooserOf(main, context) === dotEnv) {
    // Where the main layer is only a part of another config, the others must still be compared.
    for (const layer of layers) files.inputs.add(layer.path);
    return { ...files.result(at.file, []), problems: [] };
  }
  const project = new Project(
    files,
    (folder) => dotEnvIn(folder, files, variables),
    dirname(dotEnv),
  );
  const roots = layers.flatMap((layer) => {
    const origin = { at, cause: "through COMPOSE_FILE", expand: () => layer };
    const found = project.find(layer.text, dirname(dotEnv), origin);
    return found ? project.addLayer(found).place.file : [];
  });
  return resultOf(project, roots.find((file) => file.path === path) ?? at.file, at);
}

/** The layer that would be found anyway. It stands for them all, and so keeps its waivers. */
function mainLayer({ at, layers }: Choice, files: Files): string | undefined {
  const paths = layers
    .map(({ path }) => path)
    .filter((path) => isWithin(path, dirname(at.file.path)) && files.inputs.admits(path));
  const named = (pattern: RegExp) => paths.find((path) => pattern.test(basename(path)));
  return named(DEFAULT_NAME) ?? named(COMPOSE_NAME);
}

/** The nearest `.env` that has a file as its main layer. */
function chooserOf(path: string, context: ReadContext): string | undefined {
  const files = new Files(context);
  return Array.from(upToGitTop(files.tree, dirname(path)), (folder) => join(folder, DOT_ENV)).find(
    (dotEnv) => {
      const choice = choiceIn(dotEnv, files);
      return choice && mainLayer(choice, files) === path;
    },
  );
}

/** With no service, what could not be followed stands at `at` as a sandbox of its own. */
function resultOf(project: Project, file: SourceFile, at: Place | undefined): NativeFile {
  const { files, services, gaps } = project;
  // A profile is one flag away, so every service counts.
  const sandboxes = services.map((service) => {
    const sandbox = serviceSandbox(service, project);
    const isUnknown = gaps.some((gap) => (gap.service ?? service.name) === service.name);
    if (isUnknown || canStart(service.node)) return sandbox;
    // The engine grants nothing to what it cannot start. What it asks for holds over any base.
    return { ...sandbox, granted: sandbox.granted.filter(({ byDefault }) => !byDefault) };
  });
  if (sandboxes.length === 0 && at && gaps.length > 0) {
    const unknown = new Container(at);
    for (const gap of gaps) unknown.unresolved(gap.name, gap);
    sandboxes.push(sandboxOf(unknown, files, { runtime: "docker" }));
  }
  return files.result(file, sandboxes);
}
