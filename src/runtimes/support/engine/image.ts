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
  const inspect = ["image", "inspect", image];
  const found = await cli.attempt(inspect);
  if (found.exitCode === 0) return volumesOf(found.stdout);
  if (!/no such image|image not known/i.test(found.stderr))
    throw cli.failure(inspect, found.stderr);
  if (image.startsWith("localhost/")) {
    throw new SandpactError(
      "provider",
      `${cli.name} has no image ${quote(image)}; build or import it, since a localhost/ image is never pulled`,
    );
  }
  await cli.call(["pull", "--quiet", image], { signal, timeoutMs: PULL_WITHIN_MS });
  return volumesOf(await cli.call(inspect));
}

function volumesOf(inspection: string): string[] {
  const [image]: { Config?: { Volumes?: object | null } }[] = JSON.parse(inspection);
  const paths = Object.keys(image?.Config?.Volumes ?? {}).map((path) => posix.resolve("/", path));
  return [...new Set(paths)];
}
