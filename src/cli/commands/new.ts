import { Command, Option } from "clipanion";
import type { Options } from "../../options.js";
import { SetupCommand } from "../setup-command.js";

export class NewCommand extends SetupCommand {
  static override paths = [["new"]];
  static override usage = Command.Usage({
    description: "Create a template: a file that declares what a sandbox may do",
    details: `
      By default the sandbox gets no network, mounts or secrets. If the template grants anything,
      you also get a draft gate: the approval file that a reviewer completes.

      Without \`--runtime\`, it uses the first of bubblewrap, Docker and Podman that works on this
      machine and that your policy allows.
    `,
    examples: [
      ["Write one for Claude Code", "$0 new fixer --agent claude-code"],
      ["Write one for E2B", "$0 new pr-agent --runtime e2b"],
      ["Copy one, without its approvals", "$0 new issue-agent --from e2b-github"],
    ],
  });

  id = Option.String({ name: "ID" });
  runtime = Option.String("--runtime", {
    description: "Use this runtime, such as bubblewrap, docker or e2b",
  });
  from = Option.String("--from", { description: "Copy this template, without its approvals" });
  fromRuns = Option.Array("--from-run", {
    description: "Grant only what this saved run used (repeatable)",
  });
  agent = Option.String("--agent", {
    description: "Set it up for a coding agent: claude-code or codex",
  });
  subscription = Option.Boolean("--subscription", {
    description: "Use a Claude subscription token instead of an API key",
  });
  modelUrl = Option.String("--model-url", {
    description: "Send the agent's model requests to this https gateway",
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
