// Each row sets our measurement against another.
const HEADER = ["Work", "sandpact", "Against", "Ratio"];

const whole = (number) => Math.round(number).toLocaleString("en-US");
const time = (ms) => `${ms < 10 ? ms.toFixed(2) : whole(ms)} ms`;
const figures = ({ ms, peakMiB }) => `${time(ms)}${peakMiB ? `, ${whole(peakMiB)} MiB` : ""}`;

export function row(work, ours, name, theirs) {
  if (!theirs) return [work, figures(ours), "", ""];
  return [work, figures(ours), `${name}: ${time(theirs.ms)}`, (ours.ms / theirs.ms).toFixed(2)];
}

export function markdownTable(rows) {
  const lines = [HEADER, HEADER.map(() => "---"), ...rows];
  return lines.map((cells) => `|${cells.join("|")}|`).join("\n");
}
