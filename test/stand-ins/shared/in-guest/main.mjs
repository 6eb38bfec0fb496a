// The agent inside the guest. It runs commands for ../guest.ts, which it hears over Node's IPC.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { startNetwork } from "./network.mjs";
import { startResolver } from "./resolver.mjs";

const AS_USER = ["/usr/bin/unshare", "--map-user=1000", "--map-group=1000"];
const WITH_INPUT = 'if [ -p "$0" ]; then exec "$@" <"$0"; else exec "$@" </dev/null; fi';
const running = new Map();
const decisions = [];

function start({ argv, env, user, hasStdin }, tell) {
  const home = user === "root" ? "/root" : "/home/user";
  const [program, ...args] = user === "root" ? argv : [...AS_USER, ...argv];
  const child = spawn(program, args, {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, USER: user, LOGNAME: user, ...env },
    stdio: [hasStdin ? "pipe" : "ignore", "pipe", "pipe"],
  });
  running.set(child.pid, child);
  tell({ type: "start", pid: child.pid });
  child.stdin?.on("error", () => {});
  for (const type of ["stdout", "stderr"]) child[type].on("data", (bytes) => tell({ type, bytes }));
  child.on("close", (code, signal) => {
    running.delete(child.pid);
    tell({ type: "end", code, signal });
  });
}

function actOn(child, { action, bytes }, tell) {
  const done = (error) => tell(error ? "broken-pipe" : "done");
  if (!child) tell("no-process");
  else if (action === "write") child.stdin.write(bytes, done);
  else {
    if (action === "close") child.stdin.end();
    else child.kill("SIGKILL");
    done();
  }
}

process.on("message", (request) => {
  const tell = (event) => process.send({ id: request.id, event });
  if (request.action === "decide") decisions[request.id](request.isAdmitted);
  else if (request.action === "start") start(request, tell);
  else actOn(running.get(request.pid), request, tell);
});

/** The other half of sudo.mjs. */
function runAsRoot(socket) {
  socket
    .on("error", () => {})
    .once("data", (line) => {
      execFile("sh", ["-c", WITH_INPUT, ...JSON.parse(line)], (error, stdout, stderr) =>
        socket.end(JSON.stringify({ code: error ? Number(error.code) || 1 : 0, stdout, stderr })),
      );
    });
}

const { hosts, resolver, hasSudo } = JSON.parse(process.argv[2]);
const admits = (attempt) =>
  new Promise((resolve) => process.send({ id: decisions.push(resolve) - 1, attempt }));
await startNetwork(admits);
if (resolver) await startResolver(resolver, hosts, admits);
if (hasSudo) await once(createServer(runAsRoot).listen("/run/sudo"), "listening");
process.send("ready");
