import type { RuntimeName } from "../generated/types.js";
import type { Options } from "../options.js";
import { homeProject, locatorFor } from "../project/select.js";
import { runtimeNamed } from "../project/with-runtime.js";
import type { Diagnosis, Driver, Machine } from "../runtimes/driver.js";
import { RUNTIMES } from "../runtimes/index.js";
import { planOf } from "../runtimes/planned.js";

export interface PlaceOptions extends Options {
  /** With none, every runtime. */
  readonly runtimes: readonly string[];
  readonly machine: Machine;
}

export interface RuntimePlaces {
  readonly runtime: RuntimeName;
  readonly driver: Driver;
  readonly places: readonly (Diagnosis & { readonly machine: Machine })[];
}

/**
 * Where each runtime's sandboxes may be: its default place, and each app, namespace or host that a
 * template names. The template need not be valid, since its gate may have expired since its last run.
 */
export function placesOf(options: PlaceOptions): Promise<RuntimePlaces[]> {
  const names = options.runtimes.length > 0 ? options.runtimes : Object.keys(RUNTIMES);
  const runtimes = new Set(names.map(runtimeNamed));
  const home = homeProject(locatorFor(options));
  const templates = home.folders.filter(({ archived }) => !archived).map((each) => home.load(each));
  return Promise.all(
    [...runtimes].map(async (runtime) => {
      const named = templates
        .filter(({ fields }) => fields.get("runtime").value === runtime)
        .map((template) => planOf(template)?.spec.options)
        .filter((each) => each !== undefined);
      const driver = await RUNTIMES[runtime].driver();
      return { runtime, driver, places: await diagnosed(driver, options.machine, named) };
    }),
  );
}

async function diagnosed(
  driver: Driver,
  here: Machine,
  named: readonly Machine["options"][],
): Promise<RuntimePlaces["places"]> {
  const distinct = new Map(named.map((options) => [JSON.stringify(options), { ...here, options }]));
  const places = [];
  for (const machine of [...distinct.values(), here]) {
    places.push({ machine, ...(await driver.diagnose(machine)) });
  }
  // The default place need not be set up where the templates name their own.
  return places.filter(
    ({ machine, lacks }) => machine !== here || distinct.size === 0 || lacks.length === 0,
  );
}
