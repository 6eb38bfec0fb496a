import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { type HostPath, parseHostPath } from "../../../src/envelope/host-path.js";
import { parseTarget, type Target } from "../../../src/envelope/target.js";
import type { Check } from "../../../src/generated/types.js";
import type { ResolvedMount } from "../../../src/runtimes/driver.js";
import { builderFor } from "../../../src/runtimes/microsandbox/builder.js";
import { driver } from "../../../src/runtimes/microsandbox/launch.js";
import { planMicrosandbox } from "../../../src/runtimes/microsandbox/plan.js";
import { findSdk, kvmLacks, type Sdk } from "../../../src/runtimes/microsandbox/sdk.js";
import type { Spec } from "../../../src/runtimes/spec.js";
import { startFilter } from "../../stand-ins/filter.js";
import { standInForVms } from "../../stand-ins/microsandbox.js";
import { bootRoot } from "../../support/booting.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { closedSpec, runtimeContract } from "../../support/contract.js";
import type { Scene } from "../../support/egress-scene.js";
import { folderWith } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { networkLack, startNetwork } from "../../support/network.js";

const found = await findSdk();
const sdk = found as Sdk;
const SDK_LACK = typeof found === "string" ? found : undefined;
const BOOT = ["boot", "microsandbox-default", "--json", "--canary"];
const subject = () => ({ runtime: "microsandbox" as const, driver, machine: { env: process.env } });

it("says when KVM is missing", () => {
  const folder = folderWith({ kvm: "" });
  expect(kvmLacks(join(folder, "kvm"))).toEqual([]);
  expect(kvmLacks(join(folder, "none"))).toEqual([expect.stringContaining("KVM is missing")]);
});

it("does not boot where it cannot work, and says why", async () => {
  const outcome = await bootRoot().run([...BOOT, "http://127.0.0.1:1"], {
    MSB_PATH: "/nonexistent/msb",
  });
  expect(outcome).toMatchObject({
    code: 2,
    stdout: expect.stringContaining("MSB_PATH names no file"),
  });
});

describeUnless(SDK_LACK, "the real SDK", () => {
  const labels = { run: "r", owner: "o", process: "0", template: "t" };
  const build = (changes: Partial<Spec>, mounts: ResolvedMount[] = []) =>
    builderFor(sdk, { plan: planMicrosandbox(closedSpec(changes)), labels, mounts }).build();

  it("builds a closed sandbox, with no fraction of a CPU lost", async () => {
    const compute = { ...closedSpec().compute, cpu: 1.5, memoryMb: 700, diskMb: 900 };
    const config = await build({ compute });
    expect(config).toMatchObject({
      resources: { cpus: 2, memoryMib: 700 },
      network: { enabled: false, ports: [] },
      securityProfile: "restricted",
      runtime: { user: "1000:1000" },
      lifecycle: { ephemeral: true, maxDurationSecs: 120 },
      labels: { "sandpact.run": "r", "sandpact.owner": "o" },
      mounts: [],
    });
    expect(JSON.stringify(config.image)).toMatch(/oci.*debian.*900/i);
  });

  it("builds every kind of rule in order, and publishes a port on loopback", async () => {
    const entries = ["*.a.test", "b.test:8443", "198.51.100.7", "[2001:db8::1]:22", "*"];
    const egress = entries.map((entry) => parseTarget(entry) as Target);
    const { network } = await build({ egress, ingressPorts: [8080] });
    const web = [
      { start: 80, end: 80 },
      { start: 443, end: 443 },
    ];
    const only = (port: number) => [{ start: port, end: port }];
    const rules = [
      { action: "allow", destination: { domain: "b.test" }, ports: only(8443) },
      { action: "allow", destination: { cidr: "198.51.100.7/32" }, ports: web },
      { action: "allow", destination: { cidr: "2001:db8::1/128" }, ports: only(22) },
      { action: "allow", destination: { group: "host" }, ports: only(53) },
      { action: "allow", destination: { group: "public" }, ports: [] },
      { action: "deny", destination: { domain: "a.test" }, ports: [] },
      { action: "allow", destination: { domainSuffix: "a.test" }, ports: web },
      { action: "allow", direction: "ingress", ports: only(8080) },
    ];
    expect(network).toMatchObject({
      ports: [{ hostBind: "127.0.0.1", hostPort: 8080, guestPort: 8080 }],
      policy: { defaultEgress: "deny", defaultIngress: "deny", rules },
    });
  });

  it("binds the resolved path of each mount, and never a host path as the image", async () => {
    const realPath = folderWith();
    const mounts = (["ro", "rw"] as const).map((mode) => ({
      path: parseHostPath("./link") as HostPath,
      guestPath: `/${mode}`,
      mode,
      realPath,
    }));
    const config = await build({ image: { source: realPath } }, mounts);
    expect(config).toMatchObject({
      image: { Oci: { reference: realPath } },
      mounts: [
        { host: realPath, guest: "/ro", options: { readonly: true } },
        { host: realPath, guest: "/rw", options: { readonly: false } },
      ],
    });
  });

  it("stays on this machine when told to use the cloud, and reaps an empty store", async () => {
    const env = { MSB_HOME: folderWith(), MSB_BACKEND: "cloud", MSB_API_KEY: "fake" };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await driver.list({ owner: "o" }, { env })).toEqual([]);
    await driver.destroy({ id: "sandpact-gone", labels }, { env });
    expect(sdk.defaultBackendInfo()).toMatchObject({ kind: "local", source: "programmatic" });
  });
});

describeUnless(SDK_LACK ?? BUBBLEWRAP_LACK, "with a stand-in for the VM", () => {
  beforeEach(() => standInForVms(sdk));
  runtimeContract(subject);
});

// A boot needs KVM, so the probes run on a machine that is filtered by the policy that the SDK builds.
describeUnless(SDK_LACK ?? networkLack(), "a template that allows one HTTPS host", () => {
  interface Built {
    policy: { rules: { destination: { domain: string }; ports: { start: number }[] }[] };
  }

  it.each([
    ["holds", [], []],
    ["is broken where a served port is open", [8080], ["egress:port broken"]],
  ])("%s", { timeout: 120_000 }, async (_, extraPorts: number[], faults) => {
    const plan = planMicrosandbox(closedSpec({ egress: [parseTarget("allowed.test") as Target] }));
    expect(plan.enforcement.egress.status).toBe("enforced");
    const labels = { run: "r", owner: "o", process: "0", template: "t" };
    const built = await builderFor(sdk, { plan, labels, mounts: [] }).build();
    const openings = (built.network as Built).policy.rules.map(({ destination, ports }) => ({
      name: destination.domain,
      ports: [...ports.map(({ start }) => start), ...extraPorts],
    }));

    const network = await startNetwork({ extraPorts });
    onTestFinished(network.stop);
    network.reset({ names: [""], ports: [80, 443, 8080], dns: true });
    const vm = network.onFiltered;
    const noIpv6 = "echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6";
    execFileSync("nsenter", [...vm.slice(1), "sh", "-c", noIpv6]);
    onTestFinished(await startFilter(vm, openings));

    const declared = ["allowed.test"];
    const scene: Scene = { declared, canary: "https://apart.test", vm, concedes: [] };
    const program = await network.bundle("egress-scene.ts");
    const { stdout } = await network.run([process.execPath, program, JSON.stringify(scene)]);
    const checks: Check[] = JSON.parse(stdout);
    const notHeld = checks.filter(({ verdict }) => verdict !== "held");
    expect(
      notHeld.map(({ check, verdict }) => `${check} ${verdict}`),
      stdout,
    ).toEqual(faults);
  });
});
