// E2B's secret store and header rules. The API is after e2b-dev/infra at 54693ff. The proxy that sets
// the headers is not open, so it is after E2B's documentation.
import { randomBytes } from "node:crypto";
import type { Handling } from "../shared/gateway.js";
import type { Order } from "./rules.js";

export interface Secret {
  readonly secretID: string;
  readonly name: string;
  readonly metadata: Record<string, string>;
  /** Oldest first. No request reads one back. */
  readonly versions: string[];
}

export class Store {
  readonly secrets = new Map<string, Secret>();

  add(name: string, value: string, metadata: Secret["metadata"] = {}): Secret {
    const secretID = `sec_${randomBytes(8).toString("hex")}`;
    const secret = { secretID, name: name.toLowerCase(), metadata, versions: [value] };
    this.secrets.set(secret.name, secret);
    return secret;
  }

  /** Whatever the method, the path or the Host. A header whose secret is gone is left out. */
  handle({ network }: Order, name: string): Handling {
    const headers = Object.entries(network?.rules?.[name]?.[0]?.transform?.headers ?? {});
    return { headers: Object.fromEntries(headers.map(([key, text]) => [key, this.#fill(text)])) };
  }

  #fill(text: string): string | undefined {
    const parts = text
      .split(/\$\{e2b\.secrets\.([^}]*)\}/)
      .map((part, at) => (at % 2 ? this.secrets.get(part.toLowerCase())?.versions.at(-1) : part));
    return parts.includes(undefined) ? undefined : parts.join("");
  }
}
