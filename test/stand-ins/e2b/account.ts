import { randomBytes } from "node:crypto";
import type { Interception } from "../shared/gateway.js";
import { type Guest, startGuest } from "../shared/guest.js";
import { admits, type Order, RESOLVER } from "./rules.js";
import { Store } from "./secrets.js";
import type { BuiltTemplate } from "./templates.js";

export interface Size {
  readonly cpuCount: number;
  readonly memoryMB: number;
}

export interface Behaviour {
  /** The templates that exist, beside `base`. */
  readonly templates?: Readonly<Record<string, Size>>;
  /** How a build ends, since none of its commands is run. The default is `ready`. */
  buildsEnd?: "ready" | "error" | "never";
  /** The addresses of hosts that serve only 80 and 443. Any other name leads to one that serves all. */
  readonly hosts?: Readonly<Record<string, string>>;
  /** That of the envd which the templates were built with. */
  readonly envdVersion?: string;
  /** Plays a server from before `dnsServers`. */
  readonly ignoresDnsServers?: boolean;
  /** The test's network, whose far host then gets what leaves on ports 80 and 443. */
  readonly network?: Interception["network"];
  /** Plays a team to which the secret store is not open. */
  readonly lacksStore?: boolean;
  readonly pageSize?: number;
  readonly mostConcurrent?: number;
  /** Plays a provider that accepts the network rules and does not apply them. */
  readonly ignoresNetwork?: boolean;
  /** Plays one that accepts any further update of a sandbox's network, and does not apply it. */
  readonly mostUpdates?: number;
  /** Plays a provider that resets the lifetime as `connect` does: at once, or at the first command. */
  readonly resetsLifetime?: "create" | "command";
}

/** One sandbox, which ends by itself at its deadline. Its guest starts with its first command. */
export class Vm {
  readonly id = `i${randomBytes(10).toString("hex")}`;
  readonly token = randomBytes(16).toString("hex");
  readonly startedAt = Date.now();
  readonly ended = new AbortController();
  /** What envd has logged, which E2B keeps and serves to the whole team. */
  readonly log: string[] = [];
  /** The order, with the last update of its network. */
  inForce: Order;
  endAt = 0;
  #updates = 0;
  #deadline?: NodeJS.Timeout;
  #guest?: Promise<Guest>;

  constructor(
    readonly order: Order,
    readonly size: Size,
    readonly behaviour: Behaviour,
    private readonly store: Store,
    private readonly files: Readonly<Record<string, string>> = {},
  ) {
    this.inForce = order;
    this.endIn(order.timeout ?? 300, this.startedAt);
    if (behaviour.resetsLifetime === "create") this.endIn(300);
  }

  get envdVersion(): string {
    return this.behaviour.envdVersion ?? "0.6.13";
  }

  endIn(seconds: number, from = Date.now()): void {
    this.endAt = from + seconds * 1000;
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.kill(), seconds * 1000);
  }

  useNetwork(update: Pick<Order, "allow_internet_access" | "network">): void {
    const { ignoresDnsServers, mostUpdates = Infinity } = this.behaviour;
    if (ignoresDnsServers) delete update.network?.dnsServers;
    if (++this.#updates <= mostUpdates) this.inForce = { ...this.order, ...update };
  }

  guest(): Promise<Guest> {
    const { hosts = {}, network, ignoresNetwork, resetsLifetime } = this.behaviour;
    if (!this.#guest && resetsLifetime === "command") this.endIn(300);
    this.#guest ??= startGuest({
      cpu: this.size.cpuCount,
      memoryMb: this.size.memoryMB,
      hosts,
      resolver: RESOLVER,
      hasSudo: true,
      files: {
        ...this.files,
        "/.e2b": `ENV_ID=${this.order.templateID}\nBUILD_ID=build-of-${this.order.templateID}\n`,
      },
      interception: network && {
        network,
        decrypts: (name) => !ignoresNetwork && name in (this.inForce.network?.rules ?? {}),
        handle: (name) => this.store.handle(this.inForce, name),
      },
      admits: (attempt) =>
        (attempt.isWeb || !Object.values(hosts).includes(attempt.address)) &&
        (ignoresNetwork || admits(this.inForce, attempt)),
    });
    return this.#guest;
  }

  async kill(): Promise<void> {
    clearTimeout(this.#deadline);
    this.ended.abort();
    await (await this.#guest)?.stop();
  }
}

/** A team's sandboxes and secrets. */
export class Account {
  readonly created: Vm[] = [];
  readonly store = new Store();
  /** By name. */
  readonly built = new Map<string, BuiltTemplate>();

  constructor(readonly behaviour: Behaviour) {}

  running(): Vm[] {
    return this.created.filter((vm) => !vm.ended.signal.aborted);
  }

  find(id: unknown): Vm | undefined {
    return this.running().find((vm) => vm.id === id);
  }

  /** Undefined if there is no such template. */
  create(order: Order): Vm | undefined {
    const sizes: Behaviour["templates"] = {
      base: { cpuCount: 2, memoryMB: 512 },
      ...this.behaviour.templates,
    };
    if (this.behaviour.ignoresDnsServers) delete order.network?.dnsServers;
    const build = this.built.get(order.templateID)?.builds.find(({ status }) => status === "ready");
    const size = build?.size ?? sizes[order.templateID];
    const vm = size && new Vm(order, size, this.behaviour, this.store, build?.files);
    if (vm) this.created.push(vm);
    return vm;
  }
}
