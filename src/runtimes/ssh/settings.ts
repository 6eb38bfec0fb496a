import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { validate } from "../../generated/ssh-options.js";
import { findProgram } from "../../host/child.js";
import type { Machine } from "../driver.js";

const VARIABLES = {
  host: "SANDPACT_SSH_HOST",
  port: "SANDPACT_SSH_PORT",
  user: "SANDPACT_SSH_USER",
  identityFile: "SANDPACT_SSH_IDENTITY_FILE",
  knownHostsFile: "SANDPACT_SSH_KNOWN_HOSTS_FILE",
} as const;

const PATH_FORM = "a path from / or ~/ of letters, digits and ._/@+-";
const FORMS: Record<keyof typeof VARIABLES, string> = {
  host: "a host's name or address alone, with no user or port",
  port: "a number from 1 to 65535",
  user: "an account's name",
  identityFile: PATH_FORM,
  knownHostsFile: PATH_FORM,
};

const ALWAYS = [
  "BatchMode=yes",
  "StrictHostKeyChecking=yes",
  "UpdateHostKeys=no",
  "ForwardAgent=no",
  "ForwardX11=no",
  "ConnectTimeout=15",
  "ServerAliveInterval=10",
  "LogLevel=ERROR",
];

export interface Settings {
  readonly program: string;
  readonly flags: readonly string[];
  readonly host: string;
  /** Names the account in messages and records. */
  readonly destination: string;
  readonly env: Readonly<Record<string, string | undefined>>;
}

/** A variable is held to the option's schema, so that neither can become an option of ssh. */
export function readSettings(machine: Machine): Settings | { lacks: string[] } {
  const { env, options = {} } = machine;
  const lacks: string[] = [];
  const read = (name: keyof typeof VARIABLES): string | undefined => {
    const given = options[name] ?? (env[VARIABLES[name]] || undefined);
    if (given === undefined) return undefined;
    const value = name === "port" && /^\d+$/.test(String(given)) ? Number(given) : given;
    const source = name in options ? `runtimeOptions.${name}` : VARIABLES[name];
    const text = String(value).replace(/^~/, () => env.HOME || homedir());
    if (!validate({ [name]: value }))
      lacks.push(`${source} is not a valid ${name}: give ${FORMS[name]}`);
    // Where an agent holds the key, its public half is enough.
    else if (FORMS[name] === PATH_FORM && !existsSync(text) && !existsSync(`${text}.pub`))
      lacks.push(`${source} names no file: correct it, or leave it out to use the usual ones`);
    return text;
  };
  const [host, port = "22", user] = [read("host"), read("port"), read("user")];
  const [identity, knownHosts] = [read("identityFile"), read("knownHostsFile")];
  const program = findProgram("ssh", machine);
  if (!host) lacks.push(`no host is named: set runtimeOptions.host or ${VARIABLES.host}`);
  if (!program)
    lacks.push(
      "ssh is not on the PATH; install openssh-client (Fedora: openssh-clients, Arch: openssh)",
    );
  if (!host || !program || lacks.length > 0) return { lacks };

  const settings = [
    ...ALWAYS,
    ...(identity ? [`IdentityFile="${identity}"`, "IdentitiesOnly=yes"] : []),
    ...(knownHosts ? [`UserKnownHostsFile="${knownHosts}"`, "GlobalKnownHostsFile=/dev/null"] : []),
  ];
  return {
    program,
    // With no config file there is no SendEnv, ProxyCommand or forwarding.
    flags: [
      ...["-F", "none", "-T", "-p", port],
      ...(user ? ["-l", user] : []),
      ...settings.flatMap((setting) => ["-o", setting]),
    ],
    host,
    destination: `${user ? `${user}@` : ""}${host} port ${port}`,
    env: { SSH_AUTH_SOCK: env.SSH_AUTH_SOCK },
  };
}
