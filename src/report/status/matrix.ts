import { Bound } from "../../envelope/bound.js";
import { type Grant, parseGrant } from "../../envelope/grant.js";
import { formatHostPath } from "../../envelope/host-path.js";
import { Invalid } from "../../envelope/invalid.js";
import { formatSite, targetOf } from "../../envelope/request.js";
import { formatTarget } from "../../envelope/target.js";
import type { TemplateStatus } from "../../generated/types.js";

/** How a template has a host, a secret or a mount. In each group the widest comes first. */
export const MARKS = {
  open: { sign: "●", meaning: "host is open" },
  requests: { sign: "◐", meaning: "listed requests only" },
  setup: { sign: "S", meaning: "during set-up only" },
  readable: { sign: "R", meaning: "secret is readable" },
  brokered: { sign: "B", meaning: "brokered, never readable" },
  rw: { sign: "rw", meaning: "writable mount" },
  ro: { sign: "ro", meaning: "read-only mount" },
};
export type Mark = keyof typeof MARKS;
const BY_WIDTH = Object.keys(MARKS) as Mark[];

/** So that the matrix fits a screen, and grows only with the number of templates. */
const MOST_COLUMNS = { Hosts: 12, Secrets: 7, Mounts: 5 };
type Group = keyof typeof MOST_COLUMNS;

export const ANY_HOST = "any host";

interface Column {
  readonly group: Group;
  readonly name: string;
  /** The grant that gives each mark, where a wider one, such as a wildcard, may give it too. */
  readonly asks?: Partial<Record<Mark, Grant>>;
}

export interface Matrix {
  readonly groups: readonly { readonly title: string; readonly names: readonly string[] }[];
  readonly rows: readonly {
    readonly template: TemplateStatus;
    readonly marks: readonly (Mark | undefined)[];
    /** Its grants that have no column. */
    readonly others: readonly string[];
  }[];
}

const keyOf = ({ group, name }: Column) => `${group}:${name}`;

export function matrixOf(templates: readonly TemplateStatus[]): Matrix {
  const held = templates.map((template) => ({ template, entries: template.grants.map(entryOf) }));
  const columns = columnsFor(held.map(({ entries }) => entries.flatMap(({ cell }) => cell ?? [])));
  const shown = new Set(columns.map(keyOf));
  const rows = held.map(({ template, entries }) => {
    const bound = new Bound(entries.flatMap(({ grant }) => grant ?? []));
    const own = new Set(entries.map(({ cell }) => cell && `${cell.mark} ${keyOf(cell)}`));
    const has = (column: Column, mark: Mark) => {
      const asked = column.asks?.[mark];
      return own.has(`${mark} ${keyOf(column)}`) || (asked !== undefined && bound.covers(asked));
    };
    return {
      template,
      marks: columns.map((column) => BY_WIDTH.find((mark) => has(column, mark))),
      others: entries
        .filter(({ cell }) => !cell || !shown.has(keyOf(cell)))
        .map(({ text }) => text),
    };
  });
  const groups = Object.keys(MOST_COLUMNS).map((title) => ({
    title,
    names: columns.filter(({ group }) => group === title).map(({ name }) => name),
  }));
  return { groups: groups.filter(({ names }) => names.length > 0), rows };
}

/** "any host", then those that most templates have. */
function columnsFor(rows: readonly (readonly Column[])[]): Column[] {
  const uses = new Map<string, { column: Column; templates: number }>();
  for (const row of rows) {
    for (const [key, column] of new Map(row.map((each) => [keyOf(each), each]))) {
      const first = column.name === ANY_HOST ? Infinity : 0;
      uses.set(key, { column, templates: (uses.get(key)?.templates ?? first) + 1 });
    }
  }
  const ranked = [...uses.values()].sort(
    (a, b) => b.templates - a.templates || (a.column.name < b.column.name ? -1 : 1),
  );
  return Object.entries(MOST_COLUMNS).flatMap(([group, most]) =>
    ranked
      .map(({ column }) => column)
      .filter((column) => column.group === group)
      .slice(0, most),
  );
}

function entryOf(text: string) {
  const grant = parseGrant(text);
  return grant instanceof Invalid ? { text } : { text, grant, cell: cellOf(grant) };
}

function cellOf(grant: Grant): (Column & { mark: Mark }) | undefined {
  switch (grant.kind) {
    case "egress":
    case "setup": {
      const { target } = grant;
      const name = formatTarget(target).replace(/^\*$/, ANY_HOST);
      const asks = { open: { kind: "egress", target }, setup: { kind: "setup", target } } as const;
      return { group: "Hosts", name, asks, mark: grant.kind === "egress" ? "open" : "setup" };
    }
    case "request": {
      const asks = { open: { kind: "egress", target: targetOf(grant) } } as const;
      return { group: "Hosts", name: formatSite(grant), asks, mark: "requests" };
    }
    case "secret":
      return { group: "Secrets", name: grant.name, mark: "readable" };
    case "broker":
      return { group: "Secrets", name: grant.name, mark: "brokered" };
    case "mount": {
      const asks = { rw: { ...grant, mode: "rw" }, ro: { ...grant, mode: "ro" } } as const;
      return { group: "Mounts", name: formatHostPath(grant.path), asks, mark: grant.mode };
    }
    default:
      return undefined;
  }
}
