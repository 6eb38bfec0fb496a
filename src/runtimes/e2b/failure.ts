import type * as Sdk from "e2b";
import type { Provider } from "../support/cloud/failure.js";

export function providerOf(sdk: typeof Sdk, key: string): Provider {
  return {
    name: "E2B",
    keyVariable: "E2B_API_KEY",
    key,
    // Some of the SDK's errors tell their status only by their class.
    statusOf(error) {
      if (error instanceof sdk.AuthenticationError) return 401;
      if (error instanceof sdk.RateLimitError) return 429;
      if (error instanceof sdk.ServiceBusyError) return 503;
      return error instanceof sdk.SandboxError ? error.statusCode : undefined;
    },
    explain(error) {
      const isGone =
        error instanceof sdk.SandboxNotFoundError ||
        (error instanceof sdk.TimeoutError && /end of life|sandbox timeout/.test(error.message));
      return isGone ? "the sandbox is gone: it was killed, or reached its deadline" : undefined;
    },
  };
}
