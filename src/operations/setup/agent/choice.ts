import { AGENTS } from "../../../agents/index.js";
import type { Key, Preset } from "../../../agents/preset.js";
import { Invalid } from "../../../envelope/invalid.js";
import { formatSite, parseSite, targetOf } from "../../../envelope/request.js";
import { SandpactError } from "../../../finding/error.js";
import { findSecrets } from "../../../finding/secrets.js";
import { didYouMean, listed, quote } from "../../../finding/words.js";
import type { AgentName } from "../../../generated/types.js";
import { isLocalName } from "../../../lint/rules/egress-local-target.js";
import type { Machine } from "../../../runtimes/driver.js";

export interface AgentOptions {
  readonly agent: string;
  /** Log in with a subscription's token, in place of an API key. */
  readonly subscription?: boolean;
  /** A gateway, in place of the maker's own address. */
  readonly modelUrl?: string;
  readonly machine: Machine;
}

/** An agent, and how it reaches its model. */
export interface AgentChoice {
  readonly name: AgentName;
  readonly preset: Preset;
  /** With its port, unless that is 443. */
  readonly host: string;
  readonly env: Readonly<Record<string, string>>;
  readonly key: Key;
  /** Why it is this key, where the user did not ask for it. */
  readonly note?: string;
}

export function chooseAgent(options: AgentOptions): AgentChoice {
  const name = agentNamed(options.agent);
  const { preset } = AGENTS[name];
  const { host, url } = readUrl(options.modelUrl ?? preset.modelUrl);
  const env = { ...preset.env, ...(options.modelUrl && { [preset.urlVariable]: url }) };
  return { name, preset, host, env, ...keyFor(preset, options) };
}

function agentNamed(text: string): AgentName {
  const names = Object.keys(AGENTS) as AgentName[];
  const spelling = text.trim().toLowerCase();
  const name = names.find((each) => [each, ...AGENTS[each].preset.words].includes(spelling));
  if (name) return name;
  throw new SandpactError(
    "usage",
    `there is no agent ${quote(text)}${didYouMean(text, names) || `; there are ${listed(names)}`}`,
  );
}

/** No message repeats the address, which may hold a login. */
function readUrl(text: string): { host: string; url: string } {
  const refusal = (why: string) => new SandpactError("usage", `--model-url ${why}`);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "https:")
    throw refusal(
      "takes an address that starts with https://, since the key is sent only over TLS",
    );
  if (url.username || url.password || /[?#]/.test(url.href) || findSecrets(url.href).length > 0)
    throw refusal("is written into the template, so it takes no login, key, query or fragment");
  const site = parseSite(url.host);
  if (site instanceof Invalid) throw refusal(`has a host that ${site.reason}`);
  if (isLocalName(targetOf(site).host))
    throw refusal(
      "names this machine or its cloud, which no sandbox may reach; use the gateway's own name",
    );
  return { host: formatSite(site), url: url.href.replace(/\/$/, "") };
}

function keyFor(
  { title, key, subscription }: Preset,
  options: AgentOptions,
): Pick<AgentChoice, "key" | "note"> {
  if (options.subscription && !subscription)
    throw new SandpactError("usage", `${title} has no --subscription; it takes ${key.name}`);
  if (!subscription) return { key };
  if (options.subscription) return { key: subscription.key };
  const { env } = options.machine;
  // A personal token goes to a gateway only when that is asked for.
  if (options.modelUrl || key.name in env || !(subscription.key.name in env)) return { key };
  return {
    key: subscription.key,
    note: `It uses your subscription, since ${subscription.key.name} is set and ${key.name} is not.`,
  };
}
