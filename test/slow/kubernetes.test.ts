import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { parseTarget, type Target } from "../../src/envelope/target.js";
import type { BootReport } from "../../src/generated/types.js";
import { driver } from "../../src/runtimes/kubernetes/launch.js";
import type { Manifests } from "../../src/runtimes/kubernetes/manifests.js";
import { objectsOfRun } from "../../src/runtimes/kubernetes/plan.js";
import type { Spec } from "../../src/runtimes/spec.js";
import { clusterLack, startCluster, type TestCluster } from "../stand-ins/kubernetes/index.js";
import { bootRoot, processesWith } from "../support/booting.js";
import { BIN, execute, sandpact } from "../support/cli.js";
import {
  capture,
  closedSpec,
  createSandbox,
  requestFor,
  runtimeContract,
} from "../support/contract.js";
import { egressTo, folderWith, gateFile, templateFiles, writeFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { FAR, type Network, startNetwork } from "../support/network.js";
import { box, runRepository } from "../support/running.js";

describeUnless(clusterLack(), "kubernetes", () => {
  let cluster: TestCluster;
  beforeAll(async () => {
    cluster = await startCluster();
  });
  afterAll(() => cluster?.stop());
  beforeEach(() => void cluster.calls.splice(0));

  const subject = (env = {}) => ({
    runtime: "kubernetes" as const,
    driver,
    machine: { env: { ...cluster.env, ...env } },
  });
  const kubectl = (...args: string[]) => execute("kubectl", args, { env: cluster.env });
  const objects = async () =>
    (await kubectl("get", "pods,networkpolicies", "-A", "--output=name")).stdout;
  /** The requests that changed something, as `POST pods`. */
  const changes = () =>
    cluster.calls.flatMap(
      ({ line }) => /^(POST|DELETE) .*namespaces\/\w+\/(\w+)/.exec(line)?.slice(1).join(" ") ?? [],
    );
  const byName = {
    egress: ["api.test", "*.cdn.test:8443"].map((entry) => parseTarget(entry) as Target),
    options: { cilium: true },
  };

  /** A create that must fail, followed by the sweep that its caller makes. Gives the error's text. */
  async function failedCreate(spec: Partial<Spec>, env = {}): Promise<string> {
    const error = await createSandbox(subject(env), spec).then(() => undefined, String);
    const { labels } = JSON.parse(
      cluster.calls.find(({ line }) => line.startsWith("POST"))?.body ?? "",
    ).metadata;
    const { machine } = subject();
    const listed = await driver.list({ owner: labels["sandpact.owner"] }, machine);
    expect(listed.map(({ id }) => id)).toEqual([labels["sandpact.sandbox"]]);
    for (const each of listed) await driver.destroy(each, machine);
    expect(await objects()).toBe("");
    return error ?? "it was created";
  }

  const ciliums = () => kubectl("get", "ciliumnetworkpolicies", "--output=name");
  async function installCilium(): Promise<void> {
    if ((await ciliums()).code === 0) return;
    // Only the kind is Cilium's: this definition checks no field.
    const schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
    await cluster.ask("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
      metadata: { name: "ciliumnetworkpolicies.cilium.io" },
      spec: {
        group: "cilium.io",
        scope: "Namespaced",
        names: { plural: "ciliumnetworkpolicies", kind: "CiliumNetworkPolicy" },
        versions: [
          { name: "v2", served: true, storage: true, schema: { openAPIV3Schema: schema } },
        ],
      },
    });
    await vi.waitFor(async () => expect((await ciliums()).code).toBe(0), { timeout: 30_000 });
  }

  describe("the contract", () => runtimeContract(subject));

  it("keeps a secret out of every request and argument, and a variable as it is written", async () => {
    const plain = "$(HOME) $$ $";
    const sandbox = await createSandbox(subject(), { env: { PLAIN: plain } });
    const secret = `made-up-${sandbox.id}`;
    const seen: string[] = [];
    const script = 'echo "$SLOT $PLAIN"; sleep 0.3; printf "no end" >&2; exit 3';
    const result = await capture(sandbox, ["sh", "-c", script], {
      env: { SLOT: secret },
      onStdout: (chunk) => seen.push(String(chunk), ...processesWith(secret, ["cmdline"])),
    });
    expect(result).toMatchObject({ exitCode: 3, stderr: "no end" });
    expect(seen).toEqual([`${secret} ${plain}\n`]);
    expect(JSON.stringify(cluster.calls)).not.toContain(secret);
  });

  it("does not take a lost connection for the command's end", async () => {
    const sandbox = await createSandbox(subject());
    const running = capture(sandbox, ["sh", "-c", "echo; sleep 60"], {
      onStdout: cluster.dropExecs,
    });
    await expect(running).rejects.toThrow("the connection ended before the command did");
  });

  it("keeps the policy of a pod that it cannot delete", async () => {
    const sandbox = await createSandbox(subject());
    cluster.refusals.push(/^DELETE .*pods/);
    await expect(sandbox.destroy()).rejects.toThrow(/Forbidden/);
    expect(await objects()).toContain(`networkpolicy.networking.k8s.io/${sandbox.id}`);
  });

  const waiting = { waiting: { reason: "ImagePullBackOff", message: "no such image" } };
  const unscheduled = { type: "PodScheduled", status: "False", reason: "Unschedulable" };
  it.each<[RegExp, Partial<Spec>, object?]>([
    [/violates PodSecurity.*runAsUser=0/, { root: true }],
    [/violates PodSecurity.*NET_RAW/, { capabilities: ["NET_RAW"] }],
    [/RuntimeClass "absent" not found/, { options: { runtimeClass: "absent" } }],
    [/no matches for kind "CiliumNetworkPolicy"/, byName],
    [
      /cannot start: ImagePullBackOff: no such image/,
      {},
      { containerStatuses: [{ name: "sandbox", state: waiting }] },
    ],
    [/did not start in .*Unschedulable/, {}, { conditions: [unscheduled] }],
  ])(
    "fails with %s, tries nothing looser, and leaves what a sweep finds",
    async (reason, spec, status) => {
      if (status) cluster.statuses.push(status);
      expect(await failedCreate(spec, { SANDPACT_KUBE_START_TIMEOUT_MS: "1" })).toMatch(reason);
      const pod = spec === byName ? [] : ["POST pods"];
      expect(changes().filter((each) => each.startsWith("POST"))).toEqual([
        "POST networkpolicies",
        ...pod,
      ]);
    },
  );

  it("makes both policies before the pod, and removes them after it", async () => {
    await cluster.ask("POST", "/apis/node.k8s.io/v1/runtimeclasses", {
      metadata: { name: "gvisor" },
      handler: "runsc",
    });
    await installCilium();
    const options = { cilium: true, runtimeClass: "gvisor" };
    await (await createSandbox(subject(), { ...byName, options })).destroy();
    expect(changes()).toEqual([
      ...["POST networkpolicies", "POST ciliumnetworkpolicies", "POST pods"],
      ...["DELETE pods", "DELETE ciliumnetworkpolicies", "DELETE networkpolicies"],
    ]);
    expect((await ciliums()).stdout + (await objects())).toBe("");
  });

  it.each([
    [{ namespace: "other" }, { SANDPACT_KUBE_NAMESPACE: "absent" }],
    [{ context: "second" }, { SANDPACT_KUBE_CONTEXT: "absent" }],
    [{}, { SANDPACT_KUBE_NAMESPACE: "other" }],
    [{}, { SANDPACT_KUBE_CONTEXT: "second" }],
  ])("looks where %j and %j say", async (options, env) => {
    await driver.list({ owner: "nobody" }, { ...subject(env).machine, options });
    expect(cluster.calls.at(-1)?.line).toContain("/namespaces/other/");
  });

  it.each([
    [{ KUBECONFIG: "/nonexistent" }, /set KUBECONFIG/],
    [{ SANDPACT_KUBE_CONTEXT: "absent" }, /absent/],
    [{ SANDPACT_KUBE_START_TIMEOUT_MS: "soon" }, /whole number/],
    [{ PATH: "" }, /kubectl is not on PATH/],
  ])("says what is lacking with %j, and calls no server", async (env, lack) => {
    const { machine } = subject(env);
    expect((await driver.diagnose(machine)).lacks).toEqual([expect.stringMatching(lack)]);
    await expect(driver.list({ owner: "nobody" }, machine)).rejects.toThrow(lack);
    expect(cluster.calls).toEqual([]);
  });

  it("prints YAML that a restricted namespace stores as it was meant", async () => {
    const env = { A: "no", B: "1_000", C: "0o7", D: "a\n\u0085\u2028é: #", E: "2026-01-01" };
    const hosts = ["198.51.100.7", "[2001:db8::]/32:*"];
    const grants = [
      ...hosts.map((host) => `egress:${host}`),
      "ingress:8080",
      "cap:NET_BIND_SERVICE",
    ];
    const trustEnvelope = {
      ...egressTo(...hosts),
      ingressPorts: [8080],
      capAdd: ["NET_BIND_SERVICE"],
    };
    const runtime = "kubernetes";
    const root = folderWith({
      ...templateFiles("My_Pod.", { runtime, env, trustEnvelope, compute: { diskMb: 100 } }),
      ...gateFile("My_Pod.", grants, { header: { runtime } }),
    });
    const plan = await sandpact(root, ["plan", "My_Pod.", "--format", "yaml"]);
    expect(plan.code, plan.stderr).toBe(0);
    writeFiles(root, { "plan.yaml": plan.stdout });
    const applied = await kubectl(
      "apply",
      "--dry-run=server",
      "-ojson",
      "-f",
      join(root, "plan.yaml"),
    );
    expect(applied).toMatchObject({ code: 0, stderr: "" });
    const [policy, pod] = JSON.parse(applied.stdout).items;
    expect(policy.spec.policyTypes).toEqual(["Ingress", "Egress"]);
    expect(pod.metadata.labels).toMatchObject(policy.spec.podSelector.matchLabels);
    expect(pod.spec).toMatchObject({ enableServiceLinks: false, activeDeadlineSeconds: 300 });
    expect(JSON.stringify(pod.spec.volumes)).not.toContain("serviceAccountToken");
    expect(pod.spec.containers[0].env.slice(1)).toEqual(
      Object.entries(env).map(([name, value]) => ({ name, value })),
    );
  });

  it("boots a whole registry that was written for other runtimes", async () => {
    const network = await startNetwork();
    onTestFinished(network.stop);
    const { root, env } = bootRoot({
      ...templateFiles("closed", { runtime: "docker", compute: { cpu: 0.25 } }),
      ...templateFiles("keyed", { trustEnvelope: { secretSlots: ["A_TOKEN"] } }),
      ...gateFile("keyed", ["secret:A_TOKEN"]),
    });
    const args = "boot --all --runtime kubernetes --canary http://canary.test --json".split(" ");
    const { code, stdout, stderr } = await network.run(
      [...cluster.bridge, process.execPath, BIN, ...args],
      { cwd: root, env: { ...env, ...cluster.env } },
    );
    expect(code, stdout + stderr).toBe(0);
    const { results }: BootReport = JSON.parse(stdout);
    const held = { runtime: "kubernetes", verdict: "held", destroyed: true };
    expect(results).toMatchObject([
      { template: "closed", ...held },
      { template: "keyed", ...held },
    ]);
    expect(stdout).toContain("answers this machine and not the guest");
    expect(await objects()).toBe("");
  });

  describe("a template that allows one HTTPS host", () => {
    const canary = ["--canary", "https://apart.test"];

    async function repositoryAllowing(host: string, network: Network) {
      onTestFinished(network.stop);
      await installCilium();
      const template = {
        runtime: "kubernetes",
        runtimeOptions: { cilium: true },
        trustEnvelope: egressTo(host),
      };
      const { root: cwd, env } = runRepository(box(template, [`egress:${host}`]));
      return (...args: string[]) =>
        network.run([...cluster.bridge, process.execPath, BIN, ...args], {
          cwd,
          env: { ...env, ...cluster.env },
        });
    }

    it.each(["allowed.test", FAR.ipv4])(
      "boots and runs, for %s",
      async (host) => {
        const network = await startNetwork();
        const sandpact = await repositoryAllowing(host, network);
        cluster.plugins.push({ network }, { network });
        const boot = await sandpact("boot", "box", ...canary);
        expect(boot.code, boot.stdout + boot.stderr).toBe(0);
        const request = `printf 'GET /work HTTP/1.0\\r\\n\\r\\n' | nc ${host} 80`;
        const run = await sandpact("run", "box", ...canary, "--shell", "--", request);
        expect([run.code, run.stdout], run.stderr).toEqual([0, expect.stringContaining("hello")]);
      },
      180_000,
    );

    it("is broken by a plugin that leaves a served port open", async () => {
      const network = await startNetwork({ extraPorts: [8080] });
      const sandpact = await repositoryAllowing("allowed.test", network);
      cluster.plugins.push({ network, ignoresPorts: true });
      const { code, stdout } = await sandpact("boot", "box", ...canary, "--json");
      const checks = (JSON.parse(stdout) as BootReport).results[0]?.checks ?? [];
      const broken = checks.filter(({ verdict }) => verdict === "broken").map(({ check }) => check);
      expect([code, broken]).toEqual([1, ["egress:port"]]);
    }, 120_000);
  });

  it("gives a pod an owner, and a name that EKS takes for no other pod's", async () => {
    const { id, labels } = await createSandbox(subject());
    expect(id).toBe(`sandpact-${labels.run}-0`);
    const { stdout } = await kubectl("get", `pod/${id}`, `networkpolicy/${id}`, "-ojson");
    const [pod, { apiVersion, kind, metadata }] = JSON.parse(stdout).items;
    expect(pod.metadata.ownerReferences).toEqual([
      { apiVersion, kind, name: id, uid: metadata.uid },
    ]);
  });

  it("finds and removes a pod with no owner and no -0, as the first release made them", async () => {
    const { plan, labels } = requestFor("kubernetes", closedSpec());
    const made = objectsOfRun(plan.options as Manifests, labels);
    const list = JSON.stringify({ ...plan.options, items: made });
    const folder = folderWith({ "left.json": list.replaceAll(`${labels.run}-0`, labels.run) });
    expect((await kubectl("create", "-f", join(folder, "left.json"))).code).toBe(0);
    const { machine } = subject();
    const listed = await driver.list({ owner: labels.owner }, machine);
    expect(listed).toEqual([{ id: `sandpact-${labels.run}`, labels }]);
    for (const each of listed) await driver.destroy(each, machine);
    expect(await objects()).toBe("");
  });

  it("reaps what a killed boot left", async () => {
    const { start, run } = bootRoot();
    cluster.statuses.push({ phase: "Pending" });
    const boot = start(["boot", "kubernetes-default", "--canary=http://127.0.0.1:1"], cluster.env);
    await vi.waitFor(() => expect(cluster.statuses).toEqual([]), { timeout: 30_000 });
    boot.signal("SIGKILL");
    await boot.ended;
    const reaped = await run(["reap", "kubernetes", "--yes", "--json"], cluster.env);
    expect(JSON.parse(reaped.stdout).leftovers).toMatchObject([
      { template: "kubernetes-default", removed: true },
    ]);
    expect(await objects()).toBe("");
  });
});
