import { join } from "node:path";
import type { Node } from "../../document/node.js";
import { Invalid } from "../../envelope/invalid.js";
import { maskSecrets } from "../../finding/secrets.js";
import type { Container, Setting } from "./container.js";
import type { Files } from "./files.js";
import { hostPathOf, locateSetting } from "./mounts.js";
import { membersOf, splitOnce, textOf } from "./nodes.js";

export interface Build {
  readonly context: Setting;
  /** Where the Dockerfile is, and the setting that names it. */
  readonly dockerfile: { readonly path: string; readonly setting: Setting; readonly text?: string };
  readonly args?: Node;
  readonly target?: string;
}

/** Arguments that refer to each other would otherwise double without end. */
const LONGEST_REFERENCE = 300;

interface Stage {
  readonly image: string;
  user?: string;
}

/** Reads what a build takes from the host, and gives the image that it starts from. */
export function readBuild(container: Container, build: Build, files: Files): Setting | undefined {
  const { context, dockerfile } = build;
  grantContext(container, context, files);
  const { setting } = dockerfile;
  files.inputs.add(join(locateSetting(context.text, context, files), ".dockerignore"));
  files.inputs.add(`${dockerfile.path}.dockerignore`);
  const text = dockerfile.text ?? files.text(dockerfile.path);
  if (text === undefined) {
    container.unresolved(files.nameOf(dockerfile.path), setting, "the Dockerfile cannot be read");
    return undefined;
  }
  const given = membersOf(build.args).map(
    ({ name, node }) => [name, setting.scope.expand(textOf(node) ?? "", node.place).text] as const,
  );
  const stage = finalStage(text, new Map(given), build.target);
  if (stage?.user)
    container.imageUser = { ...setting, text: stage.user, cause: "through the Dockerfile's USER" };
  return stage && { ...setting, text: maskSecrets(stage.image) };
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

function finalStage(text: string, given: ReadonlyMap<string, string>, target?: string) {
  const args = new Map<string, string>();
  const stages = new Map<string, Stage>();
  const fill = (word: string) =>
    word
      .replace(/["']/g, "")
      .replace(
        /\$(?:(\w+)|\{(\w+)(?::?-([^{}]*))?\})/g,
        (whole, bare, name, fallback) => args.get(bare ?? name) || (fallback ?? whole),
      )
      .slice(0, LONGEST_REFERENCE);
  const declare = (word: string) => {
    const [key, value] = splitOnce(word, "=");
    args.set(key, fill(given.get(key) ?? value ?? args.get(key) ?? ""));
  };
  let stage: Stage | undefined;
  for (const line of text.replace(/\\[ \t]*\n/g, " ").split("\n")) {
    const [instruction = "", ...rest] = line.trim().split(/\s+/);
    const [first = "", , name] = rest.filter((word) => !word.startsWith("--"));
    const verb = instruction.toUpperCase();
    if (verb === "ARG") rest.forEach(declare);
    else if (verb === "FROM") {
      const image = fill(first);
      stage = { image, ...stages.get(image.toLowerCase()) };
      if (name) stages.set(name.toLowerCase(), stage);
    } else if (verb === "USER" && stage) stage.user = fill(first);
  }
  return stages.get(target?.toLowerCase() ?? "") ?? stage;
}
