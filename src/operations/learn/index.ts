import { resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import { listed } from "../../finding/words.js";
import type { RunRecord, TemplateFile } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { prepare } from "../../project/prepare.js";
import { homeProject, locatorFor, selectTemplate, templateNamed } from "../../project/select.js";
import type { Template } from "../../registry/template.js";
import { requireApproval } from "../../sandbox/admit.js";
import { storeAround } from "../review.js";
import { narrowest } from "./narrowest.js";
import { type Observed, observed } from "./observed.js";

interface Learned {
  /** The template that the runs ran under, as it is today. */
  readonly source: Template;
  /** Each replaces that whole field of `source`. */
  readonly fields: Partial<TemplateFile>;
  /** Single lines, fit to stand after a `#`. */
  readonly comments: string[];
  readonly notes: string[];
}

const usage = (message: string) => new SandpactError("usage", message);

/** The narrowest template that covers what these runs used. It writes nothing. */
export async function learnFrom(ids: readonly string[], options: Options): Promise<Learned> {
  const { top, store } = storeAround(options);
  const records = [...new Map(ids.map(store.get).map((run) => [run.id, run])).values()];
  const runs = records.map(observed);
  const source = await approvedTemplateOf(runs, top, options);
  const { fields, comments, notes } = narrowest(source, runs);
  const from = `${records.length > 1 ? "runs" : "run"} ${listed(records.map(({ id }) => id))}`;
  return {
    source,
    fields,
    comments: [`Learned from ${from} of ${source.folder.id}.`, ...comments].map(printable),
    notes: [...records.flatMap(ifUnfinished), ...ifAgentUnused(source, records), ...notes],
  };
}

async function approvedTemplateOf(runs: readonly Observed[], top: string, options: Options) {
  const [first] = runs;
  if (!first) throw usage("--from-run needs the id of a run; `sandpact review` lists them");
  const other = runs.find((run) => run.template !== first.template || run.folder !== first.folder);
  if (other)
    throw usage(
      `runs ${first.id} and ${other.id} ran under different templates; learn from the runs of one at a time`,
    );
  const locator = locatorFor(options);
  const home = homeProject(locator);
  const folder = first.folder === undefined ? undefined : resolve(top, first.folder);
  if (folder && !locator.tree.kind(folder))
    throw usage(`run ${first.id} ran under ${first.folder}, which is no longer there`);
  const selected = folder
    ? selectTemplate(locator, folder)
    : templateNamed(home.builtIns, first.template);
  // A relative mount would mean another folder.
  const { root } = selected.project.config;
  if (folder && root !== home.config.root)
    throw usage(`run ${first.id} ran under a template of ${root}; run this again there`);
  const prepared = await prepare(selected, {});
  requireApproval(prepared, selected);
  const moved = runs.find(({ runtime }) => runtime !== prepared.runtime);
  if (moved)
    throw usage(
      `run ${moved.id} ran on ${moved.runtime}, but ${moved.template} is for ${prepared.runtime}; run it again`,
    );
  return selected.template;
}

function ifAgentUnused({ fields }: Template, records: readonly RunRecord[]): string[] {
  if (!fields.get("agent").value || records.some(({ usage }) => usage)) return [];
  return ["No run started the agent, so it may not reach its model. To keep that, add such a run."];
}

function ifUnfinished({ id, exitCode }: RunRecord): string[] {
  return exitCode === 0
    ? []
    : [
        `Run ${id} exited with ${exitCode}, so it may have stopped before it used all that it needs.`,
      ];
}
