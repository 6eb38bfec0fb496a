import type { CreateRequest } from "../driver.js";
import { type Labels, toProviderLabels } from "../labels.js";
import { ETC_FILES } from "../support/bubblewrap-plan.js";
import { START_TIMEOUT_MS } from "../support/bubblewrap-start.js";
import { abandon, type Client, firstText } from "./client.js";
import { FAR_PREFIX, KEEP } from "./far-scripts.js";

const CLOSE_TIMEOUT_MS = 20_000;

export const farFolder = ({ run }: Labels) => FAR_PREFIX + run;

export interface Connection {
  readonly isOpen: () => boolean;
  /** True if the far host confirms that it has removed the sandbox. */
  readonly close: () => Promise<boolean>;
}

/** Opens the sandbox's one connection. Only this process holds its input, so it ends when we do. */
export async function connect(
  client: Client,
  { spec, labels, signal }: CreateRequest,
): Promise<Connection> {
  signal.throwIfAborted();
  const files = { labels: JSON.stringify(toProviderLabels(labels)), ...ETC_FILES };
  const args = [
    farFolder(labels),
    String(spec.compute.timeoutSeconds),
    ...Object.entries(files).flat(),
  ];
  const master = client.start(KEEP, args, ["-M"]);
  const [greeting, complaint] = [firstText(), firstText()];
  master.stdin.on("error", () => {});
  master.stderr.on("data", complaint.add);
  master.on("error", (error) => complaint.add(Buffer.from(error.message)));
  const closed = new Promise<number | null>((resolve) => master.on("close", resolve));
  const ready = new Promise<"ready">((resolve) => {
    master.stdout.on("data", (chunk) => {
      greeting.add(chunk);
      if (/^ready$/m.test(greeting.read())) resolve("ready");
    });
  });

  const giveUp = () => abandon(master);
  const within = <T>(ms: number, waiting: Promise<T>) => {
    const timer = setTimeout(giveUp, ms);
    return waiting.finally(() => clearTimeout(timer));
  };
  signal.addEventListener("abort", giveUp);
  const first = await within(START_TIMEOUT_MS, Promise.race([ready, closed]));
  signal.removeEventListener("abort", giveUp);
  if (first !== "ready")
    throw client.failure(
      "start a sandbox",
      master.killed ? "no answer came in time" : complaint.read(),
    );

  return {
    isOpen: () => master.stdin.writable && master.exitCode === null && master.signalCode === null,
    async close() {
      master.stdin.end();
      return (await within(CLOSE_TIMEOUT_MS, closed)) === 0;
    },
  };
}
