import { basename, dirname } from "node:path";
import { parseDocument } from "../../document/read.js";
import { Bound } from "../../envelope/bound.js";
import { formatGrant, type Grant } from "../../envelope/grant.js";
import { SandpactError } from "../../finding/error.js";
import { locate, type Place, SourceFile } from "../../finding/place.js";
import { printable } from "../../finding/printable.js";
import { listed, quote } from "../../finding/words.js";
import { devcontainerFormat, readDevcontainerNode } from "../../native/devcontainer/index.js";
import type { NativeFile } from "../../native/sandbox.js";
import { DiskTree } from "../../source/disk.js";
import { follow } from "../../source/links.js";
import type { CreateRequest, Machine } from "../driver.js";
import { declaredLocation, mountAt } from "../support/real-path.js";
import type { Copy } from "./copy.js";

/** What the CLI makes of a file, its features and its image's labels. */
export interface Merged {
  readonly mergedConfiguration: Readonly<Record<string, unknown>>;
}

interface Objection {
  readonly at: Place;
  readonly what: string;
}

const contextOf = ({ top, workspace }: Copy) => ({ tree: new DiskTree(top), root: top, workspace });

/** Refuses a file that is unsafe to start. It reads the copy, which is what starts, and gives its image. */
export function vetFile(copy: Copy, request: CreateRequest, machine: Machine): string | undefined {
  const native = devcontainerFormat.read(copy.file, contextOf(copy));
  if (!native) throw new SandpactError("refused", `${basename(copy.file)} describes no container`);
  refuseAny(
    objections(native, copy, request, machine).map(({ at, what }) => {
      const { file, line } = locate(at);
      return `${what} (${file}:${line})`;
    }),
  );
  // Compose may name an image that it has yet to build, and pulls the others itself.
  const [first] = native.sandboxes;
  return first?.name === undefined && !first?.image?.includes("$") ? first?.image : undefined;
}

/** An image's labels and a feature's real manifest can add grants that no reading offline shows. */
export function vetMerged(
  { mergedConfiguration }: Merged,
  copy: Copy,
  request: CreateRequest,
  machine: Machine,
): void {
  const { privileged, securityOpt, mounts } = mergedConfiguration;
  const text = JSON.stringify({ workspaceMount: "", privileged, securityOpt, mounts });
  const { root } = parseDocument({ file: new SourceFile(copy.file, "", text) }, "json");
  const native = readDevcontainerNode(root, dirname(copy.file), contextOf(copy));
  refuseAny(
    objections(native, copy, request, machine).map(
      ({ what }) => `${what} (from the image's labels or a feature)`,
    ),
  );
}

function refuseAny(reasons: readonly string[]): void {
  if (reasons.length === 0) return;
  const message = `the dev container is not started: ${listed([...new Set(reasons)], "and", 6)}`;
  throw new SandpactError("refused", printable(message));
}

function objections(
  native: NativeFile,
  { top }: Copy,
  { mounts }: CreateRequest,
  machine: Machine,
): Objection[] {
  // The copy stands in for the root, so a mount of the root approves no path outside the copy.
  const approved = new Bound([
    mountAt("rw", top),
    ...mounts.flatMap(({ path, mode, realPath }) =>
      path.base === "." ? [] : mountAt(mode, realPath),
    ),
  ]);
  const fault = (grant: Grant) => {
    if (grant.kind === "host" || grant.kind === "unresolved") return "";
    if (grant.kind !== "mount") return undefined;
    const real = follow(declaredLocation(grant.path, top, machine)).end;
    const isApproved = approved.covers(mountAt(grant.mode, real));
    return isApproved
      ? undefined
      : " is outside the copy of the project and the template's mounts,";
  };
  return [
    ...native.sandboxes
      .flatMap(({ namedVolumes = [] }) => namedVolumes)
      .map(({ name, at }) => ({ at, what: `the volume ${quote(name)} would outlive the boot` })),
    ...native.problems.map(({ at, message }) => ({ at, what: message })),
    ...native.sandboxes
      .flatMap(({ granted }) => granted)
      .flatMap(({ grant, at, cause }) => {
        const why = fault(grant);
        return why === undefined ? [] : { at, what: `${formatGrant(grant)}${why} ${cause}` };
      }),
  ];
}
