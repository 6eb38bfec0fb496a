import { dirname } from "node:path";
import { parseDocument, readText } from "../document/read.js";
import { parseToml } from "../document/toml.js";
import { ANYWHERE } from "../envelope/target.js";
import { Files } from "./docker/files.js";
import type { NativeFormat, NativeSandbox } from "./sandbox.js";
import { type Setting, Tally } from "./setting.js";

type Described = Pick<NativeSandbox, "runtime" | "image" | "limits"> & {
  /** The files that it is built or configured from, from its own folder. */
  readonly fedBy: readonly (string | undefined)[];
};

/** A provider's `TOOL.toml` or `TOOL.*.toml`: one sandbox, with no way to limit its egress. */
export function tomlFormat(
  tool: string,
  describe: (top: Setting, tally: Tally) => Described,
): NativeFormat {
  const name = `${tool}.toml`;
  const fileNames = new RegExp(`^${tool}(?:[.-].+)?\\.toml$`, "i");
  return {
    name,
    mayRead: (fileName) => fileNames.test(fileName),
    read(path, context) {
      const { file, root, problems } = parseDocument(readText(context.tree, path), parseToml);
      if (root.kind !== "map") return { file, sandboxes: [], problems, parts: [] };
      const tally = new Tally();
      const cause = `by default, since ${name} cannot limit egress`;
      tally.grant({ kind: "egress", target: ANYWHERE }, root.place, cause, { byDefault: true });
      const { fedBy, ...described } = describe(tally.read(root), tally);
      const { granted, remarks } = tally;
      const sandboxes = [{ at: root.place, node: root, ...described, granted, remarks }];
      const files = new Files(context);
      for (const each of fedBy) if (each) files.inputs.add(files.locate(dirname(path), each));
      return { file, sandboxes, problems, parts: [], inputs: files.inputs.all };
    },
  };
}
