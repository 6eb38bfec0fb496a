import { basename, dirname } from "node:path";
import type { Node } from "../../document/node.js";
import { Files } from "../docker/files.js";
import { valueAt } from "../docker/nodes.js";
import type { NativeFile, NativeFormat, ReadContext } from "../sandbox.js";
import { readComposed } from "./composed.js";
import { configOf, openedWith } from "./config.js";
import { dockerfileOf, readSingle } from "./single.js";

/** The specification's other files, which describe no container. */
const COMPANION = /devcontainer-(?:feature|features|template|collection|lock|index)\.json$/i;
export const TELLING_KEYS =
  `image build dockerFile dockerComposeFile features runArgs mounts privileged
  capAdd securityOpt workspaceMount initializeCommand containerEnv remoteEnv`.split(/\s+/);

export const devcontainerFormat: NativeFormat = {
  name: "devcontainer",
  mayRead: (fileName) => /devcontainer.*\.json$/i.test(fileName) && !COMPANION.test(fileName),
  read(path, context) {
    const files = new Files(context);
    const { root } = files.parse(path, "json");
    const [name, folder] = [basename(path), dirname(path)];
    const isConfig =
      /^\.?devcontainer\.json$/i.test(name) ||
      root.kind === "unreadable" ||
      TELLING_KEYS.some((key) => valueAt(root, key));
    if (!isConfig) return undefined;
    const workspace = openedWith(path, context.root);
    return read(root, folder, context.workspace ?? workspace, files);
  },
};

/** Reads a config that stands inside another file. Its relative paths start at `folder`. */
export function readDevcontainerNode(node: Node, folder: string, context: ReadContext): NativeFile {
  return read(node, folder, context.workspace ?? context.root, new Files(context));
}

function read(node: Node, folder: string, workspace: string, files: Files): NativeFile {
  const { file } = node.place;
  if (node.kind !== "map") return files.result(file, []);
  const config = configOf(node, folder, workspace, files);
  const layers = valueAt(node, "dockerComposeFile");
  if (!layers) return files.result(file, [readSingle(config)]);
  if (!valueAt(node, "image") && !dockerfileOf(node))
    return files.result(file, readComposed(config, layers));
  const sandbox = readSingle(config);
  const message =
    "dockerComposeFile is ignored, since the file also names an image or a Dockerfile";
  const conflict = {
    kind: "conflict",
    at: layers.place,
    subject: "dockerComposeFile",
    message,
  } as const;
  return files.result(file, [{ ...sandbox, remarks: [...sandbox.remarks, conflict] }]);
}
