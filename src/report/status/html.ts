import type { StatusReport, TemplateStatus } from "../../generated/types.js";
import { type Content, html, page } from "../html.js";
import { byUrgency, type Concern, concernsOf, headline, proofTone, wordsOf } from "./content.js";
import { ANY_HOST, MARKS, type Mark, matrixOf } from "./matrix.js";
import { STYLE } from "./page-style.js";

/** What needs attention, then who can reach what, then every detail. */
export function statusHtml(report: StatusReport): string {
  const { repository, time, problems } = report;
  const templates = byUrgency(report);
  const concerns = concernsOf(report);
  const body = html`<p class="dim">sandpact status of ${repository}, at ${time.slice(0, 16).replace("T", " ")} UTC</p>
<h1>${headline(report)}</h1>
${tally(templates)}
<h2>${concerns.length + problems.length > 0 ? "Needs attention" : "Nothing needs attention"}</h2>
${concerns.map(concernBlock)}${problemsBlock(problems)}
<h2>Who can reach what</h2>
${matrixBlock(templates)}
<h2>Every template</h2>
${listBlock(templates)}`;
  return page(`sandpact status: ${headline(report)}`, STYLE, body);
}

const anchorOf = (id: string) => `t-${Buffer.from(id).toString("base64url")}`;
const link = (id: string) => html`<a href="#${anchorOf(id)}">${id}</a>`;
const names = (some: readonly { id: string }[]) =>
  some.map(({ id }) => html`<span class="id">${link(id)}</span> `);
const codes = (grants: readonly string[]) => grants.map((grant) => html`<code>${grant}</code> `);
const proofWord = (template: TemplateStatus) =>
  html`<b class="${proofTone(template)}">${wordsOf(template).proof}</b>`;

/** The first few, with the rest one click away. */
function folded<T>(
  items: readonly T[],
  most: number,
  show: (some: readonly T[]) => Content,
): Content {
  if (items.length <= most + 1) return show(items);
  const more = `${items.length - most} more`;
  return html`${show(items.slice(0, most))}<details><summary>${more}</summary>${show(items.slice(most))}</details>`;
}

const TALLIES = {
  held: "held",
  overdue: "overdue",
  stale: "stale",
  none: "never proven",
  unproven: "unproven",
  broken: "broken",
};

function tally(templates: readonly TemplateStatus[]): Content {
  const parts = Object.entries(TALLIES).flatMap(([proof, name]) => {
    const those = templates.filter((template) => wordsOf(template).proof === proof);
    return those[0] ? { name, tone: proofTone(those[0]), size: String(those.length) } : [];
  });
  return html`<div class="bar">${parts.map(({ tone, size }) => html`<i class="${tone}" style="flex:${size}"></i>`)}</div>
<p class="tally">${parts.map(({ name, tone, size }) => html`<b class="${tone}">${size} ${name}</b> `)}</p>`;
}

function card({ title, tone, advice }: Omit<Concern, "items">, size: number, body: Content) {
  return html`<section class="concern ${tone}"><header><h3>${title} (${String(size)})</h3><p class="dim">${advice}</p></header><div>${body}</div></section>\n`;
}

function concernBlock(concern: Concern): Content {
  const { items } = concern;
  const withReasons = (some: Concern["items"]) =>
    some.map(({ id, why }) => html`<p>${names([{ id }])}${why}</p>`);
  const body = items.some(({ why }) => why)
    ? folded(items, concern.tone === "bad" ? 8 : 3, withReasons)
    : folded(items, 6, names);
  return card(concern, items.length, body);
}

function problemsBlock(problems: readonly string[]): Content {
  if (problems.length === 0) return undefined;
  const list = folded(problems, 3, (some) => some.map((problem) => html`<p>${problem}</p>`));
  const advice = "They count as no proof.";
  return card({ title: "Unusable records", tone: "warn", advice }, problems.length, list);
}

const markOf = (mark: Mark) => html`<span class="mark ${mark}">${MARKS[mark].sign}</span>`;

function matrixBlock(templates: readonly TemplateStatus[]): Content {
  const isClosed = ({ grants, approval }: TemplateStatus) =>
    grants.length === 0 && approval !== "unknown";
  const closed = templates.filter(isClosed);
  const footer =
    closed.length > 0
      ? html`<dl><dt>Has no grant, so not shown <b>${String(closed.length)}</b></dt><dd>${folded(closed, 3, names)}</dd></dl>`
      : "";
  const { groups, rows } = matrixOf(templates.filter((template) => !isClosed(template)));
  if (rows.length === 0) return html`<p>No template has a grant.</p>`;

  const columns = groups.flatMap((group) =>
    group.names.map((name, index) => ({ name, edge: index === 0 ? " first" : "" })),
  );
  const hasOthers = rows.some(({ others, template }) => others[0] || wordsOf(template).grantsNote);
  const used = new Set(rows.flatMap(({ marks }) => marks));
  const legend = (Object.keys(MARKS) as Mark[])
    .filter((mark) => used.has(mark))
    .map((mark) => html`<span>${markOf(mark)} ${MARKS[mark].meaning}</span>`);
  const body = rows.map(({ template, marks, others }) => {
    const cells = columns.map(({ name, edge }, index) => {
      const mark = marks[index];
      return mark
        ? html`<td class="cell${edge}" title="${name}: ${MARKS[mark].meaning}">${markOf(mark)}</td>`
        : html`<td class="cell${edge}"></td>`;
    });
    return html`<tr><th scope="row">${link(template.id)}</th><td class="wide">${proofWord(template)}</td><td class="wide">${APPROVED[template.approval]}</td>${cells}${hasOthers ? othersCell(others, template) : ""}</tr>\n`;
  });
  return html`${reachOf(templates)}<div class="legend">${legend}<span class="narrow">The table scrolls sideways.</span></div>
<div class="scroll" tabindex="0"><table class="matrix"><thead>
<tr><th rowspan="2" class="corner">Template</th><th rowspan="2" class="wide">Proof</th><th rowspan="2" class="wide">Approved</th>${groups.map((group) => html`<th scope="colgroup" class="group first" colspan="${String(group.names.length)}">${group.title}</th>`)}${hasOthers ? html`<th rowspan="2" class="first">Other grants</th>` : ""}</tr>
<tr>${columns.map(({ name, edge }) => html`<th scope="col" class="name${edge}"><span>${name === ANY_HOST ? html`<b class="bad">${name}</b>` : name}</span></th>`)}</tr>
</thead><tbody>\n${body}</tbody></table></div>${footer}`;
}

/** Counted by kind, so that each row stays one line until it is opened. */
function othersCell(others: readonly string[], template: TemplateStatus): Content {
  const kinds = new Map<string, number>();
  for (const grant of others) {
    const kind = grant.replace(/:.*/s, "");
    kinds.set(kind, (kinds.get(kind) ?? 0) + 1);
  }
  const summary = Array.from(kinds, ([kind, size]) => (kind === "root" ? kind : `${size} ${kind}`));
  const list = html`<details><summary>${summary.join(", ")}</summary>${codes(others)}</details>`;
  return html`<td class="first grants">${others.length > 0 ? list : ""}${wordsOf(template).grantsNote}</td>`;
}

const WIDE_GRANTS = [
  [/^egress:\*(?::|$)/, "Can reach any host"],
  [/^secret:/, "Can read a secret"],
  [/^mount:rw:/, "Can write on the host"],
  [/^(?:root$|cap:)/, "Has root or a capability"],
] as const;

/** The matrix in a few lines, since nobody scans hundreds of rows. */
function reachOf(templates: readonly TemplateStatus[]): Content {
  const rows = WIDE_GRANTS.map(([pattern, title]) => {
    const those = templates.filter(({ grants }) => grants.some((grant) => pattern.test(grant)));
    if (those.length === 0) return undefined;
    return html`<dt>${title} <b>${String(those.length)}</b></dt><dd>${folded(those, 3, names)}</dd>`;
  });
  return html`<dl>${rows}</dl>`;
}

const APPROVED: Record<TemplateStatus["approval"], Content> = {
  approved: "yes",
  unneeded: "",
  missing: html`<b class="bad">no</b>`,
  unknown: html`<b class="bad">unknown</b>`,
};

const LIST_COLUMNS = ["Runtime", "Proof", "Proven", "Approver", "Expires", "An hour", "Grants"];

function listBlock(templates: readonly TemplateStatus[]): Content {
  const rows = templates.map((template) => {
    const { id, description, grants, approval, reason } = template;
    const { runtime, proven, approver, expires, cost, grantsNote } = wordsOf(template);
    const cells: [kind: string, content: Content][] = [
      ["short", runtime],
      ["proof", [proofWord(template), reason && html`<p class="dim">${reason}</p>`]],
      ["short", proven],
      ["", approval === "missing" ? html`<b class="bad">${approver}</b>` : approver],
      ["short", expires],
      ["short", cost],
      ["grants", [folded(grants, 8, codes), grantsNote]],
    ];
    return html`<tr id="${anchorOf(id)}"><th scope="row">${id}<p class="dim">${description}</p></th>${cells.map(([kind, content], index) => html`<td class="${kind}" data-name="${LIST_COLUMNS[index]}">${content}</td>`)}</tr>\n`;
  });
  return html`<table class="list"><thead><tr>${["Template", ...LIST_COLUMNS].map((name) => html`<th>${name}</th>`)}</tr></thead><tbody>\n${rows}</tbody></table>`;
}
