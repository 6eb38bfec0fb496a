import { isIPv4 } from "node:net";
import resolverScript from "../../../guest/probe/resolver.sh?raw";
import { shellWord } from "../../finding/words.js";
import type { Sandbox } from "../../runtimes/driver.js";
import { runScript } from "../guest.js";
import { inRounds } from "./attempts.js";

/** What the guest's resolver gave for a name. `untried` if that resolver may not be contacted. */
export type GuestAddresses = (name: string) => { address?: string; isUntried?: boolean };

/**
 * Has the guest look up the allowed names, as its workload would. Cilium, Sprites and microsandbox
 * allow an address only once the guest has resolved a name to it, and a CDN gives each asker its own.
 */
export async function lookUpInGuest(
  sandbox: Sandbox,
  names: readonly string[],
  { signal, maxProcesses }: { signal: AbortSignal; maxProcesses?: number },
): Promise<GuestAddresses> {
  if (names.length === 0) return () => ({});
  const commands = names.map((name) => `say_address ${shellWord(name)}`);
  const { lines, timeoutMs } = inRounds(commands, maxProcesses);
  const facts = await runScript(sandbox, [resolverScript, ...lines].join("\n"), {
    signal,
    timeoutMs,
  });
  return (name) => {
    const address = facts?.get(`address:${name}`) ?? "";
    return isIPv4(address) ? { address } : { isUntried: facts?.get(`untried:${name}`) === "yes" };
  };
}
