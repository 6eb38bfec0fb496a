import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { type ControlPlane, startControlPlane } from "../stand-ins/kubernetes/control-plane.js";
import { clusterLack } from "../stand-ins/kubernetes/index.js";
import { auditIn } from "../support/auditing.js";
import { folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { context, pod, policy, yaml } from "../support/pods.js";

const shared = (securityContext: object, container = {}) => pod({ securityContext }, container);
const own = (changes: object) => pod({}, context(changes));
const annotated = (value: string) => ({
  ...pod(),
  metadata: {
    name: "agent",
    annotations: { "container.apparmor.security.beta.kubernetes.io/main": value },
  },
});
const calls = (host?: string) => [
  { httpGet: { host, port: 80 } },
  { tcpSocket: { host, port: 80 } },
];

/** This server refuses a privileged pod before Pod Security sees it. */
const REFUSED = /violates PodSecurity|disallowed by cluster policy/;

const PODS = [
  pod(),
  ...["hostNetwork", "hostPID", "hostIPC"].flatMap((key) =>
    [true, false].map((value) => pod({ [key]: value })),
  ),
  pod({ volumes: [{ name: "v", hostPath: { path: "/srv" } }] }),
  ...[0, 8080].map((hostPort) => pod({}, { ports: [{ containerPort: 80, hostPort }] })),
  ...["NET_RAW", "SYS_ADMIN"].map((name) => own({ capabilities: { drop: ["ALL"], add: [name] } })),
  own({ privileged: true }),
  own({ procMount: "Default" }),
  pod({ hostUsers: false }, context({ procMount: "Unmasked" })),
  shared({ windowsOptions: { hostProcess: true } }),
  ...["unconfined", "runtime/default", "localhost/own"].map(annotated),
  ...["seccompProfile", "appArmorProfile"].flatMap((key) => [
    ...["Unconfined", "RuntimeDefault"].flatMap((type) =>
      [shared, own].map((make) => make({ [key]: { type } })),
    ),
    shared({ [key]: { type: "Unconfined" } }, context({ [key]: { type: "RuntimeDefault" } })),
  ]),
  ...[
    ...[
      "",
      "container_t",
      "container_init_t",
      "container_kvm_t",
      "container_engine_t",
      "spc_t",
      "unconfined_t",
    ].map((type) => ({ type })),
    { user: "root" },
    { role: "system_r" },
    { level: "s0:c1" },
  ].flatMap((seLinuxOptions) => [shared({ seLinuxOptions }), own({ seLinuxOptions })]),
  ...[
    ...["kernel.msgmax", "kernel.shm_rmid_forced", "net.core.somaxconn", "net/ipv4/tcp_rmem"],
    ...["tcp_rmem", "tcp_fin_timeout", "ping_group_range", "ip_forward"].map(
      (name) => `net.ipv4.${name}`,
    ),
  ].map((name) => shared({ sysctls: [{ name, value: "1" }] })),
  ...[...calls(), ...calls("other.test")].flatMap((handler) => [
    ...["livenessProbe", "readinessProbe", "startupProbe"].map((key) =>
      pod({}, { [key]: handler }),
    ),
    ...["postStart", "preStop"].map((key) => pod({}, { lifecycle: { [key]: handler } })),
    pod({
      initContainers: [
        {
          name: "side",
          image: "a",
          restartPolicy: "Always",
          ...context({}),
          startupProbe: handler,
        },
      ],
    }),
  ]),
];

describeUnless(clusterLack(), "Pod Security's baseline", () => {
  let api: ControlPlane;
  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), "sandpact-baseline-"));
    api = await startControlPlane(folder);
    return () => api.stop().then(() => rmSync(folder, { recursive: true }));
  });

  test("refuses just the pods of which audit shows something", async () => {
    const labels = { "pod-security.kubernetes.io/enforce": "baseline" };
    await api.ask("POST", "/api/v1/namespaces", { metadata: { name: "strict", labels } });
    await api.ask("POST", "/api/v1/namespaces/strict/serviceaccounts", {
      metadata: { name: "default" },
    });
    const files = PODS.map((each, index) => [`${index}/pod.yaml`, yaml(each, policy())]);
    const { report } = await auditIn(folderWith(Object.fromEntries(files)));
    const shown = new Set([
      ...report.sandboxes.flatMap(({ file, grants }) => (grants.length > 0 ? file : [])),
      ...report.findings.map(({ file }) => file),
    ]);
    for (const [index, each] of PODS.entries()) {
      const answer = await api
        .ask("POST", "/api/v1/namespaces/strict/pods?dryRun=All", each)
        .then(() => "admitted", String);
      expect
        .soft(answer, JSON.stringify(each))
        .toMatch(shown.has(`${index}/pod.yaml`) ? REFUSED : /^admitted$/);
    }
  });
});
