import { basename } from "node:path";
import { messageOf } from "../finding/error.js";
import type { AgentName } from "../generated/types.js";
import type { ResolvedTemplate } from "../resolved-template.js";
import { ConnectionLost } from "../runtimes/driver.js";
import type { RunEvent } from "../work.js";
import type { Earlier } from "../workspace/earlier.js";
import type { Job, Scene } from "../workspace/job.js";
import {
  AgentHome,
  type Conversation,
  saveConversation,
  savedConversation,
} from "./conversation.js";
import { runHeadless, type Told } from "./headless.js";
import { AGENTS } from "./index.js";
import { addedTo, isSession } from "./transcript.js";

/** One turn of the template's agent, which goes on from the earlier run's conversation if it can. */
export function turnJob(
  name: AgentName,
  template: ResolvedTemplate,
  args: readonly string[],
  earlier?: Earlier,
): Job {
  const agent = AGENTS[name];
  const { resumed, obstacle } = earlier ? resumable(earlier, name) : {};
  const before: Conversation = resumed?.conversation ?? new Map();
  const told: Told = {};
  let home: AgentHome | undefined;

  /** The earlier turns are worth keeping, though this one cannot be. */
  const conversationIn = ({ journal }: Scene) =>
    home?.conversation().catch((error) => {
      if (error instanceof ConnectionLost) throw error;
      journal.note(`${messageOf(error)}; a run that continues this one will not remember its turn`);
    });

  return {
    command: [agent.preset.tool, ...args],

    async perform(scene) {
      const { workspace, journal, options } = scene;
      const { terminal, prompt } = options;
      if (obstacle) journal.note(`${obstacle}, so ${agent.preset.title} starts a new one`);
      const turn = { template, workspace, args, session: resumed?.session };
      const launch = terminal && agent.interactive(turn, prompt);
      const own = new AgentHome(agent, scene);
      await own.furnish(resumed, launch?.answers);
      home = own;
      if (!launch) return runHeadless(agent, turn, scene, told);
      return scene.exec({ argv: launch.argv, env: launch.env, terminal }, options);
    },

    async collect(scene) {
      const now = new Map([...before, ...((await conversationIn(scene)) ?? [])]);
      const { sessions, events, usage = told.usage } = addedTo(before, now, agent);
      await scene.journal.attempt(() => saveConversation(scene, now));
      const session = sessions.includes(told.session) ? told.session : sessions.at(-1);
      if (scene.options.terminal) {
        logTranscript(scene, events);
        if (session) noteNextTurn(scene, template);
      }
      return { agent: name, session: session && scene.journal.secrets.mask(session), usage };
    },
  };
}

/** The prompt that it was started with is in the log already. */
function logTranscript({ account, options }: Scene, events: readonly RunEvent[]): void {
  const logged = options.prompt && events.find(({ type }) => type === "prompt");
  for (const event of events) if (event !== logged) account.add(event);
}

/** The agent has just named a command of its own, which does not work on this machine. */
function noteNextTurn({ folder, journal }: Scene, { id }: ResolvedTemplate): void {
  if (folder)
    journal.note(`to go on, run \`sandpact run ${id} --tty --continue ${basename(folder)}\``);
}

function resumable({ record, folder }: Earlier, name: AgentName) {
  const { id, agent, session } = record;
  if (agent !== undefined && agent !== name)
    return { obstacle: `run ${id} has the conversation of another agent` };
  const conversation = savedConversation(folder);
  if (!isSession(session) || conversation.size === 0)
    return { obstacle: `run ${id} has no conversation` };
  return { resumed: { folder, conversation, session } };
}
