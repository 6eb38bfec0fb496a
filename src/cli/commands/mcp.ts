import { resolve } from "node:path";
import { Command, Option } from "clipanion";
import { SandpactError } from "../../finding/error.js";
import { type Context, EXIT } from "../context.js";
import { fail } from "../report-command.js";

export class McpCommand extends Command<Context> {
  static override paths = [["mcp"]];
  static override usage = Command.Usage({
    description: "Serve the read-only commands to a coding agent over MCP",
    details: `
      It speaks over stdio. It creates no sandbox, and reads no file outside the folder that it
      serves.
    `,
    examples: [
      ["Serve this folder", "$0 mcp"],
      ["Serve another folder", "$0 mcp --root ~/src/infra"],
    ],
  });

  root = Option.String("--root", ".", {
    description: "Serve this folder instead of the working directory",
  });
  config = Option.String("--config", {
    description: "Use this file instead of the project's sandpact.yaml",
  });

  async execute(): Promise<number> {
    const { cwd } = this.context;
    try {
      // An unset variable must not come to mean the working directory.
      if (this.root === "")
        throw new SandpactError(
          "usage",
          "--root is empty; give it the folder that holds sandpact.yaml",
        );
      const { serve } = await import("../../mcp/server.js");
      const config = this.config === undefined ? undefined : resolve(cwd, this.config);
      await serve(resolve(cwd, this.root), config, this.context);
      return EXIT.passed;
    } catch (error) {
      return fail(error, this.context);
    }
  }
}
