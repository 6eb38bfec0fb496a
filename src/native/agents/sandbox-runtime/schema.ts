import { isIP } from "node:net";
import { parsePort } from "../../../envelope/target.js";
import {
  ANY,
  between,
  either,
  FLAG,
  listOf,
  MAP,
  mapOf,
  object,
  oneOf,
  strict,
  TEXT,
  TEXTS,
  TRUE,
  textThat,
} from "./shape.js";

// As of sandbox-runtime 0.0.84. A test compares this with the schema that it exports.

function isName(text: string): boolean {
  if (isIP(text) === 6 || text === "localhost") return true;
  if (/[/:]/.test(text)) return false;
  if (text.startsWith("*.")) return text.includes(".", 2) && !text.split(".").includes("");
  return text.includes(".") && !/^\.|\*|\.$/.test(text);
}

function hostOf(entry: string): string {
  const [, bracketed, plain, port] = /^(?:\[([^\]]*)\]|([^:[]*))(?::(\d+))?$/.exec(entry) ?? [];
  return port && !parsePort(port) ? "" : (bracketed ?? plain ?? "");
}

const A_HOST = "a name such as a.example, *.a.example or a.example:443";
const HOST = textThat(A_HOST, (text) => isName(hostOf(text)));
const DENIED = textThat(`* or ${A_HOST}`, (text) => hostOf(text) === "*" || isName(hostOf(text)));
const PATH = textThat("a path", (text) => text !== "");
const PROGRAM = textThat("an absolute path", (text) => /^(?:[A-Za-z]:)?[/\\]/.test(text));
const LITERAL = strict(object({ path: PATH, literal: TRUE }, "path", "literal"));
const PATHS = listOf(either(PATH, LITERAL));
const isInert = (text: string) => /^[/~]/.test(text) && text.endsWith("/") && /[*?[\]]/.test(text);
const DENIED_PATH = textThat(
  "a path, or a pattern with no / at its end",
  (text) => text !== "" && !isInert(text),
);
const DENIED_PATHS = listOf(either(DENIED_PATH, LITERAL));
const PORT = between(1, 65535);
const RULES = listOf(either(TEXT, object({ path: either(TEXT, TEXTS) }, "path")));
const MODE = oneOf("deny", "mask");
const VARIABLE = textThat("a variable's name", (text) => /^[A-Za-z_]\w*$/.test(text));

const NETWORK = {
  default: oneOf("deny"),
  allowedDomains: listOf(HOST),
  deniedDomains: listOf(DENIED),
  deniedDomainReasons: mapOf(TEXT),
  allowRead: RULES,
  allowWrite: RULES,
  askRead: RULES,
  askWrite: RULES,
  denyRead: RULES,
  denyWrite: RULES,
  ruleCallbacks: either(MAP, listOf(ANY)),
  strictAllowlist: FLAG,
  deniedResolvedAddresses: TEXTS,
  allowUnixSockets: TEXTS,
  allowAllUnixSockets: FLAG,
  allowLocalBinding: FLAG,
  allowLocalPorts: listOf(PORT),
  allowMachLookup: TEXTS,
  httpProxyPort: PORT,
  socksProxyPort: PORT,
  mitmProxy: object({ socketPath: PATH, domains: TEXTS }, "socketPath", "domains"),
  filterRequest: { expected: "a function, which a file cannot hold", fits: () => false },
  allowPlaintextHeaderSet: FLAG,
  stripResponseHeaders: TEXTS,
  refuseOpaqueTunnels: FLAG,
  requireHostMatch: FLAG,
  ambiguousRequestTarget: oneOf("refuse", "asSpelled", "normalize"),
  tlsTerminate: MAP,
  parentProxy: MAP,
};

const FILESYSTEM = {
  default: oneOf("deny", "allow"),
  disabled: FLAG,
  denyRead: DENIED_PATHS,
  allowRead: PATHS,
  allowWrite: PATHS,
  denyWrite: DENIED_PATHS,
  allowGitConfig: FLAG,
};

const CREDENTIALS = {
  files: listOf(object({ path: PATH, mode: MODE }, "path", "mode")),
  envVars: listOf(object({ name: VARIABLE, mode: MODE }, "name", "mode")),
  allowPlaintextInject: FLAG,
  awsPairs: listOf(MAP),
  sigv4: MAP,
};

export const CONFIG = object(
  {
    default: oneOf("deny", "allow"),
    network: object(NETWORK, "allowedDomains", "deniedDomains"),
    filesystem: object(FILESYSTEM, "denyRead", "allowWrite", "denyWrite"),
    credentials: strict(object(CREDENTIALS)),
    ignoreViolations: mapOf(TEXTS),
    enableWeakerNestedSandbox: FLAG,
    allowNestedUserNamespaces: FLAG,
    enableWeakerNetworkIsolation: FLAG,
    allowAppleEvents: FLAG,
    ripgrep: object({ command: TEXT, args: TEXTS, argv0: TEXT }, "command"),
    mandatoryDenySearchDepth: between(1, 10),
    allowPty: FLAG,
    seccomp: MAP,
    bwrapPath: PROGRAM,
    socatPath: PROGRAM,
    javaAgentJarPath: PROGRAM,
    windows: MAP,
    git: MAP,
  },
  "network",
  "filesystem",
);
