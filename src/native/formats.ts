import { AGENT_FORMATS } from "./agents/index.js";
import { composeFormat } from "./compose/index.js";
import { devcontainerFormat } from "./devcontainer/index.js";
import { e2bFormat } from "./e2b/index.js";
import { flyFormat } from "./fly/index.js";
import { kubernetesFormat } from "./kubernetes/index.js";
import { kustomizeFormat } from "./kustomize/index.js";
import type { NativeFormat } from "./sandbox.js";

/** The first that can read a file speaks for it, and the others add the sandboxes that they find. */
export const NATIVE_FORMATS: readonly NativeFormat[] = [
  ...AGENT_FORMATS,
  devcontainerFormat,
  composeFormat,
  flyFormat,
  e2bFormat,
  kustomizeFormat,
  kubernetesFormat,
];
