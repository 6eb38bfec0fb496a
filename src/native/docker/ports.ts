import { parsePort } from "../../envelope/target.js";
import type { Setting } from "./container.js";
import { splitOnce } from "./nodes.js";
import type { Option } from "./options.js";

const WIDEST_PORT_RANGE = 128;
export const LOOPBACK = "loopback";

/** `[address:][host port:]port[/protocol]`. The grant names the port inside, as a template does. */
export const publish: Option = (container, setting) => {
  const ports = splitOnce(setting.text.split(":").at(-1) ?? "", "/")[0].trim();
  const [low, high = low] = splitOnce(ports, "-");
  const [first, last] = [parsePort(low), parsePort(high)];
  if (!first || !last || last < first || last - first >= WIDEST_PORT_RANGE) {
    container.unresolved(`ingress:${setting.text}`, setting, "the ports cannot be listed");
    return;
  }
  const address = addressOf(setting.text);
  const where = address === LOOPBACK ? "the host's loopback" : (address ?? "every interface");
  const origin = { ...setting, cause: `${setting.cause}, on ${where}` };
  const values = address === undefined ? [address] : [address, ...overriding(setting)];
  for (let port = first; port <= last; port++)
    for (const value of values) container.add({ kind: "ingress", name: `${port}`, value }, origin);
};

/** Undefined for every interface. */
function addressOf(text: string): string | undefined {
  if (/^(?:127\.[\d.]+|\[::1\]|::1(?=:[^:]*:[^:]*$)|localhost):/.test(text)) return LOOPBACK;
  const address = text.split(":").slice(0, -2).join(":").trim().replace(/[[\]]/g, "");
  return /^[0.:]*$/.test(address) ? undefined : address;
}

/** The variables through which the host can choose another address. */
function overriding({ written, defaulted }: Setting): string[] {
  const isSpeltOut = /^(?:[\w.]+|\[[\w:]+\]):/.test(written);
  return isSpeltOut ? [] : defaulted.map((name) => `\${${name}}`);
}
