import { expect, it } from "vitest";
import { closedSpec } from "../../../test/support/contract.js";
import { planAllowsNoMore } from "../../../test/support/plan-property.js";
import { proxyAllows } from "../../../test/support/proxy-reading.js";
import { type HostPath, parseHostPath } from "../../envelope/host-path.js";
import { planSsh } from "./plan.js";

planAllowsNoMore(planSsh, ({ args, env, proxyAllows: entries }) => ({
  allows: (host, port) => !args.includes("--unshare-all") || proxyAllows(entries, host, port),
  mounts: args
    .filter((flag) => flag.includes("bind"))
    .map((hostPath) => ({ hostPath, writable: true })),
  secrets: Object.keys(env).filter((name) => name.endsWith("_TOKEN")),
}));

it("refuses any path of the remote host, and says that limits are not applied", () => {
  const mount = { path: parseHostPath("/srv/a") as HostPath, guestPath: "/a", mode: "ro" } as const;
  const { options, enforcement } = planSsh(
    closedSpec({ mounts: [mount], image: { source: "/srv/image" } }),
  );
  expect(JSON.stringify(options)).not.toContain("/srv");
  expect(enforcement).toMatchObject({
    mounts: { status: "unsupported" },
    image: { status: "unsupported" },
    memory: { status: "partial" },
  });
});
