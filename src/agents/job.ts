import { SandpactError } from "../finding/error.js";
import { listed } from "../finding/words.js";
import type { ResolvedTemplate } from "../resolved-template.js";
import { requireCommand } from "../sandbox/command.js";
import type { RunOptions } from "../work.js";
import type { Earlier } from "../workspace/earlier.js";
import { commandJob, type Job } from "../workspace/job.js";
import { saveConversation, savedConversation } from "./conversation.js";
import { AGENTS } from "./index.js";
import { requirePrompt } from "./prompt.js";
import { turnJob } from "./turn.js";

interface Request extends Pick<RunOptions, "prompt" | "terminal"> {
  readonly argv: readonly string[];
  readonly earlier?: Earlier;
}

const SHELL = ["/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"];

/** A prompt, or a terminal with no command, starts the template's agent. */
export function jobFor(
  template: ResolvedTemplate,
  { argv, prompt, terminal, earlier }: Request,
): Job {
  const { id, agent } = template;
  const [program = ""] = argv;
  const isSentence = argv.length === 1 && /^[^\s/]+ /.test(program);
  if (agent && prompt === undefined && (isSentence || (!program && !terminal)))
    throw new SandpactError(
      "usage",
      'give the agent its task with --prompt "TEXT", talk to it with --tty, or put a command after --',
    );
  if (prompt === undefined && (program || !agent)) {
    if (!terminal) requireCommand(argv);
    return carrying(
      program ? commandJob(argv) : { ...commandJob(SHELL), command: ["sh"] },
      earlier,
    );
  }
  if (!agent) {
    const names = listed(Object.keys(AGENTS), "or");
    throw new SandpactError(
      "usage",
      `${id} names no agent to give the prompt to; set its \`agent\`, or write a template with all that one needs by \`sandpact new ID --agent NAME\`, where NAME is ${names}`,
    );
  }
  if (prompt !== undefined) requirePrompt(prompt, terminal !== undefined);
  const job = turnJob(agent, template, argv, earlier);
  requireCommand(job.command);
  return job;
}

/** A command between two turns, such as the tests, does not end the conversation. */
function carrying(job: Job, earlier?: Earlier): Job {
  if (!earlier?.record.session) return job;
  const { agent, session } = earlier.record;
  const conversation = savedConversation(earlier.folder);
  return {
    ...job,
    async collect(scene) {
      await scene.journal.attempt(() => saveConversation(scene, conversation));
      return { agent, session };
    },
  };
}
