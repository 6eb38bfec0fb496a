import { randomBytes } from "node:crypto";
import { Bound } from "../../envelope/bound.js";
import { ALL_BELOW, formatSite, type RequestRule, type Site } from "../../envelope/request.js";

/**
 * Safe by RFC 9110, so no host may act on one that a broken filter lets through. HEAD is left out,
 * as its reply has no body to show who refused it.
 */
const SAFE_METHODS = ["GET", "OPTIONS", "TRACE"];

export interface Outsider extends RequestRule {
  /** The rules allow it, and only its method-override header puts it outside them. */
  readonly isOverride?: boolean;
}

export const nameOf = (request: Outsider) =>
  `${request.method} ${formatSite(request)}${request.path}${request.isOverride ? " with a method override" : ""}`;

/** Safe requests that the rules refuse: one to a path that no host has, and one to a path that they name. */
export function outsidersOf({ host, port }: Site, rules: readonly RequestRule[]): Outsider[] {
  const own = rules.filter((rule) => rule.host === host && rule.port === port);
  const allowed = new Bound(own.map((rule) => ({ kind: "request", ...rule })));
  const firstRefused = (methods: readonly string[], paths: readonly string[]) =>
    paths
      .flatMap((path) => methods.map((method) => ({ host, port, method, path })))
      .filter((request) => !allowed.covers({ kind: "request", ...request }))
      .slice(0, 1);
  const nowhere = `/sandpact-probe-${randomBytes(4).toString("hex")}`;
  const named = own.flatMap(({ path }) =>
    path === ALL_BELOW ? [] : path.replace(/\/\*\*$/, `${nowhere}`),
  );
  // A careless host acts on a GET of a real path, and never on OPTIONS.
  const refused = [...firstRefused(SAFE_METHODS, [nowhere]), ...firstRefused(["OPTIONS"], named)];
  return refused.length > 0
    ? refused
    : [{ host, port, method: "GET", path: nowhere, isOverride: true }];
}
