import { beforeAll, expect, it } from "vitest";
import type { BootReport, PlanReport } from "../../src/generated/types.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { BIN } from "../support/cli.js";
import { ENGINES, IMAGES } from "../support/engines.js";
import { type Changes, egressTo } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { type Network, networkLack, startNetwork } from "../support/network.js";
import { box, runRepository } from "../support/running.js";

interface Hosts {
  readonly setup?: readonly string[];
  readonly work?: readonly string[];
}

function template(run: string, { setup = [], work = [] }: Hosts, changes: Changes = {}) {
  const trustEnvelope = work.length > 0 ? egressTo(...work) : {};
  return box({ trustEnvelope, setup: { run, allowedEgressDomains: setup }, ...changes }, [
    ...setup.map((host) => `setup:egress:${host}`),
    ...work.map((host) => `egress:${host}`),
  ]);
}

describeUnless(networkLack(), "set-up's hosts", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork();
    return () => network.stop();
  });

  function sceneWith(files: ReturnType<typeof box>) {
    const repo = runRepository(files);
    network.reset();
    const sandpact = (...args: string[]) =>
      network.run([BIN, ...args], { cwd: repo.root, env: repo.env });
    return { ...repo, sandpact };
  }

  const subjects = [
    { name: "bubblewrap", lack: BUBBLEWRAP_LACK, baseImage: undefined },
    { ...ENGINES[0], baseImage: { source: IMAGES.debian } },
  ];
  for (const { name: runtime, lack, baseImage } of subjects) {
    describeUnless(lack, `on ${runtime}`, () => {
      it.for([[["apart.test"]], [[]]])(
        "are proven to open and close by a boot that runs nothing, beside %j",
        async ([work]) => {
          const run =
            "perl -e 'use IO::Socket; print {IO::Socket::INET->new(q(allowed.test:80))} qq(GET /ran HTTP/1.0\\r\\n\\r\\n); sleep 1'";
          const { sandpact } = sceneWith(
            template(run, { setup: ["allowed.test"], work }, { runtime, baseImage }),
          );
          const { stdout, stderr } = await sandpact("boot", "box", "--json");
          const [result] = (JSON.parse(stdout || stderr) as BootReport).results;
          expect(result?.checks.slice(-3), result?.error).toMatchObject([
            { check: "setup:open", verdict: "held" },
            { check: "setup:only", verdict: "held" },
            {
              check: "setup:closed",
              verdict: "held",
              observed: "the proxy refused allowed.test:443; the proxy refused allowed.test:80",
            },
          ]);
          expect(result?.verdict).toBe("held");
          expect(network.log().join()).not.toContain("/ran");
          const plan: PlanReport = JSON.parse((await sandpact("plan", "box", "--json")).stdout);
          expect(plan.probes.map(({ check }) => check)).toEqual(
            result?.checks.map(({ check }) => check),
          );
        },
      );
    });
  }
});
