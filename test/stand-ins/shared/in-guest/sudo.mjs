// Plays `sudo [-n] COMMAND...`, with no input. No setuid works in the guest, so the agent runs it.
import { connect } from "node:net";
import { json } from "node:stream/consumers";

const agent = connect("/run/sudo");
agent.write(JSON.stringify(process.argv.slice(process.argv[2] === "-n" ? 3 : 2)));
const { code, stdout, stderr } = await json(agent);
process.stdout.write(stdout);
process.stderr.write(stderr);
process.exitCode = code;
