import { SandpactError } from "../../../finding/error.js";
import type {
  BuildRequest,
  CreateRequest,
  Driver,
  Instance,
  Listed,
  Machine,
} from "../../driver.js";

/** A provider's own calls. Each is handed a client that is known to be set up. */
interface Cloud<Client, Options extends object> extends Pick<Driver, "createIntervalMs"> {
  findClient(machine: Machine): Found<Client> | Promise<Found<Client>>;
  create(client: Client, request: CreateRequest<Options>, machine: Machine): Promise<Instance>;
  build?(client: Client, request: BuildRequest): Promise<void>;
  list(client: Client, filter: Parameters<Driver["list"]>[0]): Promise<Listed[]>;
  destroy(client: Client, sandbox: Listed): Promise<void>;
  readonly caveats?: readonly string[];
}

type Found<Client> = Client | { lacks: string[] };

export function cloudDriver<Client extends object, Options extends object>(
  cloud: Cloud<Client, Options>,
): Driver<Options> {
  async function clientFor(machine: Machine): Promise<Client> {
    const found = await cloud.findClient(machine);
    if ("lacks" in found) throw new SandpactError("provider", found.lacks.join("; "));
    return found;
  }

  const { build } = cloud;
  return {
    createIntervalMs: cloud.createIntervalMs,
    build: build && (async (request, machine) => build(await clientFor(machine), request)),
    async diagnose(machine) {
      const found = await cloud.findClient(machine);
      return { lacks: "lacks" in found ? found.lacks : [], caveats: cloud.caveats ?? [] };
    },
    async create(request, machine) {
      const options = request.spec.options ?? machine.options;
      return cloud.create(await clientFor({ ...machine, options }), request, machine);
    },
    list: async (filter, machine) => cloud.list(await clientFor(machine), filter),
    destroy: async (sandbox, machine) => cloud.destroy(await clientFor(machine), sandbox),
  };
}
