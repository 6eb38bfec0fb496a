import {
  either,
  FLAG,
  listOf,
  NULL,
  object,
  oneOf,
  type Shape,
  TEXT,
  TEXTS,
  textThat,
} from "../sandbox-runtime/shape.js";

/** The events whose hooks can refuse an action. */
const EVENTS = ["PreToolUse", "PermissionRequest", "PreSkillShellCommand"];

const onEvents = (shape: Shape) => Object.fromEntries(EVENTS.map((event) => [event, shape]));

const SECONDS: Shape = {
  expected: "a number above 0",
  fits: ({ node }) => node?.kind === "scalar" && typeof node.value === "number" && node.value > 0,
};

const hookOf = (type: string, keys: Record<string, Shape>, ...required: string[]): Shape => ({
  ...object({ timeout: SECONDS, if: TEXT, ...keys }, ...required),
  expected: `a hook of the type ${type}`,
  fits: (hook) => hook.node?.kind === "map" && hook.get("type").written === type,
});

const SHELL = oneOf("bash", "powershell");
const HOOK: Shape = {
  ...either(
    hookOf("command", { command: TEXT, args: TEXTS, async: FLAG, shell: SHELL }, "command"),
    hookOf("http", { url: textThat("a URL", URL.canParse) }, "url"),
    hookOf("prompt", { prompt: TEXT }, "prompt"),
    hookOf("agent", { prompt: TEXT }, "prompt"),
    hookOf("mcp_tool", { server: TEXT, tool: TEXT }, "server", "tool"),
  ),
  expected: "a list of hooks that each have a known type",
};
const GROUPS = either(listOf(object({ matcher: TEXT, hooks: listOf(HOOK) }, "hooks")), NULL);

const MISPLACED: Shape = {
  expected: "right below hooks",
  fits: ({ node }) => node?.kind !== "list" || node.items.length === 0,
};

/** Claude Code passes over a faulty hook on any other event. For one on these, it drops the file. */
export const GUARD_HOOKS = object({
  ...onEvents(MISPLACED),
  hooks: {
    ...either(object({ ...onEvents(GROUPS), hooks: object(onEvents(MISPLACED)) }), MISPLACED),
    expected: "a map of events",
  },
});
