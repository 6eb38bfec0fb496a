import { excess } from "../../envelope/envelope.js";
import { grantKey } from "../../envelope/grant.js";
import { placeKey, type SourceFile } from "../../finding/place.js";
import { Files } from "../docker/files.js";
import type { NativeFile, NativeGrant, NativeSandbox, ReadContext } from "../sandbox.js";
import { envelopeIn, isOverlaid, pathsOf, standInsAmong } from "../stand-ins.js";
import { canStart } from "./base.js";
import { Project } from "./project.js";
import { serviceSandbox } from "./service.js";

/** The services that an overlay names or changes, each whole, as `-f BASE -f OVERLAY` starts it. */
export function readOverlay(
  base: string,
  layers: readonly string[],
  alone: { readonly project: Project; readonly file: SourceFile },
  context: ReadContext,
): NativeFile {
  const project = new Project(new Files(context));
  project.addLayer(base);
  const read = () => project.services.map((service) => serviceSandbox(service, project));
  const before = new Map(read().map((each) => [each.name, envelopeIn(each)]));
  const { problems, opened } = project.files;
  const [problemsOfBase, ofBase] = [problems.length, new Set(opened)];
  for (const layer of layers) project.addLayer(layer);

  const named = new Set<string | undefined>(alone.project.services.map(({ name }) => name));
  const sandboxes = read().flatMap((each) => {
    const earlier = before.get(each.name);
    if (!earlier) return each;
    const isChanged = named.has(each.name) || excess(envelopeIn(each), earlier).length > 0;
    return isChanged ? { ...each, origins: [base] } : [];
  });
  // The base is a config of its own, so it only feeds this one.
  const { parts, inputs = [] } = project.files.result(alone.file, sandboxes);
  return {
    file: alone.file,
    sandboxes,
    problems: problems.slice(problemsOfBase),
    parts: parts.filter((path) => !ofBase.has(path)),
    inputs: [...inputs, ...Array.from(ofBase, (path) => ({ path }))],
    isPartial: true,
  };
}

/** A default is the same wherever it is placed. */
const keyOf = ({ grant, at, byDefault }: NativeGrant) =>
  `${grantKey(grant)}\n${byDefault ? "" : placeKey(at)}`;

/** Finds where some files show the service that an overlay is laid over. */
function basesAmong(files: readonly NativeFile[]) {
  const standInsOf = standInsAmong(
    files.flatMap(({ sandboxes }) => sandboxes).filter((each) => !isOverlaid(each)),
  );
  return (each: NativeSandbox) =>
    standInsOf({ ...each, definitions: each.definitions?.slice(0, 1) });
}

/** Leaves to each overlay what it adds. Only what another of the files shows is taken out. */
export function withoutRepeats<File extends NativeFile>(files: readonly File[]): File[] {
  const basesOf = basesAmong(files);
  return files.map((file) => ({
    ...file,
    sandboxes: file.sandboxes.map((each) =>
      isOverlaid(each) ? addedTo(basesOf(each), each) : each,
    ),
  }));
}

function addedTo(bases: readonly NativeSandbox[], whole: NativeSandbox): NativeSandbox {
  const shown = new Set(bases.flatMap(({ granted }) => granted.map(keyOf)));
  // Over a base that also leaves the image to a further overlay, it still cannot start.
  const isIdle = bases.length > 0 && whole.node !== undefined && !canStart(whole.node);
  const added = new Set(
    whole.granted.filter((each) => !shown.has(keyOf(each)) && !(isIdle && each.byDefault)),
  );
  // A secret and a way out are a finding together, so whichever is new keeps the other.
  const kinds = new Set(Array.from(added, ({ grant }) => grant.kind));
  const wasOpen = bases.some(({ granted }) => granted.some(({ grant }) => grant.kind === "egress"));
  const isKept = (each: NativeGrant) =>
    added.has(each) ||
    (each.grant.kind === "egress" && kinds.has("secret")) ||
    (each.grant.kind === "secret" && kinds.has("egress") && !wasOpen);
  const said = new Set(
    bases.flatMap(({ remarks }) => remarks.map(({ kind, at }) => `${kind}\n${placeKey(at)}`)),
  );
  return {
    ...whole,
    granted: whole.granted.filter(isKept),
    remarks: whole.remarks.filter(({ kind, at }) => !said.has(`${kind}\n${placeKey(at)}`)),
  };
}

interface Pair {
  readonly before?: NativeSandbox;
  readonly after?: NativeSandbox;
}

/** Sets up the two sides of an overlay's service, so that `diff` shows the overlay's own change. */
export function overlayPairs(olds: readonly NativeFile[], news: readonly NativeFile[]) {
  const [earlier, later] = [basesAmong(olds), basesAmong(news)];
  const keysOf = (sandboxes: readonly NativeSandbox[]) =>
    new Set(sandboxes.flatMap(({ granted }) => granted.map(({ grant }) => grantKey(grant))));
  return ({ before, after }: Pair, file: NativeFile): Pair => {
    // A service that a remaining overlay no longer limits runs as its base has it.
    if (before && !after && isOverlaid(before) && !file.sandboxes.includes(before))
      return { before, after: later(before)[0] };
    if (!before || !after || !isOverlaid(after)) return { before, after };
    // What the base's default override asks for was never this overlay's.
    const read = new Set(pathsOf(file));
    const own = before.granted.filter(
      ({ at, byDefault }) => isOverlaid(before) || byDefault || read.has(at.file.path),
    );
    // What the base itself gains is listed under the base.
    const had = keysOf(earlier(after));
    const shown = new Set(later(after).flatMap(({ granted }) => granted.map(keyOf)));
    const gained = after.granted.filter(
      (each) => shown.has(keyOf(each)) && !had.has(grantKey(each.grant)),
    );
    return { before: { ...before, granted: [...own, ...gained] }, after };
  };
}
