import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { parseTarget, type Target } from "../../src/envelope/target.js";
import type { BootReport } from "../../src/generated/types.js";
import type { StandInServer } from "../stand-ins/shared/server.js";
import { BIN, execute } from "./cli.js";
import type { Subject } from "./contract.js";
import { type Files, folderWith } from "./files.js";
import { type Network, startNetwork } from "./network.js";

type Cloud = Pick<StandInServer<"exec">, "url" | "bridge" | "calls" | "inject"> & {
  readonly env: NodeJS.ProcessEnv;
};

export const targets = (...entries: string[]) => entries.map((each) => parseTarget(each) as Target);

/** Gives a function that starts a stand-in, and adds the subject that reaches it. */
export function cloudStarter<Behaviour, Started extends Pick<Cloud, "env">>(
  runtime: Subject["runtime"],
  driver: Subject["driver"],
  start: (behaviour?: Behaviour) => Promise<Started>,
) {
  return async (behaviour?: Behaviour) => {
    const cloud = await start(behaviour);
    return { ...cloud, subject: { runtime, driver, machine: { env: cloud.env } } };
  };
}

/** Boots in a private network, where the controls reach the canary. Call it inside a `describe`. */
export function cloudBooter() {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork();
  });
  afterAll(() => network.stop());

  const CANARY = ["--canary", "https://canary.test"];
  function sandpact(cloud: Cloud, args: readonly string[], files?: Files) {
    const cwd = folderWith(files);
    const env = { ...cloud.env, PATH: process.env.PATH, XDG_STATE_HOME: cwd };
    const closed = ["sh", "-c", 'exec "$@" </dev/null', "sh"];
    return network.run([...closed, ...cloud.bridge, process.execPath, BIN, ...args], { cwd, env });
  }
  const run = (cloud: Cloud, id: string, files: Files, line: string) =>
    sandpact(cloud, ["run", id, ...CANARY, "--no-workspace", "--shell", "--", line], files);

  async function boot(cloud: Cloud, id: string, files?: Files) {
    const { code, stdout, stderr } = await sandpact(
      cloud,
      ["boot", id, ...CANARY, "--json"],
      files,
    );
    expect(stderr).toBe("");
    const [result] = (JSON.parse(stdout) as BootReport).results;
    expect(result?.destroyed).toBe(true);
    const checks = result?.checks ?? [];
    const verdicts = Object.fromEntries(checks.map(({ check, verdict }) => [check, verdict]));
    return { code, checks, verdicts };
  }
  return Object.assign(boot, { run });
}

/** Kills a boot once its sandbox exists. The result runs `reap` as that user would. */
export async function abandonBoot(cloud: Cloud, id: string, runtime: string) {
  cloud.inject("exec", { answer: "silence" });
  const cwd = folderWith();
  const options = { cwd, env: { ...cloud.env, XDG_STATE_HOME: cwd } };
  const boot = [BIN, "boot", id, "--canary", cloud.url];
  const child = spawn(process.execPath, boot, { ...options, stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  await vi.waitUntil(() => cloud.calls("exec").length > 0, 30_000);
  child.kill("SIGKILL");
  await once(child, "exit");
  return () => execute(process.execPath, [BIN, "reap", runtime, "--yes"], options);
}
