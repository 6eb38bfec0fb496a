import { Readable } from "node:stream";
import { rootCertificates } from "node:tls";
import readScript from "../../guest/trust-read.sh?raw";
import writeScript from "../../guest/trust-write.sh?raw";
import { certificatesIn, javaKeyStore } from "../egress/certificates.js";
import { SandpactError } from "../finding/error.js";
import { printable } from "../finding/printable.js";
import { listed } from "../finding/words.js";
import { GUEST_HOME } from "../registry/access.js";
import type { Instance } from "../runtimes/driver.js";
import type { Spec } from "../runtimes/spec.js";
import { isWithin } from "../source/tree.js";
import { exec } from "./exec.js";

/** Each of these takes the place of a program's own roots. */
const REPLACING = [
  ...["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT"],
  ...["NPM_CONFIG_CAFILE", "npm_config_cafile", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "DENO_CERT"],
  ...[
    "NIX_SSL_CERT_FILE",
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
  ],
];
/** Node parses this file at every start, so it holds only what Node lacks. */
const ADDING = "NODE_EXTRA_CA_CERTS";
const VARIABLES = [ADDING, ...REPLACING];
const JAVA_STORE = "-Djavax.net.ssl.trustStore";

/** The folders that any sandbox can write to. The first two outlive its processes. */
const PLACES = ["/tmp", GUEST_HOME, "/dev/shm"];
const TIMEOUT_MS = 60_000;
const MOST_READ = 2 ** 24;

type Spawner = Pick<Instance, "spawn">;

export interface Trust {
  /** What each command needs in order to find the files. */
  readonly env: Readonly<Record<string, string>>;
  readonly notes: readonly string[];
  /** Writes the files anew, whatever has become of them. */
  restore(through: Spawner): Promise<void>;
}

/** Has a sandbox's programs trust these certificates, besides all that they trusted before. */
export async function addTrust(
  instance: Spawner,
  { mounts }: Spec,
  certificates: readonly string[],
): Promise<Trust> {
  const place = PLACES.find((path) => !mounts.some(({ guestPath }) => isWithin(path, guestPath)));
  const folder = `${place}/.sandpact-trust`;
  const records = (await run(instance, readScript, VARIABLES)).split("\0").slice(1);
  const found = new Map(records.map((record) => record.split(/\n(.*)/s, 2) as [string, string]));
  const inRecord = (name: string) => encodedIn(found.get(name) ?? "");

  const own = inRecord("roots");
  const system = new Set(own.length > 0 ? own : encodedIn(rootCertificates.join("\n")));
  const added = new Set([...encodedIn(certificates.join("\n")), ...inRecord(ADDING)]);
  const others = new Set(
    [...system, ...REPLACING.flatMap(inRecord)].filter((one) => !added.has(one)),
  );
  const writes = [
    (through: Spawner) => run(through, writeScript, [folder], `${toPem(added)}\n${toPem(others)}`),
  ];
  const env = Object.fromEntries(REPLACING.map((name) => [name, `${folder}/bundle.pem`]));
  env[ADDING] = `${folder}/added.pem`;
  const lost = VARIABLES.filter((name) => found.has(name) && inRecord(name).length === 0);

  const javaOptions = found.get("java");
  if (javaOptions !== undefined) {
    const path = `${folder}/java.jks`;
    const store = javaKeyStore([...added, ...others].map((one) => Buffer.from(one, "base64")));
    writes.push((through) =>
      run(through, 'PATH=$PATH:/usr/bin:/bin; cat >"$1"', [path], Readable.from([store])),
    );
    const ours = [`=${path}`, "Type=JKS", "Password=changeit"].map((end) => JAVA_STORE + end);
    env.JAVA_TOOL_OPTIONS = [javaOptions, ...ours].join(" ").trim();
    if (javaOptions.includes(`${JAVA_STORE}=`)) lost.push("the trustStore of JAVA_TOOL_OPTIONS");
  }
  const note = `the sandbox's own certificates take the place of ${listed(lost, "and")}, where no PEM certificate was found as it started; to trust yours too, pass --ca-file`;
  async function restore(through: Spawner) {
    for (const write of writes) await write(through);
  }
  await restore(instance);
  return { env, restore, notes: lost.length > 0 ? [note] : [] };
}

/** In base64, by which two copies of a certificate are the same. */
const encodedIn = (text: string) =>
  certificatesIn(text).flatMap(({ der }) => (der.length > 0 ? der.toString("base64") : []));

const toPem = (encoded: Iterable<string>) =>
  Array.from(
    encoded,
    (one) =>
      `-----BEGIN CERTIFICATE-----\n${one.replace(/.{1,64}/g, "$&\n")}-----END CERTIFICATE-----\n`,
  ).join("");

async function run(
  instance: Spawner,
  script: string,
  args: readonly string[],
  stdin?: string | Readable,
): Promise<string> {
  const printed = { out: "", err: "" };
  const keep = (stream: "out" | "err") => (chunk: Uint8Array) => {
    if (printed[stream].length < MOST_READ) printed[stream] += Buffer.from(chunk).toString();
  };
  const argv = ["/bin/sh", "-c", script, "sh", ...args];
  const watch = { stdin, onStdout: keep("out"), onStderr: keep("err"), timeoutMs: TIMEOUT_MS };
  const { exitCode } = await exec(instance, { argv, ...watch });
  if (exitCode === 0) return printed.out;
  const cause = printable(printed.err.slice(0, 500).trim()) || `exit ${exitCode}`;
  throw new SandpactError("provider", `the sandbox cannot be given its certificates: ${cause}`);
}
