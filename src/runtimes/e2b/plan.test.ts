import { isIPv4 } from "node:net";
import { planAllowsNoMore } from "../../../test/support/plan-property.js";
import { hostMatches } from "../../../test/support/proxy-reading.js";
import { planE2b } from "./plan.js";

// E2B allows every public host that it is not told to deny, an address on every port, and a name on 80 and 443.
planAllowsNoMore(planE2b, ({ allowInternetAccess, network, envs, volumeMounts }) => {
  const list = (entries: unknown) => (Array.isArray(entries) ? entries : []);
  const deniesAll = allowInternetAccess === false || list(network?.denyOut).includes("0.0.0.0/0");
  return {
    allows: (host, port) =>
      (!deniesAll && hostMatches("*", host)) ||
      (list(network?.allowOut).some(
        (entry) => hostMatches(entry, host) && !(entry === "*" && isIPv4(host)),
      ) &&
        (isIPv4(host) || port === 80 || port === 443)),
    mounts: Object.keys(volumeMounts ?? {}).map((hostPath) => ({ hostPath, writable: true })),
    secrets: Object.keys(envs ?? {}).filter((name) => name.endsWith("_TOKEN")),
    brokered: Object.entries(network?.rules ?? {}).flatMap(([host, rules]) =>
      list(rules).flatMap(({ transform }) =>
        Object.keys(transform.headers).map((header) => ({ host, header })),
      ),
    ),
  };
});
