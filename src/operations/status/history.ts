import { listed } from "../../finding/words.js";
import type { BootResult, Check, TemplateStatus } from "../../generated/types.js";
import { isSameVersion, type Subject, type Version } from "../../sandbox/proof/subject.js";
import { worstOf } from "../../sandbox/proof/verdict.js";

/** A boot, as the run log and the evidence both tell it. */
export interface PastBoot extends Pick<BootResult, "verdict" | "error" | "checks"> {
  readonly time: number;
  readonly subject: Subject;
}

type Source = "log" | "evidence";
type Proof = Pick<TemplateStatus, "proof" | "provenAt" | "reason">;

interface Outcome {
  readonly time: number;
  readonly proof: "held" | "broken" | "unproven";
  readonly reason?: string;
}

/** Two machines' clocks may differ by this much. */
const SKEW_MS = 5 * 60_000;
/** Of two boots at one time, the worse counts. */
const GRAVITY = { held: 0, unproven: 1, broken: 2 };

/** All that one template's past boots say of it today. It keeps only the newest of them. */
export class History {
  #current?: Outcome;
  #ofOtherVersion?: Outcome;
  #hasVariants = false;
  /** With no time to trust, only a boot that comes after it in its own source replaces one. */
  readonly #undated = new Map<Source, Omit<Outcome, "time">>();

  constructor(
    private readonly version: Version | undefined,
    private readonly now: number,
  ) {}

  add(source: Source, boot: PastBoot): void {
    const outcome = outcomeOf(boot);
    const isFuture = boot.time > this.now + SKEW_MS;
    if (!boot.subject.asWritten) this.#hasVariants = true;
    else if (!this.version && !boot.subject.digest) this.doubt(source, "it cannot be read");
    else if (!isSameVersion(boot.subject, this.version)) {
      if (!isFuture) this.#ofOtherVersion = newer(this.#ofOtherVersion, outcome);
    } else if (!isFuture) {
      this.#current = newer(this.#current, outcome);
      this.#undated.delete(source);
    } else if (outcome.proof === "held") this.doubt(source, "its boot is dated in the future");
    else this.#undated.set(source, outcome);
  }

  /** A boot that cannot be trusted, and that may have failed. */
  doubt(source: Source, reason: string): void {
    this.#undated.set(source, { proof: "unproven", reason });
  }

  get proof(): Proof {
    const time = this.#current?.time ?? 0;
    const outcome = [...this.#undated.values()]
      .map((each) => ({ ...each, time }))
      .reduce<Outcome | undefined>(newer, this.#current);
    const counted = outcome ?? this.#ofOtherVersion;
    const provenAt = counted?.proof === "held" ? new Date(counted.time).toISOString() : null;
    if (outcome) return { proof: outcome.proof, provenAt, reason: outcome.reason };
    if (counted) return { proof: "stale", provenAt, reason: "it has changed since it was booted" };
    const reason = this.#hasVariants
      ? "it was booted only with --set or --runtime"
      : "no boot of it is on record";
    return { proof: "none", provenAt, reason };
  }
}

function newer(known: Outcome | undefined, next: Outcome): Outcome {
  if (!known) return next;
  return (next.time - known.time || GRAVITY[next.proof] - GRAVITY[known.proof]) >= 0 ? next : known;
}

/** The checks are judged again, so a verdict that they do not bear out is no proof. */
function outcomeOf({ time, verdict, error, checks }: PastBoot): Outcome {
  const those = (wanted: Check["verdict"]) =>
    checks.filter((check) => check.verdict === wanted && !check.optional);
  const told = (wanted: Check["verdict"]) =>
    listed(
      those(wanted).map(({ check, observed }) => `${check} (${observed})`),
      "and",
      3,
    );
  const verdicts = [verdict, worstOf(checks)];
  if (verdicts.includes("broken")) return { time, proof: "broken", reason: told("broken") };
  if (verdicts.some((each) => each !== "held"))
    return {
      time,
      proof: "unproven",
      reason: error ?? (told("unproven") || "nothing was checked"),
    };
  const conceded = listed([...new Set(those("conceded").map(({ check }) => check))]);
  return { time, proof: "held", reason: conceded ? `it concedes ${conceded}` : undefined };
}
