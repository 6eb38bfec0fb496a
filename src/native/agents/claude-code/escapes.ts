import type { Grant } from "../../../envelope/grant.js";
import { maskArguments } from "../../../finding/secrets.js";
import { count, quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import { ENGINE_SOCKET } from "../sandbox-runtime/ways-out.js";
import type { AgentTally } from "../tally.js";
import type { Layers } from "./layers.js";
import { unaskedMode } from "./reach.js";
import { approvals, rulesOf } from "./rules.js";

const ENGINE = /^(?:\S*\/)?(?:docker|podman|nerdctl)(?:-compose)?(?:$|[\s:*])/;
const ASKS_TO_LEAVE = "dangerouslyDisableSandbox:true";

const outside = (pattern: string): Grant => ({
  kind: "host",
  name: "unsandboxed",
  value: maskArguments(pattern),
});

export function grantExcluded(tally: AgentTally, layers: Layers): void {
  for (const item of layers.items("sandbox.excludedCommands")) {
    const { written = "", place, name } = item;
    const pattern = maskArguments(written.trim());
    const cause = `through ${name}, which runs a command outside the sandbox`;
    if (pattern === "*") tally.unsandboxed(place, `through ${name}, which matches every command`);
    else tally.grant(outside(pattern), place, cause);
    const isEngine = ENGINE.test(pattern);
    if (isEngine) tally.grant(ENGINE_SOCKET, place, `since ${name} has ${quote(pattern)}`);
    const effect = isEngine ? ", and a container can mount any of the host's files" : "";
    const message = `${quote(pattern)} runs outside the sandbox${effect}`;
    tally.remarkOnItem(
      "way-out",
      item,
      message,
      "Allow the hosts and paths that it needs instead.",
    );
  }
}

/** The model may ask to run a command outside. That is approved as any other command is. */
export function grantRetries(tally: AgentTally, layers: Layers, enabled: Setting): void {
  const setting = layers.value("sandbox.allowUnsandboxedCommands");
  const has = (verdict: "ask" | "deny", ...texts: string[]) =>
    rulesOf(layers, verdict, "Bash").some(({ text }) => texts.includes(text.replaceAll(" ", "")));
  if (setting.flag() === false || has("deny", "", ASKS_TO_LEAVE)) return;

  const isAlwaysAsked = has("ask", "", ASKS_TO_LEAVE);
  const approved = isAlwaysAsked ? [] : approvals(layers, "Bash");
  const mode = isAlwaysAsked ? undefined : unaskedMode(layers);
  const all = mode ?? approved.find(({ text }) => !text)?.setting;
  const since = "since sandbox.allowUnsandboxedCommands is not false";
  if (all) tally.unsandboxed(all.place, `${since}, and ${quote(all.written ?? "")} approves it`);
  else {
    const more = setting.isGiven ? {} : { byDefault: true };
    tally.ask({ kind: "host", name: "unsandboxed" }, setting.or(enabled).place, since, more);
    for (const rule of approved)
      tally.grant(
        outside(rule.text),
        rule.setting.place,
        `through an allow rule for Bash, ${since}`,
      );
  }
  if (!all && approved.length === 0) return;
  const which = all ? "any command" : `the commands of ${count(approved.length, "allow rule")}`;
  tally.remarks.push({
    kind: "way-out",
    at: setting.or(enabled).key,
    subject: "sandbox.allowUnsandboxedCommands",
    message: `the model can leave the sandbox, with nobody asked, to run ${which}`,
    help: "Set sandbox.allowUnsandboxedCommands to false.",
  });
}
