import { realpathSync } from "node:fs";
import { PROXY_ENV, withRelay } from "../../egress/relay.js";
import { SandpactError } from "../../finding/error.js";
import type {
  CreateRequest,
  ExecRequest,
  ExecResult,
  Inspection,
  ProxyView,
  Sandbox,
} from "../driver.js";
import type { Labels } from "../labels.js";
import { withOddVariables } from "../support/odd-variables.js";
import { readRunRecord } from "../support/run-folder.js";
import { type Invocation, runBwrap } from "./bwrap.js";

interface Parts {
  readonly request: CreateRequest;
  readonly invocation: Invocation;
  readonly env: Readonly<Record<string, string>>;
  readonly ownMounts: readonly string[];
  readonly proxy?: ProxyView;
  readonly release: () => Promise<void>;
}

/**
 * Each command gets new namespaces over the same home, /tmp, cgroup and proxy. So nothing runs
 * between commands, and nothing outlives sandpact.
 */
export class BubblewrapSandbox implements Sandbox {
  readonly id: string;
  readonly labels: Labels;
  readonly sizedBy: Sandbox["sizedBy"];
  readonly ownMounts: readonly string[];
  readonly proxy?: ProxyView;
  readonly #startedAt = Date.now();
  readonly #deadline: number;
  readonly #ending = new AbortController();
  readonly #running = new Set<Promise<unknown>>();

  constructor(private readonly parts: Parts) {
    this.labels = parts.request.labels;
    this.id = `sandpact-${this.labels.run}`;
    this.sizedBy = parts.invocation.cgroup.length > 0 ? "cgroup" : "nothing";
    this.ownMounts = parts.ownMounts;
    this.proxy = parts.proxy;
    this.#deadline = this.#startedAt + parts.request.spec.compute.timeoutSeconds * 1000;
  }

  async exec(request: ExecRequest): Promise<ExecResult> {
    const left = this.#deadline - Date.now();
    if (left <= 0 || this.#ending.signal.aborted || !readRunRecord(this.labels.run)) {
      throw new SandpactError("provider", `the sandbox ${this.id} has ended`);
    }
    // An earlier command could have put a link in the place of a mount that lies in a writable one.
    const moved = this.parts.request.mounts.find(
      ({ realPath }) => realpathSync(realPath) !== realPath,
    );
    if (moved)
      throw new SandpactError("provider", `the mount on ${moved.guestPath} has become a link`);

    const argv = withOddVariables(this.parts.env, request.argv);
    const running = runBwrap(this.parts.invocation, {
      ...request,
      argv: this.proxy ? withRelay(argv) : argv,
      env: { ...this.parts.env, ...(this.proxy && PROXY_ENV), ...request.env },
      timeoutMs: Math.min(request.timeoutMs, left),
      signal: AbortSignal.any([this.#ending.signal, ...(request.signal ? [request.signal] : [])]),
    });
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  async inspect(): Promise<Inspection> {
    return { lifetimeSeconds: (this.#deadline - this.#startedAt) / 1000 };
  }

  async destroy(): Promise<void> {
    this.#ending.abort();
    await Promise.allSettled(this.#running);
    await this.parts.release();
  }
}
