import { messageOf, SandpactError } from "../finding/error.js";
import type { CreateRequest, Sandbox } from "../runtimes/driver.js";
import { type Provider, withSandbox } from "./with-sandbox.js";

export interface Held<T> {
  readonly value: T;
  /** Destroys the sandbox, and throws unless that is confirmed. */
  release(): Promise<void>;
}

/** `withSandbox`, for a sandbox that outlives the call. If `admit` throws, it is destroyed first. */
export function holdSandbox<T>(
  provider: Provider,
  request: CreateRequest,
  admit: (sandbox: Sandbox) => Promise<T>,
): Promise<Held<T>> {
  return new Promise((resolve, reject) => {
    const ended: Promise<void> = withSandbox(provider, request, async (sandbox) => {
      const value = await admit(sandbox);
      await new Promise<void>((letGo) => {
        const release = () => {
          letGo();
          return ended;
        };
        resolve({ value, release });
      });
    }).then(({ outcome, leak }) => {
      if (leak) {
        const before = outcome.status === "rejected" ? `${messageOf(outcome.reason)}; ` : "";
        const message = `${before}NOT DESTROYED: ${leak}. Run \`sandpact reap --yes\``;
        throw new SandpactError("provider", message);
      }
      if (outcome.status === "rejected") throw outcome.reason;
    });
    ended.catch(reject);
  });
}
