// Each row sets our measurement against another, and judges that by a target.
const HEADER = ["Work", "sandpact", "Against", "Result", "Target", "Verdict"];

const whole = (number) => Math.round(number).toLocaleString("en-US");
const memory = (peakMiB) => `${whole(peakMiB)} MiB`;
const time = (ms) => `${ms < 10 ? ms.toFixed(2) : whole(ms)} ms`;
const figures = ({ ms, peakMiB }) => `${time(ms)}${peakMiB ? `, ${memory(peakMiB)}` : ""}`;

export const atMostTimes = (most) => (ours, theirs) => ({
  result: `${(ours.ms / theirs.ms).toFixed(2)} times as long`,
  target: `at most ${most}`,
  isMet: ours.ms / theirs.ms <= most,
});

export const timesFaster = (least) => (ours, theirs) => ({
  result: `${(theirs.ms / ours.ms).toFixed(1)} times as fast`,
  target: `at least ${least}`,
  isMet: theirs.ms / ours.ms >= least,
});

export const addsAtMost = (mostMs) => (ours, theirs) => ({
  result: `${time(ours.ms - theirs.ms)} more`,
  target: `at most ${mostMs}`,
  isMet: ours.ms - theirs.ms <= mostMs,
});

export const atMostMiB = (most) => (ours) => ({
  result: memory(ours.peakMiB),
  target: `at most ${most}`,
  isMet: ours.peakMiB <= most,
});

export function row(work, ours, judge, name, theirs) {
  const { result = "", target = "", isMet } = judge?.(ours, theirs) ?? {};
  const verdict = isMet ? "met" : "**missed**";
  const against = theirs ? `${name}: ${figures(theirs)}` : "";
  return [work, figures(ours), against, result, target, judge ? verdict : ""];
}

export function markdownTable(rows) {
  const lines = [HEADER, HEADER.map(() => "---"), ...rows];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
