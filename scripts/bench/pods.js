import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";

const own = (n) => `{ matchLabels: { team: agents, app: a${n} } }`;

/** Each gives the file of a pod and its policy, and that policy's selector. */
export const LAYOUTS = {
  "in one file": (n) => ["all.yaml", own(n)],
  "in 5,000 files": (n) => [`${n}.yaml`, own(n)],
  "in 5,000 folders, each policy for all pods": (n) => [`${n}/pod.yaml`, "{}"],
};

export function writePods(folder, count, layout) {
  mkdirSync(join(folder, ".git"));
  for (let n = 0; n < count; n++) {
    const [file, selector] = layout(n);
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    appendFileSync(
      join(folder, file),
      `---
apiVersion: v1
kind: Pod
metadata: { name: a${n}, labels: { team: agents, app: a${n} } }
spec:
  automountServiceAccountToken: false
  containers: [{ name: main, image: "agent:1" }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: a${n} }
spec:
  podSelector: ${selector}
  policyTypes: [Egress]
  egress: [{ to: [{ ipBlock: { cidr: 192.0.2.0/24 } }] }]
`,
    );
  }
}
