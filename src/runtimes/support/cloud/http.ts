import { readAtMost } from "../../../host/stream.js";

/** A guest chooses how long a command's answer is, and the guest is not trusted. */
const LONGEST_ANSWER_MB = 32;

/** An answer that is not a success, in the provider's own words. */
export class HttpError extends Error {
  readonly retryAfterMs?: number;

  constructor(
    readonly status: number,
    body: unknown,
    retryAfter?: unknown,
  ) {
    const { message, error } = Object(body);
    super(String(message ?? error ?? (typeof body === "string" ? body : JSON.stringify(body))));
    if (/^\d+$/.test(String(retryAfter))) this.retryAfterMs = Number(retryAfter) * 1000;
  }
}

export const httpStatusOf = (error: unknown) =>
  error instanceof HttpError ? error.status : undefined;

export const httpRetryAfterMs = (error: unknown) =>
  error instanceof HttpError ? error.retryAfterMs : undefined;

/** For a request to remove something. */
export function ignoreNotFound(error: unknown): void {
  if (httpStatusOf(error) !== 404) throw error;
}

export interface JsonRequest {
  readonly fetch: typeof fetch;
  readonly method: "GET" | "POST" | "DELETE";
  readonly authorization: string;
  readonly body?: object;
  readonly signal: AbortSignal;
}

/** It follows no redirect, which would take the body, and any secret in it, elsewhere. */
export async function fetchJson<Answer>(url: string, request: JsonRequest): Promise<Answer> {
  const { fetch, method, authorization, body, signal } = request;
  const response = await fetch(url, {
    method,
    headers: { authorization, "content-type": "application/json" },
    body: body && JSON.stringify(body),
    redirect: "manual",
    signal,
  });
  const answer = parsed(await textOf(response));
  if (response.ok) return answer as Answer;
  throw new HttpError(response.status, answer, response.headers.get("retry-after"));
}

async function textOf({ body }: Response): Promise<string> {
  const bytes = body ? await readAtMost(body, LONGEST_ANSWER_MB * 2 ** 20) : "";
  if (bytes === undefined) throw new Error(`its answer is over ${LONGEST_ANSWER_MB} MiB`);
  return bytes.toString();
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
