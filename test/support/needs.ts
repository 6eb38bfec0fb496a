import { describe, it } from "vitest";

/**
 * A suite that needs something of the machine. `lack` says what is missing, if anything: the suite
 * is then skipped with that reason, except in CI, where a skip would hide a broken set-up. The fast
 * tier needs only Node and git, and so leaves every such suite out.
 */
export function describeUnless(lack: string | undefined, name: string, suite: () => void): void {
  if (process.env.MODE === "fast") it.skip(`${name} (not in the fast tier)`);
  else if (lack === undefined) describe(name, suite);
  else if (!process.env.CI) it.skip(`${name} (skipped: ${lack})`);
  else {
    it(name, () => {
      throw new Error(`CI must run this suite, but ${lack}`);
    });
  }
}
