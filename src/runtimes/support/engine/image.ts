import { posix } from "node:path";
import { SandpactError } from "../../../finding/error.js";
import { quote } from "../../../finding/words.js";
import type { Cli } from "./cli.js";

const PULL_WITHIN_MS = 30 * 60_000;

/**
 * Makes sure that the engine has the image, and gives the volumes that it declares. The pull is a
 * step of its own because it can be abandoned, which a create cannot.
 */
export async function obtainImage(cli: Cli, image: string, signal: AbortSignal): Promise<string[]> {
  const found = await inspectImage(cli, image);
  if (found) return volumesOf(found);
  if (image.startsWith("localhost/")) {
    throw new SandpactError(
      "provider",
      `${cli.name} has no image ${quote(image)}; build or import it, since a localhost/ image is never pulled`,
    );
  }
  await cli.call(["pull", "--quiet", image], { signal, timeoutMs: PULL_WITHIN_MS });
  return volumesOf(await cli.call(["image", "inspect", image]));
}

/** Undefined if the engine does not have it. */
export async function inspectImage(cli: Cli, image: string): Promise<string | undefined> {
  const inspect = ["image", "inspect", image];
  const { exitCode, stdout, stderr } = await cli.attempt(inspect);
  if (exitCode === 0) return stdout;
  if (/no such image|image not known/i.test(stderr)) return undefined;
  throw cli.failure(inspect, stderr);
}

function volumesOf(inspection: string): string[] {
  const [image]: { Config?: { Volumes?: object | null } }[] = JSON.parse(inspection);
  const paths = Object.keys(image?.Config?.Volumes ?? {}).map((path) => posix.resolve("/", path));
  return [...new Set(paths)];
}
