import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { replaceFile } from "../../src/host/write.js";
import type { Asked, Script } from "./model-server.js";
import type { Network } from "./network.js";

const PORT = 8443;
/** As an entry of an allowlist. */
export const MODEL_HOST = `allowed.test:${PORT}`;
export const MODEL_URLS = {
  "claude-code": `https://${MODEL_HOST}`,
  codex: `https://${MODEL_HOST}/v1`,
};

/** The folder with the programs `claude` and `codex`, which .ci/agents installs. */
export const AGENTS_BIN = join(process.env.SANDPACT_TEST_AGENTS ?? "", "node_modules/.bin");
export const AGENTS_LACK =
  process.env.SANDPACT_TEST_AGENTS && existsSync(AGENTS_BIN)
    ? undefined
    : "the coding agents are not installed; source .ci/agents";

/** Starts a mock model on the far host, with that host's certificate. */
export async function startModel(network: Network, first: Script = {}) {
  const folder = dirname(network.certificate);
  const script: Script = {};
  const answer = (more: Script) =>
    replaceFile(join(folder, "model-script.json"), JSON.stringify(Object.assign(script, more)));
  answer(first);
  writeFileSync(join(folder, "model.log"), "");
  const [program = "", ...enter] = network.onFar;
  const server = [process.execPath, await network.bundle("model-server.ts"), `${PORT}`];
  const child = spawn(program, [...enter, `--wd=${folder}`, ...server], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  await Promise.race([
    once(child.stdout, "data"),
    closed.then(() => Promise.reject(new Error("the mock model ended before it was ready"))),
  ]);
  return {
    /** Adds to the script. Tests that share a model keep apart by their prompts. */
    answer,
    /** The requests so far: all, or those for one prompt of the script. */
    asked: (prompt?: string) =>
      readFileSync(join(folder, "model.log"), "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line): Asked => JSON.parse(line))
        .filter((each) => prompt === undefined || each.prompt === prompt),
    stop: async () => void (child.stdin.end() && (await closed)),
  };
}
