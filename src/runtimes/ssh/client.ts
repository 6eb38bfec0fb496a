import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import script from "../../../guest/ssh-host.sh?raw";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import { shellQuoted } from "../../finding/words.js";
import { runChild } from "../../host/child.js";
import type { Settings } from "./settings.js";

const CALL_TIMEOUT_MS = 30_000;
const LONGEST_COMPLAINT = 4000;
const LONGEST_ANSWER = 2 ** 22;
const REMOTE_PATH = "/usr/local/bin:/usr/bin:/bin";

/** Collects the start of a stream's text: the remote host is not trusted to stop. */
export function firstText(limit = LONGEST_COMPLAINT) {
  let text = "";
  const add = (chunk: Uint8Array) => {
    if (text.length < limit) text += Buffer.from(chunk);
  };
  return { add, read: () => text.slice(0, limit) };
}

/** Runs the ssh program. Given a folder, its calls share the connection whose socket is there. */
export class Client {
  constructor(
    readonly settings: Settings,
    private readonly folder?: string,
  ) {}

  /** Starts one action of guest/ssh-host.sh, with none of the login's environment. */
  start(args: readonly string[], flags: readonly string[] = []) {
    const words = ["env", "-i", `PATH=${REMOTE_PATH}`, "/bin/sh", "-c", script, "sh", ...args];
    return this.#spawn(flags, [`exec ${words.map(shellQuoted).join(" ")}`]);
  }

  call(action: string, args: readonly string[]): Promise<string> {
    return this.#answer(action, this.start(args));
  }

  failure(action: string, complaint: string): SandpactError {
    const message = `ssh could not ${action} on ${this.settings.destination}: ${reasonOf(complaint)}`;
    return new SandpactError("provider", message);
  }

  // Sockets have relative names, since ssh reads %, $ and : in a path. It is detached so that a
  // Ctrl-C leaves the connection up for the clean-up.
  #spawn(flags: readonly string[], command: readonly string[]): ChildProcessWithoutNullStreams {
    const { program, flags: always, host, env } = this.settings;
    const sharing = this.folder ? ["-S", "control"] : [];
    const args = [...always, ...sharing, ...flags, "--", host, ...command];
    return spawn(program, args, { env, cwd: this.folder ?? "/", detached: true });
  }

  async #answer(action: string, child: ChildProcessWithoutNullStreams): Promise<string> {
    const [answer, complaint] = [firstText(LONGEST_ANSWER), firstText()];
    const streams = { onStdout: answer.add, onStderr: complaint.add };
    const request = { ...streams, timeoutMs: CALL_TIMEOUT_MS };
    const { exitCode, timedOut } = await runChild(child, request, () => abandon(child));
    if (exitCode === 0) return answer.read();
    throw this.failure(action, timedOut ? "no answer came in time" : complaint.read());
  }
}

/** The shared connection holds a client's pipes as well, so a kill alone would not close them. */
export function abandon(child: ChildProcessWithoutNullStreams): void {
  child.kill("SIGKILL");
  for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
}

const CURES: readonly [symptom: RegExp, cure: string][] = [
  [
    /Permission denied \(/,
    "there are no prompts, so load your key with `ssh-add` or name it in SANDPACT_SSH_IDENTITY_FILE, and authorize it there with `ssh-copy-id`",
  ],
  [
    /Could not resolve hostname/,
    "no ssh config file is read, so give the host's real name, not an alias",
  ],
  [
    /bwrap: .*(?:uid map|RTM_NEWADDR|new namespace)/,
    "that host forbids unprivileged user namespaces; see sandpact's docs/troubleshooting.md",
  ],
];

function reasonOf(complaint: string): string {
  if (complaint.includes("REMOTE HOST IDENTIFICATION HAS CHANGED"))
    return "its host key has changed; find out why before you change the known-hosts file";
  if (complaint.includes("Host key verification failed"))
    return "its host key is not known; log in once with `ssh` and check the fingerprint, or add the key to the known-hosts file";
  const said = printable(complaint.trim().replace(/\s+/g, " ").slice(0, 400));
  const [, cure] = CURES.find(([symptom]) => symptom.test(complaint)) ?? [];
  return cure ? `${said}; ${cure}` : said || "the connection ended";
}
