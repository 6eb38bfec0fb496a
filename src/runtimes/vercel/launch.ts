import { createRequire } from "node:module";
import type { NetworkPolicy, Sandbox } from "@vercel/sandbox";
import satisfies from "semver/functions/satisfies.js";
import { decrypts, headerValue, placeholders } from "../../egress/brokered.js";
import { SandpactError } from "../../finding/error.js";
import type { CreateRequest } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { createExactlyOne } from "../support/cloud/create.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { retry } from "../support/cloud/failure.js";
import { handOver } from "../support/cloud/hand-over.js";
import { type Client, findClient } from "./client.js";
import { spawnIn } from "./exec.js";
import { destroySandbox, inspectSandbox, listSandboxes } from "./fleet.js";
import type { planVercel } from "./plan.js";
import { planNetwork } from "./rules.js";

type Options = ReturnType<typeof planVercel>["options"];

export const driver = cloudDriver({
  findClient,

  async create(client, request: CreateRequest<Options>) {
    const { spec, labels } = request;
    if (decrypts(spec)) requireRules();
    const created = await createSandbox(client, request);
    const id = created.name;
    // A command sent to the sandbox, and not to its session, would resume it after its deadline.
    const session = created.currentSession();
    let known = placeholders(spec);
    // The session's policy ends with it. The sandbox's own would be kept for a resume.
    const update = (networkPolicy: NetworkPolicy) => () =>
      session.update({ networkPolicy }, { signal: client.deadline() });
    const useEnvelope = (action: string) => {
      const { policy } = planNetwork(spec, (each) => headerValue(each, known[each.name] ?? ""));
      return handOver(client, action, update(policy));
    };
    return {
      id,
      labels,
      sizedBy: "vm",
      ownMounts: [],
      spawn: (command) => spawnIn(client, session, spec, command),
      async useSecrets(values) {
        known = { ...placeholders(spec), ...values };
        await useEnvelope("take the brokered secrets");
      },
      async useHosts(phase) {
        const { setupNetworkPolicy = "deny-all" } = request.plan.options;
        if (phase === "work") await useEnvelope("close set-up's hosts");
        else await retry(client, "open set-up's hosts", update(setupNetworkPolicy));
      },
      // It is pinned by its digest.
      imageId: async () => created.image,
      inspect: () => inspectSandbox(client, id),
      destroy: () => destroySandbox(client, id),
    };
  },

  list: listSandboxes,
  destroy: (client, { id }) => destroySandbox(client, id),
});

/** An older SDK may drop a rule that it does not know, and the request would then pass. */
function requireRules(): void {
  const { version } = createRequire(`${import.meta.dirname}/`)("@vercel/sandbox/package.json");
  if (satisfies(version, ">=3.9.1")) return;
  throw new SandpactError(
    "provider",
    `@vercel/sandbox ${version} is too old for allowedRequests and brokeredSecrets: run \`npm install @vercel/sandbox@3.9.1\` where sandpact is installed`,
  );
}

function createSandbox(
  client: Client,
  { plan, labels, signal }: CreateRequest<Options>,
): Promise<Sandbox> {
  // The SDK repeats a create after any 5xx. Only the name keeps that from making a twin.
  const name = `sandpact-${labels.run}`;
  const { setupNetworkPolicy: _, ...planned } = plan.options;
  const options = { ...planned, name, tags: toProviderLabels(labels) };
  return createExactlyOne<Sandbox>(client, {
    action: "create a sandbox",
    timeoutMs: client.createTimeoutMs,
    signal,
    send: (cutOff) => client.api.create({ ...options, ...client.access, signal: cutOff }),
    destroyTwins: async (kept) => (kept ? undefined : destroySandbox(client, name)),
  });
}
