import type { RequestRule, Site } from "../envelope/request.js";
import type { Target } from "../envelope/target.js";
import { SandpactError } from "../finding/error.js";

/** One header of the requests to one host, which is set to a secret outside the sandbox. */
export interface Brokered extends Site {
  readonly name: string;
  readonly header: string;
  readonly scheme: "bearer" | "basic" | "raw";
  readonly username?: string;
}

/** The part of a spec that the proxy enforces. */
export interface Egress {
  readonly egress: readonly Target[];
  readonly requests: readonly RequestRule[];
  readonly brokered: readonly Brokered[];
  readonly setup?: { readonly egress: readonly Target[] };
}

/** Whose hosts are open: set-up's, or the envelope's. */
export type Phase = "setup" | "work";

/** The spec as set-up has it: its own hosts, and nothing else of the envelope's network. */
export const duringSetup = <Spec extends Egress>(spec: Spec): Spec => ({
  ...spec,
  egress: spec.setup?.egress ?? [],
  requests: [],
  brokered: [],
});

export const hasEgress = ({ egress, requests }: Egress) => egress.length + requests.length > 0;

/** Whether a relayed sandbox has a way out in either phase. */
export const needsProxy = (spec: Egress) => hasEgress(spec) || hasEgress(duringSetup(spec));

/** Whether any host is decrypted, so that the sandbox must trust its own authority. */
export const decrypts = ({ requests, brokered }: Egress) => requests.length + brokered.length > 0;

export const PLACEHOLDER_PREFIX = "sandpact-placeholder-";

/** What the sandbox has in place of the values, since many programs will not start without a key. */
export const placeholders = ({ brokered }: Egress): Record<string, string> =>
  Object.fromEntries(brokered.map(({ name }) => [name, PLACEHOLDER_PREFIX + name]));

export function headerValue({ name, scheme, username = "" }: Brokered, secret: string): string {
  if ((scheme === "basic" ? /\p{Cc}/u : /[^ -~]|^ | $/).test(secret)) {
    throw new SandpactError(
      "refused",
      `the value of ${name} cannot go into a header; look for a line break or a space at its end`,
    );
  }
  if (scheme === "basic") return `Basic ${Buffer.from(`${username}:${secret}`).toString("base64")}`;
  return scheme === "bearer" ? `Bearer ${secret}` : secret;
}

/** Headers by which a server may be told to take another method, path or host than was judged. */
export const OVERRIDE_HEADER =
  /^(?:forwarded|x.(?:(?:http.)?method(?:.override)?|(?:original|rewrite|override).ur[il]|forwarded.host))$/;

/** A provider keeps no record that sandpact can read, so its refusal is known by these words in the body. */
export const PROVIDER_REFUSAL = "sandpact refused this request";
