import { count, shellWord } from "../finding/words.js";
import type { ReviewedRun, RunConnection, TokenUsage } from "../generated/types.js";

type Row = [label: string, text: string];

const WIDEST_NAME = 60;

export const SUMMARY_NAMES = ["TIME", "HOSTS", "TOKENS", "NAME"];

export function summaryCells(run: ReviewedRun): string[] {
  const { durationMs, usage, name = "-", continues } = run;
  const brief = name.length > WIDEST_NAME ? `${name.slice(0, WIDEST_NAME - 1)}…` : name;
  return [
    durationMs === undefined ? "-" : duration(durationMs),
    hostsInBrief(run),
    usage ? grouped(totalOf(usage)) : "-",
    continues ? `${brief} (continues ${continues})` : brief,
  ];
}

/** What was asked for. */
export function startRows({ name, agent, command, continues }: ReviewedRun): Row[] {
  return [
    ...rowIf("name", name),
    ...rowIf("agent", agent),
    ...rowIf("command", command?.map(shellWord).join(" ")),
    ...rowIf("continues", continues),
  ];
}

/** What came of it, beside its patch. */
export function outcomeRows(run: ReviewedRun): Row[] {
  const { durationMs, usage, checks = [], connections = [], connectionsMissing, kept = [] } = run;
  const verdicts = [...new Set(checks.map(({ verdict }) => verdict))].map(
    (each) => `${checks.filter(({ verdict }) => verdict === each).length} ${each}`,
  );
  return [
    ...rowIf("took", durationMs === undefined ? undefined : duration(durationMs)),
    ...rowIf("tokens", usage && usageText(usage)),
    ...rowIf("checks", verdicts.join(", ")),
    ...checks
      .filter(({ verdict }) => verdict !== "held")
      .map(({ check, verdict, observed }): Row => [verdict, `${check}: ${observed}`]),
    ...connections.map(connectionRow),
    ...rowIf("hosts", connectionsMissing && MISSING[connectionsMissing]),
    ...kept.map((path): Row => ["kept", path]),
  ];
}

const MISSING = {
  unseen: "unknown: sandpact does not see the connections of this runtime",
  allowed: "the list is cut: it reached more hosts than a record holds",
  refused: "the list is cut: it was refused more hosts than a record holds",
};

const rowIf = (label: string, text: string | undefined): Row[] => (text ? [[label, text]] : []);

function connectionRow({ host, port, allowed, setup, expected, ...rest }: RunConnection): Row {
  const remarks = [count(rest.count, "time"), setup && "in set-up", expected && "expected"];
  const text = `${host} on port ${port} (${remarks.filter(Boolean).join(", ")})`;
  return [allowed ? "reached" : "refused", text];
}

function hostsInBrief({ connections, connectionsMissing }: ReviewedRun): string {
  if (!connections || connectionsMissing === "unseen") return "?";
  const hosts = (some: RunConnection[]) => new Set(some.map(({ host }) => host)).size;
  const more = (kind: string) => (connectionsMissing === kind ? "+" : "");
  const reached = hosts(connections.filter(({ allowed }) => allowed)) + more("allowed");
  const refused = hosts(connections.filter(({ allowed, expected }) => !allowed && !expected));
  return refused > 0 ? `${reached}, ${refused}${more("refused")} refused` : reached;
}

function duration(ms: number): string {
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)}m${String(seconds % 60).padStart(2, "0")}s`;
}

const grouped = (number: number) => String(number).replace(/\B(?=(?:\d{3})+$)/g, ",");

const totalOf = (usage: TokenUsage) =>
  usage.inputTokens +
  usage.cacheCreationInputTokens +
  usage.cacheReadInputTokens +
  usage.outputTokens;

function usageText(usage: TokenUsage): string {
  return [
    `${grouped(usage.inputTokens)} in`,
    `${grouped(usage.cacheCreationInputTokens)} written to the cache`,
    `${grouped(usage.cacheReadInputTokens)} read from it`,
    `${grouped(usage.outputTokens)} out`,
  ].join(", ");
}
