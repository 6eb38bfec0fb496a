import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type AgentProvider, run } from "@ai-hero/sandcastle";
import { expect, it, onTestFinished, vi } from "vitest";
import { type SandcastleOptions, sandpact } from "../../src/sandcastle.js";
import { bootRoot, localTemplate } from "../support/booting.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { CHECKOUT, execute } from "../support/cli.js";
import { gateFile } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { PullRequest } from "../support/pull-request.js";

vi.setConfig({ testTimeout: 120_000 });

const TEMPLATE = localTemplate("agent", { trustEnvelope: { secretSlots: ["DECLARED"] } });
const GATE = gateFile("agent", ["secret:DECLARED"], { header: { runtime: "bubblewrap" } });

const SCRIPT = `set -e
echo "$(cat) [$DECLARED] [$UNDECLARED] [$OF_AGENT] [$OF_HOST]" >>log.txt
git add log.txt
git commit -qm "Iteration $(wc -l <log.txt)"
if [ "$(wc -l <log.txt)" = 2 ]; then echo '<promise>COMPLETE</promise>'; fi
`;

const agent: AgentProvider = {
  name: "script",
  env: { OF_AGENT: "fake-agent" },
  captureSessions: false,
  buildPrintCommand: ({ prompt }) => ({ command: "sh agent.sh", stdin: prompt }),
  parseStreamLine: (text) => [{ type: "text", text }],
};

/** Gives this process a temporary folder and a state folder of the test's own. */
function ownFolders() {
  const { env, tmp } = bootRoot();
  for (const name of ["TMPDIR", "XDG_STATE_HOME"]) vi.stubEnv(name, env[name]);
  onTestFinished(() => void vi.unstubAllEnvs());
  return tmp;
}

async function handleOf(options: SandcastleOptions = {}) {
  const { root } = bootRoot({ ...TEMPLATE, ...GATE });
  ownFolders();
  const provider = sandpact("agent", { cwd: root, ...options });
  const handle = await provider.create({ env: { DECLARED: "fake" } });
  onTestFinished(() => handle.close());
  return handle;
}

it("is an export of the built package", async () => {
  const code = 'import { sandpact } from "sandpact/sandcastle"; console.log(sandpact("t").tag)';
  const args = ["--input-type=module", "-e", code];
  expect((await execute(process.execPath, args, { cwd: CHECKOUT })).stdout).toBe("isolated\n");
});

it.each([
  ["an ungated template", TEMPLATE, "agent"],
  ["a slot with no value", { ...TEMPLATE, ...GATE }, "no value for DECLARED"],
])("refuses %s", async (_, files, named) => {
  const creating = sandpact("agent", { cwd: bootRoot(files).root }).create({ env: {} });
  await expect(creating).rejects.toMatchObject({
    code: "refused",
    message: expect.stringContaining(named),
  });
});

describeUnless(BUBBLEWRAP_LACK, "on bubblewrap", () => {
  it("runs two iterations of real Sandcastle, with only the declared variables", async () => {
    const repo = new PullRequest(TEMPLATE, GATE, {
      "agent.sh": SCRIPT,
      ".gitignore": ".sandcastle/\n",
      ".sandcastle/prompt.md": "Do {{TASK}}.",
      ".sandcastle/.env": "DECLARED=fake-declared\nUNDECLARED=fake-other\nOF_HOST=\n",
    });
    repo.git("config", "user.name", "test");
    repo.git("config", "user.email", "test@sandpact.test");
    const tmp = ownFolders();
    vi.stubEnv("OF_HOST", "fake-host");

    const { iterations, commits, completionSignal } = await run({
      agent,
      sandbox: sandpact("agent", { cwd: repo.root }),
      cwd: repo.root,
      promptFile: join(repo.root, ".sandcastle/prompt.md"),
      promptArgs: { TASK: "it" },
      maxIterations: 3,
    });
    expect([iterations.length, commits.length]).toEqual([2, 2]);
    expect(completionSignal).toContain("COMPLETE");
    expect(repo.git("log", "-2", "--format=%s")).toBe("Iteration 2\nIteration 1\n");
    expect(repo.git("show", "HEAD:log.txt")).toBe("Do it. [fake-declared] [] [] []\n".repeat(2));
    expect(readdirSync(tmp, { recursive: true }).filter((name) => name.includes("home"))).toEqual(
      [],
    );
  });

  it("keeps streams and the exit code apart, and refuses sudo and a closed sandbox", async () => {
    const handle = await handleOf();
    expect(await handle.exec("pwd; echo oops >&2; exit 4")).toEqual({
      stdout: `${handle.worktreePath}\n`,
      stderr: "oops\n",
      exitCode: 4,
    });
    await expect(handle.exec("id", { sudo: true })).rejects.toThrow("sudo is not available");
    await expect(handle.exec("yes")).rejects.toThrow("printed over");
    await handle.close();
    await expect(handle.exec("true")).rejects.toThrow("is closed");
  });

  it("ends a command with the sandbox's lifetime, and says so", async () => {
    const handle = await handleOf({ set: { "compute.timeoutSeconds": 10 } });
    await expect(handle.exec("sleep 600")).rejects.toThrow("reached its timeoutSeconds");
  });
});
