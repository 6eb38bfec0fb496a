import { printable } from "../finding/printable.js";
import { count } from "../finding/words.js";
import type { CacheReport } from "../generated/types.js";
import { header, lines, type Style, table } from "./style.js";

const size = (bytes: number) => `${Math.ceil(bytes / 2 ** 20)} MiB`;

export function cacheText({ entries, cleared, ...cache }: CacheReport, style: Style): string {
  if (entries.length === 0) return lines("The cache of set-up is empty.");
  const total = size(entries.reduce((sum, { bytes }) => sum + bytes, 0));
  const results = count(entries.length, "cached set-up");
  if (cleared) return lines(`Removed ${results}, of ${total}.`);
  const rows = entries.map(({ template = "(damaged)", repository = "", paths = [], ...entry }) => [
    ...[template, repository, paths.join(", "), size(entry.bytes)],
    `${entry.usedAt.slice(0, 16).replace("T", " ")} UTC`,
  ]);
  return lines(
    table([header(style, "TEMPLATE", "REPOSITORY", "PATHS", "SIZE", "LAST USED"), ...rows]),
    "",
    `${results}: ${total} of at most ${size(cache.limitBytes)}, in ${printable(cache.folder)}`,
  );
}
