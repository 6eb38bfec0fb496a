import { describe } from "vitest";
import { planAllowsNoMore } from "../../../../test/support/plan-property.js";
import { proxyAllows } from "../../../../test/support/proxy-reading.js";
import { planning as docker } from "../../docker/plan.js";
import { planning as podman } from "../../podman/plan.js";
import { planContainer } from "./plan.js";

describe.each(Object.entries({ docker, podman }))("%s", (_, planning) => {
  planAllowsNoMore(
    (spec) => planContainer(spec, planning),
    ({ flags, mounts, proxyAllows: entries }) => ({
      allows: (host, port) => !flags.includes("--network=none") || proxyAllows(entries, host, port),
      mounts: mounts.map(({ hostPath, readOnly }) => ({ hostPath, writable: !readOnly })),
      secrets: flags.join(" ").match(/\w+_TOKEN/g) ?? [],
    }),
  );
});
