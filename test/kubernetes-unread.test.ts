import { describe, expect, test } from "vitest";
import { topicsIn } from "../src/native/kubernetes/topics.js";
import { auditIn } from "./support/auditing.js";
import { pod, policy, resource, yaml } from "./support/pods.js";
import { PullRequest, QUIET } from "./support/pull-request.js";

const ISOLATED = { "k/pod.yaml": yaml(pod()), "k/deny.yaml": yaml(policy()) };
const UNREADABLE = { code: 1, errors: ["audit-unreadable"] };

describe("the search for manifests", () => {
  const SPELLINGS = [
    '"\\u0061piVersion": v1\n"\\x6bind": "Network\\U00000050olicy"',
    'apiVersion: v1\nkind: "Network\\\r\n  Policy"',
    "# a\\\napiVersion: v1\nkind: !!str NetworkPolicy",
    "apiVersion: v1\nkind: &a NetworkPolicy",
    "a: &a NetworkPolicy\napiVersion: v1\nkind: *a",
    "apiVersion: v1\nkind: >-\n  NetworkPolicy",
    "apiVersion: v1\nkind: # a\n  NetworkPolicy",
    "? apiVersion # a\n: v1\n? |-\n  kind\n: NetworkPolicy",
    "a: [&a apiVersion, &b kind]\n*a : v1\n? *b\n: NetworkPolicy",
  ];
  test("finds a policy in each spelling", async () => {
    const files = SPELLINGS.map((head, index) => ({
      [`k/${index}.yaml`]: `${head}\nspec: {podSelector: {}, egress: [{ports: [{port: ${index + 1}}]}]}`,
    }));
    const { widened } = await new PullRequest(ISOLATED).write(...files).diff();
    expect(widened).toEqual(SPELLINGS.map((_, index) => `null egress:*:${index + 1}`));
  });

  test("finds a pod with an escaped key, in audit too", async () => {
    const text = JSON.stringify(pod({ hostPID: true })).replace("api", "\\u0061pi");
    expect((await auditIn(new PullRequest({ "a.json": text }).root)).grants).toContain("host:pid");
  });

  test.each(["apiVersion: v1\nkind: !!binary UG9k", "? !!binary |\n  YXBpVmVy\n  c2lvbg==\n: v1"])(
    "does not rule out %j",
    (text) => expect(topicsIn(text)).toContain("pod"),
  );

  test.each([
    '{"packages": {"containers": {"kind": "Pod", "by": "Ren\\u00e9"}}}',
    "apiVersion: v1\nkind: ConfigMap\n# For the Pod and its Service\n{{ broken",
    '{"example": "{\\u0022apiVersion\\u0022: 1, \\u0022kind\\u0022: \\u0022Pod\\u0022}"',
    "apiVersion: 1\nbody: !!binary |\n  H4sIAAAA\n",
  ])("rules out %j", (text) => expect(topicsIn(text)).toEqual([]));
});

describe("a file that may bear on a pod and cannot be read", () => {
  const service = resource("Service", { type: "NodePort" });
  test.each([
    ["x/a.yaml", `${yaml(resource("ClusterRoleBinding", {}))}---\n{{ broken`],
    ["x/a.json", JSON.stringify(service).repeat(2)],
    ["x/zero.yaml", `${yaml(service)}---\n\0`],
    ["x/large.yaml", `${yaml(policy())}#${"x".repeat(2 ** 20)}`],
  ])("%s fails once, and only while it is new or edited", async (path, text) => {
    const change = new PullRequest(ISOLATED, { "j/pod.yaml": yaml(pod()) });
    expect(await change.write({ [path]: text }).diff()).toMatchObject(UNREADABLE);
    expect(
      (
        await change
          .merge()
          .write({ "l/pod.yaml": yaml(pod()) })
          .diff()
      ).code,
    ).toBe(0);
    expect((await auditIn(change.root)).code).toBe(0);
    expect(await change.write({ [path]: `${text} ` }).diff()).toMatchObject(UNREADABLE);
  });
});

describe("a merge key after a key that it sets", () => {
  const withSpec = (lines: string) => ({ "pod.yaml": `${yaml(pod())}${lines}\n` });
  const first = withSpec("  <<: {hostPID: true}\n  hostPID: false");
  test.each([
    "  hostPID: false\n  <<: {hostPID: true}",
    "  hostPID: false\n  <<: [{}, {<<: {hostPID: true}}]",
  ])("is a change and an error: %j", async (lines) => {
    const result = await new PullRequest(first).write(withSpec(lines)).diff();
    expect(result).toMatchObject({ ...UNREADABLE, changed: [expect.stringContaining("text")] });
  });

  test("is neither where the values agree", async () => {
    const same = withSpec("  hostPID: false\n  <<: {hostPID: false}");
    expect(await new PullRequest(first).write(same).diff()).toMatchObject(QUIET);
  });
});

describe("a Helm chart", () => {
  const changedFiles = async (base: Record<string, string>, paths: string[]) => {
    const all = (text: string) => Object.fromEntries(paths.map((path) => [path, text]));
    const change = new PullRequest(base, all("privileged: false")).write(all("privileged: true"));
    return (await change.diff()).report.changed.map(({ file }) => file).sort();
  };

  test("feeds its templates, and those of its subcharts", async () => {
    const base = {
      "c/Chart.yaml": "name: c",
      "c/charts/s/Chart.yaml": "name: s",
      "c/charts/s/templates/pod.yaml": `${yaml(pod())}  {{- include "more" . }}\n`,
    };
    const fed = ["c/charts/s/values.yaml", "c/templates/_helpers.tpl", "c/values-prod.yaml"];
    expect(await changedFiles(base, [...fed, "c/README.md", "values.yaml"])).toEqual(fed);
  });

  test.each([
    ["k/charts/c/values.yaml", {}],
    ["vendor/c-1.0/c/values.yaml", { helmGlobals: { chartHome: "../vendor" } }],
  ])("feeds a kustomization from %s", async (path, globals) => {
    const settings = yaml({ helmCharts: [{ name: "c", version: "1.0" }], ...globals });
    const others = "k/charts/other/values.yaml";
    expect(await changedFiles({ "k/kustomization.yaml": settings }, [path, others])).toEqual([
      path,
    ]);
  });
});
