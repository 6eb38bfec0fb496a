import { Command } from "clipanion";
import type { CacheReport } from "../../generated/types.js";
import { cacheText } from "../../report/cache.js";
import { ReportCommand } from "../report-command.js";

class ListCacheCommand extends ReportCommand<CacheReport> {
  static override paths = [["cache"]];
  static override usage = Command.Usage({
    description: "List the dependencies that runs have cached on this machine",
    examples: [
      ["List them, for every repository", "$0 cache"],
      ["Remove them", "$0 cache clear"],
    ],
  });

  protected readonly formats = { text: cacheText };
  protected readonly clears: boolean = false;

  protected async report() {
    const { cache } = await import("../../operations/cache.js");
    return cache({ env: this.context.env }, this.clears);
  }
}

class ClearCacheCommand extends ListCacheCommand {
  static override paths = [["cache", "clear"]];
  static override usage = Command.Usage({
    description: "Delete the cached dependencies of every repository",
    examples: [["Make the next runs install their dependencies again", "$0 cache clear"]],
  });

  protected override readonly clears = true;
}

export const CACHE_COMMANDS = [ListCacheCommand, ClearCacheCommand];
