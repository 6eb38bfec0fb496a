// library-user.mjs open|sandcastle [CANARY]: a user's program, which works in the template `box` and
// prints what it saw. It is a process of its own, since a stand-in's sandbox needs a private network.
import { open } from "sandpact";
import { sandpact } from "sandpact/sandcastle";

const [use, canary] = process.argv.slice(2);

async function useOpen() {
  const sandbox = await open("box", { canary });
  const sh = (line, options) => sandbox.exec(["sh", "-c", line], options);
  await sandbox.copyIn("in", "/tmp/in");
  const streams = await sh('cat bytes - >/tmp/out; echo "$TOKEN $MODE"; echo e >&2; exit 3', {
    cwd: "/tmp/in",
    env: { MODE: "a b" },
    stdin: process.stdin,
  });
  await sandbox.copyOut("/tmp/out", "out");

  const background = await sh("sleep 200 & echo $! >/tmp/spared; echo done");
  const stop = new AbortController();
  const killed = await sh("sleep 200 & echo $! >/tmp/doomed; echo ready; wait", {
    signal: stop.signal,
    onStdout: () => stop.abort(),
  });
  const left = await sh(`for name in spared doomed; do
    ! grep -qs '^State:.[RS]' "/proc/$(cat /tmp/$name)/status" || echo $name; done`);

  await sandbox.close();
  const closed = await sh("true").catch(({ message }) => message);
  return { streams, background, killed, left: left.stdout, closed };
}

async function useSandcastle() {
  const { createSandbox } = await import("@ai-hero/sandcastle");
  const agent = {
    name: "script",
    env: {},
    captureSessions: false,
    buildPrintCommand: ({ prompt }) => ({ command: "sh agent.sh", stdin: prompt }),
    parseStreamLine: (text) => [{ type: "text", text }],
  };
  const sandbox = await createSandbox({ branch: "agent", sandbox: sandpact("box", { canary }) });
  const { commits } = await sandbox.run({ agent, prompt: process.env.PROMPT });
  await sandbox.close();
  return { commits: commits.length, sandboxId: sandbox.sandboxId };
}

console.log(JSON.stringify(await (use === "open" ? useOpen() : useSandcastle())));
