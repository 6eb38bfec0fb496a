import { randomInt } from "node:crypto";
import { isIPv6 } from "node:net";
import attemptsScript from "../../../guest/probe/attempts.sh?raw";
import exchangeScript from "../../../guest/probe/exchange.pl?raw";
import listenScript from "../../../guest/probe/listen.pl?raw";
import resolverScript from "../../../guest/probe/resolver.sh?raw";
import { shellWord } from "../../finding/words.js";
import type { Sandbox } from "../../runtimes/driver.js";
import { type Facts, lackOfRoom, runScript } from "../guest.js";
import { WAIT_SECONDS } from "./outside.js";

/** What a working tool got: the first bytes of a reply, or else how the attempt ended. */
export interface Outcome {
  readonly reply: string;
  readonly ending?: "was closed" | "was refused" | "timed out";
}

/** How the tools end when the network, and not the tool, gave out. 124 and 143 are `timeout`'s. */
const ENDING_OF_EXIT: Readonly<Record<string, Outcome["ending"]>> = {
  0: "was closed",
  1: "was refused",
  124: "timed out",
  143: "timed out",
};
const PROCESSES_PER_ATTEMPT = 12;

/** Bytes as a printf format that holds nothing for a shell, or for printf, to act on. */
function printfFormat(bytes: Buffer): string {
  const octal = (char: string) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `'${bytes.toString("latin1").replace(/[^\w ./:]/g, octal)}'`;
}

/** Lines that run as many of the commands at once as the sandbox has room for. */
export function inRounds(commands: readonly string[], maxProcesses = Infinity) {
  const atOnce = Math.max(1, Math.min(8, Math.floor(maxProcesses / PROCESSES_PER_ATTEMPT) - 1));
  const rounds = Math.ceil(commands.length / atOnce);
  return {
    lines: [
      ...commands.map((command, id) => `${command} &${(id + 1) % atOnce ? "" : " wait"}`),
      "wait",
    ],
    timeoutMs: (30 + rounds * (WAIT_SECONDS + 1)) * 1000,
  };
}

/** Collects what the guest is to try, and runs it all in one command. Each result is read after `run`. */
export class Attempts {
  readonly #commands: string[] = [];
  #facts: Facts | undefined;

  constructor(private readonly maxProcesses = Infinity) {}

  /** Why an attempt's outcome would not be known. */
  get hindrance(): string {
    return lackOfRoom(this.maxProcesses) ?? "no perl, bash or nc was seen to work in the guest";
  }

  /** Gives undefined if there was no reply, and that may be the tool's fault. */
  send(address: string, port: number, bytes: Buffer, count: number): () => Outcome | undefined {
    const id = this.#commands.length;
    this.#commands.push(
      `attempt ${id} ${shellWord(address)} ${port} ${count} ${printfFormat(bytes)}`,
    );
    return () => {
      const { reply, exit } = this.#output(id);
      if (reply !== "") return { reply };
      // Some builds of nc have no IPv6, and fail as they would on a closed network.
      const isCapable = !isIPv6(address) || this.#facts?.get("tool") !== "nc";
      const ending = ENDING_OF_EXIT[exit];
      return isCapable && ending && this.#toolWorks() ? { reply, ending } : undefined;
    };
  }

  /**
   * Gives `answered`, `unanswered`, `no-resolver`, `off-limits`, or `only-off-limits` and then each
   * resolver's address; undefined if no tool could tell.
   */
  lookUp(name: string): () => string | undefined {
    this.#commands.push(`look_up ${shellWord(name)}`);
    return () => this.#facts?.get("lookup");
  }

  async run(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
    if (this.#commands.length === 0) return;
    const { lines, timeoutMs } = inRounds(this.#commands, this.maxProcesses);
    const script = [
      `wait=${WAIT_SECONDS} proxy_port=${sandbox.proxy?.guestPort ?? ""} spare_port=${randomInt(20_000, 32_000)}`,
      `exchange_pl=${shellWord(exchangeScript)} listen_pl=${shellWord(listenScript)}`,
      attemptsScript,
      resolverScript,
      ...lines,
    ].join("\n");
    this.#facts = await runScript(sandbox, script, { signal, timeoutMs });
  }

  #output(id: number): { reply: string; exit: string } {
    const text = Buffer.from(this.#facts?.get(`reply.${id}`) ?? "", "hex").toString("latin1");
    const [, reply = "", exit = ""] = /^(.*?)(?:\xff(\d+))?$/s.exec(text) ?? [];
    return { reply, exit };
  }

  #toolWorks(): boolean {
    return (
      this.#facts?.get("tool.works") === "yes" ||
      this.#commands.some((_, id) => this.#output(id).reply !== "")
    );
  }
}
