import { messageOf } from "../finding/error.js";
import { Secrets } from "./runs/secrets.js";

/** What a run has to say, and what failed in it. */
export class Journal {
  readonly notes: string[] = [];
  readonly errors: string[] = [];
  /** Masked in all that is said from then on. */
  secrets = Secrets.of({});

  constructor(private readonly onNote?: (note: string) => unknown) {}

  readonly note = (...lines: readonly string[]): void => {
    const masked = lines.map(this.secrets.maskAll);
    this.notes.push(...masked);
    for (const line of masked) this.onNote?.(line);
  };

  /** Takes over what a step had to say. */
  add({ notes = [], errors = [] }: Partial<Pick<Journal, "notes" | "errors">> = {}): void {
    this.errors.push(...errors.map(this.secrets.maskAll));
    this.note(...notes);
  }

  /** Undefined if the step fails, which is then recorded and not thrown. */
  readonly attempt = async <T>(step: () => T | Promise<T>): Promise<T | undefined> => {
    try {
      return await step();
    } catch (error) {
      this.add({ errors: [messageOf(error)] });
      return undefined;
    }
  };
}
