import type { SandboxHandle } from "microsandbox";
import type { Driver, Inspection } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { ownedAmong } from "../support/cloud/owned.js";
import { withOddVariables } from "../support/odd-variables.js";
import { builderFor } from "./builder.js";
import { spawnIn } from "./exec.js";
import { RUNTIME_FOLDER } from "./facts.js";
import type { MicrosandboxOptions } from "./plan.js";
import { findSdk, kvmLacks, programLacks, withSdk } from "./sdk.js";

/** The part of a saved config that is read here. The SDK gives it no type. */
interface SavedConfig {
  readonly labels?: Record<string, string>;
  readonly resources?: { readonly cpus?: number; readonly memoryMib?: number };
  readonly lifecycle?: { readonly maxDurationSecs?: number | null };
}

export const driver: Driver<MicrosandboxOptions> = {
  async diagnose() {
    const sdk = await findSdk();
    const ofMachine = [...(process.platform === "linux" ? kvmLacks() : []), ...programLacks()];
    return { lacks: typeof sdk === "string" ? [sdk, ...ofMachine] : ofMachine, caveats: [] };
  },

  async create(request) {
    request.signal.throwIfAborted();
    const vm = await withSdk("create a sandbox", (sdk) => builderFor(sdk, request).create());
    const id = vm.name;
    return {
      id,
      labels: request.labels,
      sizedBy: "vm",
      ownMounts: [RUNTIME_FOLDER],
      spawn: (command) =>
        spawnIn(vm, { ...command, argv: withOddVariables(request.spec.env, command.argv) }),
      inspect: () => inspect(id),
      destroy: () => destroy(id),
    };
  },

  list: (filter) =>
    withSdk("list sandboxes", async ({ Sandbox }) => {
      const labels = toProviderLabels({ owner: filter.owner, run: filter.run });
      const found: SandboxHandle[] = [];
      let cursor: string | undefined;
      do {
        const page = await Sandbox.listWith((list) =>
          (cursor ? list.cursor(cursor) : list).labels(labels),
        );
        found.push(...page.sandboxes);
        cursor = page.nextCursor;
      } while (cursor);
      return ownedAmong(
        found.map((handle) => ({ id: handle.name, labels: configOf(handle).labels })),
        filter,
      );
    }),

  destroy: ({ id }) => destroy(id),
};

const configOf = (handle: SandboxHandle) => handle.config() as SavedConfig;

function inspect(id: string): Promise<Inspection> {
  return withSdk(`inspect ${id}`, async ({ Sandbox }) => {
    const { resources, lifecycle } = configOf(await Sandbox.get(id));
    return {
      lifetimeSeconds: lifecycle?.maxDurationSecs ?? undefined,
      cpu: resources?.cpus,
      memoryMb: resources?.memoryMib,
    };
  });
}

function destroy(id: string): Promise<void> {
  return withSdk(`destroy ${id}`, async ({ Sandbox, SandboxNotFoundError }) => {
    try {
      await (await Sandbox.get(id)).destroy({ force: true });
    } catch (error) {
      if (!(error instanceof SandboxNotFoundError)) throw error;
    }
  });
}
