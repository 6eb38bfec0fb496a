import { onTestFinished } from "vitest";
import type { RuntimeName } from "../../src/generated/types.js";
import { startDaytona } from "../stand-ins/daytona.js";
import { startE2b } from "../stand-ins/e2b/index.js";
import { clusterLack, startCluster } from "../stand-ins/kubernetes/index.js";
import { guestLack } from "../stand-ins/shared/guest.js";
import { startSprites } from "../stand-ins/sprites.js";
import { startVercel } from "../stand-ins/vercel.js";
import { BUBBLEWRAP_LACK } from "./bubblewrap.js";
import { ENGINES, IMAGES } from "./engines.js";
import type { Changes } from "./files.js";
import { networkLack } from "./network.js";
import { SSHD_LACK, startSshd } from "./sshd.js";

export interface Provider {
  readonly template?: Changes;
  /** What the template's gate must approve for that, such as a gap. */
  readonly grants?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /** For one whose sandboxes have a network, and so need a canary. */
  readonly bridge?: readonly string[];
  /** All that a hosted provider has logged or stored, and would show its account. */
  readonly records?: () => string;
}

type Hosted = Provider & { calls(): readonly { url: URL }[] };
type Row<Started = Provider> = [
  runtime: RuntimeName,
  lack: string | undefined,
  start: () => Promise<Started>,
];

export async function forThisTest<T extends { stop(): unknown }>(starting: Promise<T>): Promise<T> {
  const started = await starting;
  onTestFinished(async () => void (await started.stop()));
  return started;
}

const BUSYBOX = { template: { baseImage: { source: IMAGES.busybox } } };
const accepting = (...fields: string[]): Provider => ({
  template: {
    trustEnvelope: { acceptedGaps: fields.map((field) => ({ field, reason: "The provider's." })) },
  },
  grants: fields.flatMap((field) => (field === "root" ? ["gap:root", "root"] : `gap:${field}`)),
});
export const HOSTED_LACK = guestLack() ?? networkLack();

/** Those that can mount a folder of this machine. */
export const LOCAL: readonly Row[] = [
  ["bubblewrap", BUBBLEWRAP_LACK, async () => ({})],
  ...ENGINES.map(({ name, lack }): Row => [name, lack, async () => BUSYBOX]),
];

async function e2b(): Promise<Hosted> {
  const cloud = await startE2b();
  return { ...cloud, records: () => cloud.account.created.flatMap(({ log }) => log).join("\n") };
}

/** The hosted ones whose stand-in has git, which Sandcastle needs. */
export const HOSTED: readonly Row<Hosted>[] = [
  ["e2b", HOSTED_LACK, e2b],
  ["daytona", HOSTED_LACK, daytona],
  ["sprites", HOSTED_LACK, async () => ({ ...(await startSprites()), ...accepting("timeout") })],
  ["vercel", HOSTED_LACK, startVercel],
];

async function daytona(): Promise<Hosted> {
  const cloud = await startDaytona({ hasGit: true });
  return { ...cloud, ...accepting("capabilities", "root"), records: () => cloud.logs.join("\n") };
}

/** Every runtime that takes work, with what stands behind it in a test. */
export const WORK_RUNTIMES: readonly Row[] = [
  ...LOCAL,
  ["ssh", SSHD_LACK, () => forThisTest(startSshd())],
  ["kubernetes", clusterLack(), () => forThisTest(startCluster())],
  ...HOSTED,
];

/** Whether a record has this text as it is, in hex, or anywhere within base64. */
export function discloses(record: string, text: string): boolean {
  const bytes = Buffer.from(text);
  const encoded = [0, 1, 2].map((skip) => bytes.subarray(skip).toString("base64").slice(0, -4));
  return [text, bytes.toString("hex"), ...encoded].some((form) => record.includes(form));
}
