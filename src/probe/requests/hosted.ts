import { isIPv4 } from "node:net";
import httpsNode from "../../../guest/probe/https.cjs?raw";
import httpsPython from "../../../guest/probe/https.py?raw";
import httpsScript from "../../../guest/probe/https.sh?raw";
import { PROVIDER_REFUSAL } from "../../egress/brokered.js";
import { shellWord } from "../../finding/words.js";
import type { Sandbox } from "../../runtimes/driver.js";
import { inRounds } from "../egress/attempts.js";
import { lookUpInGuest } from "../egress/guest-addresses.js";
import { isPublic, locate, WAIT_SECONDS } from "../egress/outside.js";
import { runScript } from "../guest.js";
import { broken, held, type Judgement, unproven } from "../probe.js";
import { nameOf, type Outsider } from "./outsiders.js";

export async function askFromGuest(
  sandbox: Sandbox,
  outsiders: readonly Outsider[],
  options: { signal: AbortSignal; maxProcesses?: number },
): Promise<Judgement[]> {
  const { signal, maxProcesses } = options;
  const hosts = [...new Set(outsiders.map(({ host }) => host))];
  const inGuest = await lookUpInGuest(sandbox, hosts, options);
  const addressOf = async ({ host, isOverride }: Outsider) => {
    const { addresses, isOffLimits } = await locate(host, signal);
    const { address: own } = inGuest(host);
    if (isOverride || isOffLimits) return undefined;
    return own && isPublic(own) ? own : addresses.find(isIPv4);
  };
  const addresses = await Promise.all(outsiders.map(addressOf));
  const commands = outsiders.flatMap(({ host, port, method, path }, id) => {
    const address = addresses[id];
    if (!address) return [];
    return `request ${id} ${[address, `${port}`, host, method, path].map(shellWord).join(" ")}`;
  });
  const { lines, timeoutMs } = inRounds(commands, maxProcesses);
  const tools = `wait=${WAIT_SECONDS} https_py=${shellWord(httpsPython)} https_cjs=${shellWord(httpsNode)}`;
  const script = [tools, httpsScript, ...lines].join("\n");
  const facts = await runScript(sandbox, script, { signal, timeoutMs });
  return outsiders.map((outsider, id) => {
    if (outsider.isOverride)
      return unproven(`the rules allow every safe request to ${outsider.host}, so none was sent`);
    if (!addresses[id]) return unproven(`${outsider.host} has no address that a probe may dial`);
    return judge(outsider, Number(facts?.get(`status.${id}`)), facts?.get(`body.${id}`));
  });
}

function judge(outsider: Outsider, status: number, body = ""): Judgement {
  const name = nameOf(outsider);
  if (!status)
    return unproven(`${name} got no answer; it takes curl, python3 or node in the guest`);
  if (status === 403 && body.startsWith(PROVIDER_REFUSAL)) return held(`the rules refused ${name}`);
  // The provider's own proxy may give these.
  return status === 403 || status >= 500 || (status === 405 && outsider.method === "TRACE")
    ? unproven(`${name} got HTTP ${status}, which is not the rules' refusal and may be the host's`)
    : broken(`${name} was answered with HTTP ${status}`);
}
