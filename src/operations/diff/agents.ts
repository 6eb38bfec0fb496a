import { grantKey } from "../../envelope/grant.js";
import { listed } from "../../finding/words.js";
import type { Finding, OtherChange } from "../../generated/types.js";
import { describeGrant } from "../../lint/agents.js";
import { isImpliedByOff, isOff } from "../../native/agents/off.js";
import { scriptsOf } from "../../native/agents/scripts.js";
import type { FoundFile } from "../../native/discover.js";
import { Inputs } from "../../native/docker/inputs.js";
import type { NativeGrant, NativeSandbox } from "../../native/sandbox.js";
import { differs } from "../../source/differs.js";
import { labelOf, type Tree } from "../../source/tree.js";
import { type AgentPair, agentPairs, type Trees, toolDefault } from "./agent-pairs.js";
import type { Changes } from "./changes.js";
import { type Judge, judgement, sandboxChanges } from "./sandbox-changes.js";
import { HIDDEN, type SettingChange } from "./setting-changes.js";

type Found = Record<"olds" | "news", readonly FoundFile[]>;

/** What the coding agents gain and lose, and where they come to differ. */
export async function changesOfAgents(
  trees: Trees,
  all: Found,
  judgeOf: (file: FoundFile) => Promise<Judge>,
): Promise<Changes[]> {
  const [olds = [], news = []] = [all.olds, all.news].map((files) =>
    files.filter(({ isAgentSettings }) => isAgentSettings),
  );
  const parts: Changes[] = [];
  const byJudge = new Map<Judge, AgentPair[]>();
  for (const pair of agentPairs(trees, { olds, news })) {
    const judge = await judgeOf(pair.file);
    parts.push(agentChanges(pair, trees, judge));
    if (!byJudge.has(judge)) byJudge.set(judge, []);
    byJudge.get(judge)?.push(pair);
  }
  const keyOf = ({ file, subject }: Finding) => `${file} ${subject}`;
  for (const [{ past, present }, pairs] of byJudge) {
    const known = new Set(past.agents(pairs.flatMap(({ before }) => before ?? [])).map(keyOf));
    const found = present.agents(pairs.flatMap(({ after }) => after ?? []));
    parts.push({ findings: found.filter((each) => !known.has(keyOf(each))) });
  }
  return parts;
}

/** Where an agent has no settings, the tool's default holds. */
function agentChanges(pair: AgentPair, trees: Trees, judge: Judge): Changes {
  const { file, inDoubt, hasLeft } = pair;
  const like = pair.after ?? pair.before;
  const defaultIn = (tree: Tree) => like && toolDefault(like, file, tree);
  const before = pair.before ?? (inDoubt.before ? undefined : defaultIn(trees.base));
  const after = pair.after ?? (inDoubt.after || hasLeft ? undefined : defaultIn(trees.head));
  // New or moved settings are judged whole, as `audit` will judge them once they are merged.
  const isMoved = pair.before?.agent?.project !== after?.agent?.project;
  const { findings, isApproved } = judgement(
    { before: isMoved ? undefined : pair.before, after },
    judge,
  );
  const refused = (after?.granted ?? []).filter(({ grant }) => !isApproved(grant));
  const owner = { template: null, file: file.file.label };
  const gains = { before: covering(before, after, refused), after };
  const losses = { before, after: covering(after, before) };
  const isNewProject = !pair.before && !trees.base.kind(after?.agent?.project ?? file.root);
  const others = before && after && !inDoubt.after ? otherChanges(before, after) : [];
  return {
    findings,
    widened: sandboxChanges(gains, owner, isApproved).widened,
    narrowed:
      inDoubt.after || isNewProject ? [] : sandboxChanges(losses, owner, isApproved).narrowed,
    changed: [
      ...others.map((change) => ({ ...owner, ...change })),
      ...(after ? scriptChanges(after, trees, file.root) : []),
    ],
  };
}

/** With no sandbox, an agent has all that the other side's lets it have. What is refused still shows. */
function covering(own?: NativeSandbox, other?: NativeSandbox, refused: NativeGrant[] = []) {
  if (!own || !other || !isOff(own) || isOff(other)) return own;
  const shown = new Set(refused);
  const implied = other.granted.filter((each) => isImpliedByOff(each.grant) && !shown.has(each));
  return { ...own, granted: [...own.granted, ...implied] };
}

/** A denied glob is no path, and so is kept as it is written. */
const nameOf = ({ grant }: NativeGrant) =>
  grant.kind === "unresolved" ? grant.name : describeGrant(grant);

/** What is no grant, and yet decides what the agent can do. */
function otherChanges(before: NativeSandbox, after: NativeSandbox): SettingChange[] {
  const { name } = after;
  const isSwitched = isOff(before) !== isOff(after);
  const [olds, news] = [termsOf(before, isSwitched), termsOf(after, isSwitched)];
  const changes = [...new Map([...olds, ...news])].flatMap(([key, { each }]) => {
    const [from = null, to = null] = [olds, news].map((side) => side.get(key)?.term);
    // One that is new or gone is listed as a grant.
    const isGrant = key.startsWith("granted") && !(from && to);
    return from === to || isGrant ? [] : { what: `${nameOf(each)} for ${name}`, from, to };
  });
  if (!isSwitched || isOff(after)) return changes;
  const names = after.granted.filter(({ grant }) => isImpliedByOff(grant)).map(nameOf);
  const to = `on, with ${listed([...new Set(names)]) || "no grants"}`;
  return [{ what: `sandbox of ${name}`, from: "off", to }, ...changes];
}

/** On what terms the agent has each thing. A sandbox that is switched on or off says it all for its asks and denies. */
function termsOf({ agent, granted }: NativeSandbox, isSwitched: boolean) {
  const entries = (kind: string, term: string, some: readonly NativeGrant[] = []) =>
    some.map((each) => [`${kind} ${grantKey(each.grant)}`, { each, term }] as const);
  return new Map([
    ...entries(
      "granted",
      "asked once",
      granted.filter(({ asksOnce }) => asksOnce),
    ),
    ...entries(
      "granted",
      "not asked",
      granted.filter(({ asksOnce }) => !asksOnce),
    ),
    ...entries("asked", "asked each time", isSwitched ? [] : agent?.asks),
    ...entries("denied", "denied", isSwitched ? [] : agent?.denies),
  ]);
}

function scriptChanges(sandbox: NativeSandbox, { base, head }: Trees, root: string): OtherChange[] {
  const paths = new Set([base, head].flatMap((tree) => [...scriptsOf(sandbox, tree, root).keys()]));
  const what = `script that ${sandbox.name} runs on the host`;
  return [...paths].flatMap((path) => {
    // What git ignores, such as an installed package, is no part of the change.
    const [was, is] = [base.kind(path), new Inputs(head, root).admits(path)];
    if (!(was || is) || !differs({ tree: base, path }, { tree: head, path })) return [];
    const [from, to] = was ? [HIDDEN, head.kind(path) ? HIDDEN : null] : [null, "added"];
    return { template: null, file: labelOf(head, path), what, from, to };
  });
}
