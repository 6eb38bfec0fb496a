import { createHash } from "node:crypto";
import { expect, it, vi } from "vitest";
import { slowTool } from "../support/booting.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { BIN, CHECKOUT } from "../support/cli.js";
import { describeUnless } from "../support/needs.js";
import { startNetwork } from "../support/network.js";
import { box, runRepository } from "../support/running.js";
import { onTerminal, TERMINAL_LACK } from "../support/terminal.js";
import { discloses, forThisTest, type Provider, WORK_RUNTIMES } from "../support/work-runtimes.js";

vi.setConfig({ testTimeout: 120_000 });

const TOKEN = "plainly-fake-token";
const PASTE = "A line of é and 名,\twith \\ and %s.\r\n".repeat(1500);
const JOB = `trap 'stty size' WINCH; trap 'echo resumed' CONT; trap 'exit 9' INT
echo started; while :; do sleep 0.1 & wait; done`;
/** A hang-up would end the bridge to a stand-in. Below this shell, only the end of the keys tells of it. */
const SPARING = ["/bin/sh", "-c", 'trap : HUP; "$@"; exit', "sh"];
const CLEAN = { isRestored: true, unread: "" };

const MODES_ON = String.raw`\033[?1049h\033[?25l\033[?1003;1006;2004h\033[>1u`;
const MODES_OFF = "\x1b[<1u\x1b[?1049l\x1b[?25h\x1b[?1003l\x1b[?1006l\x1b[?2004l";
const HUNG = `echo two >>a.txt; stty raw; trap '' HUP TERM; printf '${MODES_ON}hung'; sleep 600`;

async function session(runtime: string, provider: Provider, args: string[]) {
  const { template, grants = [], env, bridge } = provider;
  const trustEnvelope = { ...template?.trustEnvelope, secretSlots: ["TOKEN"] };
  const repo = runRepository({
    ...box({ ...template, runtime, trustEnvelope }, ["secret:TOKEN", ...grants]),
    "job.sh": JOB,
  });
  const network = bridge && (await forThisTest(startNetwork()));
  const via = network ? [...SPARING, ...network.onNear(repo.root), ...bridge] : [];
  const canary = bridge ? ["--canary", "http://canary.test"] : [];
  const terminal = onTerminal([...via, BIN, "run", "box", "--tty", ...canary, ...args], {
    cwd: repo.root,
    env: { ...repo.env, ...env, TOKEN, TERM: "screen-256color" },
  });
  return { ...terminal, repo };
}

type Session = Awaited<ReturnType<typeof session>>;

async function expectRealTerminal({ sees, type, resize, ended, repo }: Session) {
  type('echo "$(stty size) $TERM ${#TOKEN} é名" >/dev/tty\n');
  await sees(`30 100 screen-256color ${TOKEN.length} é名\r\n`);

  type(`sh job.sh\r`);
  await sees("started");
  resize(132, 43);
  await sees("43 132");
  type("\x1a");
  await sees("Stopped");
  type("fg; echo back$?\r");
  await sees("resumed");
  type("\x03");
  await sees("back9");

  type(`stty raw -echo; echo raw$?; head -c ${Buffer.byteLength(PASTE)} | sha256sum; stty sane\r`);
  await sees("raw0\n");
  type(PASTE);
  await sees(createHash("sha256").update(PASTE).digest("hex"));
  type("echo two >>a.txt; seq 5000; exit 7\r");
  await sees("4999\r\n5000\r\n");
  expect(await ended()).toEqual({ code: 7, ...CLEAN });
  expect(await repo.patches()).toEqual([expect.stringContaining("+two")]);
}

for (const [runtime, lack, start] of WORK_RUNTIMES) {
  describeUnless(lack ?? TERMINAL_LACK, `run --tty on ${runtime}`, () => {
    it("gives a shell a real terminal, and saves the patch", async () => {
      const provider = await start();
      await expectRealTerminal(await session(runtime, provider, []));
      expect(discloses(provider.records?.() ?? "", TOKEN)).toBe(false);
    });

    if (!["bubblewrap", "docker", "e2b"].includes(runtime)) return;
    it("saves the patch when the terminal closes", async () => {
      const { sees, close, ended, repo } = await session(runtime, await start(), ["--shell", HUNG]);
      await sees("hung");
      close();
      const { code } = await ended();
      // On E2B that is the bridge's, which Node aborts for the loss of its terminal.
      if (runtime !== "e2b") expect(code).toBe(129);
      expect(await repo.runs()).toMatchObject([{ exitCode: 129 }]);
      expect(await repo.patches()).toEqual([expect.stringContaining("+two")]);
    });
  });
}

describeUnless(BUBBLEWRAP_LACK ?? TERMINAL_LACK, "the host's terminal", () => {
  const shell = (line: string, ...flags: string[]) =>
    session("bubblewrap", {}, [...flags, "--shell", "--", line]);

  it.each<[string, number, (it: Session) => void, ...string[]]>([
    ["SIGTERM", 143, ({ signal }) => signal("SIGTERM")],
    ["Ctrl-] three times", 130, ({ type }) => type("\x1d\x1d\x1d")],
    ["a timeout", 124, () => {}, "--set", "compute.timeoutSeconds=10"],
  ])("is restored after %s, with late replies dropped", async (_, code, end, ...flags) => {
    const hung = await shell(HUNG, ...flags);
    await hung.sees("hung");
    end(hung);
    // No note comes between the program's screen and its undoing.
    await hung.sees(`${MODES_OFF}\x1b[5n`);
    expect(hung.screen()).toContain(`hung${MODES_OFF}`);
    hung.type("\x1b[<35;1;1M\x1b[0n");
    expect(await hung.ended()).toEqual({ code, ...CLEAN });
    expect(await hung.repo.patches()).toEqual([expect.stringContaining("+two")]);
  });

  it("takes Ctrl-C during the boot to mean stop", async () => {
    const preinstalledTools = [slowTool("7")];
    const booting = await session("bubblewrap", { template: { preinstalledTools } }, []);
    await vi.waitFor(() => expect(booting.repo.leftInTmp()).not.toEqual([]), 60_000);
    booting.type("\x03");
    expect(await booting.ended()).toEqual({ code: 130, ...CLEAN });
    expect(await booting.repo.runs()).toEqual([]);
  });

  it("gives Ctrl-C to the program, wakes one that stops itself, and keeps the clipboard", async () => {
    const line = String.raw`kill -STOP $$; printf 'a\033]52;c;aGk=\007b'; exec sleep 600`;
    const { sees, type, ended, screen } = await shell(line);
    await sees("ab");
    type("\x03");
    expect(await ended()).toEqual({ code: 130, ...CLEAN });
    expect(screen()).not.toContain("SIGINT");
  });

  it("is restored after a crash", async () => {
    const repo = runRepository({
      ...box(),
      "crash.cjs": 'process.on("SIGUSR2", () => { throw new Error("crash"); });',
    });
    const argv = [process.execPath, "-r", "./crash.cjs", BIN, "run", "box", "--tty", "--shell"];
    const { sees, signal, ended } = onTerminal([...argv, HUNG], { ...repo, cwd: repo.root });
    await sees("hung");
    signal("SIGUSR2");
    await sees(MODES_OFF);
    expect(await ended()).toMatchObject(CLEAN);
    await repo.sandpact(["reap", "bubblewrap", "--yes"]);
  });

  it("serves Sandcastle's interactive mode", async () => {
    const line = `stty size; read word; echo $word >>a.txt; git commit -qam Typed; exit 3`;
    const program = `import { interactive } from "@ai-hero/sandcastle";
      import { sandpact } from "sandpact/sandcastle";
      const [cwd, line] = process.argv.slice(1);
      const agent = { name: "sh", env: {}, buildInteractiveArgs: () => ["sh", "-c", line] };
      const { exitCode } = await interactive({ agent, cwd, sandbox: sandpact("box", { cwd }) });
      process.exitCode = exitCode;`;
    const { root, env, git } = runRepository({ ...box(), ".gitignore": ".sandcastle/\n" });
    const argv = [process.execPath, "--input-type=module", "-e", program, root, line];
    const { sees, type, ended } = onTerminal(argv, { cwd: CHECKOUT, env });
    await sees("30 100");
    type("typed\r");
    expect(await ended()).toEqual({ code: 3, ...CLEAN });
    expect(git("show", "HEAD:a.txt")).toBe("one\ntyped");
  });
});

it("refuses --tty without a terminal, before anything is created", async () => {
  const repo = runRepository(box());
  const { code, stderr } = await repo.run(["box", "--tty"]);
  expect([code, repo.log()]).toEqual([125, ""]);
  expect(stderr).toContain("--tty needs a terminal on both stdin and stdout");
});
