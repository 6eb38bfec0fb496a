import { PLACEHOLDER_PREFIX } from "../egress/brokered.js";
import type { RunEvent, Usage } from "../work.js";
import type { Agent, Heard, Step, Turn } from "./agent.js";
import { countOf, type Fields, fieldsOf, listOf, stringOf, textIn } from "./json.js";

const KEY = "ANTHROPIC_API_KEY";
/** As root, it skips no permission without this. */
const ENV = { IS_SANDBOX: "1" };
/** It would try ten times, for minutes. A model that is only busy is worth that. */
const MOST_TRIES = { refused: 2, unreached: 4 };

export const claudeCode: Agent = {
  preset: {
    title: "Claude Code",
    tool: "claude",
    npmPackage: "@anthropic-ai/claude-code",
    otherTools: ["bash"],
    modelUrl: "https://api.anthropic.com",
    urlVariable: "ANTHROPIC_BASE_URL",
    key: { name: KEY, header: "x-api-key" },
    subscription: { key: { name: "CLAUDE_CODE_OAUTH_TOKEN" }, command: "claude setup-token" },
    compute: { cpu: 2, memoryMb: 4096, timeoutSeconds: 3600 },
    env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    words: ["claude code", "claude-code", "claude"],
  },
  home: { variable: "CLAUDE_CONFIG_DIR", name: ".claude" },
  transcripts: ["projects/*/*.jsonl", "projects/*/*/subagents/*.jsonl"],

  headless: (turn) => ({
    argv: [...commandFor(turn), "--print", "--output-format", "stream-json", "--verbose"],
    env: ENV,
  }),

  interactive(turn, prompt) {
    const { guestPath, guestTop } = turn.workspace;
    const trusted = { hasTrustDialogAccepted: true };
    const answers = {
      hasCompletedOnboarding: true,
      bypassPermissionsModeAccepted: true,
      projects: { [guestTop]: trusted, [guestPath]: trusted },
      // It knows a key by its end.
      customApiKeyResponses: { approved: [(PLACEHOLDER_PREFIX + KEY).slice(-20)] },
    };
    // Without the space, a prompt such as "update" would be one of its commands.
    const asked = prompt === undefined ? [] : ["--", `${prompt} `];
    return {
      argv: [...commandFor(turn), ...asked],
      // On a terminal it would also fetch its list of plugins.
      env: { ...ENV, CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1" },
      answers: { name: ".claude.json", text: JSON.stringify(answers) },
    };
  },

  listener() {
    let wasAnswered = false;
    /** Its result may call a turn a success that ended in an error of the model's host. */
    let lastError: string | undefined;
    return (line) => {
      const { type, subtype } = line;
      if (type === "result") return resultOf(line, lastError);
      if (type === "assistant" && !line.parent_tool_use_id) lastError = errorIn(line);
      if (type === "assistant" || type === "user") {
        wasAnswered ||= type === "assistant";
        return { events: eventsOf(line).filter((event) => event.type !== "prompt") };
      }
      if (subtype === "api_retry") return retryOf(line, wasAnswered);
      if (subtype === "init") return { session: stringOf(line.session_id) };
      return QUIET.includes(stringOf(type)) ? {} : undefined;
    };
  },

  readTranscript(lines) {
    const said = lines.filter(({ type }) => type === "assistant" || type === "user");
    const own = said.findLast(({ isSidechain }) => !isSidechain);
    return { session: own && stringOf(own.sessionId), steps: said.flatMap(stepsOf) };
  },
};

/** These tell of its own state, or of what a later line has in full. */
const QUIET = ["system", "rate_limit_event", "stream_event", "tool_progress", "tool_use_summary"];

/** The sandbox takes the place of its questions. The last flag ends any list in `args`. */
const commandFor = ({ args, session }: Turn) => [
  ...["claude", ...args, "--dangerously-skip-permissions"],
  ...(session ? ["--resume", session] : []),
];

/** It words its own errors as if the model had said them. */
function errorIn({ message, error }: Fields): string | undefined {
  const { content, model } = fieldsOf(message);
  if (model !== "<synthetic>" || !error) return undefined;
  return textIn(content) || stringOf(error) || "its request to the model failed";
}

function eventsOf(line: Fields): RunEvent[] {
  const { content } = fieldsOf(line.message);
  if (line.isMeta || line.isCompactSummary) return [];
  const error = errorIn(line);
  if (error) return [{ type: "output", text: error, failed: true }];
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : listOf(content);
  return parts.flatMap((part) => eventOf(fieldsOf(part), line.type === "user") ?? []);
}

function eventOf(part: Fields, isUsers: boolean): RunEvent | undefined {
  const { type, name, input, is_error } = part;
  if (type === "text") return { type: isUsers ? "prompt" : "message", text: stringOf(part.text) };
  if (type === "tool_result")
    return {
      type: "output",
      text: textIn(part.content),
      ...(is_error === true && { failed: true }),
    };
  if (type !== "tool_use" && type !== "server_tool_use") return undefined;
  const command = name === "Bash" && stringOf(fieldsOf(input).command);
  return { type: "tool", name: stringOf(name), input: command || JSON.stringify(input ?? {}) };
}

/** One answer has a line for each of its parts, and each of those has its usage. */
function stepsOf(line: Fields): Step[] {
  const time = stringOf(line.timestamp);
  const { id, usage, model } = fieldsOf(line.message);
  const isPaid = usage && model !== "<synthetic>";
  const cost = isPaid ? [{ id: stringOf(id), time, usage: usageOf(usage) }] : [];
  return [{ id: stringOf(line.uuid), time, events: eventsOf(line) }, ...cost];
}

function resultOf(line: Fields, lastError?: string): Heard {
  const { subtype, is_error, result, errors } = line;
  const kind = subtype === "success" ? "" : stringOf(subtype);
  const why = stringOf(result) || listOf(errors).map(stringOf).join("; ") || lastError || kind;
  return {
    isFinal: true,
    failure: is_error || subtype !== "success" ? why || "its result is an error" : lastError,
    usage: line.usage ? usageOf(line.usage) : undefined,
  };
}

function retryOf({ attempt, error_status }: Fields, wasAnswered: boolean): Heard {
  const [tries, status] = [countOf(attempt), countOf(error_status)];
  const why = status ? `its request got the status ${status}` : "it could not reach the model";
  const isRefused = status === 401 || status === 403;
  // 502 is the proxy's word for a host that it cannot reach.
  const isUnreached = !wasAnswered && (status === 0 || status === 502);
  if ((isRefused && tries >= MOST_TRIES.refused) || (isUnreached && tries >= MOST_TRIES.unreached))
    return { failure: `${why}, ${tries} times`, isHopeless: true };
  return { events: [{ type: "output", text: `${why}; trying again\n`, stream: "stderr" }] };
}

function usageOf(value: unknown): Usage {
  const usage = fieldsOf(value);
  return {
    inputTokens: countOf(usage.input_tokens),
    cacheCreationInputTokens: countOf(usage.cache_creation_input_tokens),
    cacheReadInputTokens: countOf(usage.cache_read_input_tokens),
    outputTokens: countOf(usage.output_tokens),
  };
}
