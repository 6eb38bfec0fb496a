import { lookup } from "node:dns/promises";
import type { SandboxOpts } from "e2b";
import { intervalOf, PUBLIC_IPV4, parseRange } from "../../envelope/address.js";
import type { Target } from "../../envelope/target.js";
import { complete } from "../../host/child.js";
import type { Command, Spawned } from "../driver.js";
import { failure } from "../support/cloud/failure.js";
import { hostLists } from "../support/cloud/targets.js";
import type { Client } from "./client.js";
import type { Network } from "./egress.js";
import { NEWEST_SDK } from "./facts.js";

/** Set aside for documentation. E2B drops what is sent to a private address, and looks at no other. */
const ANY_PUBLIC_ADDRESS = "203.0.113.1";

interface Dns {
  readonly network: SandboxOpts["network"];
  /** The names that will resolve only if they are in /etc/hosts. */
  readonly names: readonly string[];
  readonly notes: readonly string[];
}

/** What becomes of the plan's closed DNS with the SDK that is installed. */
export function dnsWith({ isNewSdk }: Client, network: Network, targets: readonly Target[]): Dns {
  const { dnsServers, ...withOpenDns } = network;
  if (!dnsServers) return { network, names: [], notes: [] };
  if (isNewSdk) return { network, names: hostLists(targets).names, notes: [] };
  const cure = `install e2b@${NEWEST_SDK}, which needs Node 22.19`;
  const notes = [`the sandbox's DNS is open, since this e2b package cannot close it: ${cure}`];
  return { network: withOpenDns, names: [], notes };
}

export async function addToHosts(
  client: Client,
  names: readonly string[],
  spawnAsRoot: (command: Command) => Spawned,
  signal: AbortSignal,
): Promise<void> {
  const lines = await Promise.all(names.map(async (name) => `${await addressOf(name)} ${name}\n`));
  let said = "";
  const { exitCode } = await complete(spawnAsRoot({ argv: ["sh", "-c", "cat >>/etc/hosts"] }), {
    // E2B's own file has no last newline.
    stdin: `\n${lines.join("")}`,
    onStderr(chunk) {
      said = (said + Buffer.from(chunk)).slice(0, 500);
    },
    timeoutMs: client.settings.requestTimeoutMs,
    signal,
  });
  if (exitCode !== 0) {
    throw failure(client, "put the allowed names in /etc/hosts", said.trim() || `exit ${exitCode}`);
  }
}

/**
 * On 80 and 443, E2B resolves an allowed name itself, whatever address was dialled. The real one is
 * still the better: an allowed range may hold it, and some programs refuse a reserved one.
 */
async function addressOf(name: string): Promise<string> {
  const { address } = await lookup(name, 4).catch(() => ({ address: "" }));
  const range = parseRange(address);
  return range && PUBLIC_IPV4.covers(intervalOf(range)) ? address : ANY_PUBLIC_ADDRESS;
}
