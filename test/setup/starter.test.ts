import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import type { SetupReport } from "../../src/generated/types.js";
import { wrapped } from "../support/booting.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { sandpact } from "../support/cli.js";
import { ENGINES } from "../support/engines.js";
import { type Files, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";

async function started(args: readonly string[], env: NodeJS.ProcessEnv, files: Files = {}) {
  const root = folderWith(files);
  const { code, stdout } = await sandpact(root, [...args, "--json"], env);
  const { template, notes }: SetupReport = JSON.parse(stdout);
  const { runtime } = parse(
    readFileSync(join(root, `templates/${template}/template.yaml`), "utf8"),
  );
  expect([code, (await sandpact(root, ["validate"])).code]).toEqual([0, 0]);
  return { runtime, notes: notes.join("\n") };
}

const COMMANDS = [[["init"]], [["new", "mine"]]];
const withBrokenBwrap = () => ({ ...process.env, ...wrapped("bwrap", "exit 1") });

test.each(COMMANDS)("%s says what to install where no runtime works", async (args) => {
  const { runtime, notes } = await started(args, { PATH: folderWith() });
  expect(runtime).toBe("bubblewrap");
  expect(notes).toMatch(/no local one can boot.* docker: .*install.* podman: .*install/i);
});

test("a runtime that is named is taken, whether it works here or not", async () => {
  const outcome = await started(["init", "--runtime", "podman"], { PATH: folderWith() });
  expect(outcome).toEqual({ runtime: "podman", notes: "" });
});

test("no advice names a runtime that the policy refuses", async () => {
  const files = { "sandpact.yaml": "policy: { runtimes: [podman, e2b] }" };
  const { runtime, notes } = await started(["init"], { PATH: folderWith() }, files);
  expect(runtime).toBe("podman");
  expect(notes).not.toMatch(/bubblewrap|docker:/);
});

describeUnless(BUBBLEWRAP_LACK, "with bubblewrap", () => {
  test("init starts from it, and has nothing to explain", async () => {
    expect(await started(["init"], process.env)).toEqual({ runtime: "bubblewrap", notes: "" });
  });
});

describeUnless(ENGINES.find(({ lack }) => lack)?.lack, "with only an engine", () => {
  test.each(COMMANDS)("%s starts from Docker, and says why", async (args) => {
    const { runtime, notes } = await started(args, withBrokenBwrap());
    expect(runtime).toBe("docker");
    expect(notes).toMatch(
      /^The runtime is docker, since bubblewrap cannot boot here\. bubblewrap: /,
    );
  });

  test("init starts from Podman where Docker's daemon is down too", async () => {
    const env = { ...withBrokenBwrap(), DOCKER_HOST: "unix:///nonexistent/docker.sock" };
    expect(await started(["init"], env)).toMatchObject({ runtime: "podman" });
  });
});
