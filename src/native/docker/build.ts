import { join } from "node:path";
import type { Node } from "../../document/node.js";
import { Invalid } from "../../envelope/invalid.js";
import { type Place, SourceFile } from "../../finding/place.js";
import { maskSecrets } from "../../finding/secrets.js";
import { labelOf } from "../../source/tree.js";
import type { Container, Setting } from "./container.js";
import { finalStage } from "./dockerfile.js";
import { type Files, unquoted } from "./files.js";
import { hostPathOf, locateSetting } from "./mounts.js";
import { membersOf, textOf } from "./nodes.js";
import { sudoersOf } from "./sudo-steps.js";

export interface Build {
  readonly context: Setting;
  /** Where the Dockerfile is, and the setting that names it. */
  readonly dockerfile: { readonly path: string; readonly setting: Setting; readonly text?: string };
  readonly args?: Node;
  readonly target?: string;
}

/** Reads what a build takes from the host, and gives the image that it starts from. */
export function readBuild(container: Container, build: Build, files: Files): Setting | undefined {
  const { context, dockerfile } = build;
  grantContext(container, context, files);
  const { setting } = dockerfile;
  const folder = locateSetting(context.text, context, files);
  files.inputs.add(join(folder, ".dockerignore"));
  files.inputs.add(`${dockerfile.path}.dockerignore`);
  const text = dockerfile.text ?? files.text(dockerfile.path);
  if (text === undefined) {
    container.unresolved(files.nameOf(dockerfile.path), setting, "the Dockerfile cannot be read");
    return undefined;
  }
  const given = membersOf(build.args).map(
    ({ name, node }) => [name, setting.scope.expand(textOf(node) ?? "", node.place).text] as const,
  );
  const options = [...(given.length > 0 ? ["args"] : []), ...(build.target ? ["target"] : [])];
  if (dockerfile.text === undefined)
    container.build = { context: folder, dockerfile: dockerfile.path, options };
  const stage = finalStage(text, new Map(given), build.target);
  if (!stage) return undefined;
  if (stage.user)
    container.imageUser = { ...setting, text: stage.user, cause: "through the Dockerfile's USER" };
  const image = { ...setting, text: maskSecrets(stage.image) };
  const source = new SourceFile(dockerfile.path, labelOf(files.tree, dockerfile.path), text);
  let start: Place | undefined;
  const placeOf = (offset: number): Place => {
    if (dockerfile.text !== undefined) return setting.at;
    start ??= unquoted(source, 0);
    return { ...start, start: offset, end: offset };
  };
  container.sudoers = sudoersOf(stage, { image, folder, files, placeOf });
  return image;
}

/** A build can copy anything in its context into the image. */
function grantContext(container: Container, context: Setting, files: Files): void {
  container.doubt(context, context.defaulted);
  const path = hostPathOf(context.text, context, files);
  if (path instanceof Invalid)
    container.unresolved(`context:${context.text}`, context, `the path ${path.reason}`);
  else if (path.base !== "." || path.up > 0)
    container.add({ kind: "mount", mode: "ro", path }, context);
}
