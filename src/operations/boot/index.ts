import { whyUnreadable } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import type { BootReport, BootResult } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import { homeProject, locatorFor, type Selected, selectTemplate } from "../../project/select.js";
import { runtimeNamed } from "../../project/with-runtime.js";
import type { Locator } from "../../registry/locator.js";
import type { Machine } from "../../runtimes/driver.js";
import { parseCanary } from "../../sandbox/canary.js";
import { plantMarker } from "../../sandbox/marker.js";
import { Providers } from "../../sandbox/providers.js";
import { logBoot, runLogPath } from "../../sandbox/run-log.js";
import { bootOne } from "./boot-one.js";
import type { BootOptions } from "./options.js";

const DEFAULT_CONCURRENCY = 4;

/** Boots each template, probes it and destroys it. Bad usage throws before anything is created. */
export async function boot(references: readonly string[], given: BootOptions): Promise<BootReport> {
  const { machine, marker } = plantMarker(given.machine);
  const options = {
    ...given,
    machine,
    runtime: given.runtime === undefined ? undefined : runtimeNamed(given.runtime),
  };
  const canary = options.canary === undefined ? undefined : parseCanary(options.canary);
  const selected = await select(locatorFor(options), references, options.all);
  const context = { options, marker, canary, providers: new Providers(machine) };

  const results: BootResult[] = [];
  // The workers share one iterator, so each template is taken once.
  const queue = selected.entries();
  let done = 0;
  const work = async () => {
    for (const [index, each] of queue) {
      const result = logged(await bootOne(each, context), machine);
      results[index] = result;
      options.onResult?.(result, ++done, selected.length);
    }
  };
  await Promise.all(
    Array.from(
      { length: Math.min(options.concurrency ?? DEFAULT_CONCURRENCY, selected.length) },
      work,
    ),
  );
  return { formatVersion: 1, results };
}

async function select(
  locator: Locator,
  references: readonly string[],
  all = false,
): Promise<Selected[]> {
  if (all === references.length > 0)
    throw new SandpactError("usage", "boot takes either templates or --all");
  if (!all) return references.map((reference) => selectTemplate(locator, reference));
  const project = homeProject(locator);
  // A faulty config is one usage error, and not a failure of every template.
  await Linter.for(project);
  const active = project.folders.filter(({ archived }) => !archived);
  if (active.length === 0)
    throw new SandpactError("usage", "there is nothing to boot: this root has no active template");
  return active.map((folder) => ({ project, template: project.load(folder) }));
}

function logged(result: BootResult, machine: Machine): BootResult {
  try {
    logBoot(result, machine);
    return result;
  } catch (error) {
    return {
      ...result,
      notes: [
        ...result.notes,
        `It was not logged to ${runLogPath(machine)}: ${whyUnreadable(error)}.`,
      ],
    };
  }
}
