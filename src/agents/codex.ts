import type { RunEvent, Usage } from "../work.js";
import type { Agent, Heard, Step, Turn } from "./agent.js";
import { countOf, type Fields, fieldsOf, listOf, stringOf, textIn } from "./json.js";

const [KEY, URL_VARIABLE] = ["OPENAI_API_KEY", "OPENAI_BASE_URL"];
const MODEL_URL = "https://api.openai.com/v1";

/** Given as settings and not as flags, so that the user's own arguments win. */
const SETTINGS = [
  // The sandbox takes the place of its own, which cannot start in a container.
  ...['sandbox_mode="danger-full-access"', 'approval_policy="never"'],
  ...["features.plugins=false", "analytics.enabled=false", "check_for_update_on_startup=false"],
  "features.unbounded_connection_retries=false",
];
/** It would warn that it has no background server. */
const ON_TERMINAL = "features.daemon_auto_start=false";

export const codex: Agent = {
  preset: {
    title: "Codex",
    tool: "codex",
    npmPackage: "@openai/codex",
    otherTools: ["bash"],
    modelUrl: MODEL_URL,
    urlVariable: URL_VARIABLE,
    key: { name: KEY },
    compute: { cpu: 2, memoryMb: 4096, timeoutSeconds: 3600 },
    // It has no variable for that, so its settings do it.
    env: {},
    // On a terminal it looks there for news, whatever its settings say.
    expectedRefusals: ["raw.githubusercontent.com"],
    words: ["codex"],
  },
  home: { variable: "CODEX_HOME", name: ".codex" },
  transcripts: ["sessions/*/*/*/rollout-*.jsonl"],

  headless: (turn) => ({
    argv: [
      ...["codex", "exec", ...settingsFor(turn), ...turn.args, "--json", "--skip-git-repo-check"],
      ...(turn.session ? ["resume", turn.session, "-"] : ["-"]),
    ],
  }),

  interactive(turn, prompt) {
    const { session, workspace, args } = turn;
    const trusted = [...new Set([workspace.guestTop, workspace.guestPath])].map(
      (path) => `${JSON.stringify(path)}={trust_level="trusted"}`,
    );
    return {
      argv: [
        ...(session ? ["codex", "resume"] : ["codex"]),
        ...[...settingsFor(turn, [ON_TERMINAL, `projects={${trusted}}`]), ...args, "--"],
        ...[session, prompt].filter((word) => word !== undefined),
      ],
    };
  },

  listener({ session }) {
    const running = new Set<string>();
    return (line) => {
      const item = fieldsOf(line.item);
      switch (line.type) {
        case "thread.started":
          return { session: stringOf(line.thread_id) };
        case "turn.started":
        case "item.updated":
          return {};
        case "item.started":
          if (item.type !== "command_execution") return {};
          running.add(stringOf(item.id));
          return { events: [callOf(item.command)] };
        case "item.completed":
          return heardOf(item, running.delete(stringOf(item.id)));
        case "error":
          return { events: [remarkOf(line)] };
        case "turn.completed":
          // Once resumed, it counts the earlier turns too.
          return { isFinal: true, usage: line.usage && !session ? usageOf(line.usage) : undefined };
        case "turn.failed":
          return {
            isFinal: true,
            failure: stringOf(fieldsOf(line.error).message) || "its turn failed",
          };
        default:
          return undefined;
      }
    };
  },

  readTranscript(lines) {
    const { id, source } = fieldsOf(lines.find(({ type }) => type === "session_meta")?.payload);
    const steps = lines.flatMap(stepsOf);
    const isOwn = !fieldsOf(source).subagent && steps.length > 0;
    return { session: isOwn ? stringOf(id) : undefined, steps };
  },
};

/** Its own provider takes no key from a variable. A template with neither key nor URL keeps that one. */
function settingsFor(
  { template: { env = {}, trustEnvelope } }: Turn,
  more: string[] = [],
): string[] {
  const { secretSlots, brokeredSecrets = [] } = trustEnvelope;
  const hasKey = secretSlots.includes(KEY) || brokeredSecrets.some(({ name }) => name === KEY);
  const url = env[URL_VARIABLE];
  const fields = [
    ...['name="sandpact"', `base_url=${JSON.stringify(url || MODEL_URL)}`, 'wire_api="responses"'],
    // Each of its five tries would otherwise be five more.
    "request_max_retries=1",
    ...(hasKey ? [`env_key="${KEY}"`] : []),
  ];
  const provider = ['model_provider="sandpact"', `model_providers.sandpact={${fields}}`];
  return [...SETTINGS, ...more, ...(hasKey || url ? provider : [])].flatMap((setting) => [
    "-c",
    setting,
  ]);
}

/** It tells the model that its own sandbox did not start, and then ends the turn as a success. */
function heardOf(item: Fields, wasShown: boolean): Heard | undefined {
  const events = eventsOf(item)?.slice(wasShown ? 1 : 0);
  const [complaint] = /^bwrap: .*/.exec(stringOf(item.aggregated_output)) ?? [];
  const isOwn = complaint && item.exit_code !== 0 && !stringOf(item.command).includes("bwrap");
  const failure = `its own sandbox does not work here (${complaint}); leave out --sandbox`;
  return events && { events, failure: isOwn ? failure : undefined };
}

/** Of a finished item. The stream spells `agent_message` what the transcript spells `AgentMessage`. */
function eventsOf(item: Fields): RunEvent[] | undefined {
  const { id: _id, type, status, ...rest } = item;
  const name = stringOf(type)
    .replace(/(?<=.)[A-Z]/g, "_$&")
    .toLowerCase();
  const hasFailed = status === "failed" || status === "declined";
  const output = (text: string): RunEvent => ({
    type: "output",
    text,
    ...(hasFailed && { failed: true }),
  });
  switch (name) {
    case "":
      return undefined;
    case "reasoning":
      return [];
    case "user_message":
      return [{ type: "prompt", text: textIn(item.content) }];
    case "agent_message":
      return [{ type: "message", text: textIn(item.text ?? item.content) }];
    case "error":
      return [remarkOf(item)];
    case "command_execution":
      return [callOf(item.command), output(stringOf(item.aggregated_output))];
    case "mcp_tool_call": {
      const tool = `${stringOf(item.server)}.${stringOf(item.tool)}`;
      const answer = fieldsOf(item.error).message ?? fieldsOf(item.result).content;
      return [
        { type: "tool", name: tool, input: JSON.stringify(item.arguments ?? {}) },
        output(textIn(answer)),
      ];
    }
    default:
      return [
        { type: "tool", name, input: JSON.stringify(rest) },
        ...(hasFailed ? [output(status)] : []),
      ];
  }
}

const remarkOf = ({ message }: Fields): RunEvent => ({
  type: "output",
  text: `${stringOf(message)}\n`,
  stream: "stderr",
});

/** The line that it gave its shell, from the shell's words or from those words in quotes. */
function callOf(command: unknown): RunEvent {
  const whole = stringOf(command) || listOf(command).map(stringOf).join(" ");
  const [, line] = /^\S*sh -l?c (.*)/s.exec(whole) ?? [];
  const input = line && typeof command === "string" ? unquoted(line) : line;
  return { type: "tool", name: "shell", input: input ?? whole };
}

function unquoted(word: string): string {
  let quote = "";
  return word.replace(/['"]|\\['"\\$`]/g, (mark) => {
    const last = mark.at(-1) ?? "";
    if (quote === "'" ? last !== "'" : quote && mark === "'") return mark;
    if (quote !== "'" && mark.length > 1) return last;
    quote = quote ? "" : last;
    return mark.slice(0, -1);
  });
}

function stepsOf({ type, timestamp, payload }: Fields): Step[] {
  const time = stringOf(timestamp);
  const { item, turn_id, response_id, usage, type: kind } = fieldsOf(payload);
  if (type === "token_usage_record")
    return [{ id: stringOf(response_id), time, usage: usageOf(usage) }];
  if (kind !== "item_completed") return [];
  const id = `${stringOf(turn_id)} ${stringOf(fieldsOf(item).id)}`;
  return [{ id, time, events: eventsOf(fieldsOf(item)) }];
}

/** Its input includes what was read from the cache and written to it. */
function usageOf(value: unknown): Usage {
  const usage = fieldsOf(value);
  const [read, written] = [
    countOf(usage.cached_input_tokens),
    countOf(usage.cache_write_input_tokens),
  ];
  return {
    inputTokens: Math.max(countOf(usage.input_tokens) - read - written, 0),
    cacheCreationInputTokens: written,
    cacheReadInputTokens: read,
    outputTokens: countOf(usage.output_tokens),
  };
}
