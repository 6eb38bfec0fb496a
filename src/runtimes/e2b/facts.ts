import type { NamedImage } from "../../registry/image.js";
import type { FixedSize, Runtime } from "../runtime.js";

// Limits are from E2B's billing page and its server's source (e2b-dev/infra, 2026-08-21).

export const HOBBY_LIFETIME_SECONDS = 3600;
const LONGEST_LIFETIME_SECONDS = 24 * 3600;

export const ACCEPTS: Runtime["accepts"] = {
  cpu: {
    test: (cpu) => cpu === 1 || (cpu % 2 === 0 && cpu <= 32),
    description: "1, or an even number up to 32",
  },
  memoryMb: {
    test: (mb) => mb >= 128 && mb % 2 === 0,
    description: "an even number of at least 128",
  },
  timeoutSeconds: {
    test: (seconds) => seconds <= LONGEST_LIFETIME_SECONDS,
    description: `at most ${LONGEST_LIFETIME_SECONDS} (24 hours)`,
  },
};

export const RULE_LIMITS = { hosts: 10, headers: 20, hostLength: 128, headerLength: 64 };

/** The first that is known to send `dnsServers`. */
export const NEWEST_SDK = "2.62.1";

export const DEFAULT_TEMPLATE = "base";

/** Every template's size is set when it is built, but only that of E2B's own is known here. */
export function fixedSize(image: NamedImage | undefined): FixedSize | undefined {
  const isDefault = !image || image.source.split(":")[0] === DEFAULT_TEMPLATE;
  return isDefault ? { image: DEFAULT_TEMPLATE, size: { cpu: 2, memoryMb: 512 } } : undefined;
}

export const PRICES = {
  perCpuHour: 0.0504,
  perGibHour: 0.0162,
  source: "e2b.dev/docs/faq/calculate-sandbox-price, as of 2026-10-28",
};
