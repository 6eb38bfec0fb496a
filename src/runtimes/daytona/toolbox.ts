// The daemon in a sandbox logs each request's path and query, and no body. Its sessions are not used,
// since they keep each command, and copy its input into its log.
import type { Sandbox } from "@daytona/api-client";
import type { ExecuteRequest, ExecuteResponse } from "@daytona/toolbox-api-client";
import { fetchJson } from "../support/cloud/http.js";
import { SCRIPT_SECONDS } from "../support/cloud/polled-exec.js";
import { answerOf, type Client, loadToolboxClient } from "./client.js";

/** A piece of some megabytes has this many times as long as another request. */
const UPLOAD_PATIENCE = 4;

export async function openToolbox(client: Client, { id, toolboxProxyUrl }: Sandbox) {
  const basePath = `${toolboxProxyUrl.replace(/\/+$/, "")}/${encodeURIComponent(id)}`;
  const peer = await loadToolboxClient();
  const baseOptions = client.optionsFor(basePath);
  const files =
    typeof peer === "string"
      ? undefined
      : new peer.FileSystemApi(new peer.Configuration({ basePath, baseOptions }));

  return {
    /** Daytona's exec has no stdin, so the script travels in a variable. */
    async run(script: string): Promise<string> {
      const body: ExecuteRequest = {
        command: 'printf %s "$SANDPACT_SCRIPT" | (unset SANDPACT_SCRIPT; exec sh -s)',
        envs: { SANDPACT_SCRIPT: script },
        timeout: SCRIPT_SECONDS,
      };
      const answer = await fetchJson<ExecuteResponse>(`${basePath}/process/execute`, {
        fetch: client.fetch,
        method: "POST",
        authorization: `Bearer ${client.key}`,
        body,
        signal: AbortSignal.timeout(client.requestTimeoutMs),
      });
      return answer.result ?? "";
    },

    upload:
      files &&
      (async (path: string, bytes: Buffer) => {
        const data = new FormData();
        data.append("files[0].path", path);
        data.append("files[0].file", new Blob([bytes as Uint8Array<ArrayBuffer>]));
        const signal = AbortSignal.timeout(UPLOAD_PATIENCE * client.requestTimeoutMs);
        await answerOf(files.uploadFiles({ data, signal }), signal);
      }),
  };
}
