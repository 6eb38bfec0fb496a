import { Invalid } from "./invalid.js";
import { parseTarget, type Target } from "./target.js";

/** One exact name and one port, spoken to over HTTPS. */
export interface Site {
  readonly host: string;
  readonly port: number;
}

/** `path` is exact, or ends in `/**`. It is in the spelling that `parsePath` gives. */
export interface RequestRule extends Site {
  readonly method: string;
  readonly path: string;
}

const HTTPS_PORT = 443;
export const ALL_BELOW = "/**";

export function parseSite(text: string): Site | Invalid {
  if (/^[^/]*[^:/]\//.test(text)) return new Invalid("is more than a host name and a port");
  const target = parseTarget(text);
  if (target instanceof Invalid) return target;
  const { host, port } = target;
  if (host.kind !== "name") return new Invalid("is not one exact host name");
  if (port === "any") return new Invalid("does not name one port");
  return { host: host.name, port: port === "web" ? HTTPS_PORT : port };
}

export const formatSite = ({ host, port }: Site) =>
  port === HTTPS_PORT ? host : `${host}:${port}`;

export const targetOf = ({ host, port }: Site): Target => ({
  host: { kind: "name", name: host },
  port,
});

export function parseMethod(text: string): string | Invalid {
  const method = text.trim().toUpperCase();
  const isMethod = /^[A-Z][A-Z-]*$/.test(method) && !["CONNECT", "ANY", "ALL"].includes(method);
  return isMethod ? method : new Invalid("is not one HTTP method, such as GET");
}

/** A rule's path. */
export function parsePath(text: string): string | Invalid {
  const below = text.endsWith(ALL_BELOW) ? ALL_BELOW : "";
  const fixed = text.slice(0, text.length - below.length);
  if (text === ALL_BELOW) return text;
  if (fixed.includes("*")) return new Invalid(`has a star that is not a closing ${ALL_BELOW}`);
  if (fixed.includes("?")) return new Invalid("has a query, which is not judged");
  const encoded = fixed.replace(/[^\0-\x7f]+/g, (letters) =>
    Buffer.from(letters).toString("hex").replace(/../g, "%$&"),
  );
  const path = normalPath(encoded);
  return path instanceof Invalid ? path : path + below;
}

/** Each way in which a server may read the path of a request. Rules must allow them all. */
export function readingsOf(sent: string): string[] | Invalid {
  const path = normalPath(sent);
  return path instanceof Invalid ? path : [...new Set([path, path.replaceAll("%2F", "/")])];
}

/** Decodes what never needs encoding. It refuses what servers disagree on, and so could lead elsewhere. */
function normalPath(path: string): string | Invalid {
  if (!path.startsWith("/")) return new Invalid("does not start with /");
  if (/[^!-~]|#/.test(path))
    return new Invalid("has a space, a # or a character that is not encoded");
  let decoded: string;
  try {
    // Some servers also fold look-alikes, such as a full-width dot.
    decoded = decodeURIComponent(path).normalize("NFKC");
  } catch {
    return new Invalid("has a % that does not encode UTF-8");
  }
  if (/%(?:[\da-f]{2}|u)/i.test(decoded)) return new Invalid("is encoded twice");
  if (/[\\\p{Cc}]/u.test(decoded)) return new Invalid("has a backslash or a control character");
  if (decoded.split("/").some((segment) => /^ *\.[. ]*(?:$|[;?#])/.test(segment)))
    return new Invalid("has a dot segment");
  return path.replace(/%../g, (code) => {
    const character = String.fromCharCode(Number.parseInt(code.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : code.toUpperCase();
  });
}

export const depthOf = (path: string) => path.split("/").length;

/** The path itself, and each `/**` above it that has at most `deepest` segments. */
export function widerPaths(path: string, deepest: number): string[] {
  const isTree = path.endsWith(ALL_BELOW);
  const above = isTree ? path.slice(0, -ALL_BELOW.length) : `${path}/`;
  const paths = [path];
  for (
    let end = above.indexOf("/");
    end >= 0 && paths.length < deepest;
    end = above.indexOf("/", end + 1)
  )
    paths.push(above.slice(0, end) + ALL_BELOW);
  return paths;
}

/** Those that frame or route a request, so that the proxy or the host would act on the value. */
const NOT_FOR_SECRETS =
  /^(?:host|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding|content-length|proxy-.*)$/;
export const DEFAULT_HEADER = "authorization";

export function parseHeader(text: string): string | Invalid {
  const header = text.trim().toLowerCase();
  if (!/^[\w-]+$/.test(header)) return new Invalid("is not the name of a header");
  return NOT_FOR_SECRETS.test(header) ? new Invalid("cannot carry a secret") : header;
}
