import { stripVTControlCharacters } from "node:util";
import { encodingOf } from "../document/decode.js";
import { SandpactError } from "../finding/error.js";
import { isError } from "../finding/finding.js";
import { printable } from "../finding/printable.js";
import { maskSecrets } from "../finding/secrets.js";
import { count, quote } from "../finding/words.js";
import type { BuildReport } from "../generated/types.js";
import type { BuildOptions } from "../options.js";
import { refusal } from "../project/findings.js";
import { prepare } from "../project/prepare.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import type { Machine } from "../runtimes/driver.js";
import { withRoots } from "../sandbox/ca-file.js";
import { parseCanary } from "../sandbox/canary.js";
import { newLabels } from "../sandbox/ownership.js";
import { Providers } from "../sandbox/providers.js";
import { boot } from "./boot.js";

const LONGEST_LINE = 4000;
const OUTSIDE =
  "The template's limits do not apply to a build: its steps run as root with the builder's network, and are given no secret.";

/** Builds a template's Dockerfile unless that is done, and boots the image. A failed build throws. */
export async function build(
  reference: string,
  options: BuildOptions & { readonly machine: Machine; readonly signal: AbortSignal },
): Promise<BuildReport> {
  const { signal, rebuild = false, onProgress = () => {} } = options;
  // What the boot would refuse must not cost a build first.
  if (options.canary !== undefined) parseCanary(options.canary);
  const providers = new Providers(await withRoots(options));
  const selected = selectTemplate(locatorFor(options), reference);
  const { spec, runtime, findings } = await prepare(selected, options);
  if (findings.some(isError)) throw refusal(spec.id, findings);
  if (!spec.build || !spec.image) {
    throw new SandpactError(
      "usage",
      `${spec.id} has nothing to build on ${runtime}: a build needs baseImage.dockerfile, on docker, podman or e2b`,
    );
  }
  const { build: context, image } = spec;
  if (encodingOf(context.dockerfile.bytes) !== "utf-8")
    throw new SandpactError("usage", `save ${quote(context.dockerfile.path)} as UTF-8 to build it`);
  const { driver, machine } = await providers.awaitTurn(runtime, spec.options, signal);
  if (!driver.build)
    throw new SandpactError(
      "usage",
      `${runtime} builds no image; use --runtime docker, podman or e2b`,
    );

  const result = { template: spec.id, runtime, image: image.source, digest: context.digest };
  let built = false;
  const notes: string[] = [];
  const onStart = (departures: readonly string[]) => {
    built = true;
    notes.push(OUTSIDE, ...departures);
    const from = count(context.files.length, "file");
    onProgress(`Building ${image.source} on ${runtime}, from ${from}.`);
    for (const note of notes) onProgress(printable(note));
  };
  const output = safeLines((line) => onProgress(`  | ${line}`));
  const request = { spec, context, image: image.source, labels: newLabels(spec.id) };
  await driver
    .build({ ...request, rebuild, signal, onStart, onOutput: output.write }, machine)
    .finally(output.end);

  onProgress(`${built ? "Built" : "Already built"}. Booting it to check its tools.`);
  return { formatVersion: 1, ...result, built, notes, boot: await boot([reference], options) };
}

/** A step prints what it likes, so its lines are cut short, masked and rid of terminal controls. */
function safeLines(show: (line: string) => void) {
  let begun = "";
  const write = (text: string) => {
    const lines = (begun + text).split(/[\r\n]/).map((line) => line.slice(0, LONGEST_LINE));
    begun = lines.pop() ?? "";
    for (const line of lines) {
      const plain = stripVTControlCharacters(line).replaceAll("\t", "  ").trimEnd();
      if (plain) show(printable(maskSecrets(plain)));
    }
  };
  return { write, end: () => write("\n") };
}
