import type { Spec } from "../spec.js";
import { HOME, imageName, KEEPER_SCRIPT, SCRATCH_FOLDERS } from "../support/engine/plan.js";
import { CONTAINER } from "./manifests.js";

const USER = 1000;

/** The kubelet would expand `$(NAME)`, and halve `$$`. */
const literal = (text: string) => text.replace(/\$(?=[$(])/g, "$$$$");

/** Unless the template grants root or a capability, a `restricted` namespace admits it. */
export function podSpecOf(spec: Spec, runtimeClassName?: string): object {
  const user = spec.root ? 0 : USER;
  return {
    ...(runtimeClassName && { runtimeClassName }),
    restartPolicy: "Never",
    activeDeadlineSeconds: spec.compute.timeoutSeconds,
    // With 0, a delete would return before the container has stopped, and its policy would go first.
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    // A name is looked up as it is, since a policy may refuse it with a search domain added.
    dnsConfig: { options: [{ name: "ndots", value: "1" }] },
    securityContext: {
      runAsNonRoot: !spec.root,
      runAsUser: user,
      runAsGroup: user,
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [containerOf(spec)],
    volumes: SCRATCH_FOLDERS.map((_, index) => ({ name: `scratch-${index}`, emptyDir: {} })),
  };
}

function containerOf({ image, compute, env, capabilities, ingressPorts }: Spec): object {
  const limits = {
    cpu: `${Math.round(compute.cpu * 1000)}m`,
    memory: `${compute.memoryMb}Mi`,
    ...(compute.diskMb && { "ephemeral-storage": `${compute.diskMb}Mi` }),
  };
  return {
    name: CONTAINER,
    image: imageName(image),
    // It outlasts the deadline, so that the kubelet ends the pod, and says why.
    command: ["/bin/sh", "-c", KEEPER_SCRIPT, String(compute.timeoutSeconds + 1)].map(literal),
    workingDir: HOME,
    env: Object.entries({ HOME, ...env }).map(([name, value]) => ({ name, value: literal(value) })),
    ...(ingressPorts.length > 0 && {
      ports: ingressPorts.map((containerPort) => ({ containerPort })),
    }),
    resources: { limits, requests: { ...limits } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"], ...(capabilities.length > 0 && { add: capabilities }) },
    },
    volumeMounts: SCRATCH_FOLDERS.map((mountPath, index) => ({
      name: `scratch-${index}`,
      mountPath,
    })),
  };
}
