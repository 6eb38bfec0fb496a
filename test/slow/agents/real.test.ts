import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { beforeAll, expect, it } from "vitest";
import { AGENTS } from "../../../src/agents/index.js";
import type { AgentName } from "../../../src/generated/types.js";
import { agentRepository, MODEL_KEY } from "../../support/agent-box.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { ENGINES } from "../../support/engines.js";
import { AGENTS_LACK, MODEL_URLS, startModel } from "../../support/model.js";
import type { Step } from "../../support/model-server.js";
import { describeUnless } from "../../support/needs.js";
import { type Network, networkLack, startNetwork } from "../../support/network.js";
import { TERMINAL_LACK } from "../../support/terminal.js";
import { discloses } from "../../support/work-runtimes.js";

const files = {
  "sum.sh": "echo $(($1 - $2))\n",
  "test.sh": '[ "$(sh sum.sh 2 3)" = 5 ] && echo passed || { echo wrong; exit 1; }\n',
};
const FIX = `sed -i 's/ - / + /' sum.sh && sh test.sh`;
const PEEK = String.raw`cat /proc/[0-9]*/environ 2>/dev/null | tr '\0' '\n' | grep '^[A-Z_]*_API_KEY=' | sort -u`;

/** Of so many answers of the mock. OpenAI's has no cost for writing to the cache. */
const usageOf = (agent: AgentName, answers: number) => ({
  inputTokens: 100 * answers,
  cacheCreationInputTokens: agent === "codex" ? 0 : 20 * answers,
  cacheReadInputTokens: 300 * answers,
  outputTokens: 7 * answers,
});

const NAMES = ["claude-code", "codex"] as const;
const DOCKER_LACK = ENGINES[0].lack;

describeUnless(AGENTS_LACK ?? networkLack(), "the real coding agents", () => {
  let network: Network;
  let model: Awaited<ReturnType<typeof startModel>>;
  beforeAll(async () => {
    network = await startNetwork();
    model = await startModel(network);
    return () => model.stop().then(network.stop);
  });

  /** A prompt of its own, which the mock answers with these steps. */
  function promptFor(words: string, ...steps: Step[]): string {
    const prompt = `${words} ${randomUUID().slice(0, 8)}`;
    model.answer({ [prompt]: steps });
    return prompt;
  }

  async function fixAndGoOn(agent: AgentName, runtime: string) {
    const { key, tool } = AGENTS[agent].preset;
    const repo = agentRepository(network, agent, { runtime, files });
    const prompt = promptFor(
      `--fix the "failing" test; $(touch shell-read-it)`,
      { say: "I will run it.", run: "sh test.sh" },
      { run: PEEK },
      { run: FIX },
      { say: "The sum is mended." },
    );
    network.reset();
    const first = await repo.run("--name", "first", `--prompt=${prompt}`);
    expect([first.code, first.stdout], first.stderr).toEqual([
      0,
      "I will run it.\nThe sum is mended.\n",
    ]);
    expect(first.stderr).toContain(FIX);
    expect(first.stderr).not.toContain("refused");

    const asked = model.asked(prompt);
    const sent = asked.map(({ headers }) => headers[key.header ?? "authorization"]);
    expect(sent).toEqual(Array(4).fill(key.header ? MODEL_KEY : `Bearer ${MODEL_KEY}`));
    expect(asked.filter(({ body }) => body.includes(MODEL_KEY))).toEqual([]);
    const looked = network.log().filter((line) => line.startsWith("dns "));
    expect(looked.filter((line) => !line.startsWith("dns allowed.test "))).toEqual([]);

    const run = await repo.named("first");
    expect(run.usage).toEqual(usageOf(agent, 4));
    expect(run.connections).toMatchObject([{ host: "allowed.test", port: 8443, allowed: true }]);
    const name = tool === "claude" ? "Bash" : "shell";
    const placeholder = `${key.name}=sandpact-placeholder-${key.name}`;
    const events = await repo.eventsOf(run.id);
    expect(events.filter(({ stream }) => !stream)).toMatchObject([
      { type: "prompt", text: prompt },
      { type: "message", text: "I will run it." },
      { type: "tool", name, input: "sh test.sh" },
      { type: "output", text: expect.stringContaining("wrong"), failed: true },
      { type: "tool", name, input: PEEK },
      { type: "output", text: expect.stringMatching(`^${placeholder}\n?$`) },
      { type: "tool", name, input: FIX },
      { type: "output", text: expect.stringContaining("passed") },
      { type: "message", text: "The sum is mended." },
    ]);
    const kept = repo.filesOf(run.id);
    expect(Object.keys(kept).filter((path) => path.includes("/"))).toEqual([
      expect.stringMatching(/^conversation\/(?:projects|sessions)\/.*\.jsonl$/),
    ]);
    expect(discloses(JSON.stringify([kept, first.stderr]), MODEL_KEY)).toBe(false);

    const next = promptFor("Now add a note", { run: "sh test.sh >note.txt" }, { say: "Noted." });
    const second = await repo.run("--name", "second", "--continue", run.id, "--prompt", next);
    expect([second.code, second.stdout], second.stderr).toEqual([0, "Noted.\n"]);
    expect(model.asked(next)[0]?.body).toContain("The sum is mended.");
    const later = await repo.named("second");
    expect(later.usage).toEqual(usageOf(agent, 2));
    expect(repo.filesOf(run.id)).toEqual(kept);

    const applied = await repo.sandpact(["review", "apply", later.id]);
    expect(applied.code, applied.stderr).toBe(0);
    expect(repo.git("status", "--porcelain").match(/\S+$/gm)?.sort()).toEqual([
      "note.txt",
      "sum.sh",
    ]);
    expect(execFileSync("sh", ["test.sh"], { cwd: repo.root, encoding: "utf8" })).toBe("passed\n");
  }

  describeUnless(DOCKER_LACK, "on docker", () => {
    it.each(NAMES)(
      "%s fixes a test, and a second turn remembers it",
      (agent) => fixAndGoOn(agent, "docker"),
      180_000,
    );

    it("codex fails if its own sandbox does", async () => {
      const repo = agentRepository(network, "codex", { runtime: "docker" });
      const prompt = promptFor("Touch it", { run: "touch made" }, { say: "All is well." });
      const { code, stderr } = await repo.run(
        "--prompt",
        prompt,
        "--",
        "--sandbox",
        "workspace-write",
      );
      expect([code, stderr]).toEqual([1, expect.stringContaining("Codex failed: its own sandbox")]);
    }, 120_000);
  });

  describeUnless(BUBBLEWRAP_LACK, "on bubblewrap", () => {
    it.each(NAMES)(
      "%s fixes a test, and a second turn remembers it",
      (agent) => fixAndGoOn(agent, "bubblewrap"),
      180_000,
    );

    it("claude-code takes a subscription's token, and more arguments", async () => {
      const key = AGENTS["claude-code"].preset.subscription?.key;
      const repo = agentRepository(network, "claude-code", { key });
      const prompt = promptFor("Greet me", { say: "Hello." });
      const { code, stdout, stderr } = await repo.run(
        "--prompt",
        prompt,
        "--",
        "--model",
        "mock-9",
      );
      expect([code, stdout], stderr).toEqual([0, "Hello.\n"]);
      expect(stderr).not.toContain("refused");
      const [{ headers = {}, body = "" } = {}] = model.asked(prompt);
      expect([headers.authorization, headers["x-api-key"]]).toEqual([
        `Bearer ${MODEL_KEY}`,
        undefined,
      ]);
      expect(JSON.parse(body).model).toBe("mock-9");
    }, 120_000);

    it.each(NAMES)(
      "%s keeps its conversation after Ctrl-C",
      async (agent) => {
        const repo = agentRepository(network, agent);
        const prompt = promptFor(
          "Go slowly",
          { say: "Half is done.", run: "touch half" },
          { isSilent: true },
        );
        const { child, ended } = repo.start("--name", "cut", "--prompt", prompt);
        const isWaiting = () => model.asked(prompt).length === 2 || child.exitCode !== null;
        await expect.poll(isWaiting, { timeout: 90_000 }).toBe(true);
        // Each writes its transcript a moment after the event.
        await new Promise((resolve) => setTimeout(resolve, 1000));
        child.kill("SIGINT");
        expect((await ended).code).toBe(130);
        const { id, usage } = await repo.named("cut");
        expect(usage).toEqual(usageOf(agent, 1));
        const next = promptFor("Finish it", { run: "ls half" }, { say: "Finished." });
        const { code, stdout, stderr } = await repo.run("--continue", id, "--prompt", next);
        expect([code, stdout], stderr).toEqual([0, "Finished.\n"]);
        expect(model.asked(next)[0]?.body).toContain("Half is done.");
      },
      180_000,
    );

    it.each(NAMES)(
      "%s fails on a refused key, an error and a model that it may not reach",
      async (agent) => {
        const url = MODEL_URLS[agent].replace("allowed", "denied");
        const [repo, astray] = [
          agentRepository(network, agent),
          agentRepository(network, agent, { url }),
        ];
        const outcomes = await Promise.all([
          repo.run("--prompt", promptFor("Use the key", { status: 401 })),
          repo.run("--prompt", promptFor("Ask amiss", { status: 400, say: "no such model" })),
          astray.run("--prompt", "Ask elsewhere"),
        ]);
        const failed = (why: string) => ({
          ...{ code: 1, stdout: "" },
          stderr: expect.stringMatching(`sandpact: ${AGENTS[agent].preset.title} failed: ${why}`),
        });
        expect(outcomes).toMatchObject([
          failed(".*401"),
          failed(".*no such model"),
          failed("[^]*refused denied.test"),
        ]);
      },
      180_000,
    );
  });

  describeUnless(BUBBLEWRAP_LACK ?? TERMINAL_LACK, "on a terminal", () => {
    it.each(NAMES)(
      "%s asks nothing first, and its transcript fills the log",
      async (agent) => {
        const repo = agentRepository(network, agent);
        const prompt = promptFor("-Make it", { run: "echo made >made" }, { say: "Accomplished" });
        const terminal = repo.onTerminal("--name", "seen", `--prompt=${prompt}`);
        await terminal.sees("Accomplished");
        // Enter is a line break when it comes with the keys before it.
        terminal.type("/exit");
        const enter = setInterval(terminal.type, 500, "\r");
        const { code } = await terminal.ended().finally(() => clearInterval(enter));
        expect([code, terminal.screen().includes("to allow it")]).toEqual([0, false]);
        const { id, usage } = await repo.named("seen");
        expect(terminal.screen()).toContain(`sandpact run box --tty --continue ${id}`);
        expect(usage).toEqual(usageOf(agent, 2));
        expect(await repo.eventsOf(id)).toMatchObject([
          { type: "prompt", text: prompt },
          { type: "tool", input: "echo made >made" },
          { type: "output" },
          { type: "message", text: "Accomplished" },
        ]);
      },
      120_000,
    );
  });
});
