import { folderWith } from "./files.js";
import type { Network } from "./network.js";

export const MAKERS = `${process.env.SANDPACT_TEST_AGENTS}/node_modules/@anthropic-ai`;

/** The SDK reads the machine's managed settings whatever it is asked for, so they are covered. */
const COVER = '[ ! -d /etc/claude-code ] || mount -t tmpfs none /etc/claude-code; exec "$@"';

/**
 * Imports a module of the makers' as `theirs`, and gives the value of `expression` for each `input`.
 * It runs in the private network, with a scratch home and no other variable.
 */
export async function askMakers<Answer>(
  network: Network,
  module: string,
  expression: string,
  inputs: readonly unknown[],
): Promise<Answer[]> {
  const home = folderWith({
    "ask.mjs": `import * as theirs from ${JSON.stringify(`${MAKERS}/${module}`)};
      const answers = [];
      for (const input of ${JSON.stringify(inputs)}) answers.push(${expression});
      console.log(JSON.stringify(answers));`,
  });
  const { stdout, stderr } = await network.run([
    ...["unshare", "--mount", "sh", "-ec", COVER, "sh"],
    ...["env", "-i", "-C", home, `HOME=${home}`, process.execPath, "ask.mjs"],
  ]);
  if (!stdout) throw new Error(`${module} gave no answer: ${stderr}`);
  return JSON.parse(stdout);
}
