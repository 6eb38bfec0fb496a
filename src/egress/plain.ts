import { Denial } from "./denial.js";
import type { Exit } from "./exit.js";
import type { Route } from "./forward.js";
import type { Router } from "./front.js";
import { authorityOf, bracketed } from "./host-port.js";
import { Line } from "./line.js";
import type { Admission } from "./policy.js";

/** Not `new URL`, which would turn an odd spelling of an address into a usual one. */
const TARGET = /^(?:http:\/\/([^/?#]*)\/?|\/)([^#]*)/i;

/** Routes the `http://` requests of one connection. A request that names no host goes to `dialled`. */
export function plainRouter(exit: Exit, dialled?: string): Router {
  let last: { authority: string; admission: Admission; line: Line } | undefined;
  return {
    async route({ url = "", method }) {
      const [, authority = dialled, rest] = TARGET.exec(url) ?? [];
      if (authority === undefined || rest === undefined)
        throw new Denial(400, "send CONNECT, or a full http:// URL");
      if (last?.authority !== authority) {
        const admission = await exit.admit(authority, true);
        last?.line.close();
        last = { authority, admission, line: new Line(() => exit.dial(admission, true)) };
      }
      return { line: last.line, ...addressed(last.admission, `/${rest}`, method) };
    },
    close: () => last?.line.close(),
  };
}

function addressed(admission: Admission, path: string, method?: string): Omit<Route, "line"> {
  const { host: name, port, upstream } = admission;
  // The guest's own Host could name another site that is served from the same address.
  const host = port === 80 ? bracketed(name) : authorityOf(admission);
  if (!upstream) return { path, headers: { host } };
  const login = upstream.authorization();
  if (login && method === "TRACE") throw new Denial(403, "TRACE could reveal a proxy's password");
  const headers = { host, ...(login && { "proxy-authorization": login }) };
  return { path: `http://${host}${path}`, headers };
}
