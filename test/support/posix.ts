import { TestRunner } from "vitest";

export const IS_WINDOWS = process.platform === "win32";

/** On Windows it skips the test that is running, and says what that test needs. */
export function needsPosix(what: string): void {
  if (!IS_WINDOWS) return;
  TestRunner.getCurrentTest()?.context.skip(`it needs ${what}`);
  throw new Error(`only a test may ask for ${what}`);
}
