#!/usr/bin/env node
// The command for hooks and for Windows, where npm's shim cannot start the first line of
// sandpact.js. Node gets the arguments first here, and takes an `--env-file` before `--` as its
// own. That cannot be undone, so the option never works, and nobody comes to rely on it.
const args = process.argv.slice(2);
const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;

if (own.some((arg) => arg.startsWith("--env-file"))) {
  console.error(
    "sandpact: sandpact-node does not take --env-file, because Node reads that file first and obeys any NODE_OPTIONS in it. Use --secrets-file instead.",
  );
  // `run` leaves the lower codes to its command.
  process.exitCode = args[0] === "run" ? 125 : 2;
} else {
  require("./start.js");
}
