import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// These install from the package registry.
const PACKAGE = ["test/package.test.ts", "test/*.package.test.ts"];
const SOAK = ["test/soak/**/*.test.ts"];
// These boot a virtual machine.
const VM = ["test/vm/**/*.test.ts"];
const SLOW = ["test/slow/**/*.test.ts"];

const FAST = {
  include: ["src/**/*.test.ts", "test/**/*.test.ts"],
  exclude: [...PACKAGE, ...SOAK, ...VM, ...SLOW],
  // No file of this tier changes what another imports, and isolation costs a third of its time.
  isolate: false,
};

/** By vitest's mode. `npm test` runs the default one. */
const TIERS = {
  test: {
    // A slow test spends about half of its time waiting for a deadline or a dropped packet.
    maxWorkers: availableParallelism() + 1,
    // Projects start in the order of their names, and short files should fill the last minutes.
    projects: [
      { extends: true, test: { name: "slow", include: SLOW } },
      { extends: true, test: { name: "unit", ...FAST } },
    ],
  },
  fast: FAST,
  package: { include: PACKAGE, testTimeout: 600_000, hookTimeout: 600_000 },
  soak: { include: SOAK, testTimeout: 3_600_000 },
  vm: { include: VM, testTimeout: 900_000, hookTimeout: 1_800_000, reporters: ["verbose"] },
};

export default defineConfig(({ mode }) => ({
  test: {
    // One core less, the default, would halve the speed of a machine with two.
    maxWorkers: "100%",
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // clipanion's ES build has a directory import, which Node cannot resolve.
    server: { deps: { inline: ["clipanion"] } },
    ...TIERS[mode],
  },
}));
