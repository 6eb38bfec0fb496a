import {
  ANY,
  between,
  either,
  FLAG,
  listOf,
  MAP,
  mapOf,
  NULL,
  NUMBER,
  object,
  oneOf,
  TEXT,
  TEXTS,
} from "../sandbox-runtime/shape.js";

// As of Claude Code 2.1.358. A test compares these keys with the types in its makers' SDK.

/** A bad value here costs only itself, and not the file. */
const FORGIVEN = ANY;
const PATH_RULES = listOf(either(TEXT, object({ path: either(TEXT, TEXTS) }, "path")));
const MODE = oneOf("deny", "mask");

export const SANDBOX = object({
  enabled: FLAG,
  failIfUnavailable: FLAG,
  autoAllowBashIfSandboxed: FLAG,
  allowUnsandboxedCommands: FLAG,
  network: object({
    covers: ANY,
    allowedDomains: TEXTS,
    deniedDomains: TEXTS,
    allow: FORGIVEN,
    ask: FORGIVEN,
    deny: FORGIVEN,
    trustGitOverSsh: TEXTS,
    strictAllowlist: FLAG,
    allowManagedDomainsOnly: FLAG,
    allowUnixSockets: TEXTS,
    allowAllUnixSockets: FLAG,
    allowLocalBinding: FLAG,
    allowLocalPorts: listOf(between(1, 65535)),
    allowMachLookup: TEXTS,
    httpProxyPort: NUMBER,
    socksProxyPort: NUMBER,
    tlsTerminate: MAP,
  }),
  filesystem: object({
    allowWrite: TEXTS,
    denyWrite: TEXTS,
    denyRead: TEXTS,
    allowRead: TEXTS,
    allowManagedReadPathsOnly: FLAG,
    allow: FORGIVEN,
    deny: PATH_RULES,
    ask: FORGIVEN,
    disabled: FLAG,
  }),
  credentials: object({
    preset: oneOf("standard", "none"),
    files: listOf(object({ path: TEXT, mode: MODE }, "path", "mode")),
    envVars: listOf(object({ name: TEXT, mode: MODE }, "name", "mode")),
    allowPlaintextInject: FLAG,
    awsPairs: listOf(MAP),
    sigv4: MAP,
  }),
  ignoreViolations: mapOf(TEXTS),
  enableWeakerNestedSandbox: FLAG,
  allowNestedUserNamespaces: FLAG,
  allowNewRepositories: FLAG,
  enableWeakerNetworkIsolation: FLAG,
  allowAppleEvents: FLAG,
  limits: ANY,
  excludedCommands: TEXTS,
  allowManagedExcludedCommandsOnly: FLAG,
  ripgrep: object({ command: TEXT, args: TEXTS }, "command"),
  bwrapPath: FORGIVEN,
  socatPath: FORGIVEN,
});

/** Keys whose value is a command line, and keys that hold one in `command`. */
export const HELPERS = [
  ...["apiKeyHelper", "proxyAuthHelper", "otelHeadersHelper", "customHeadersHelper"],
  ...["awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "processWrapper"],
];
export const DISPLAYS = ["statusLine", "subagentStatusLine", "fileSuggestion"];

const DISPLAY = object({ type: oneOf("command"), command: TEXT }, "type", "command");
const MODES = ["acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "plan", "manual"];

/** The keys that bear on grants, and the others that most projects set. */
export const SETTINGS = object({
  sandbox: SANDBOX,
  permissions: object({
    allow: listOf(ANY),
    deny: listOf(ANY),
    ask: listOf(ANY),
    defaultMode: oneOf(...MODES),
    disableBypassPermissionsMode: oneOf("disable"),
    blockWritesOutsideWorkingDirectories: FLAG,
    additionalDirectories: TEXTS,
  }),
  env: MAP,
  ...Object.fromEntries(HELPERS.map((key) => [key, TEXT])),
  statusLine: DISPLAY,
  fileSuggestion: DISPLAY,
  subagentStatusLine: FORGIVEN,
  disableAllHooks: FLAG,
  enableAllProjectMcpServers: either(FLAG, NULL),
  enabledMcpjsonServers: either(TEXTS, TEXT),
  disabledMcpjsonServers: either(TEXTS, TEXT),
  enabledPlugins: mapOf(either(FLAG, TEXTS)),
  model: TEXT,
  outputStyle: TEXT,
  cleanupPeriodDays: between(1, Number.MAX_SAFE_INTEGER),
  includeCoAuthoredBy: FLAG,
  alwaysThinkingEnabled: FLAG,
  respectGitignore: FLAG,
});

/** A project cannot set these. */
export const NOT_IN_A_PROJECT = [
  ...["network.strictAllowlist", "network.allowManagedDomainsOnly", "filesystem.disabled"],
  ...["filesystem.allowManagedReadPathsOnly", "allowManagedExcludedCommandsOnly"],
  ...["preset", "allowPlaintextInject", "awsPairs", "sigv4"].map((key) => `credentials.${key}`),
  ...["allowAppleEvents", "allowNestedUserNamespaces", "allowNewRepositories"],
  ...["ripgrep", "bwrapPath", "socatPath"],
]
  .map((path) => `sandbox.${path}`)
  .concat("allowManagedHooksOnly", "allowManagedPermissionRulesOnly", "allowManagedMcpServersOnly")
  .concat("permissions.denyInsteadOfPrompting", "customHeadersHelper", "processWrapper")
  .concat("policyHelper", "managedMcpServers");

/** A project's value counts only on macOS, and only where `network.covers` is "everything". */
export const ONLY_UNDER_COVERS = [
  ...["network.allow", "network.trustGitOverSsh", "network.allowLocalPorts"],
  ...["network.tlsTerminate", "limits"],
].map((path) => `sandbox.${path}`);
