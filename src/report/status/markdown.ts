import type { StatusReport } from "../../generated/types.js";
import { code, section } from "../markdown.js";
import { lines } from "../style.js";
import { byUrgency, concernsOf, headline, wordsOf } from "./content.js";

/** All text from files stands in code spans, where it stays text. */
export function statusMarkdown(report: StatusReport): string {
  const concerns = concernsOf(report).flatMap(({ title, advice, items }) =>
    items.some(({ why }) => why)
      ? items.map(({ id, why }) => [title, code(id), why ? code(why) : advice])
      : [[title, items.map(({ id }) => code(id)).join(", "), advice]],
  );
  const rows = byUrgency(report).map((template) => {
    const { id, grants, approvedBy } = template;
    const { runtime, proof, proven, approver, expires, cost, grantsNote } = wordsOf(template);
    return [
      ...[code(id), runtime, proof, proven],
      approvedBy === null ? approver : code(approvedBy),
      ...[expires, cost],
      [...grants.map(code), grantsNote ?? []].flat().join(", "),
    ];
  });
  return lines(
    `## sandpact status\n\n${headline(report)}.\n`,
    report.problems.map((problem) => `> ${code(problem)}\n`),
    section("Needs attention", ["What", "Template", "Detail"], concerns),
    section(
      "Templates",
      ["Template", "Runtime", "Proof", "Proven", "Approver", "Expires", "An hour", "Grants"],
      rows,
    ),
  );
}
