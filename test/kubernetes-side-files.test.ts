import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { formatGrants } from "../src/envelope/grant.js";
import { kubernetesFormat } from "../src/native/kubernetes/index.js";
import { grantsOf } from "../src/registry/listed-grants.js";
import { ConfinedTree } from "../src/source/confined.js";
import { DiskTree } from "../src/source/disk.js";
import type { Tree } from "../src/source/tree.js";
import { labelOf } from "../src/source/tree.js";
import { type Files, folderWith } from "./support/files.js";
import { context, pod, policy, resource, yaml } from "./support/pods.js";
import { PullRequest } from "./support/pull-request.js";

const ALLOW = yaml(policy({ egress: [{}] }));
const ISOLATED = { "k/pod.yaml": yaml(pod()), "k/deny.yaml": yaml(policy()) };
const TOKEN = "secret:KUBERNETES_SERVICE_ACCOUNT_TOKEN";
const service = (spec: object) =>
  resource("Service", { selector: { app: "agent" }, ports: [{ port: 80 }], ...spec });
const named = (kind: string, name: string, rest = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name },
  ...rest,
});

function read(files: Files, treeOf = (root: string): Tree => new DiskTree(root)) {
  const root = folderWith({ ".git/HEAD": "", ...ISOLATED, ...files });
  const file = kubernetesFormat.read(join(root, "k/pod.yaml"), { tree: treeOf(root), root });
  return {
    grants: file?.sandboxes.flatMap(({ granted }) => formatGrants(grantsOf(granted))),
    inputs: file?.inputs?.map(({ path }) => labelOf({ cwd: root }, path)).sort(),
  };
}

describe("files in other folders", () => {
  const inNamespace = (namespace: string) =>
    yaml(
      ...[pod(), policy()].map((each) => ({ ...each, metadata: { ...each.metadata, namespace } })),
    );
  const account = (automountServiceAccountToken?: boolean) =>
    yaml(named("ServiceAccount", "default", { automountServiceAccountToken }));
  const silent = { "k/pod.yaml": yaml(pod({ automountServiceAccountToken: undefined })) };
  test.each<[string, Files, string[]]>([
    ["a policy below", { "k/net/a.yaml": ALLOW }, ["egress:*"]],
    ["a policy above", { "a.yml": ALLOW }, ["egress:*"]],
    [
      "a policy for its label",
      {
        "x/a.yaml": yaml(policy({ podSelector: { matchLabels: { app: "agent" } }, egress: [{}] })),
      },
      ["egress:*"],
    ],
    [
      "a policy for another label",
      { "x/a.yaml": yaml(policy({ podSelector: { matchLabels: { app: "web" } }, egress: [{}] })) },
      [],
    ],
    [
      "a policy in another namespace",
      {
        "k/pod.yaml": inNamespace("a"),
        "x/a.yaml": yaml(policy({ egress: [{}] }, { namespace: "b" })),
      },
      [],
    ],
    ["a policy that cannot be parsed", { "x/a.yaml": `${ALLOW}a: [` }, ["unresolved:../x/a.yaml"]],
    [
      "a deny-all policy, which may never be applied",
      { "k/deny.yaml": "", "x/a.yaml": yaml(policy()) },
      ["egress:*"],
    ],
    ["an ignored policy", { ".gitignore": "out*\n", "out/a.yaml": ALLOW, "k/out.yaml": ALLOW }, []],
    ["a package's policy", { "node_modules/a/a.yaml": ALLOW }, []],
    ["another repository's policy", { "x/.git/HEAD": "", "x/a.yaml": ALLOW }, []],
    ["a Service", { "x/a.json": JSON.stringify(service({ type: "NodePort" })) }, ["ingress:80"]],
    ["an account that says no token", { ...silent, "x/a.yaml": account(false) }, [TOKEN]],
    [
      "a rival of the account beside it",
      { ...silent, "k/a.yaml": account(false), "x/a.yaml": account() },
      [TOKEN],
    ],
  ])("%s", (_, files, expected) => {
    expect(read(files).grants).toEqual(expected);
  });

  test("a confined tree is searched as far as it reaches", () => {
    const confined = (root: string) => new ConfinedTree(new DiskTree(join(root, "k")), []);
    const files = { "a.yaml": ALLOW, "k/x/a.yaml": yaml(service({ type: "NodePort" })) };
    expect(read(files, confined).grants).toEqual(["ingress:80"]);
  });

  test("a tracked policy that git would ignore counts on both sides", async () => {
    const change = new PullRequest(ISOLATED, { ".gitignore": "out/\n", "out/a.yaml": ALLOW });
    change.git("add", "--force", "out");
    change.commit().git("branch", "--force", "main");
    expect((await change.diff()).widened).toEqual([]);
    expect((await change.remove("out").diff()).narrowed).toEqual(["null egress:*"]);
  });

  test("only those that bear on the pod are its inputs", () => {
    const binding = (name: string) =>
      named("ClusterRoleBinding", name, {
        subjects: [{ kind: "ServiceAccount", name }],
        roleRef: { kind: "ClusterRole", name },
      });
    const { inputs } = read({
      "x/account.yaml": account(),
      "x/binding.yaml": yaml(binding("default")),
      "x/role.yaml": yaml(named("ClusterRole", "default")),
      "y/binding.yaml": yaml(binding("ci"), named("ClusterRole", "ci")),
      "y/policy.yaml": yaml(policy({ podSelector: { matchLabels: { app: "web" } } })),
      "y/service.yaml": yaml(service({})),
    });
    expect(inputs).toEqual(["k/deny.yaml", "x/account.yaml", "x/binding.yaml", "x/role.yaml"]);
  });
});

describe("a grant that the pod already has in another form", () => {
  const paths = (...list: string[]) =>
    pod({ volumes: list.map((path) => ({ name: path, hostPath: { path } })) });
  const OFF = { type: "Unconfined" };
  const two = (first: object, second: object) =>
    pod({
      containers: [
        { name: "a", ...context(first) },
        { name: "b", ...context(second) },
      ],
    });
  const port = (hostIP?: string) =>
    pod({}, { ports: [{ containerPort: 80, hostPort: 80, hostIP }] });
  const balancer = (loadBalancerSourceRanges?: string[]) => [
    pod(),
    service({ type: "LoadBalancer", loadBalancerSourceRanges }),
  ];
  const runtime = (handler: string) => [
    pod({ runtimeClassName: "safe" }),
    named("RuntimeClass", "safe", { handler }),
  ];
  const [locked, fixed] = [{ allowPrivilegeEscalation: false }, { readOnlyRootFilesystem: true }];
  test.each<[string, object | object[], object | object[]]>([
    ["host:device", paths("/dev/fuse"), paths("/dev/fuse", "/dev/sda")],
    [
      "host:unconfined",
      two({ appArmorProfile: OFF }, {}),
      two({ appArmorProfile: OFF, seccompProfile: OFF }, {}),
    ],
    [
      "host:unconfined",
      two({ seccompProfile: OFF }, {}),
      two({ seccompProfile: OFF }, { seccompProfile: OFF }),
    ],
    [
      "host:privileged",
      two({ privileged: true }, {}),
      two({ privileged: true }, { privileged: true }),
    ],
    ["ingress:80", port("127.0.0.1"), port()],
    ["ingress:80", port("127.0.0.1"), port("0.0.0.0")],
    ["ingress:80", [pod(), service({ type: "NodePort" })], balancer(["10.0.0.0/8"])],
    ["ingress:80", balancer(["10.0.0.0/8"]), balancer()],
    ["protection:gvisor", pod({ runtimeClassName: "gvisor" }), pod()],
    ["protection:kata", pod({ runtimeClassName: "kata-fc" }), pod({ runtimeClassName: "runc" })],
    ["protection:gvisor", runtime("runsc"), runtime("runc")],
    ["protection:no-new-privileges", two(locked, locked), two(locked, {})],
    ["protection:read-only-root", two(fixed, {}), two({}, {})],
  ])("%s widens one way only (%#)", async (grant, narrow, wide) => {
    const widened = async (...sides: (object | object[])[]) => {
      const [before = {}, after = {}] = sides.map((side) => ({
        "pod.yaml": yaml(...[side].flat()),
      }));
      return (await new PullRequest(before).write(after).diff()).report.widened.map(
        (each) => each.grant,
      );
    };
    expect(await widened(narrow, wide)).toContain(grant);
    expect(await widened(wide, narrow)).toEqual([]);
  });
});
