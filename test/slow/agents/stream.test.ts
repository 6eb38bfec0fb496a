import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { savedRuns } from "../../support/agent-box.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { type Changes, writeFiles } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { box, runRepository } from "../../support/running.js";
import { discloses } from "../../support/work-runtimes.js";

/** What no real agent does on request. This one runs its prompt in a shell. */
const CLAUDE = `#!/bin/sh
PATH=/usr/bin:/bin; dir=$HOME/.claude/projects/p; mkdir -p "$dir"
say() { printf '{"type":"assistant","uuid":"%s","sessionId":"s1","message":{"content":"%s"}}\\n' "$1" "$1" | tee -a "$dir/s1.jsonl"; }
finish() { echo '{"type":"result","subtype":"success"}'; }
eval "$(cat)"
`;
const SLOT = 'plainly-"fake"-slot';

function repository(changes: Changes = {}) {
  const env = { PATH: "/home/sandbox/workspace/bin:/usr/bin:/bin" };
  const template = {
    agent: "claude-code",
    env,
    trustEnvelope: { secretSlots: ["SLOT"] },
    ...changes,
  };
  const repo = runRepository({ ...box(template, ["secret:SLOT"]), "bin/claude": CLAUDE });
  chmodSync(join(repo.root, "bin/claude"), 0o755);
  repo.git("commit", "-qam", "Make it a program");
  const saved = savedRuns(repo);
  const start = (...args: string[]) => repo.start(["box", ...args], { SLOT });
  const run = (...args: string[]) => start(...args).ended;
  async function turn(name: string, ...args: string[]) {
    const outcome = await run("--name", name, ...args);
    const { id } = await saved.named(name);
    const files = Object.entries(saved.filesOf(id)).filter(([path]) => path.includes("/"));
    return { ...outcome, id, kept: Object.fromEntries(files) };
  }
  return { ...repo, ...saved, start, run, turn };
}

describeUnless(BUBBLEWRAP_LACK, "an agent that misbehaves", () => {
  it("has its garbage shown as text, and fails without a result", async () => {
    const repo = repository();
    const { code, stdout, stderr, id } = await repo.turn(
      "garbage",
      "--prompt",
      `printf '\\033[2Jplain\\n{"type":\\n{"type":"new"}\\n'; head -c 17000000 /dev/zero; echo
say 'a\\u001b[31m'; echo "$SLOT" >&2; printf last`,
    );
    expect([code, stdout], stderr).toEqual([1, "a\\u001b[31m\n"]);
    expect(stderr).toContain("Claude Code failed: it exited with 0 before it gave a result");
    expect([stderr.includes("\x1b"), discloses(stderr, SLOT)]).toEqual([false, false]);
    const printed = (await repo.eventsOf(id)).filter(({ stream }) => stream === "stdout");
    expect(printed.map(({ text }) => text).join("")).toBe(
      '\x1b[2Jplain\n{"type":\n{"type":"new"}\n[a line of over 16 MiB is left out]\nlast\n',
    );
  });

  it("fails on an error result though it exits 0, and where it is missing", async () => {
    const result = '{"type":"result","subtype":"error_max_turns"}';
    const outcomes = await Promise.all([
      repository().run("--prompt", `echo '${result}'`),
      repository({ agent: "codex" }).run("--prompt", "Hello"),
    ]);
    expect(outcomes).toMatchObject([
      { code: 1, stderr: expect.stringContaining("failed: error_max_turns") },
      { code: 127, stderr: expect.stringContaining("{ name: codex, fromHost: true }") },
    ]);
  });

  it("leaves only its masked conversation, which later runs fork and carry", async () => {
    const repo = repository();
    const first = await repo.turn(
      "first",
      "--prompt",
      `say one; echo "$SLOT" >>"$dir/s1.jsonl"; echo '{}' >"$HOME/.claude/settings.json"
ln -s /etc/passwd "$dir/link.jsonl"; mkfifo "$dir/pipe.jsonl"; printf '{"half' >>"$dir/s1.jsonl"; finish`,
    );
    const path = "conversation/projects/p/s1.jsonl";
    expect([first.code, first.kept], first.stderr).toEqual([
      0,
      { [path]: expect.stringMatching(/"one"}}\n•+\n$/) },
    ]);
    const plain = await repo.turn("plain", "--continue", first.id, "--", "true");
    expect(plain.kept).toEqual(first.kept);
    const fork = (name: string, from: string) =>
      repo.turn(name, "--continue", from, "--prompt", `say ${name}; say "$*"; finish`, "--", "-x");
    const forks = await Promise.all([fork("left", first.id), fork("right", plain.id)]);
    expect(forks.map(({ kept }) => kept[path]?.match(/(?<="uuid":")\w+/g))).toEqual([
      ["one", "left"],
      ["one", "right"],
    ]);
    expect(forks[1]?.stdout).toMatch(/^right\n-x .* --resume s1 /);
  });

  it("keeps the earlier turns when its conversation is too large, and starts anew without one", async () => {
    const repo = repository();
    const none = await repo.turn("none", "--", "true");
    const first = await repo.turn("first", "--continue", none.id, "--prompt", "say one; finish");
    expect(first.stderr).toContain(
      `run ${none.id} has no conversation, so Claude Code starts a new one`,
    );
    const grow = 'head -c 68000000 /dev/zero >>"$dir/s1.jsonl"; finish';
    const large = await repo.turn("large", "--continue", first.id, "--prompt", grow);
    expect([large.code, large.kept]).toEqual([0, first.kept]);
    expect(large.stderr).toContain("could not keep the agent's conversation: it is over 64 MiB");
  });

  it("keeps its conversation when time runs out", async () => {
    const repo = repository({ compute: { timeoutSeconds: 12 } });
    const { code, stderr, kept } = await repo.turn("late", "--prompt", "say one; sleep 100");
    expect([code, Object.values(kept)], stderr).toEqual([124, [expect.stringContaining("one")]]);
    expect(stderr).not.toContain("failed");
  });

  it("gets a prompt from a file as people save it, or from stdin", async () => {
    const repo = repository();
    const prompt = "say 'é'\r\nfinish\r\n";
    writeFiles(repo.root, { "task.txt": Buffer.from(`\ufeff${prompt}`, "utf16le") });
    const piped = repo.start("--prompt-file", "-");
    piped.child.stdin.end(`\ufeff${prompt}`);
    const outcomes = await Promise.all([repo.run("--prompt-file", "task.txt"), piped.ended]);
    expect(outcomes).toMatchObject(Array(2).fill({ code: 0, stdout: "é\n" }));
  });
});

it("refuses a prompt that cannot be used, before any sandbox", async () => {
  const repo = runRepository({
    ...box(),
    "blank.txt": "\ufeff\r\n",
    "data.bin": Buffer.from([65, 10, 0xff]),
  });
  const refusals = {
    "not both": ["--prompt", "a", "--prompt-file", "a.txt"],
    "is empty": ["--prompt-file", "blank.txt"],
    "over 1 MiB": ["--prompt-file", "/dev/zero"],
    "line 2: the file is not valid UTF-8": ["--prompt-file", "data.bin"],
    "does not exist": ["--prompt-file", "none.txt"],
    "it is a folder": ["--prompt-file", "templates"],
    "leave out --shell": ["--prompt", "a", "--shell", "--", "true"],
    "sandpact new ID --agent NAME": ["--prompt", "a"],
  };
  const outcomes = await Promise.all(
    Object.values(refusals).map((args) => repo.run(["box", ...args])),
  );
  expect(outcomes).toMatchObject(
    Object.keys(refusals).map((words) => ({ code: 125, stderr: expect.stringContaining(words) })),
  );
  expect([await repo.runs(), repo.log()]).toEqual([[], ""]);
});
