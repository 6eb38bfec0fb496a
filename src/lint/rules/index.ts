import type { Finding } from "../../generated/types.js";
import type { Category, Rule } from "../rule.js";
import { auditAgentCommand } from "./audit-agent-command.js";
import { auditAgentDoubt } from "./audit-agent-doubt.js";
import { auditAgentMismatch } from "./audit-agent-mismatch.js";
import { auditAgentMount } from "./audit-agent-mount.js";
import { auditAgentScript } from "./audit-agent-script.js";
import { auditAgentUnreadable } from "./audit-agent-unreadable.js";
import { auditAgentUnsandboxed } from "./audit-agent-unsandboxed.js";
import { auditAgentWayOut } from "./audit-agent-way-out.js";
import { auditCapability } from "./audit-capability.js";
import { auditConflict } from "./audit-conflict.js";
import { auditDevice } from "./audit-device.js";
import { auditEngineSocket } from "./audit-engine-socket.js";
import { auditFalseLimit } from "./audit-false-limit.js";
import { auditFirewall } from "./audit-firewall.js";
import { auditHostCommand } from "./audit-host-command.js";
import { auditHostNamespace } from "./audit-host-namespace.js";
import { auditImageGrants } from "./audit-image-grants.js";
import { auditMount } from "./audit-mount.js";
import { auditParentMount } from "./audit-parent-mount.js";
import { auditPolicy } from "./audit-policy.js";
import { auditPrivileged } from "./audit-privileged.js";
import { auditSecretEgress } from "./audit-secret-egress.js";
import { auditSelfWritable } from "./audit-self-writable.js";
import { auditSharedVolume } from "./audit-shared-volume.js";
import { auditUnconfined } from "./audit-unconfined.js";
import { auditUnreadable } from "./audit-unreadable.js";
import { auditUnresolved } from "./audit-unresolved.js";
import { brokerConflict } from "./broker-conflict.js";
import { brokerGap } from "./broker-gap.js";
import { brokerInvalidEntry } from "./broker-invalid-entry.js";
import { brokerReadable } from "./broker-readable.js";
import { brokerUnreachable } from "./broker-unreachable.js";
import { capabilityForbidden } from "./capability-forbidden.js";
import { capabilityUnknown } from "./capability-unknown.js";
import { configLockedRule } from "./config-locked-rule.js";
import { configMisplaced } from "./config-misplaced.js";
import { configScopeReused } from "./config-scope-reused.js";
import { costUnderestimated } from "./cost-underestimated.js";
import { devcontainerDrift } from "./devcontainer-drift.js";
import { devcontainerMissing } from "./devcontainer-missing.js";
import { egressEverything } from "./egress-everything.js";
import { egressInvalidEntry } from "./egress-invalid-entry.js";
import { egressLocalTarget } from "./egress-local-target.js";
import { egressOpen } from "./egress-open.js";
import { egressPrivateAddress } from "./egress-private-address.js";
import { egressUnexplained } from "./egress-unexplained.js";
import { egressWhileOff } from "./egress-while-off.js";
import { envNotExpanded } from "./env-not-expanded.js";
import { extendsInvalid } from "./extends-invalid.js";
import { gateEdited } from "./gate-edited.js";
import { gateExpired } from "./gate-expired.js";
import { gateImage } from "./gate-image.js";
import { gateInvalid } from "./gate-invalid.js";
import { gateMisnamed } from "./gate-misnamed.js";
import { gateUnapproved } from "./gate-unapproved.js";
import { gateUnused } from "./gate-unused.js";
import { idDuplicate } from "./id-duplicate.js";
import { idMismatch } from "./id-mismatch.js";
import { imageContext } from "./image-context.js";
import { imageUnpinned } from "./image-unpinned.js";
import { mountForbidden } from "./mount-forbidden.js";
import { mountInvalidPath } from "./mount-invalid-path.js";
import { mountModeConflict } from "./mount-mode-conflict.js";
import { mountSelfWritable } from "./mount-self-writable.js";
import { mountWhileOff } from "./mount-while-off.js";
import { parseDuplicateKey } from "./parse-duplicate-key.js";
import { parseError } from "./parse-error.js";
import { policyBindsNothing } from "./policy-binds-nothing.js";
import { policyGrant } from "./policy-grant.js";
import { policyLimit } from "./policy-limit.js";
import { policyRuntime } from "./policy-runtime.js";
import { readmeMissing } from "./readme-missing.js";
import { redundantEntry } from "./redundant-entry.js";
import { refusalInvalidEntry } from "./refusal-invalid-entry.js";
import { refusalVoid } from "./refusal-void.js";
import { requestEncodedSlash } from "./request-encoded-slash.js";
import { requestInvalidEntry } from "./request-invalid-entry.js";
import { requestVoid } from "./request-void.js";
import { runtimeLimit } from "./runtime-limit.js";
import { runtimeOption } from "./runtime-option.js";
import { runtimeUnsupported } from "./runtime-unsupported.js";
import { schemaInvalidValue } from "./schema-invalid-value.js";
import { schemaMissingKey } from "./schema-missing-key.js";
import { schemaUnknownKey } from "./schema-unknown-key.js";
import { secretInEnv } from "./secret-in-env.js";
import { secretProviderKey } from "./secret-provider-key.js";
import { secretValue } from "./secret-value.js";
import { secretWithEgress } from "./secret-with-egress.js";
import { setupCacheUnkeyed } from "./setup-cache-unkeyed.js";
import { setupInvalidPath } from "./setup-invalid-path.js";
import { setupSecret } from "./setup-secret.js";
import { statusMisplaced } from "./status-misplaced.js";
import { templateFile } from "./template-file.js";
import { toolHostName } from "./tool-host-name.js";
import { toolVersionRange } from "./tool-version-range.js";
import { versionNotRaised } from "./version-not-raised.js";
import { waiverExpired } from "./waiver-expired.js";
import { waiverUnused } from "./waiver-unused.js";

/** In the order of the rule reference. */
export const RULES: readonly Rule[] = [
  parseError,
  parseDuplicateKey,
  schemaUnknownKey,
  schemaMissingKey,
  schemaInvalidValue,
  templateFile,
  readmeMissing,
  idMismatch,
  idDuplicate,
  statusMisplaced,
  extendsInvalid,
  devcontainerMissing,
  devcontainerDrift,
  egressWhileOff,
  egressUnexplained,
  egressInvalidEntry,
  egressEverything,
  egressLocalTarget,
  egressPrivateAddress,
  egressOpen,
  requestInvalidEntry,
  requestVoid,
  requestEncodedSlash,
  capabilityForbidden,
  capabilityUnknown,
  mountWhileOff,
  mountModeConflict,
  mountForbidden,
  mountInvalidPath,
  mountSelfWritable,
  secretValue,
  secretInEnv,
  secretWithEgress,
  secretProviderKey,
  brokerInvalidEntry,
  brokerUnreachable,
  brokerReadable,
  brokerConflict,
  brokerGap,
  setupInvalidPath,
  setupCacheUnkeyed,
  setupSecret,
  refusalInvalidEntry,
  refusalVoid,
  envNotExpanded,
  redundantEntry,
  toolVersionRange,
  toolHostName,
  imageContext,
  imageUnpinned,
  costUnderestimated,
  runtimeLimit,
  runtimeOption,
  runtimeUnsupported,
  gateUnapproved,
  gateInvalid,
  gateExpired,
  gateImage,
  gateUnused,
  gateMisnamed,
  gateEdited,
  versionNotRaised,
  policyGrant,
  policyRuntime,
  policyLimit,
  policyBindsNothing,
  configMisplaced,
  configLockedRule,
  configScopeReused,
  waiverExpired,
  waiverUnused,
  auditPrivileged,
  auditEngineSocket,
  auditHostNamespace,
  auditCapability,
  auditMount,
  auditParentMount,
  auditFirewall,
  auditHostCommand,
  auditUnconfined,
  auditDevice,
  auditSecretEgress,
  auditSelfWritable,
  auditSharedVolume,
  auditFalseLimit,
  auditConflict,
  auditImageGrants,
  auditUnresolved,
  auditUnreadable,
  auditPolicy,
  auditAgentUnsandboxed,
  auditAgentWayOut,
  auditAgentMount,
  auditAgentScript,
  auditAgentCommand,
  auditAgentMismatch,
  auditAgentUnreadable,
  auditAgentDoubt,
];

/** Whether a built-in rule of some category gave a finding. A config's own check never did. */
export function isIn({ rule }: Pick<Finding, "rule">, ...categories: Category[]): boolean {
  return RULES.some(({ id, category }) => id === rule && categories.includes(category));
}
