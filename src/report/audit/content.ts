import { count } from "../../finding/words.js";
import type { AuditReport } from "../../generated/types.js";

export const RANKING_COLUMNS = ["Repository", "Routes to the host", "Unread"];

/** The table for many repositories. Those with no route and nothing unread are only counted. */
export function ranking({ repositories }: AuditReport) {
  if (repositories.length < 2) return undefined;
  const rows = repositories
    .filter(({ routes, unread }) => routes.length + unread > 0)
    .map(({ path, routes, unread }) => ({
      path,
      reachesHost: routes.length > 0,
      routes: routes.join(", ") || "none known",
      unread: unread > 0 ? String(unread) : "",
    }));
  const reaching = rows.filter(({ reachesHost }) => reachesHost).length;
  const doubt =
    rows.length > reaching ? `; ${rows.length - reaching} more could not be read in full` : "";
  const caption = `${reaching} of ${repositories.length} repositories${doubt}`;
  return { rows, title: `Who can reach the host: ${caption}` };
}

export function notesOf({ notes, recorded = [] }: AuditReport): string[] {
  return [
    ...notes,
    ...recorded.map(({ file, waivers }) => `Recorded ${count(waivers, "waiver")} in ${file}.`),
  ];
}
