import { HttpError, textOf } from "../support/cloud/http.js";
import type { Client } from "./client.js";

const [STDOUT, STDERR, EXIT] = ["\x01", "\x02", "\x03"];

/**
 * Runs a script that prints only text. It goes in the body, since arguments and variables would
 * travel in the URL. An answer's frames have a type byte and no length. The SDK's `execFileHTTP`
 * takes each read for one frame, and fails when the network splits or joins them; so this makes the
 * same request, and finds the type bytes in the text.
 */
export async function runScript(client: Client, name: string, script: string): Promise<string> {
  const path = `/v1/sprites/${encodeURIComponent(name)}/exec?cmd=sh&cmd=-s&path=sh&stdin=true`;
  const response = await fetch(client.api.baseURL + path, {
    method: "POST",
    headers: { authorization: `Bearer ${client.key}`, "content-type": "application/octet-stream" },
    body: script,
    redirect: "manual",
    signal: AbortSignal.timeout(client.requestTimeoutMs),
  });
  const text = await textOf(response);
  if (!response.ok) throw new HttpError(response.status, text);
  if (text.at(-2) !== EXIT) throw new Error("its answer ended early");
  return text.slice(0, -2).replaceAll(STDOUT, "").replaceAll(STDERR, "");
}
