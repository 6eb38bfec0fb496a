import { planAllowsNoMore } from "../../../test/support/plan-property.js";
import { proxyAllows } from "../../../test/support/proxy-reading.js";
import { planBubblewrap } from "../support/bubblewrap/plan.js";

planAllowsNoMore(planBubblewrap, ({ args, mounts, env, proxyAllows: entries }) => ({
  allows: (host, port) =>
    !args.includes("--unshare-all") ||
    args.includes("--share-net") ||
    proxyAllows(entries, host, port),
  mounts: mounts.map(({ hostPath, readOnly }) => ({ hostPath, writable: !readOnly })),
  secrets: Object.keys(env).filter((name) => name.endsWith("_TOKEN")),
}));
