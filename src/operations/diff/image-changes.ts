import { posix } from "node:path";
import { Invalid } from "../../envelope/invalid.js";
import { count } from "../../finding/words.js";
import { imagesIn } from "../../native/docker/dockerfile.js";
import type { BuildContext, ContextFile } from "../../registry/build-context.js";
import { contextOf, imageOf, shownFile } from "../../registry/image.js";
import type { Template } from "../../registry/template.js";
import { HIDDEN, type SettingChange } from "./setting-changes.js";

const MOST_LISTED = 20;

/** The reference, or the Dockerfile with the digest that a gate would name. */
export function imageFact(template: Template): string | undefined {
  const image = imageOf(template);
  const dockerfile = template.fields.get("baseImage").get("dockerfile").value;
  if (image instanceof Invalid) return dockerfile;
  return dockerfile ? `${posix.normalize(dockerfile)} (${image})` : image;
}

/** What gives a Dockerfile's image another digest. The text of its files is never shown. */
export function contextChanges(before: Template, after: Template): SettingChange[] {
  const [old, now] = [contextOf(before), contextOf(after)];
  if (old instanceof Invalid || now instanceof Invalid)
    return [{ what: "build context that cannot be compared", from: HIDDEN, to: HIDDEN }];
  if (!old || !now || old.digest === now.digest) return [];
  const bases = { what: "FROM", from: basesOf(before, old), to: basesOf(after, now) };
  return [...(bases.from === bases.to ? [] : [bases]), ...filesChanged(old, now)];
}

function basesOf(template: Template, context: BuildContext): string | null {
  const { text } = shownFile(template, context, context.dockerfile);
  return [...new Set(imagesIn(text).map(({ name }) => name))].join(", ") || null;
}

function filesChanged(before: BuildContext, after: BuildContext): SettingChange[] {
  const byPath = ({ files }: BuildContext) => new Map(files.map((file) => [file.path, file]));
  const [olds, news] = [byPath(before), byPath(after)];
  const changes = [...new Set([...olds.keys(), ...news.keys()])]
    .sort()
    .flatMap((path) => fileChanged(`${path} in the build context`, olds.get(path), news.get(path)));
  if (changes.length <= MOST_LISTED) return changes;
  const what = `${count(changes.length - MOST_LISTED, "more file")} in the build context`;
  return [...changes.slice(0, MOST_LISTED), { what, from: HIDDEN, to: HIDDEN }];
}

function fileChanged(what: string, old?: ContextFile, now?: ContextFile): SettingChange[] {
  if (!old) return [{ what, from: null, to: "added" }];
  if (!now) return [{ what, from: "present", to: null }];
  if (Buffer.compare(old.bytes, now.bytes) !== 0) return [{ what, from: HIDDEN, to: HIDDEN }];
  const [from, to] = [`mode ${old.mode.toString(8)}`, `mode ${now.mode.toString(8)}`];
  return from === to ? [] : [{ what, from, to }];
}
