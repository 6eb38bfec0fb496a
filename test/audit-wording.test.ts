import { expect, test } from "vitest";
import { auditIn, compose } from "./support/auditing.js";
import { sandpact } from "./support/cli.js";
import { folderWith } from "./support/files.js";

test("a finding names its setting only where that adds something", async () => {
  const app = { privileged: true, pid: "host", network_mode: "host" };
  const { findings } = (await auditIn(folderWith(compose({ app })))).report;
  expect(findings.map(({ message, subject }) => [message, subject])).toEqual([
    ["app is privileged", "host:privileged"],
    ["app shares the host's pid namespace", "host:pid"],
    ["app shares the host's network namespace, through network_mode", "host:network"],
  ]);
});

test("a pod's grant says that its value is a container's name", async () => {
  const containers = [{ name: "a", image: "a", securityContext: { privileged: true } }];
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "p" }, spec: { containers } };
  const { stdout } = await sandpact(folderWith({ "pod.yaml": JSON.stringify(pod) }), ["audit"]);
  expect(stdout).toContain('through securityContext: in the container "a"\n');
});
