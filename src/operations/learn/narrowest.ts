import { checkSchema } from "../../document/check.js";
import { parseDocument } from "../../document/read.js";
import { authorityOf } from "../../egress/host-port.js";
import { Bound } from "../../envelope/bound.js";
import { describeExcess, excess, LIMIT_NAMES, type Limits } from "../../envelope/envelope.js";
import { formatGrants, type Grant } from "../../envelope/grant.js";
import { unusedGrants } from "../../envelope/unused.js";
import { SandpactError } from "../../finding/error.js";
import { SourceFile } from "../../finding/place.js";
import { listed, quote } from "../../finding/words.js";
import * as templateFormat from "../../generated/template.js";
import type { TemplateFile } from "../../generated/types.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { type Template, withFields } from "../../registry/template.js";
import { envelopeOf } from "../../runtimes/planned.js";
import { digestOf } from "../../workspace/runs/record.js";
import { hostList, networkFields } from "./network.js";
import type { Observed } from "./observed.js";
import { hostTools, unseenFields } from "./unseen.js";

type Fields = Partial<TemplateFile>;

const SEEN_KINDS: readonly Grant["kind"][] = ["egress", "setup", "request", "broker"];

/** Pure. The result is within `source`, and within what the runs ran under. */
export function narrowest(source: Template, runs: readonly Observed[]) {
  const { id } = source.folder;
  const written: Fields = source.fields.unmaskedValue ?? {};
  const ran = { grants: runs.flatMap(({ grants }) => grants), limits: widestLimits(runs) };
  const [then, today] = [new Bound(ran.grants), new Bound(grantsOf(source.requested))];
  const isAllowed = (grant: Grant) => then.covers(grant) && today.covers(grant);
  const wanted = runs.flatMap(({ used }) => used);
  const used = wanted.filter(isAllowed);
  const setup = setupOf(source, runs, used, isAllowed);
  const fields: Fields = {
    compute: computeWithin(source, ran.limits),
    preinstalledTools: hostTools(written.preinstalledTools, then),
    setup: setup.field,
    trustEnvelope: {
      ...written.trustEnvelope,
      ...networkFields(source, used, isAllowed),
      ...unseenFields(source, then),
    },
  };

  const learned = envelopeOf(withValues(source, { ...written, ...fields }));
  const beyond = [envelopeOf(source), ran].flatMap((bound) => excess(learned, bound));
  if (beyond.length > 0)
    throw new SandpactError(
      "usage",
      `no template fits both ${id} and these runs, because of ${listed(beyond.map(describeExcess))}; run it again`,
    );

  const isUnseen = ({ kind }: Grant) => !SEEN_KINDS.includes(kind);
  const withdrawn = formatGrants(wanted.filter((grant) => !isAllowed(grant)));
  const unnamed = runs.flatMap((run) => run.unnamed);
  const notes = [
    ...sentence(`Used, but left out since ${id} does not grant it now:`, withdrawn),
    ...sentence("Used, but left out since the record cannot name it:", unnamed),
  ];
  const unused = formatGrants(unusedGrants(grantsOf(source.requested), learned.grants));
  const comments = [
    ...sentence(
      "Kept, since a run does not show whether they are used:",
      formatGrants(learned.grants.filter(isUnseen)),
    ),
    ...setup.comments,
    ...notes,
    ...refusalComments(runs),
  ];
  return {
    fields,
    comments,
    notes: [...sentence("Left out, since no run used it:", unused), ...notes],
  };
}

const sentence = (start: string, items: readonly string[]) =>
  items.length > 0 ? [`${start} ${listed([...new Set(items)])}.`] : [];

function refusalComments(runs: readonly Observed[]): string[] {
  const lines = runs.flatMap(({ refused }) =>
    refused.map(
      (each) =>
        `Refused${each.setup ? " in set-up" : ""}, and not granted: ${quote(authorityOf(each))}`,
    ),
  );
  const isCut = runs.some(({ hasMoreRefused }) => hasMoreRefused);
  return [...new Set(lines), ...(isCut ? ["More hosts were refused than a record holds."] : [])];
}

/** A cache hit shows nothing of set-up's hosts, and neither does a run of another script. */
function setupOf(
  source: Template,
  runs: readonly Observed[],
  used: readonly Grant[],
  isAllowed: (grant: Grant) => boolean,
) {
  const setup = source.fields.get("setup").unmaskedValue;
  if (!setup) return { comments: [] };
  const digest = digestOf(source.fields.get("setup").get("run").value ?? "");
  const wasSeen = runs.some((run) => run.setup === digest);
  // Either list may be the narrower one.
  const offered = [...grantsOf(source.requested), ...runs.flatMap(({ grants }) => grants)];
  const hosts = hostList(wasSeen ? used : offered.filter(isAllowed), "setup");
  const unseen = "Set-up keeps its hosts, since none of these runs ran it: a cache hit skips it.";
  return {
    field: { ...setup, allowedEgressDomains: hosts },
    comments: hosts && !wasSeen ? [unseen] : [],
  };
}

/** A run without a limit may have needed any amount. */
function widestLimits(runs: readonly Observed[]): Limits {
  return Object.fromEntries(
    LIMIT_NAMES.map((name) => [
      name,
      Math.max(...runs.map(({ limits }) => limits[name] ?? Infinity)),
    ]).filter(([, most]) => most !== Infinity),
  );
}

function computeWithin(source: Template, most: Limits): Fields["compute"] {
  const { limits = {} } = envelopeOf(source);
  const compute = { ...source.fields.get("compute").unmaskedValue };
  for (const name of LIMIT_NAMES)
    if ((most[name] ?? Infinity) < (limits[name] ?? Infinity)) compute[name] = most[name];
  return compute;
}

/** The template as it would be read from a file with these fields. */
function withValues(source: Template, fields: Fields): Template {
  const file = new SourceFile("--from-run", "--from-run", JSON.stringify(fields));
  const checked = checkSchema(parseDocument({ file }, "json").root, templateFormat);
  const [problem] = checked.problems;
  if (problem || !checked.fields.isGiven())
    throw new SandpactError("usage", `the learned template would be invalid: ${problem?.message}`);
  return withFields(source, checked.fields);
}
