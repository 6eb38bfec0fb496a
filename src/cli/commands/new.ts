import { Command, Option } from "clipanion";
import type { Options } from "../../options.js";
import { SetupCommand } from "../setup-command.js";

export class NewCommand extends SetupCommand {
  static override paths = [["new"]];
  static override usage = Command.Usage({
    description: "write a new template: closed, or for a coding agent",
    examples: [
      ["Write one for Claude Code", "$0 new fixer --agent claude-code"],
      ["Write one for E2B", "$0 new pr-agent --runtime e2b"],
      ["Copy one, without its approvals", "$0 new issue-agent --from e2b-github"],
    ],
  });

  id = Option.String({ name: "ID" });
  runtime = Option.String("--runtime", {
    description: "Its runtime; by default, one that works here",
  });
  from = Option.String("--from", { description: "The template to copy" });
  fromRuns = Option.Array("--from-run", {
    description: "Grant only what this run used; may be repeated",
  });
  agent = Option.String("--agent", { description: "The agent to run: claude-code or codex" });
  subscription = Option.Boolean("--subscription", {
    description: "Give Claude Code a subscription's token, and no API key",
  });
  modelUrl = Option.String("--model-url", {
    description: "The https address of the agent's gateway",
  });

  protected async report(options: Options) {
    const { newTemplate } = await import("../../operations/setup/new.js");
    const { id, runtime, from, fromRuns, agent, subscription, modelUrl } = this;
    return newTemplate(id, {
      ...options,
      runtime,
      from,
      fromRuns,
      agent,
      subscription,
      modelUrl,
      machine: { env: this.context.env },
    });
  }
}
