import { excess } from "../../envelope/envelope.js";
import { grantKey } from "../../envelope/grant.js";
import { placeKey, type SourceFile } from "../../finding/place.js";
import { Files } from "../docker/files.js";
import type { NativeFile, NativeGrant, NativeSandbox, ReadContext } from "../sandbox.js";
import { envelopeOf, isOverlaid, standInsAmong } from "../stand-ins.js";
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
  const before = new Map(read().map((each) => [each.name, envelopeOf(each)]));
  const { problems, opened } = project.files;
  const [problemsOfBase, ofBase] = [problems.length, new Set(opened)];
  for (const layer of layers) project.addLayer(layer);

  const named = new Set<string | undefined>(alone.project.services.map(({ name }) => name));
  const sandboxes = read().flatMap((each) => {
    const earlier = before.get(each.name);
    if (!earlier) return each;
    const isChanged = named.has(each.name) || excess(envelopeOf(each), earlier).length > 0;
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

/** Leaves to each overlay what it adds. Only what another of the files shows is taken out. */
export function withoutRepeats<File extends NativeFile>(files: readonly File[]): File[] {
  const standInsOf = standInsAmong(
    files.flatMap(({ sandboxes }) => sandboxes).filter((each) => !isOverlaid(each)),
  );
  return files.map((file) => ({
    ...file,
    sandboxes: file.sandboxes.map((each) => {
      const definitions = each.definitions?.slice(0, 1);
      return isOverlaid(each) ? addedTo(standInsOf({ ...each, definitions }), each) : each;
    }),
  }));
}

function addedTo(bases: readonly NativeSandbox[], whole: NativeSandbox): NativeSandbox {
  const shown = new Set(bases.flatMap(({ granted }) => granted.map(keyOf)));
  const added = new Set(whole.granted.filter((each) => !shown.has(keyOf(each))));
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
