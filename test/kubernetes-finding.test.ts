import { truncateSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { readStdin } from "../src/document/stdin.js";
import { formatGrants } from "../src/envelope/grant.js";
import { locate } from "../src/finding/place.js";
import { findNativeFiles, readNativeFiles } from "../src/native/discover.js";
import { grantsOf } from "../src/registry/listed-grants.js";
import { DiskTree } from "../src/source/disk.js";
import { STDIN, withStdin } from "../src/source/stdin.js";
import type { Tree } from "../src/source/tree.js";
import { auditIn } from "./support/auditing.js";
import { type Files, folderWith } from "./support/files.js";
import { pod, podTemplate, policy, resource, yaml } from "./support/pods.js";
import { PullRequest, QUIET } from "./support/pull-request.js";

function found(tree: Tree, paths = [tree.cwd]) {
  const files = readNativeFiles(tree, findNativeFiles(tree, paths));
  const sandboxes = files.flatMap((each) => each.sandboxes);
  return {
    files,
    sandboxes,
    grants: Object.fromEntries(
      sandboxes.map(({ name, granted }) => [name, formatGrants(grantsOf(granted))]),
    ),
    problems: files.flatMap(({ problems }) => problems.map(({ message }) => message)),
  };
}
const treeWith = (files: Files) => new DiskTree(folderWith({ ".git/HEAD": "", ...files }));
const read = (files: Files) => found(treeWith(files));
const custom = (apiVersion: string, kind: string, spec: object) => ({
  ...resource(kind, spec),
  apiVersion,
});
const ON_HOST = podTemplate({ hostPID: true });
const WIDE = ["egress:*", "host:pid"];

describe("a pod inside another kind", () => {
  test.each<[object, string[]]>([
    [{ podTemplate: { hostNetwork: true } }, ["host:network"]],
    [{ worker: { template: { spec: { hostPID: true } } } }, ["host:pid"]],
    [{ podTemplate: { hostNetwork: false, nodeSelector: {} } }, []],
    [
      { podTemplate: { volumes: [{ name: "a", hostPath: { path: "/run/docker.sock" } }] } },
      ["host:engine-socket"],
    ],
  ])("shows its route to the host, though an operator adds the containers: %j", (spec, routes) => {
    const { grants } = read({ "a.yaml": yaml(custom("ci.example/v1", "Run", spec)) });
    expect(
      Object.values(grants)
        .flat()
        .filter((grant) => String(grant).startsWith("host:")),
    ).toEqual(routes);
  });

  test("is found at any depth, each under a name that outlasts a reordering", () => {
    const workerGroupSpecs = [
      { groupName: "gpu", template: ON_HOST },
      { groupName: "cpu", template: { ...podTemplate(), metadata: { labels: { app: "cpu" } } } },
    ];
    const cluster = custom("ray.io/v1", "RayCluster", {
      headGroupSpec: { template: ON_HOST },
      workerGroupSpecs,
    });
    const closing = policy({ podSelector: { matchLabels: { app: "cpu" } } });
    expect(read({ "a.yaml": yaml(cluster, closing) }).grants).toEqual({
      "RayCluster/other/headGroupSpec": WIDE,
      "RayCluster/other/workerGroupSpecs.gpu": WIDE,
      "RayCluster/other/workerGroupSpecs.cpu": [],
    });
  });

  test.each([
    ["a vendor's Job", custom("a.example/v1", "Job", { tasks: [{ template: ON_HOST }] })],
    ["a bare spec", custom("a.example/v1", "Runner", { podSpec: ON_HOST.spec })],
    ["a resource", custom("a.example/v1", "Object", { manifest: pod({ hostPID: true }) })],
    [
      "what a policy generates",
      custom("kyverno.io/v1", "ClusterPolicy", { rules: [{ generate: { data: ON_HOST } }] }),
    ],
  ])("is found in %s", (_, document) => {
    expect(Object.values(read({ "a.yaml": yaml(document) }).grants)).toEqual([WIDE]);
  });

  test("keeps the namespace of the resource that it belongs to", () => {
    const manifest = { ...pod(), metadata: { name: "a", namespace: "elsewhere" } };
    const text = yaml(custom("a.example/v1", "Object", { manifest }), policy());
    expect(Object.values(read({ "a.yaml": text }).grants)).toEqual([["egress:*"]]);
  });

  test.each([
    custom("tekton.dev/v1", "Task", {
      steps: [{ name: "a", image: "a", securityContext: { privileged: true } }],
    }),
    custom("argoproj.io/v1alpha1", "Workflow", {
      templates: [{ name: "a", container: { image: "a", securityContext: { privileged: true } } }],
    }),
  ])("is read from the containers of a $kind, with a doubt", (document) => {
    expect(Object.values(read({ "a.yaml": yaml(document) }).grants).flat()).toEqual(
      expect.arrayContaining(["host:privileged", expect.stringMatching(/^unresolved:/)]),
    );
  });

  test.each([
    custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", {
      versions: [{ schema: { openAPIV3Schema: { default: ON_HOST } } }],
    }),
    custom("kyverno.io/v1", "ClusterPolicy", {
      rules: [
        { validate: { pattern: ON_HOST } },
        { mutate: { patchStrategicMerge: { spec: { containers: [{ name: "*", image: "?*" }] } } } },
      ],
    }),
    custom("a.example/v1", "Chaos", { containers: ["main"] }),
    { ...custom("a.example/v1", "Report", {}), status: { seen: ON_HOST } },
  ])("is not found in a $kind", (document) => {
    expect(read({ "a.yaml": yaml(document) }).files).toEqual([]);
  });
});

test("a SandboxTemplate has a token only if its own pod asks", () => {
  const account = { ...resource("ServiceAccount", {}, { name: "default" }) };
  const grantsWith = (kind: string, automountServiceAccountToken?: boolean) => {
    const spec = { podTemplate: podTemplate({ automountServiceAccountToken }), networkPolicy: {} };
    const text = yaml(resource(kind, spec), { ...account, automountServiceAccountToken: true });
    return read({ "a.yaml": text }).grants[`${kind}/other`];
  };
  const token = "secret:KUBERNETES_SERVICE_ACCOUNT_TOKEN";
  expect(grantsWith("SandboxTemplate")).toEqual([]);
  expect(grantsWith("SandboxTemplate", true)).toEqual([token]);
  expect(grantsWith("Sandbox")).toEqual(["egress:*", token]);
});

describe("a large file", () => {
  const filler = "x".repeat(2 ** 20);
  const definition = resource("CustomResourceDefinition", { containers: { filler } });
  const dashboards = { ...resource("ConfigMap", {}), data: { filler } };
  const secretive = pod({ hostPID: true }, { env: [{ name: "API_TOKEN", value: "fake-one" }] });
  const list = { apiVersion: "v1", items: [definition, secretive, policy()], kind: "List" };

  test.each([
    ["a.yaml", yaml(definition, dashboards, secretive, policy())],
    [
      "a.yaml",
      Buffer.from(
        `\ufeff${yaml(definition, secretive, policy())}`.replaceAll("\n", "\r\n"),
        "utf16le",
      ),
    ],
    ["list.yaml", yaml(list)],
    ["list.json", JSON.stringify(list, null, 2)],
  ])("%s is read in parts, with true places and no secret", (name, text) => {
    const { grants, problems, sandboxes, files } = read({ [name]: text });
    expect({ grants, problems }).toEqual({
      grants: { "Pod/agent": ["host:pid", "secret:API_TOKEN"] },
      problems: [],
    });
    const at = sandboxes[0]?.granted.find(({ grant }) => grant.kind === "host")?.at;
    const lines = (typeof text === "string" ? text : text.toString("utf16le")).split("\n");
    expect(at && locate(at)).toMatchObject({
      line: lines.findIndex((line) => line.includes("hostPID")) + 1,
      excerpt: { text: "true" },
    });
    expect(files[0]?.file.text).not.toContain("fake-one");
  });

  test("that is an API's description or data is passed over", () => {
    const api = { openapi: "3.1.0", filler, example: pod() };
    const tree = treeWith({
      "api.json": JSON.stringify(api),
      "api.yaml": yaml(api),
      "data.json": "[1]",
    });
    truncateSync(join(tree.cwd, "data.json"), 33 * 2 ** 20);
    expect(found(tree).files).toEqual([]);
  });

  test.each([
    ["a second kind", `${yaml(definition)}"kind": Pod\n`],
    [
      "a kind inside a text",
      `a: "\nkind: CustomResourceDefinition\n"\n<<: {apiVersion: v1, kind: Pod}\nb: ${filler}`,
    ],
    ["a broken document", `${yaml(definition, pod())}  a: [`],
    ["a pod past the limit of a file", `${`#${filler}\n`.repeat(32)}${yaml(pod())}`],
  ])("with %s is an error", (_, text) => {
    expect(read({ "a.yaml": text }).problems).toHaveLength(1);
  });

  test("is compared by diff", async () => {
    const bundle = (spec: object) => ({ "a.yaml": yaml(definition, pod(spec)) });
    const change = new PullRequest(bundle({})).write(bundle({ hostPID: true }));
    expect(await change.diff()).toMatchObject({ code: 1, widened: ["null host:pid unapproved"] });
  });
});

describe("stdin", () => {
  const other = { ...pod(), metadata: { name: "disk" } };
  const piped = (text: string, files: Files = {}) => {
    const tree = withStdin(treeWith(files), Buffer.from(text));
    return found(tree, [tree.cwd, join(tree.cwd, STDIN)]);
  };

  test("and the files on disk lend each other no policy", () => {
    const allowing = policy({ egress: [{}] });
    expect(piped(yaml(pod(), policy()), { "a.yaml": yaml(other, allowing) }).grants).toEqual({
      "Pod/agent": [],
      "Pod/disk": ["egress:*"],
    });
    expect(piped(yaml(pod(), allowing), { "a.yaml": yaml(other, policy()) }).grants).toEqual({
      "Pod/agent": ["egress:*"],
      "Pod/disk": [],
    });
  });

  test.each([
    JSON.stringify({ apiVersion: "v1", kind: "List", items: [pod(), policy()] }, null, "\t"),
    [pod(), policy()].map((each) => `${JSON.stringify(each, null, 2)}\n`).join(""),
  ])("may be JSON (%#)", (text) => {
    expect(piped(text)).toMatchObject({ grants: { "Pod/agent": [] }, problems: [] });
  });

  test("that cannot be parsed is an error", () => {
    expect(piped("Error: parse error: at (a.yaml:3)").problems).toHaveLength(1);
  });

  test.each(["", "\ufeff\r\n", "---\n# Source: a.yaml\n"])("%j is refused", async (text) => {
    await expect(readStdin(Readable.from([text]))).rejects.toThrow("stdin is empty");
  });
});

describe("an unrendered chart", () => {
  const wrapped = (text: string) => `{{- if .Values.on }}\n${text}{{- end }}\n`;
  const scaler = resource("HorizontalPodAutoscaler", {
    scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment" },
  });
  const PODLESS = {
    "c/Chart.yaml": "name: c",
    "c/templates/a.yaml": wrapped(yaml(scaler)),
    "c/templates/b.yaml": wrapped(yaml({ ...resource("ConfigMap", {}), data: { a: yaml(pod()) } })),
  };
  const CHART = {
    ...PODLESS,
    "c/templates/c.yaml": wrapped(yaml(pod())),
    "c/templates/d.yaml": yaml(pod({ hostPID: "{{ .Values.pid }}" })),
    "c/templates/e.yaml": '{{ include "library.deployment" . }}\n',
    "c/templates/f.yaml": "apiVersion: apps/v1\nkind: {{ .Values.kind }}\nspec:\n  template: {}\n",
  };

  test("with no pod is nothing", () => {
    expect(read(PODLESS).files).toEqual([]);
  });

  test("is one finding, whichever of its templates is named", async () => {
    const root = folderWith(CHART);
    for (const path of [".", "c/templates/d.yaml", "c/templates/e.yaml", "c/templates/f.yaml"]) {
      expect((await auditIn(root, path)).report.findings).toMatchObject([
        {
          rule: "audit-unreadable",
          file: "c/templates/c.yaml",
          help: expect.stringContaining("helm template ./c | sandpact audit -"),
        },
      ]);
    }
  });

  test.each(["c", "d", "e"])("fails diff once %s.yaml is edited", async (name) => {
    const change = new PullRequest(CHART).write({ "notes.txt": "words" });
    expect(await change.diff()).toMatchObject(QUIET);
    const path = `c/templates/${name}.yaml` as keyof typeof CHART;
    const { report } = await change.write({ [path]: `${CHART[path]}{{ .Values.more }}` }).diff();
    expect(report.findings).toMatchObject([{ rule: "audit-unreadable", file: path }]);
  });
});

test("among many policies that say the same, each still counts", async () => {
  const folders = Array.from({ length: 20 }, (_, n) => [`${n}/deny.yaml`, yaml(policy())]);
  const change = new PullRequest({ ...Object.fromEntries(folders), "7/pod.yaml": yaml(pod()) });
  expect((await auditIn(change.root)).grants).toEqual([]);
  const { widened, report } = await change
    .write({ "8/deny.yaml": yaml(policy({ egress: [{}] })) })
    .write({ "9/deny.yaml": yaml(policy({}, { name: "renamed" })) })
    .diff();
  expect(widened).toEqual(["null egress:*"]);
  expect(report.changed.map(({ file }) => file)).toContain("9/deny.yaml");
});
