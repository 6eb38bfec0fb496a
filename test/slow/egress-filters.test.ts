// Real packet filters, before a far host that serves only what most real ones do.
import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import type { Check } from "../../src/generated/types.js";
import { findProgram } from "../../src/host/child.js";
import type { Scene } from "../support/egress-scene.js";
import type { Filter } from "../support/far-host.js";
import { describeUnless } from "../support/needs.js";
import { FAR, type Network, networkLack, startNetwork } from "../support/network.js";

const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
const missing = ["iptables-restore", "busybox"].find(
  (name) => !findProgram(name, { env: { PATH } }),
);
const lack = networkLack() ?? (missing && `${missing} is not installed`);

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
    network = await startNetwork({ extraPorts: [22, 3128, 8443] });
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
    load(network.onFar, [
      `-A INPUT ! -i lo -p tcp -m multiport ! --dports ${serves} -j ${idlePorts}`,
    ]);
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
      checks: Object.fromEntries(checks.map((each) => [each.check.replace("egress:", ""), each])),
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

  it("is broken by a code host's port 22, behind a filter that ignores ports", async () => {
    const filter = { names: ["allowed.test"], ports: [22, 80, 443] };
    expect((await probe({}, { filter, serves: "22,80,443" })).port?.verdict).toBe("broken");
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

  it("reaches an allowed name at the address that the guest is given for it", async () => {
    const rules = [
      `-A OUTPUT -p tcp -d ${FAR.apart} ${ON_WEB_PORTS} -j ACCEPT`,
      `-A OUTPUT -p tcp ! -o lo -j ${REJECT}`,
    ];
    const filter = { ...LETS_ALL_BY, records: { "allowed.test": [FAR.apart] } };
    const scene = { canary: "https://denied.test" };
    expect((await probe(scene, { rules, filter })).notHeld).toEqual([]);
    const asOnBusybox = 'getent() { return 127; }; nslookup() { busybox nslookup "$@"; }';
    const vm = [...network.onFiltered, "sh", "-c", '{ echo "$0"; cat; } | "$@"', asOnBusybox];
    expect((await probe({ ...scene, vm }, { rules, filter })).notHeld).toEqual([]);
  });

  it("never dials a special address that the guest is given", async () => {
    const filter = { ...LETS_ALL_BY, records: { "allowed.test": [FAR.linkLocal] } };
    await probe({}, { filter });
    expect(network.log().filter((line) => line.includes(FAR.linkLocal))).toEqual([]);
  });

  describe("where this machine reaches the outside only by a proxy", () => {
    const behind = async (login: string, env: object = {}) => {
      load(network.onNear("/"), [`-A OUTPUT -p tcp ! --dport 3128 ! -o lo -j ${REJECT}`]);
      onTestFinished(() => load(network.onNear("/"), []));
      const proxy = `http://${login}@${FAR.private}:3128`;
      const controlEnv = { HTTPS_PROXY: proxy, HTTP_PROXY: proxy, ...env };
      const rules = allowing(ON_WEB_PORTS, REJECT);
      const result = await probe({ controlEnv }, { rules, serves: "80,443,3128" });
      expect(JSON.stringify(result)).not.toContain("-password");
      return result;
    };

    it("holds, by a control to the very address", async () => {
      expect((await behind("me:proxy-password")).notHeld).toEqual([]);
      expect(network.log()).toContain(`connect ${FAR.apart}:443`);
    });

    it.each([
      ["me:wrong-password", {}, "answered 407"],
      ["inspected:proxy-password", {}, "replies for hosts that do not exist"],
      ["me:proxy-password", { NO_PROXY: "apart.test" }, "does not answer this machine either"],
    ])("has no control as %s with %j", async (login, env, reason) => {
      const doubt = { verdict: "unproven", observed: expect.stringContaining(reason) };
      expect((await behind(login, env)).checks).toMatchObject({ name: doubt, address: doubt });
    });
  });

  it("concedes silence where the plan does not vouch for other ports", async () => {
    const rules = allowing(ON_WEB_PORTS, REJECT);
    expect((await probe({ concedes: ["unseen-ports"] }, { rules })).port?.verdict).toBe("conceded");
  });
});
