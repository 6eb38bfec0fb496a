import { STRENGTH } from "../../envelope/envelope.js";
import { SandpactError } from "../../finding/error.js";
import { listed, quote } from "../../finding/words.js";
import type { PickReport, RuntimeName } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { homeProject, locatorFor } from "../../project/select.js";
import { RUNTIMES } from "../../runtimes/index.js";
import { agentsIn, canRun, claimsAgent, whyAgent, withoutAgent } from "./agent.js";
import { bestBy, type Candidate, candidatesIn, leastOf } from "./candidates.js";
import { lifetimeOf, type Needs, parseNeeds, type StatedNeeds, unmetNeeds } from "./needs.js";
import { matchesIn } from "./words.js";

interface Choice {
  readonly candidate: Candidate | undefined;
  readonly reason: string;
  readonly lacks?: string[];
}

/** Chooses a valid template for a task: by its needs if any is stated, and otherwise by its words. */
export async function pick(task: string, options: Options & StatedNeeds): Promise<PickReport> {
  const needs = parseNeeds(options);
  const home = homeProject(locatorFor(options));
  const isUntrusted = matchesIn(task, ["untrusted"]).length > 0;
  const agents = agentsIn(task);
  const isFit = ({ envelope, template }: Candidate) =>
    (!isUntrusted || envelope.isolation === "vm") &&
    (!agents || canRun(template, agents) || claimsAgent(template, task));
  const own = (await candidatesIn(home)).filter(isFit);
  if (agents && own.length === 0) return withoutAgent(home, agents, isUntrusted);
  const builtIn = (await candidatesIn(home.builtIns)).filter(
    (each) => isFit(each) && home.named(each.template.folder.id).length === 0,
  );
  // An example gate is no approval, so it never meets the needs of someone with a registry.
  const fallback = builtIn.filter(
    ({ grantCount }) => grantCount === 0 || home.folders.length === 0,
  );

  const {
    candidate,
    reason,
    lacks = [],
  } = needs ? byNeeds(needs, own, fallback) : byWords(task, own, builtIn);
  if (!candidate)
    throw new SandpactError(
      "usage",
      `there is no valid template${isUntrusted ? " on a VM" : ""} to pick from; run \`sandpact validate\` to see any errors, or create one with \`sandpact new ID\``,
    );
  const why =
    agents && !needs && canRun(candidate.template, agents)
      ? whyAgent(candidate.template, agents)
      : reason;
  const because = isUntrusted ? `An untrusted task gets a VM. ${why}` : why;
  return {
    formatVersion: 1,
    runtime: candidate.runtime,
    template: candidate.template.folder.id,
    reason: because,
    lacks,
  };
}

function byNeeds(needs: Needs, own: readonly Candidate[], builtIn: readonly Candidate[]): Choice {
  const unmet = ({ template }: Candidate) => unmetNeeds(needs, template);
  const covering = (candidates: readonly Candidate[]) =>
    leastOf(candidates.filter((each) => unmet(each).length === 0));
  const covers = covering(own) ?? covering(builtIn);
  if (covers)
    return {
      candidate: covers,
      reason: "It is the narrowest valid template that covers every need.",
    };

  const candidate = leastOf(
    bestBy(
      own.length > 0 ? own : builtIn,
      (each) => -unmet(each).length,
      ({ template }) => Math.min(lifetimeOf(template), needs.timeoutSeconds ?? 0),
    ),
  );
  const lacks = candidate ? unmet(candidate) : [];
  return {
    candidate,
    lacks,
    reason: `No valid template covers every need. This is the nearest, and it lacks ${listed(lacks)}.`,
  };
}

const wordsFor = (runtime: RuntimeName) => [runtime, ...(RUNTIMES[runtime].suits ?? [])];

function byWords(task: string, own: readonly Candidate[], builtIn: readonly Candidate[]): Choice {
  const matched = ({ runtime, template }: Candidate) =>
    matchesIn(task, [...wordsFor(runtime), ...(template.fields.get("keywords").value ?? [])]);
  const shadowed = new Set(own.map(({ runtime }) => runtime));
  const offered = [...own, ...builtIn.filter(({ runtime }) => !shadowed.has(runtime))];
  const tied = bestBy(offered, (each) => matched(each).length);
  const strictest = bestBy(
    tied,
    ({ runtime }) => STRENGTH[RUNTIMES[runtime].isolation],
    ({ template }) => Number(!template.folder.builtIn),
    ({ envelope }) => -envelope.grants.filter(({ kind }) => kind === "gap").length,
    ({ runtime }) => -Object.keys(RUNTIMES).indexOf(runtime),
  );
  const candidate = leastOf(strictest);
  const found = candidate ? matched(candidate).map(quote) : [];
  if (!candidate || found.length === 0) return { candidate, reason: whyStrictest(task) };
  const wasTied = tied.some(({ runtime }) => runtime !== candidate.runtime);
  return {
    candidate,
    reason: `The task says ${listed(found)}, which suits ${candidate.runtime}${wasTied ? "; a tie goes to the stricter runtime" : ""}.`,
  };
}

function whyStrictest(task: string): string {
  const suited = (Object.keys(RUNTIMES) as RuntimeName[]).filter(
    (runtime) => matchesIn(task, wordsFor(runtime)).length > 0,
  );
  const why =
    suited.length > 0
      ? `The task suits ${listed(suited)}, where no template can be offered`
      : "No word of the task points to a runtime";
  return `${why}, so it gets the strictest.`;
}
