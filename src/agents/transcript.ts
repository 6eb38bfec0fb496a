import type { RunEvent, Usage } from "../work.js";
import type { Agent, Step } from "./agent.js";
import type { Conversation } from "./conversation.js";
import { parseLine } from "./json.js";

/** It goes into an argument, where it must not look like a flag. */
export const isSession = (text = "") => /^\w[\w-]{0,127}$/.test(text);

/** What a turn added to a conversation. */
export function addedTo(earlier: Conversation, now: Conversation, agent: Agent) {
  const known = new Set(
    transcriptsIn(earlier, agent).flatMap(({ steps }) => steps.map(({ id }) => id)),
  );
  const added = (steps: readonly Step[]) => [
    ...new Map(steps.filter(({ id }) => !known.has(id)).map((step) => [step.id, step])).values(),
  ];
  const all = transcriptsIn(now, agent);
  // On a terminal, the user may have started another.
  const own = all
    .filter(({ session }) => isSession(session))
    .map((each) => ({ ...each, time: each.steps.at(-1)?.time ?? "" }))
    .sort((a, b) => a.time.localeCompare(b.time, "en"));
  const costs = added(all.flatMap(({ steps }) => steps)).flatMap(({ usage }) => usage ?? []);
  return {
    /** The latest is last. */
    sessions: own.map(({ session }) => session),
    events: added(own.flatMap(({ steps }) => steps)).flatMap(
      ({ events = [] }): readonly RunEvent[] => events,
    ),
    usage: costs.length > 0 ? costs.reduce(sum) : undefined,
  };
}

const transcriptsIn = (conversation: Conversation, agent: Agent) =>
  [...conversation.values()].map((text) =>
    agent.readTranscript(text.split("\n").map((line) => parseLine(line) ?? {})),
  );

const sum = (a: Usage, b: Usage): Usage => ({
  inputTokens: a.inputTokens + b.inputTokens,
  cacheCreationInputTokens: a.cacheCreationInputTokens + b.cacheCreationInputTokens,
  cacheReadInputTokens: a.cacheReadInputTokens + b.cacheReadInputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
});
