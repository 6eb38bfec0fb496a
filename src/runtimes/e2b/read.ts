import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Sandbox as E2bSandbox } from "e2b";
import { ConnectionLost, type Spawned } from "../driver.js";
import { failure } from "../support/cloud/failure.js";
import { spawnRemote } from "../support/cloud/spawn.js";
import type { Client } from "./client.js";

/** Prints a file in base64 with one request. As a command's output, the SDK would hold all of it. */
export function printFile(client: Client, sandbox: E2bSandbox, path: string): Spawned {
  return spawnRemote(async ({ stdout, killed }) => {
    const reading = new AbortController();
    const { signal } = reading;
    void killed.then(() => reading.abort());
    try {
      const content = await sandbox.files.read(path, { format: "stream", user: "root", signal });
      const text = Readable.fromWeb(content).setEncoding("base64");
      await pipeline(text, stdout, { end: false, signal });
      return 0;
    } catch (error) {
      if (signal.aborted) return "SIGKILL";
      const failed = failure(client, `read a file of the sandbox ${sandbox.sandboxId}`, error);
      throw client.explain?.(error) ? failed : new ConnectionLost(failed.message);
    }
  });
}
