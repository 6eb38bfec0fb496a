import { type IncomingMessage, STATUS_CODES } from "node:http";

/** By name in lower case. */
export type Headers = NodeJS.Dict<string | string[]>;

const HOP_BY_HOP =
  /^(?:connection|keep-alive|te|trailer|transfer-encoding|upgrade|http2-settings|proxy-.*)$/;

/** Not `headersDistinct`, which in some releases of Node throws for a header named `__proto__`. */
export function headersOf({ rawHeaders }: IncomingMessage): NodeJS.Dict<string[]> {
  const headers: NodeJS.Dict<string[]> = Object.create(null);
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const [name = "", value = ""] = rawHeaders.slice(at, at + 2);
    const values = headers[name.toLowerCase()] ?? [];
    values.push(value);
    headers[name.toLowerCase()] = values;
  }
  return headers;
}

/** The headers that are meant for the far end, and not for this one connection. */
export function endToEnd(message: IncomingMessage): Headers {
  const { "content-length": length, ...others } = headersOf(message);
  const kept = Object.entries(others).filter(([name]) => !HOP_BY_HOP.test(name));
  // Once Node has seen the length, it garbles or throws for a Content-Disposition that is not ASCII.
  return { ...Object.fromEntries(kept), ...(length && { "content-length": length }) };
}

export const hasBody = ({ headers }: IncomingMessage) =>
  Number(headers["content-length"]) > 0 || "transfer-encoding" in headers;

/** All that comes before a body, for a connection that Node's server has handed over. */
export function headOf(firstLine: string, headers: Headers): Buffer {
  const lines = Object.entries(headers).flatMap(([name, values = []]) =>
    [values].flat().map((value) => `${name}: ${value}`),
  );
  return Buffer.from([firstLine, ...lines, "", ""].join("\r\n"), "latin1");
}

export const statusLine = (status: number) => `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ""}`;
