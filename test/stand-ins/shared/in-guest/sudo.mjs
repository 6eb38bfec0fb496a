// Plays `sudo [-n] COMMAND...`, with input only from a pipe. No setuid works in the guest, so the agent runs it.
import { connect } from "node:net";
import { json } from "node:stream/consumers";

const agent = connect("/run/sudo");
const argv = process.argv.slice(process.argv[2] === "-n" ? 3 : 2);
agent.write(JSON.stringify([`/proc/${process.pid}/fd/0`, ...argv]));
const { code, stdout, stderr } = await json(agent);
process.stdout.write(stdout);
process.stderr.write(stderr);
process.exitCode = code;
