import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { plainValue } from "../../src/document/node.js";
import { Repository } from "../../src/native/kubernetes/repository.js";
import { isDeployed } from "../../src/native/kubernetes/resource.js";
import { readKustomization } from "../../src/native/kustomize/kustomization.js";
import { DiskTree } from "../../src/source/disk.js";
import { auditIn } from "../support/auditing.js";
import { type Files, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import {
  context,
  kustomize,
  kustomizeLack,
  pod,
  podTemplate,
  policy,
  resource,
  yaml,
} from "../support/pods.js";
import { PullRequest } from "../support/pull-request.js";

const SELECTOR = { matchLabels: { app: "agent" } };
const WEB = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" } };
const TEMPLATE = podTemplate(
  { volumes: [{ name: "v", emptyDir: {} }] },
  {
    env: [{ name: "TZ", value: "UTC" }],
    ports: [{ containerPort: 80 }, { containerPort: 53, protocol: "UDP" }],
    volumeMounts: [{ name: "v", mountPath: "/v", readOnly: true }],
  },
);
const DENY = policy({ podSelector: SELECTOR }, { name: "deny" });
const SERVICE = resource("Service", { selector: { app: "agent" }, ports: [{ port: 80 }] });
const BASE: Files = {
  "base/kustomization.yaml": yaml({ resources: ["web.yaml", "deny.yaml"] }),
  "base/web.yaml": yaml({ ...WEB, spec: { selector: SELECTOR, template: TEMPLATE } }, SERVICE),
  "base/deny.yaml": yaml(DENY),
};
const CLOSED_POLICY = { "sandpact.yaml": yaml({ policy: { grants: [] } }) };

const overlay = (settings: object, more: Files = {}): Files => ({
  "prod/kustomization.yaml": yaml({ resources: ["../base"], ...settings }),
  ...more,
});
const ofPod = (spec: object) => yaml({ ...WEB, spec: { template: { spec } } });
const merged = (spec: object) => overlay({ patches: [{ patch: ofPod(spec) }] });
const ofMain = (container: object) => merged({ containers: [{ name: "main", ...container }] });
const operations = (target: object, ...list: object[]) => ({ target, patch: yaml(list) });
const SPEC = "/spec/template/spec";
const HOST_PID = { op: "add", path: `${SPEC}/hostPID`, value: true };
const targeted = (target: object) => overlay({ patches: [operations(target, HOST_PID)] });
const operated = (...list: object[]) =>
  overlay({ patches: [operations({ name: "web" }, ...list)] });
const ofPolicy = (...list: object[]) =>
  overlay({ patches: [operations({ name: "deny" }, ...list)] });
const PRIVILEGED = { securityContext: { privileged: true } };
const PATCH = { "prod/patch.yaml": ofPod({ containers: [{ name: "main", ...PRIVILEGED }] }) };

/** An overlay, the grant that it adds, and what the line of that grant says. */
const WIDENING: [string, Files, string, RegExp][] = [
  ["an inline merge", ofMain(PRIVILEGED), "host:privileged", /privileged: true/],
  [
    "a merge by path",
    overlay({ patches: [{ path: "patch.yaml" }] }, PATCH),
    "host:privileged",
    /privileged: true/,
  ],
  [
    "patchesStrategicMerge",
    overlay({ patchesStrategicMerge: ["patch.yaml", ofPod({ hostIPC: false })] }, PATCH),
    "host:privileged",
    /privileged: true/,
  ],
  [
    "a merge with a target",
    overlay({
      patches: [
        { target: { kind: "Deployment" }, patch: ofPod({ hostPID: true }).replace("web", "any") },
      ],
    }),
    "host:pid",
    /hostPID/,
  ],
  [
    "a new container",
    merged({ containers: [{ name: "new", ...context({ privileged: true }) }] }),
    "host:privileged",
    /privileged/,
  ],
  [
    "a replaced list",
    merged({ containers: [{ $patch: "replace" }, { name: "new", ...context({ runAsUser: 0 }) }] }),
    "root",
    /runAsUser/,
  ],
  [
    "a replaced map",
    ofMain({
      securityContext: { $patch: "replace", ...context({ runAsUser: 0 }).securityContext },
    }),
    "root",
    /runAsUser/,
  ],
  [
    "a volume that turns into a host path",
    merged({ volumes: [{ name: "v", emptyDir: null, hostPath: { path: "/srv" } }] }),
    "mount:ro:/srv",
    /path: \/srv/,
  ],
  ["a port", ofMain({ ports: [{ containerPort: 80, hostPort: 8080 }] }), "ingress:80", /hostPort/],
  [
    "a variable",
    ofMain({ env: [{ name: "TZ", $patch: "delete" }, { name: "API_TOKEN" }] }),
    "secret:API_TOKEN",
    /API_TOKEN/,
  ],
  [
    "a Service",
    overlay({
      patches: [
        {
          patch: yaml(
            resource("Service", { type: "NodePort", ports: [{ port: 80, nodePort: 30080 }] }),
          ),
        },
      ],
    }),
    "ingress:80",
    /port: 80/,
  ],
  [
    "a pattern",
    targeted({ group: "apps", version: "v1", name: "w.*|db" }),
    "host:pid",
    /value: true/,
  ],
  [
    "a label selector",
    targeted({ kind: "Deployment", labelSelector: "!canary,tier notin (a, b)" }),
    "host:pid",
    /value: true/,
  ],
  [
    "patchesJson6902 in JSON",
    overlay(
      {
        namePrefix: "p-",
        patchesJson6902: [{ target: { kind: "Deployment", name: "web" }, path: "ops.json" }],
      },
      { "prod/ops.json": JSON.stringify([HOST_PID]) },
    ),
    "host:pid",
    /hostPID/,
  ],
  [
    "a copy",
    operated({
      op: "copy",
      from: `${SPEC}/containers/0/securityContext/runAsNonRoot`,
      path: `${SPEC}/hostPID`,
    }),
    "host:pid",
    /op: copy/,
  ],
  [
    "a position after a merge",
    overlay({
      patches: [
        { patch: ofPod({ containers: [{ name: "new", ...context({}) }] }) },
        operations(
          { name: "web" },
          {
            op: "add",
            path: `${SPEC}/containers/1/ports/-`,
            value: { containerPort: 22, hostPort: 22 },
          },
        ),
      ],
    }),
    "ingress:22",
    /hostPort/,
  ],
  [
    "a component",
    overlay(
      { components: ["../part"] },
      {
        "part/Kustomization": yaml({
          apiVersion: "kustomize.config.k8s.io/v1alpha1",
          kind: "Component",
          patches: [operations({ name: "web" }, HOST_PID)],
        }),
      },
    ),
    "host:pid",
    /value: true/,
  ],
  [
    "an annotation",
    overlay({ commonAnnotations: { "seccomp.security.alpha.kubernetes.io/pod": "unconfined" } }),
    "host:unconfined",
    /unconfined/,
  ],
  [
    "a deleted policy",
    overlay({ namespace: "prod", patches: [{ patch: yaml({ $patch: "delete", ...DENY }) }] }),
    "egress:*",
    /\$patch: delete/,
  ],
  [
    "a policy made local",
    ofPolicy({
      op: "add",
      path: "/metadata/annotations",
      value: { "config.kubernetes.io/local-config": "true" },
    }),
    "egress:*",
    /op: add/,
  ],
  [
    "a policy for other pods",
    ofPolicy({ op: "replace", path: "/spec/podSelector/matchLabels/app", value: "x" }),
    "egress:*",
    /op: replace/,
  ],
  [
    "a policy in another namespace",
    ofPolicy({ op: "add", path: "/metadata/namespace", value: "x" }),
    "egress:*",
    /op: add/,
  ],
  [
    "a policy that allows all",
    ofPolicy({ op: "add", path: "/spec/egress", value: [{}] }),
    "egress:*",
    /\{\}/,
  ],
  [
    "a label that is moved",
    operated({
      op: "move",
      from: "/spec/template/metadata/labels/app",
      path: "/spec/template/metadata/labels/a~1b",
    }),
    "egress:*",
    /op: move/,
  ],
  [
    "a label that replaces one",
    overlay({ labels: [{ pairs: { app: "x" }, includeTemplates: true }] }),
    "egress:*",
    /pairs/,
  ],
];

const HARMLESS: [string, Files][] = [
  ["nothing", overlay({})],
  ["names", overlay({ namespace: "prod", namePrefix: "a-", nameSuffix: "-b" })],
  ["labels", overlay({ commonLabels: { app: "x" }, labels: [{ pairs: { team: "a" } }] })],
  ["an image", overlay({ images: [{ name: "agent", newName: "r.test:5000/agent", newTag: "2" }] })],
  ["a digest", overlay({ images: [{ name: "agent", digest: `sha256:${"0".repeat(64)}` }] })],
  [
    "a patch file",
    overlay(
      { patches: [{ path: "p.yaml" }] },
      { "prod/p.yaml": ofPod({ containers: [{ name: "main", args: ["x"] }] }) },
    ),
  ],
  ["a target that selects nothing", targeted({ name: "we" })],
  ["a label that no resource has", targeted({ labelSelector: "app=agent" })],
];

describe("diff", () => {
  test.each(WIDENING)("fails %s, at its line", async (_, files, grant, line) => {
    const { code, report } = await new PullRequest(BASE, CLOSED_POLICY).write(files).diff();
    expect(report.widened).toMatchObject([
      { grant, file: "prod/kustomization.yaml", approved: false },
    ]);
    const [finding] = report.findings.filter(({ rule }) => rule === "audit-policy");
    expect(String(files[finding?.file ?? ""]).split("\n")[(finding?.line ?? 0) - 1]).toMatch(line);
    expect(code).toBe(1);
  });

  test.each(HARMLESS)(
    "passes an overlay with %s, whatever its base already grants",
    async (_, files) => {
      const base = {
        "base/kustomization.yaml": yaml({
          resources: ["web.yaml", "deny.yaml"],
          patches: [operations({ name: "web" }, { ...HOST_PID, path: `${SPEC}/hostIPC` })],
          vars: [{ name: "A" }],
        }),
      };
      const { code, widened, narrowed } = await new PullRequest(BASE, CLOSED_POLICY, base)
        .write(files)
        .diff();
      expect({ code, widened, narrowed }).toEqual({ code: 0, widened: [], narrowed: [] });
    },
  );

  test.each(["kustomization.yaml", "kustomization.yml", "Kustomization"])(
    "reads a new %s beside a pod",
    async (name) => {
      const change = new PullRequest({ "pod.yaml": yaml(pod({}, PRIVILEGED)) });
      const plain = await change.write({ [name]: "\uFEFFresources: [pod.yaml]\r\n" }).diff();
      expect([plain.code, plain.widened]).toEqual([0, []]);
      const patches = [operations({ kind: "Pod" }, { ...HOST_PID, path: "/spec/hostPID" })];
      const text = yaml({ resources: ["pod.yaml"], patches }).replaceAll("\n", "\r\n");
      const patched = await change.write({ [name]: text }).diff();
      expect([patched.code, patched.widened]).toEqual([1, ["null host:pid unapproved"]]);
    },
  );

  test.each(["Component", ""])("builds a kustomization of the kind %j alone too", async (kind) => {
    const files = overlay({ kind, patches: [operations({ name: "web" }, HOST_PID)] });
    expect((await new PullRequest(BASE).write(files).diff()).widened).toEqual([
      "null host:pid unapproved",
    ]);
  });

  test("fails a policy that is left out of the resources", async () => {
    const files = { "base/kustomization.yaml": yaml({ resources: ["web.yaml"] }) };
    const { widened } = await new PullRequest(BASE, CLOSED_POLICY).write(files).diff();
    expect(widened).toEqual(["null egress:* unapproved"]);
  });

  test("what one overlay allows does not hide the same in another", async () => {
    const allow = yaml(policy({ egress: [{}] }));
    const dev = {
      "dev/kustomization.yaml": yaml({ resources: ["../base", "all.yaml"] }),
      "dev/all.yaml": allow,
    };
    const change = new PullRequest(BASE, CLOSED_POLICY, dev, overlay({}));
    const { widened } = await change
      .write(overlay({ resources: ["../base", "all.yaml"] }, { "prod/all.yaml": allow }))
      .diff();
    expect(widened).toEqual(["null egress:* unapproved"]);
  });

  test("a policy that is patched apart from the pod still reaches it", async () => {
    const net = (patches: object[]) => ({
      "net/kustomization.yaml": yaml({ resources: ["p.yaml"], patches }),
    });
    const change = new PullRequest(
      { "k/pod.yaml": yaml(pod(), DENY), "net/p.yaml": yaml(policy()) },
      net([]),
    );
    const patch = operations({ name: "other" }, { op: "add", path: "/spec/egress", value: [{}] });
    expect((await change.write(net([patch])).diff()).widened).toEqual(["null egress:*"]);
  });
});

describe("audit", () => {
  test("a waiver on the pod's file holds in every overlay", async () => {
    const waiver = {
      rule: "audit-privileged",
      file: "base/pod.yaml",
      sandbox: "Pod/agent",
      subject: "host:privileged",
      reason: "It builds images.",
    };
    const root = folderWith({
      "sandpact.yaml": yaml({ waivers: [waiver] }),
      "base/pod.yaml": yaml(pod({}, PRIVILEGED)),
      "base/kustomization.yaml": yaml({ resources: ["pod.yaml"] }),
      ...overlay({ namePrefix: "p-", namespace: "prod" }),
    });
    const { files, found } = await auditIn(root);
    expect([files.length, found]).toEqual([3, []]);
  });

  test.each<[string, object]>([
    ["https://git.test/a//b", { resources: ["https://git.test/a//b"] }],
    ["../../outside", { bases: ["../../outside"] }],
    ["gone.yaml", { patches: [{ path: "gone.yaml" }] }],
    ["patch of Pod/agent", { patches: [{ patch: yaml(pod()) }] }],
    ["remove /a/b", { patches: [operations({ name: "web" }, { op: "remove", path: "/a/b" })] }],
    ["patches.target.name=(a+)+b", { patches: [operations({ name: "(a+)+b" })] }],
    ["patches.options", { patches: [{ patch: ofPod({}), options: { allowKindChange: true } }] }],
    ["patches.Target", { patches: [{ patch: ofPod({}), Target: { kind: "Pod" } }] }],
    ["labels.fields", { labels: [{ fields: [{ path: "spec" }] }] }],
    ...["helmCharts", "replacements", "transformers", "generators", "openapi", "patchez"].map(
      (key): [string, object] => [key, { [key]: ["x"] }],
    ),
  ])("%s is unresolved", async (name, settings) => {
    const { grants } = await auditIn(new PullRequest(BASE, overlay(settings)).root, "prod");
    expect(grants).toEqual([`unresolved:${name}`]);
  });

  const levels = (settings: (next: string) => object): Files =>
    Object.fromEntries(
      Array.from({ length: 30 }, (_, level) => [
        level === 0 ? "prod/kustomization.yaml" : `${level}/kustomization.yaml`,
        yaml(level === 29 ? { resources: ["../base"] } : settings(`../${level + 1}`)),
      ]),
    );
  const doubling = Array.from({ length: 60 }, (_, step) => ({
    op: "copy",
    from: "/spec",
    path: `/spec/${step}`,
  }));
  test.each<[RegExp, Files]>([
    [/include each other/, overlay({ resources: ["."] })],
    [/5,000 resources/, levels((next) => ({ resources: [next, next] }))],
    [/5,000 resources/, levels((next) => ({ components: [next, next] }))],
    [/million steps/, operated(...doubling)],
    [/invalid YAML/, overlay({ patches: [{ patch: "a: [\nb" }] })],
    [/holds several/, { "prod/kustomization.yaml": yaml({}, pod()) }],
  ])("reports %s", async (message, files) => {
    const { code, report } = await auditIn(new PullRequest(BASE, files).root, "prod");
    expect([code, report.findings[0]?.message]).toEqual([1, expect.stringMatching(message)]);
  });

  test("ends a loop that runs through links", async () => {
    const root = folderWith({ "kustomization.yaml": yaml({ resources: ["a", "b"] }) });
    for (const name of ["a", "b"]) symlinkSync(".", join(root, name));
    expect((await auditIn(root)).found).toEqual(["error audit-unreadable"]);
  });

  test("a pod in a file with a kustomization's name is still a pod", async () => {
    const { grants } = await auditIn(
      folderWith({ "kustomization.yaml": yaml(pod({ hostPID: true })) }),
    );
    expect(grants).toContain("host:pid");
  });

  test("finds the line in an inline patch that holds a secret, and hides that", async () => {
    const env = [{ name: "API_TOKEN", value: "fake-one" }];
    const files = ofMain({ env, args: ["PASSWORD=fake-one-too"], ...PRIVILEGED });
    const lines = String(files["prod/kustomization.yaml"]).split("\n");
    const line = lines.findIndex((each) => each.includes("privileged")) + 1;
    const { report } = await auditIn(new PullRequest(BASE, files).root);
    expect(report.findings).toMatchObject([{ rule: "audit-privileged", line }]);
    expect(JSON.stringify(report)).not.toContain("fake-one");
  });
});

describeUnless(kustomizeLack(), "kubectl kustomize", () => {
  /** A workload's own selector grants nothing, and is not labelled here. */
  const comparable = (resources: { kind: string }[]) =>
    JSON.parse(
      JSON.stringify(
        resources.toSorted((a, b) => a.kind.localeCompare(b.kind)),
        (key, value) =>
          value === null || (key === "selector" && value.matchLabels) ? undefined : value,
      ),
    );

  test.each([...WIDENING, ...HARMLESS].map(([name, files]) => ({ name, files })))(
    "builds the same from $name",
    ({ files }) => {
      const root = folderWith({ ...BASE, ...files });
      const { stdout, stderr, status } = kustomize(join(root, "prod"));
      expect(status, stderr).toBe(0);
      const tree = new DiskTree(root);
      const kustomization = readKustomization(tree, join(root, "prod/kustomization.yaml"));
      const built = kustomization && Repository.of({ tree, root }).buildOf(kustomization).resources;
      const own = built?.filter(isDeployed).map(({ node }) => plainValue(node) as { kind: string });
      expect(comparable(own ?? [])).toEqual(
        comparable(parseAllDocuments(stdout).map((each) => each.toJS())),
      );
    },
  );
});
