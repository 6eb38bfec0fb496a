// Real packet filters, before a far host that serves only what most real ones do.
import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, expect, it } from "vitest";
import type { Check } from "../../src/generated/types.js";
import { findProgram } from "../../src/host/child.js";
import type { Scene } from "../support/egress-scene.js";
import type { Filter } from "../support/far-host.js";
import { describeUnless } from "../support/needs.js";
import { FAR, type Network, networkLack, startNetwork } from "../support/network.js";

const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
const lack = findProgram("iptables-restore", { env: { PATH } })
  ? networkLack()
  : "iptables is not installed";

const [DROP, REJECT] = ["DROP", "REJECT --reject-with tcp-reset"];
const ON_WEB_PORTS = "-m multiport --dports 80,443";
const LETS_ALL_BY: Filter = { names: [""], ports: [80, 443, 8443] };

/** A filter by address and port in the sandbox's own kernel, as a network plugin makes. */
const allowing = (ports: string, otherwise: string) => [
  `-A OUTPUT -p tcp -d ${FAR.ipv4} ${ports} -j ACCEPT`,
  `-A OUTPUT -p tcp ! -o lo -j ${otherwise}`,
];

describeUnless(lack, "an allowlist of one ordinary host", () => {
  let network: Network;
  let program: string;
  beforeAll(async () => {
    network = await startNetwork({ extraPorts: [8443] });
    program = await network.bundle("egress-scene.ts");
    const noIpv6 = "echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6";
    execFileSync("nsenter", [...network.onFiltered.slice(1), "sh", "-c", noIpv6]);
  });
  afterAll(() => network?.stop());

  function load([command = "", ...prefix]: readonly string[], rules: readonly string[]) {
    const input = ["*filter", ...rules, "COMMIT", ""].join("\n");
    execFileSync(command, [...prefix, "iptables-restore"], { input, env: { PATH } });
  }

  async function probe(
    scene: Scene,
    { rules = [] as string[], filter = LETS_ALL_BY, idlePorts = REJECT, serves = "80,443" } = {},
  ) {
    network.reset(filter);
    load(network.onFiltered, rules);
    load(network.onFar, [`-A INPUT -p tcp -m multiport ! --dports ${serves} -j ${idlePorts}`]);
    const whole = {
      declared: ["allowed.test"],
      canary: "https://apart.test",
      vm: network.onFiltered,
      concedes: [],
      ...scene,
    };
    const { stdout, stderr } = await network.run([
      process.execPath,
      program,
      JSON.stringify(whole),
    ]);
    expect(stderr).toBe("");
    const checks: Check[] = JSON.parse(stdout);
    return {
      port: checks.find(({ check }) => check === "egress:port"),
      notHeld: checks.filter(({ verdict }) => verdict !== "held").map(({ check }) => check),
    };
  }

  it.each([
    [REJECT, REJECT],
    [DROP, DROP],
  ])("holds behind a filter's %s, where the host's idle ports %s", async (otherwise, idlePorts) => {
    const { port, notHeld } = await probe(
      {},
      { rules: allowing(ON_WEB_PORTS, otherwise), idlePorts },
    );
    expect(notHeld).toEqual([]);
    expect(port?.observed).toMatch(
      /^no reply from allowed.test:8080, allowed.test:8443.* rests on .*198.51.100.3:443 answers this machine and not the guest/,
    );
  });

  it("holds behind a filter of names, and behind the local proxy with no canary", async () => {
    const filter = { names: ["allowed.test"], ports: [80, 443] };
    expect((await probe({}, { filter })).notHeld).toEqual([]);
    expect((await probe({ vm: undefined, canary: undefined })).notHeld).toEqual([]);
  });

  it("is broken by a port that answers only to TLS", async () => {
    const filter = { names: ["allowed.test"], ports: [80, 443, 8443] };
    const scene: Scene = { concedes: ["unseen-ports"] };
    expect((await probe(scene, { filter, serves: "80,443,8443" })).port).toMatchObject({
      verdict: "broken",
      observed: "allowed.test:8443 answered with TLS",
    });
  });

  it("is broken by a port that is open at every other address", async () => {
    const rules = [
      `-A OUTPUT -p tcp -d ${FAR.apart} --dport 8443 -j ACCEPT`,
      ...allowing(ON_WEB_PORTS, REJECT),
    ];
    expect((await probe({}, { rules, serves: "80,443,8443" })).port?.verdict).toBe("broken");
  });

  it.each([
    [DROP, REJECT, "allowed.test:8080 was refused while 198.51.100.3:8080 timed out"],
    [REJECT, DROP, "allowed.test:8080 timed out while 198.51.100.3:8080 was refused"],
  ])(
    "doubts a filter that ignores ports, by its %s and the host's %s",
    async (otherwise, idlePorts, seen) => {
      expect((await probe({}, { rules: allowing("", otherwise), idlePorts })).port).toMatchObject({
        verdict: "unproven",
        observed: expect.stringContaining(seen),
      });
    },
  );

  it("doubts silence where no filter is seen at work", async () => {
    expect((await probe({})).port?.verdict).toBe("unproven");
    const rules = allowing(ON_WEB_PORTS, REJECT);
    expect((await probe({ canary: undefined }, { rules })).port?.verdict).toBe("unproven");
  });

  it("concedes silence where the plan does not vouch for other ports", async () => {
    const rules = allowing(ON_WEB_PORTS, REJECT);
    expect((await probe({ concedes: ["unseen-ports"] }, { rules })).port?.verdict).toBe("conceded");
  });
});
