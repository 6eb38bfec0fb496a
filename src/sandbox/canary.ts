import { intervalOf, LOCAL_ADDRESSES } from "../envelope/address.js";
import { Invalid } from "../envelope/invalid.js";
import { parseTarget } from "../envelope/target.js";
import { SandpactError } from "../finding/error.js";

/** Reserved by IANA for examples, and run by it. Local runtimes have no default, and need none. */
export const CLOUD_CANARY = "https://example.com/";

const isPlain = ({ protocol, username, password, hostname }: URL) =>
  /^https?:$/.test(protocol) && !username && !password && !hostname.includes("*");

export function parseCanary(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const target = url && parseTarget(url.hostname);
  if (!url || !isPlain(url) || !target || target instanceof Invalid) {
    throw new SandpactError(
      "usage",
      "--canary takes an http or https URL with no user or password, such as https://canary.example",
    );
  }
  const { host } = target;
  const isLoopback = /^(?:127\.|\[::1\]$)/.test(url.hostname);
  const isMetadata =
    host.kind === "range"
      ? !isLoopback && LOCAL_ADDRESSES.overlaps(intervalOf(host.range))
      : /^metadata\b/.test(url.hostname);
  if (isMetadata)
    throw new SandpactError("usage", "--canary may not be a link-local or metadata address");
  return url;
}
