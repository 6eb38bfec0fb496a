import { quote } from "../../finding/words.js";
import type { Setting } from "../setting.js";
import { grantCommand, type More, OUTSIDE } from "./programs.js";
import type { AgentTally } from "./tally.js";

/** In Codex, Cursor and Gemini CLI, each event has a list of hooks, or of groups that each have one. */
export function grantHooks(tally: AgentTally, events: [string, Setting][], more: More = {}): void {
  for (const [event, list] of events) {
    const cause = `through a hook on ${quote(event)}${OUTSIDE}`;
    for (const hook of list.items().flatMap((each) => [each, ...each.get("hooks").items()])) {
      for (const key of ["command", "commandWindows", "command_windows"])
        grantCommand(tally, hook.get(key), cause, more);
    }
  }
}
