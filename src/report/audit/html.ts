import type { Group } from "../../finding/group.js";
import type { AuditReport, Finding } from "../../generated/types.js";
import { sandboxCount, summaryLine, where } from "../findings.js";
import { type Content, html, type Markup, page } from "../html.js";
import { styleFor } from "../style.js";
import { notesOf, RANKING_COLUMNS, ranking } from "./content.js";
import { grantTables, listingFor } from "./digest.js";
import { repeatsIn } from "./fold.js";
import { byConsent, columnsOf, type GrantTable, tableOf } from "./grants.js";

const STYLE = `
:root { color-scheme: light dark; --line: #8884; --dim: #5d6570; --error: #b3261e; --warning: #8a5a00 }
@media (prefers-color-scheme: dark) { :root { --dim: #a4abb5; --error: #ff8a80; --warning: #ffca5f } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2rem; font-size: 1.2rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid var(--line) }
th { white-space: nowrap }
code, pre { font: 13px/1.5 ui-monospace, monospace }
pre { white-space: pre-wrap; background: #8882; padding: .4rem .6rem; margin: .4rem 0 }
article, details { border-top: 1px solid var(--line); padding: .6rem 0 }
article details { border: 0; padding: 0 } details details { margin-left: 1rem }
summary { cursor: pointer }
p { margin: .2rem 0 }
.dim { color: var(--dim) } .error { color: var(--error) } .warning { color: var(--warning) }`;

function table(columns: readonly string[], rows: readonly Content[][]): Markup {
  const head = columns.map((name) => html`<th>${name}</th>`);
  const body = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>\n`);
  return html`<table><tr>${head}</tr>\n${body}</table>\n`;
}

function rankingBlock(report: AuditReport): Content {
  const ranked = ranking(report);
  if (!ranked) return undefined;
  const rows = ranked.rows.map(({ path, routes, unread, reachesHost }) => [
    html`<code>${path}</code>`,
    html`<code class="${reachesHost ? "error" : "warning"}">${routes}</code>`,
    unread,
  ]);
  return html`<h2>${ranked.title}</h2>\n${rows.length > 0 ? table(RANKING_COLUMNS, rows) : ""}`;
}

function findingBlock(finding: Finding, repeats?: Content): Markup {
  const { severity, message, rule, excerpt, related, help } = finding;
  return html`<article><p><b class="${severity}">${severity}</b> ${message}</p>
<p class="dim"><code>${where(finding)} [${rule}]</code></p>
${excerpt && html`<pre>${excerpt.before.replaceAll("\t", "  ")}<mark>${excerpt.text}</mark>${excerpt.after}</pre>`}
${related.map((each) => html`<p class="dim"><code>${where(each)}</code> ${each.message}</p>`)}
<p class="dim">${help}</p>${repeats}</article>\n`;
}

function details(title: string, isOpen: boolean, body: Content): Markup {
  return html`<details${isOpen ? " open" : ""}><summary><b>${title}</b></summary>\n${body}</details>\n`;
}

function repeatsBlock([first, ...others]: Group<Finding>, verbose: boolean): Markup {
  if (others.length === 0) return findingBlock(first);
  const places = others.map((each) => html`<p><code>${where(each)}</code> ${each.message}</p>\n`);
  const isOpen = verbose || first.severity === "error";
  return findingBlock(first, details(`${others.length} more like it`, isOpen, places));
}

function grantBlock({ title, remarks, rows }: GrantTable, isOpen: boolean): Markup {
  const columns = columnsOf(rows);
  const cells = byConsent(rows).flatMap(({ heading, rows }) => [
    ...(heading ? [[html`<b>${heading}</b>`, ...columns.slice(1).fill("")]] : []),
    ...rows.map(({ grant, share, place, cause }) => [
      html`<code>${grant}</code>`,
      ...(share ? [share] : []),
      html`<code class="dim">${place}</code>`,
      cause,
    ]),
  ]);
  return details(title, isOpen, [
    cells.length > 0 ? table(columns, cells) : "",
    remarks.map((each) => html`<p>${each}</p>`),
  ]);
}

/** What the text would leave out is here too, one click away. */
function grantBlocks(report: AuditReport, verbose: boolean): Content {
  const tables = grantTables(report, verbose);
  const shown = tables.map((each) => grantBlock(each, true));
  if (!tables.some(({ isCut }) => isCut)) return shown;
  const listing = listingFor(report, true);
  const all = report.sandboxes.map((each) => grantBlock(tableOf(each, listing), false));
  return [shown, details("Each sandbox's grants in full", false, all)];
}

/** Errors come before warnings. */
export function auditHtml(report: AuditReport, verbose = false): string {
  const { summary, sandboxes, findings } = report;
  const body = html`<h1>sandpact audit</h1>
<p><b>${summaryLine(summary, styleFor(false), sandboxCount(summary.checked))}</b></p>
${notesOf(report).map((note) => html`<p class="dim">${note}</p>\n`)}
${rankingBlock(report)}
${findings.length > 0 ? html`<h2>Findings</h2>\n${repeatsIn(findings).map((each) => repeatsBlock(each, verbose))}` : ""}
${sandboxes.length > 0 ? html`<h2>Grants</h2>\n${grantBlocks(report, verbose)}` : ""}`;
  return page("sandpact audit", STYLE, body);
}
