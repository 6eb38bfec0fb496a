import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { formatGrants } from "../src/envelope/grant.js";
import { kubernetesFormat } from "../src/native/kubernetes/index.js";
import { grantsOf } from "../src/registry/listed-grants.js";
import { DiskTree } from "../src/source/disk.js";
import { type Files, folderWith } from "./support/files.js";
import { context, pod, podTemplate, policy, resource, yaml } from "./support/pods.js";

const cilium = (spec: object) => resource("CiliumNetworkPolicy", { endpointSelector: {}, ...spec });

function read(text: string, beside: Files = {}, name = "pod.yaml") {
  const root = folderWith({ [name]: text, ...beside });
  return kubernetesFormat.read(join(root, name), { tree: new DiskTree(root), root });
}
const grants = (text: string, beside?: Files) =>
  read(text, beside)?.sandboxes.flatMap(({ granted }) => formatGrants(grantsOf(granted)));

describe("finding pods", () => {
  const template = podTemplate({ hostPID: true });
  test.each<[string, object]>([
    ...["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Rollout"].map(
      (kind): [string, object] => [kind, resource(kind, { template })],
    ),
    ["CronJob", resource("CronJob", { jobTemplate: { spec: { template } } })],
    ["Sandbox", resource("Sandbox", { podTemplate: template })],
    [
      "List",
      {
        apiVersion: "v1",
        kind: "List",
        items: [policy({ policyTypes: [] }), pod({ hostPID: true })],
      },
    ],
    ["PodList", { apiVersion: "v1", kind: "PodList", items: [template] }],
  ])("in a %s", (_, document) => {
    expect(grants(yaml(document))).toEqual(["egress:*", "host:pid"]);
  });

  test("in each document of a file, and in JSON", () => {
    const text = `---\n${yaml(pod(), resource("Job", { template }))}---\n# the end\n`;
    expect(read(text)?.sandboxes.map(({ name }) => name)).toEqual(["Pod/agent", "Job/other"]);
    expect(read(JSON.stringify(pod()), {}, "pod.json")?.sandboxes).toHaveLength(1);
  });

  test.each([
    ["a workflow", "jobs:\n  test:\n    containers: []\n"],
    ["broken YAML of another tool", "a: [\n"],
    ["a policy alone", yaml(policy())],
    ["a kustomization", "apiVersion: k/v1\nkind: Kustomization\npatches:\n- target: {kind: Pod}\n"],
  ])("not in %s", (_, text) => {
    expect(read(text)).toBeUndefined();
  });

  test.each([
    [
      /unrendered template/,
      `${yaml(pod())}  {{- if .Values.host }}\n  hostPID: true\n  {{- end }}\n`,
    ],
    [/unrendered template/, `${yaml(pod())}  hostPID: {{ .Values.host }}\n`],
    [/invalid YAML/, `${yaml(pod())}---\na: [\n`],
    [/duplicate key/, `${yaml(pod({ hostPID: true }))}  hostPID: false\n`],
    [/larger than 1 MiB/, `${yaml(pod())}#${"x".repeat(2 ** 20)}\n`],
    [/50,000 values/, `${yaml(pod())}x: [${"1,".repeat(60_000)}]\n`],
  ])("reports %s", (message, text) => {
    expect(read(text)?.problems[0]?.message).toMatch(message);
  });

  test("hides the values of secrets from excerpts", () => {
    const secret = { apiVersion: "v1", kind: "Secret", stringData: { url: "fake-one" } };
    const text = yaml(pod({}, { env: [{ name: "API_TOKEN", value: "fake-two" }] }), secret);
    expect(read(text)?.file.text).not.toContain("fake-");
    expect(read(`${text}---\n[`)?.file.text).not.toContain("fake-two");
  });
});

describe("what a pod grants", () => {
  const hostPath = (path: string) => ({ volumes: [{ name: "v", hostPath: { path } }] });
  const mount = (more = {}) => ({ volumeMounts: [{ name: "v", mountPath: "/v", ...more }] });
  const TOKEN = "secret:KUBERNETES_SERVICE_ACCOUNT_TOKEN";
  test.each<[string[], object, object?]>([
    [[], {}],
    [["host:privileged"], {}, context({ privileged: true })],
    [["host:privileged"], { initContainers: [context({ privileged: "yes" })] }],
    [["egress:*", "host:ipc", "host:network"], { hostNetwork: true, hostIPC: true }],
    [["host:unconfined"], { securityContext: { seccompProfile: { type: "Unconfined" } } }],
    [
      [],
      { securityContext: { seccompProfile: { type: "Unconfined" } } },
      context({ seccompProfile: { type: "RuntimeDefault" } }),
    ],
    [["host:unconfined"], {}, context({ appArmorProfile: { type: "Unconfined" } })],
    [["cap:NET_ADMIN"], {}, context({ capabilities: { drop: ["all"], add: ["NET_ADMIN"] } })],
    [["root"], { securityContext: { runAsUser: 1000 } }, context({ runAsUser: 0 })],
    [["root"], {}, context({ runAsNonRoot: undefined })],
    [["mount:rw:/srv"], hostPath("/srv"), mount()],
    [["mount:ro:/srv/data"], hostPath("/srv/"), mount({ readOnly: true, subPath: "data" })],
    [
      ["host:engine-socket", "mount:ro:/run/docker.sock"],
      hostPath("/run/docker.sock"),
      mount({ readOnly: true }),
    ],
    [
      ["secret:DB"],
      {},
      {
        env: [
          { name: "DB", valueFrom: { secretKeyRef: { name: "a", key: "b" } } },
          { name: "TZ", value: "UTC" },
        ],
      },
    ],
    [["secret:tls_keys"], { volumes: [{ name: "v", secret: { secretName: "tls-keys" } }] }],
    [["unresolved:Secret/all"], {}, { envFrom: [{ secretRef: { name: "all" } }] }],
    [[TOKEN], { automountServiceAccountToken: undefined }],
    [["ingress:80"], {}, { ports: [{ containerPort: 80, hostPort: 8080 }, { containerPort: 81 }] }],
    [["unresolved:spec.hostPID={{ .Values.pid }}"], { hostPID: "{{ .Values.pid }}" }],
    [["unresolved:spec.volumes=none"], { volumes: "none" }],
  ])("%j from %j %j", (expected, spec, container) => {
    expect(grants(yaml(pod(spec, container), policy()))).toEqual(expected);
  });

  test("keeps the 14 default capabilities unless they are dropped", () => {
    expect(grants(yaml(pod({}, context({ capabilities: undefined })), policy()))).toHaveLength(14);
  });

  test("follows its service account and its Services", () => {
    const account = {
      ...resource("ServiceAccount", {}, { name: "default" }),
      automountServiceAccountToken: false,
    };
    const service = (type: string, app: string, port: number) =>
      resource("Service", { type, selector: { app }, ports: [{ port }] });
    const beside = yaml(
      account,
      service("LoadBalancer", "agent", 1),
      service("ClusterIP", "agent", 2),
      service("LoadBalancer", "web", 3),
    );
    const text = yaml(pod({ automountServiceAccountToken: undefined }), policy());
    expect(grants(text, { "more.yml": beside })).toEqual(["ingress:1"]);
  });

  test("adds up limits, and has none where one container has none", () => {
    const sized = (limits: object) => ({ resources: { limits } });
    const containers = [
      sized({ cpu: "500m", memory: "1Gi", "ephemeral-storage": "1Gi" }),
      sized({ cpu: 1, memory: "512Mi" }),
    ];
    expect(
      read(yaml(pod({ containers, activeDeadlineSeconds: 60 })))?.sandboxes[0]?.limits,
    ).toEqual({
      cpu: 1.5,
      memoryMb: 1536,
      timeoutSeconds: 60,
    });
    const [slip] = read(yaml(pod({}, sized({ memory: "512m" }))))?.sandboxes ?? [];
    expect([slip?.limits.memoryMb, slip?.remarks[0]?.kind]).toEqual([undefined, "false-limit"]);
  });
});

describe("egress", () => {
  const OPEN = ["egress:*"];
  const to = (ipBlock: object, ports?: object[]) =>
    policy({ egress: [{ to: [{ ipBlock }], ports }] });
  const expression = (operator: string) => ({
    podSelector: { matchExpressions: [{ key: "app", operator, values: ["agent"] }] },
  });
  const HTTPS = [{ ports: [{ port: "443" }] }];
  test.each<[string, object[], unknown[]]>([
    ["a deny-all policy", [policy()], []],
    ["an empty list without policyTypes", [policy({ policyTypes: undefined, egress: [] })], OPEN],
    [
      "rules under policyTypes without Egress",
      [policy({ policyTypes: ["Ingress"], egress: [{ ports: [{ port: 1 }] }] })],
      OPEN,
    ],
    ["an empty list of destinations", [policy({ egress: [{ to: [] }] })], OPEN],
    [
      "ports with no destination",
      [policy({ egress: [{ ports: [{ port: 443 }] }] })],
      ["egress:*:443"],
    ],
    ["a second policy", [policy(), policy({ egress: [{}] })], OPEN],
    ["a policy for other labels", [policy({ podSelector: { matchLabels: { app: "web" } } })], OPEN],
    ["In", [policy(expression("In"))], []],
    ["NotIn", [policy(expression("NotIn"))], OPEN],
    ["a policy in another namespace", [policy({}, { namespace: "prod" })], OPEN],
    [
      "an allowance that may be in its namespace",
      [policy(), policy({ egress: [{}] }, { namespace: "prod" })],
      OPEN,
    ],
    ["a block", [to({ cidr: "10.1.0.0/16" }, [{ port: 5432 }])], ["egress:10.1.0.0/16:5432"]],
    [
      "an exception",
      [to({ cidr: "10.0.0.0/8", except: ["10.0.0.0/10"] })],
      ["egress:10.128.0.0/9:*", "egress:10.64.0.0/10:*"],
    ],
    ["the whole internet", [to({ cidr: "0.0.0.0/0", except: ["10.0.0.0/8"] })], OPEN],
    [
      "other pods",
      [policy({ egress: [{ to: [{ podSelector: {} }] }] })],
      [expect.stringMatching(/^unresolved:egress to/)],
    ],
    [
      "the cluster's DNS",
      [policy({ egress: [{ to: [{ namespaceSelector: {} }], ports: [{ port: 53 }] }] })],
      [],
    ],
    [
      "Cilium's names",
      [
        cilium({
          egress: [
            { toFQDNs: [{ matchName: "a.test" }, { matchPattern: "**.b.test" }], toPorts: HTTPS },
          ],
        }),
      ],
      ["egress:*.b.test:443", "egress:a.test:443"],
    ],
    ["Cilium's star", [cilium({ egress: [{ toFQDNs: [{ matchPattern: "*" }] }] })], OPEN],
    ["Cilium's world", [policy(), cilium({ egress: [{ toEntities: ["world"] }] })], OPEN],
    ["Cilium's empty rule", [cilium({ egress: [{}] })], []],
    ["Cilium's empty list", [cilium({ egress: [] })], OPEN],
    [
      "Cilium without default deny",
      [cilium({ egress: [{}], enableDefaultDeny: { egress: false } })],
      OPEN,
    ],
    [
      "another vendor's policy",
      [policy(), resource("GlobalNetworkPolicy", {})],
      ["unresolved:GlobalNetworkPolicy/other"],
    ],
  ])("under %s", (_, policies, expected) => {
    expect(grants(yaml(pod(), ...policies))).toEqual(expected);
    expect(grants(yaml(pod()), { "policy.yaml": yaml(...policies) })).toEqual(expected);
  });

  test("a policy that cannot be parsed may allow more", () => {
    const beside = { "broken.yaml": `${yaml(policy())}  egress: [\n` };
    expect(grants(yaml(pod(), policy()), beside)).toEqual(["unresolved:broken.yaml"]);
  });

  const sandboxTemplate = (spec = {}) =>
    resource("SandboxTemplate", { podTemplate: podTemplate(), ...spec });

  // https://github.com/curie-eng/curie/pull/795
  test("a controller's default policy reopens the internet beside a deny-all policy", () => {
    expect(grants(yaml(sandboxTemplate(), policy()))).toEqual(OPEN);
    expect(
      grants(yaml(sandboxTemplate({ networkPolicyManagement: "Unmanaged" }), policy())),
    ).toEqual([]);
    expect(grants(yaml(sandboxTemplate({ networkPolicy: { egress: [] } })))).toEqual([]);
  });
});
