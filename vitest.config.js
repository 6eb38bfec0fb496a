import { defineConfig } from "vitest/config";

// These install from the package registry.
const PACKAGE = ["test/package.test.ts", "test/*.package.test.ts"];
const SOAK = ["test/soak/**/*.test.ts"];
// These boot a virtual machine.
const VM = ["test/vm/**/*.test.ts"];
const ALL = ["src/**/*.test.ts", "test/**/*.test.ts"];

/** By vitest's mode. `npm test` runs the default one. */
const TIERS = {
  test: { include: ALL, exclude: [...PACKAGE, ...SOAK, ...VM] },
  // No file of this tier changes what another imports, and isolation costs a third of its time.
  fast: { include: ALL, exclude: [...PACKAGE, ...SOAK, ...VM, "test/slow/**"], isolate: false },
  package: { include: PACKAGE, testTimeout: 600_000, hookTimeout: 600_000 },
  soak: { include: SOAK, testTimeout: 3_600_000 },
  vm: { include: VM, testTimeout: 900_000, hookTimeout: 1_800_000, reporters: ["verbose"] },
};

export default defineConfig(({ mode }) => ({
  test: {
    // One core less, the default, would halve the speed of a machine with two.
    maxWorkers: mode === "package" ? 1 : "100%",
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // clipanion's ES build has a directory import, which Node cannot resolve.
    server: { deps: { inline: ["clipanion"] } },
    ...TIERS[mode],
  },
}));
