import { messageOf } from "../finding/error.js";
import { maskSecrets } from "../finding/secrets.js";

/** What a run has to say, and what failed in it. */
export class Journal {
  readonly notes: string[] = [];
  readonly errors: string[] = [];

  constructor(private readonly onNote?: (note: string) => unknown) {}

  readonly note = (...lines: readonly string[]): void => {
    this.notes.push(...lines);
    for (const line of lines) this.onNote?.(line);
  };

  /** Undefined if the step fails, which is then recorded and not thrown. */
  readonly attempt = async <T>(step: () => T | Promise<T>): Promise<T | undefined> => {
    try {
      return await step();
    } catch (error) {
      this.errors.push(maskSecrets(messageOf(error)));
      return undefined;
    }
  };
}
