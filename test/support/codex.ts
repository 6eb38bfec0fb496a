import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { GIT } from "./agent-reading.js";
import { type Files, writeFiles } from "./files.js";
import { AGENTS_BIN } from "./model.js";
import type { Network } from "./network.js";

export function scratchIn(parent: string): string {
  const folder = realpathSync(mkdtempSync(join(parent, "sandpact-codex-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The real Codex in a trusted repository with these files. No test here starts a model's turn. */
export function codexWith(network: Network, files: Files, project = ".") {
  // Not under /tmp, all of which its sandbox may write.
  const top = scratchIn("/var/tmp");
  const [root, home] = [join(top, "repo"), join(top, "home")];
  const cwd = join(root, project);
  writeFiles(root, { ...GIT, ...files });
  writeFiles(home, {
    ".codex/config.toml": `model_provider = "mock"
      model_providers.mock = { name = "mock", base_url = "http://canary.test/v1", env_key = "DUMMY_KEY" }
      projects."${root}".trust_level = "trusted"`,
  });
  const env = [
    `HOME=${home}`,
    `PATH=${dirname(process.execPath)}:/usr/bin:/bin`,
    "DUMMY_KEY=dummy",
  ];
  // A folder that was entered before the namespace has no path in it, and Codex needs one.
  const codex = ["env", "-i", "-C", cwd, ...env, join(AGENTS_BIN, "codex")];
  return {
    root,
    home,
    cwd,
    run: (...args: string[]) => network.run([...codex, ...args]),
    /** One call to the app server. With no result, `said` has the reason. */
    async call<Result>(method: string, params: object, ...flags: string[]) {
      const [program = "", ...args] = [...network.onNear(cwd), ...codex, "app-server", ...flags];
      const child = spawn(program, args);
      const [closed, stderr] = [once(child, "close"), text(child.stderr)];
      const send = (message: object) => child.stdin.write(`${JSON.stringify(message)}\n`);
      child.stdin.on("error", () => {});
      send({ id: 0, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
      let answer: { id?: number; result?: Result; error?: { message: string } } = {};
      for await (const line of createInterface(child.stdout)) {
        const message: typeof answer = JSON.parse(line);
        if (message.id === 0) send({ id: 1, method, params });
        if (message.id !== 1) continue;
        answer = message;
        child.stdin.end();
      }
      await closed;
      return { result: answer.result, said: `${answer.error?.message ?? ""}${await stderr}` };
    },
  };
}
