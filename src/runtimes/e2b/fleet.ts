import satisfies from "semver/functions/satisfies.js";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import type { Inspection, Listed } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { failure, retry } from "../support/cloud/failure.js";
import { type Filter, ownedAmong } from "../support/cloud/owned.js";
import type { Client } from "./client.js";

export async function listSandboxes(client: Client, { owner, run }: Filter): Promise<Listed[]> {
  const pages = client.api.list({ query: { metadata: toProviderLabels({ owner, run }) } });
  const all = await allPages(client, "list sandboxes", pages);
  const found = all.map(({ sandboxId, metadata }) => ({ id: sandboxId, labels: metadata }));
  return ownedAmong(found, { owner, run });
}

export async function allPages<Item>(
  client: Client,
  action: string,
  pages: { hasNext: boolean; nextToken?: string; nextItems(): Promise<Item[]> },
  meansNone: (error: unknown) => boolean = () => false,
): Promise<Item[]> {
  const found: Item[] = [];
  const tokens = new Set<string | undefined>();
  const nextPage = () =>
    pages.nextItems().catch((error) => {
      if (tokens.size > 1 || !meansNone(error)) throw error;
    });
  while (pages.hasNext) {
    if (tokens.has(pages.nextToken)) throw failure(client, action, "its pages go in a circle");
    tokens.add(pages.nextToken);
    const page = await retry(client, action, nextPage);
    if (!page) break;
    found.push(...page);
  }
  return found;
}

export async function destroySandbox(client: Client, id: string): Promise<void> {
  await retry(client, `destroy the sandbox ${id}`, () => client.api.kill(id));
}

export async function inspectSandbox(client: Client, id: string): Promise<Inspection> {
  const info = await retry(client, `inspect the sandbox ${id}`, () => client.api.getInfo(id));
  const lifetimeMs = info.endAt.getTime() - info.startedAt.getTime();
  return {
    ...(Number.isFinite(lifetimeMs) && { lifetimeSeconds: Math.round(lifetimeMs / 1000) }),
    ...(Number.isFinite(info.cpuCount) && { cpu: info.cpuCount }),
    ...(Number.isFinite(info.memoryMB) && { memoryMb: info.memoryMB }),
  };
}

/** A template keeps the envd of its build, and until May 2026 that logged all that a command printed. */
export async function requireQuietEnvd(client: Client, id: string): Promise<void> {
  const info = await retry(client, `inspect the sandbox ${id}`, () => client.api.getInfo(id));
  if (satisfies(info.envdVersion, ">=0.5.27")) return;
  throw new SandpactError(
    "refused",
    `this E2B template has envd ${quote(String(info.envdVersion))}, which copies all output, and so the changed files, to E2B's logs; build the template again`,
  );
}
