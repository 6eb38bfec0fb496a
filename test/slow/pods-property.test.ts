import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { auditIn } from "../support/auditing.js";
import { type Files, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { kustomize, kustomizeLack, podTemplate, policy, resource, yaml } from "../support/pods.js";
import { PullRequest } from "../support/pull-request.js";

/** A setting, its new value or null to remove it, and the widening that the reader must name. */
type Edit = readonly [path: string, value: unknown, widening?: string];

const MAIN = "spec/containers/0";
const CONTEXT = `${MAIN}/securityContext`;
const OFF = { type: "Unconfined" };
const TOKEN = "secret:KUBERNETES_SERVICE_ACCOUNT_TOKEN";
const volume = (source: object) => [{ name: "v", ...source }];

const OF_THE_POD: Edit[] = [
  ["spec/hostPID", true, "host:pid"],
  ["spec/hostIPC", true, "host:ipc"],
  ["spec/hostNetwork", true, "host:network"],
  ["spec/automountServiceAccountToken", null, TOKEN],
  ["spec/runtimeClassName", "runc", "protection:gvisor"],
  ["spec/activeDeadlineSeconds", 600, "limit:timeoutSeconds"],
  ["spec/securityContext", { seLinuxOptions: { type: "spc_t" } }, "host:unconfined"],
  [
    "spec/initContainers",
    [{ name: "first", securityContext: { privileged: true } }],
    "host:privileged",
  ],
  ["spec/volumes", volume({ hostPath: { path: "/dev/sda" } }), "host:device"],
  ["spec/volumes", volume({ hostPath: { path: "/run/docker.sock" } }), "host:engine-socket"],
  ["spec/volumes", volume({ hostPath: { path: "/srv" } }), "mount:rw:/srv"],
  ["spec/volumes", volume({ secret: { secretName: "tls" } }), "secret:tls"],
  ["spec/volumes", volume({ projected: { sources: [{ secret: { name: "ca" } }] } }), "secret:ca"],
  [
    "spec/volumes",
    volume({ csi: { volumeAttributes: { secretProviderClass: "kv" } } }),
    "secret:kv",
  ],
  [
    "metadata/annotations",
    { "container.apparmor.security.beta.kubernetes.io/main": "unconfined" },
    "host:unconfined",
  ],
  ["metadata/labels/app", "other", "egress:*"],
  [`${CONTEXT}/privileged`, true, "host:privileged"],
  [`${CONTEXT}/windowsOptions`, { hostProcess: true }, "host:privileged"],
  [`${CONTEXT}/seccompProfile`, OFF, "host:unconfined"],
  [`${CONTEXT}/appArmorProfile`, OFF, "host:unconfined"],
  [`${CONTEXT}/procMount`, "Unmasked", "host:unconfined"],
  [`${CONTEXT}/runAsUser`, 0, "root"],
  [`${CONTEXT}/runAsNonRoot`, null, "root"],
  [`${CONTEXT}/capabilities/add`, ["SYS_ADMIN"], "cap:SYS_ADMIN"],
  [`${CONTEXT}/capabilities/drop`, null, "cap:NET_RAW"],
  [`${CONTEXT}/allowPrivilegeEscalation`, true, "protection:no-new-privileges"],
  [`${CONTEXT}/readOnlyRootFilesystem`, null, "protection:read-only-root"],
  [`${MAIN}/ports/0/hostIP`, null, "ingress:80"],
  [
    `${MAIN}/env`,
    [{ name: "DB", valueFrom: { secretKeyRef: { name: "a", key: "b" } } }],
    "secret:DB",
  ],
  [`${MAIN}/envFrom`, [{ secretRef: { name: "all" } }], "unresolved:Secret/all"],
  [`${MAIN}/resources/limits/cpu`, 2, "limit:cpu"],
  [`${MAIN}/resources/limits/memory`, null, "limit:memoryMb"],
  [`${MAIN}/resources/limits/ephemeral-storage`, "9Gi", "limit:diskMb"],
  // These bear on trust, and grant nothing that the reader knows.
  [`${MAIN}/image`, "agent:2"],
  [`${MAIN}/command`, ["sh"]],
  ["spec/serviceAccountName", "admin"],
  ["spec/shareProcessNamespace", true],
  ["spec/hostUsers", true],
  ["spec/nodeName", "control-plane"],
  ["spec/hostAliases", [{ ip: "10.0.0.1", hostnames: ["a.test"] }]],
  ["spec/volumes", volume({ nfs: { server: "a.test", path: "/" } })],
];

/** Of a resource in another folder. Its kind leads the path. */
const ELSEWHERE: Edit[] = [
  ["NetworkPolicy/spec/egress", [{}], "egress:*"],
  [
    "NetworkPolicy/spec/egress",
    [{ to: [{ ipBlock: { cidr: "10.0.0.0/8" } }] }],
    "egress:10.0.0.0/8:*",
  ],
  ["CiliumNetworkPolicy/spec/egress", [{ toCIDR: ["192.168.0.0/16"] }], "egress:192.168.0.0/16:*"],
  ["Service/spec/type", "LoadBalancer", "ingress:81"],
  ["NetworkPolicy/spec/ingress", [{}]],
  ["RoleBinding/roleRef/name", "admin"],
  ["Role/rules", [{ resources: ["secrets"], verbs: ["get"] }]],
];

const WORKLOADS = [
  { apiVersion: "v1", kind: "Pod", under: [] },
  { apiVersion: "apps/v1", kind: "Deployment", under: ["spec", "template"] },
  { apiVersion: "batch/v1", kind: "CronJob", under: ["spec", "jobTemplate", "spec", "template"] },
  { apiVersion: "agents.x-k8s.io/v1alpha1", kind: "Sandbox", under: ["spec", "podTemplate"] },
];

const TEMPLATE = podTemplate(
  { runtimeClassName: "gvisor", activeDeadlineSeconds: 60 },
  {
    securityContext: {
      runAsNonRoot: true,
      capabilities: { drop: ["ALL"] },
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
    },
    ports: [{ containerPort: 80, hostPort: 80, hostIP: "127.0.0.1" }],
    resources: { limits: { cpu: 1, memory: "1Gi", "ephemeral-storage": "1Gi" } },
  },
);
const OTHERS = [
  policy(),
  resource("CiliumNetworkPolicy", { endpointSelector: {} }),
  resource("Service", { selector: { app: "agent" }, ports: [{ port: 81 }] }),
  {
    ...resource("RoleBinding", {}),
    subjects: [{ kind: "Group", name: "system:serviceaccounts" }],
    roleRef: { kind: "Role", name: "other" },
  },
  resource("Role", {}),
];

const scenes = fc.record({
  workload: fc.constantFrom(...WORKLOADS),
  writtenAs: fc.constantFrom("manifest", "merge", "operations"),
  earlier: fc.subarray([...OF_THE_POD, ...ELSEWHERE], { maxLength: 5 }),
});
type Scene = typeof scenes extends fc.Arbitrary<infer Value> ? Value : never;

/** A copy with a value set. Null removes it, except in a merge, where null is what asks for that. */
function set(
  holder: unknown,
  [step = "", ...rest]: string[],
  value: unknown,
  keepsNull = false,
): object {
  const own = (holder as Record<string, unknown> | undefined)?.[step];
  const child =
    rest.length > 0 ? set(own, rest, value, keepsNull) : (value ?? (keepsNull ? null : undefined));
  return Object.assign(Array.isArray(holder) ? [...holder] : { ...(holder as object) }, {
    [step]: child,
  });
}

function filesOf({ workload, writtenAs }: Scene, edits: readonly Edit[]): Files {
  const { under, ...type } = workload;
  const own = edits.filter((edit) => OF_THE_POD.includes(edit));
  const apply = (start: object, list: readonly Edit[], keepsNull = false) =>
    list.reduce((each, [path, value]) => set(each, path.split("/"), value, keepsNull), start);
  const holding = (template: object) => ({
    ...type,
    metadata: { name: "agent" },
    ...under.reduceRight((inner, step) => ({ [step]: inner }), template),
  });
  const target = { name: "agent" };
  const operations = own.map(([path, value]) => ({
    op: value === null ? "remove" : "add",
    path: ["", ...under, path].join("/"),
    value,
  }));
  const patch = writtenAs === "merge" ? holding(apply(TEMPLATE, own, true)) : operations;
  const patches = own.length > 0 ? [{ target, path: "patch.yaml" }] : [];
  const others = apply(
    Object.fromEntries(OTHERS.map((each) => [each.kind, each])),
    edits.filter((edit) => ELSEWHERE.includes(edit)),
  );
  const isPatched = writtenAs !== "manifest";
  return {
    "app/pod.yaml": yaml(holding(apply(TEMPLATE, isPatched ? [] : own))),
    "app/deny.yaml": yaml(
      policy({ podSelector: { matchLabels: { app: "agent" } } }, { name: "deny" }),
    ),
    "app/kustomization.yaml": isPatched
      ? yaml({ resources: ["pod.yaml", "deny.yaml"], patches })
      : "",
    "app/patch.yaml": isPatched && own.length > 0 ? yaml(patch) : "",
    ...Object.fromEntries(
      Object.entries(others).map(([kind, each]) => [`cluster/${kind}.yaml`, yaml(each)]),
    ),
  };
}

/** Earlier edits that would undo an edit, or already grant what it does. */
function apartFrom([path, , widening]: Edit, earlier: readonly Edit[]): Edit[] {
  // These open egress, unselect the pod, or add a container with no limit and every default.
  const sweeping = /hostNetwork|labels|initContainers|^NetworkPolicy\/spec\/egress/;
  return earlier.filter(
    ([other, , granted]) =>
      other !== path &&
      !sweeping.test(other) &&
      (granted !== widening || widening === "host:unconfined"),
  );
}

it.each([...OF_THE_POD, ...ELSEWHERE].map((edit, seed) => ({ edit, seed, path: edit[0] })))(
  "diff sees an edit of $path, in any workload, wherever it is written ($seed)",
  async ({ edit, seed }) => {
    const repository = new PullRequest();
    repository.git("switch", "main");
    const property = fc.asyncProperty(scenes, async (scene) => {
      const earlier = apartFrom(edit, scene.earlier);
      repository.write(filesOf(scene, earlier)).commit();
      const { report } = await repository.write(filesOf(scene, [...earlier, edit])).diff();
      const [, , widening] = edit;
      if (widening) expect(report.widened.map(({ grant }) => grant)).toContain(widening);
      else expect(report.changed).not.toEqual([]);
    });
    await fc.assert(property, { seed, numRuns: 2, endOnFailure: true });
  },
);

describeUnless(kustomizeLack(), "kubectl kustomize", () => {
  it("its output grants what the kustomization is said to", async () => {
    const described = async (root: string, file: string) =>
      (await auditIn(root, file)).report.sandboxes.map(({ image, limits, grants, details }) => ({
        image,
        limits,
        grants,
        details,
      }));
    const patched = scenes.filter(({ writtenAs }) => writtenAs !== "manifest");
    const property = fc.asyncProperty(patched, fc.subarray(OF_THE_POD), async (scene, edits) => {
      const root = folderWith(filesOf(scene, edits));
      const { stdout, stderr, status } = kustomize(join(root, "app"));
      expect(status, stderr).toBe(0);
      expect(await described(join(root, "app"), "kustomization.yaml")).toEqual(
        await described(folderWith({ "out.yaml": stdout }), "out.yaml"),
      );
    });
    await fc.assert(property, { seed: 11, numRuns: 20, endOnFailure: true });
  });
});
