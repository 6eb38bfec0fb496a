import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { parse } from "yaml";
import type { ReviewReport } from "../../src/generated/types.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { BIN, execute, reportOf, sandpact } from "../support/cli.js";
import { SUBJECTS, type Subject } from "../support/faults.js";
import { egressTo } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { FAR, type Network, networkLack, startNetwork } from "../support/network.js";
import { box, runRepository } from "../support/running.js";
import { workOn } from "../support/working.js";

const SLOT = "plainly-fake-value-of-a-slot";
const MASKED = "•".repeat(SLOT.length);

const review = async (cwd: string, ...args: string[]) =>
  (await reportOf<ReviewReport>(cwd, ["review", ...args])).report;

describeUnless(BUBBLEWRAP_LACK, "a run's record", () => {
  it("has its name, output and kept files, and no secret but in those", async () => {
    const template = box({ trustEnvelope: { secretSlots: ["SLOT"] } }, ["secret:SLOT"]);
    const repo = runRepository({ ...template, ".gitignore": "out/\n*.log\n", "sub/b.txt": "" });
    const cwd = join(repo.root, "sub");
    const line = `: ${SLOT}; mkdir out; echo 97% >out/report; echo "$SLOT" >out/env; ln -s .. out/up
echo x >../top.log; mkfifo pipe.log; ln -s /etc l.log; printf '%.9s' "$SLOT"; sleep 0.1; echo "\${SLOT#?????????}"
printf '\\033[2Joops\\n' >&2; exit 3`;
    const keep = ["out/", "../top.log", "missing", "pipe.log", "l.log/passwd"].flatMap((path) => [
      "--keep",
      path,
    ]);
    const ran = await execute(BIN, ["run", "box", ...keep, "--shell", "--", line], {
      cwd,
      env: { ...repo.env, SLOT },
    });
    expect(ran, ran.stderr).toMatchObject({ code: 3, stdout: `${SLOT}\n` });
    expect(ran.stderr).toContain('"sub/missing" is not kept: the command left no such file');
    expect(ran.stderr).toContain('"sub/pipe.log" is not kept: it is no plain file');
    expect(ran.stderr).toContain('"sub/l.log/passwd" is not kept: a folder on its way is a link');
    expect(ran.stderr).toContain('hold the secret SLOT, so do not share them: "sub/out/env"');
    expect(ran.stderr).toMatch(/kept \S+\/kept\/sub\/out and \S+\/kept\/top.log/);
    expect(ran.stderr).toContain('ignored files are left out: "sub/l.log"\n');

    const [run] = (await review(cwd)).runs;
    const { id = "", kept = [] } = run ?? {};
    expect(run).toMatchObject({
      name: `: ${MASKED}; mkdir out; echo 97% >out/re…`,
      command: ["/bin/sh", "-c", line.replace(SLOT, MASKED)],
      checks: expect.arrayContaining([expect.objectContaining({ verdict: "held" })]),
      connections: [],
    });
    expect(run?.durationMs).toBeTypeOf("number");
    expect(readFileSync(join(cwd, kept[0] ?? "", "report"), "utf8")).toBe("97%\n");
    expect(readFileSync(join(cwd, kept[1] ?? ""), "utf8")).toBe("x\n");
    const { events } = await review(cwd, "log", id);
    expect(events).toContainEqual({ type: "output", stream: "stdout", text: `${MASKED}\n` });
    expect((await sandpact(cwd, ["review", "log", id])).stdout).toContain(
      "stderr   \\u001b[2Joops\n",
    );
    const folder = join(repo.root, ".sandpact/runs", id);
    for (const name of ["run.json", "log.jsonl"])
      expect(readFileSync(join(folder, name), "utf8")).not.toContain(SLOT);

    writeFileSync(join(folder, "log.jsonl"), "nonsense\n");
    expect(await sandpact(cwd, ["review", "log", id])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("is damaged: line 1"),
    });
    for (const path of ["../x", "/etc", ".git/config", ".", ""]) {
      const refused = await sandpact(repo.root, ["run", "box", "--keep", path, "--", "true"]);
      expect(refused).toMatchObject({ code: 125, stderr: expect.stringContaining("--keep") });
    }
  });

  it("has its name and its log so far after a kill, and teaches no envelope", async () => {
    const repo = workOn(SUBJECTS[0] as Subject);
    await repo.endBy("SIGKILL", "echo begun", ["--name", "Cut short"]);
    await repo.reap();
    const [{ id = "" } = {}] = await repo.runs();
    expect(await review(repo.root, "log", id)).toMatchObject({
      runs: [{ name: "Cut short", exitCode: 137 }],
      events: [{ text: expect.stringMatching(/^begun\n/) }],
    });
    expect(await sandpact(repo.root, ["new", "tight", "--from-run", id])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("its connections were not recorded"),
    });
    expect(repo.litter()).toEqual([]);
  });
});

const GRANTS = [
  ...["*.allowed.test", "apart.test", "private.test", "10.77.0.0/24"].map((to) => `egress:${to}`),
  ...["GET", "POST"].flatMap((verb) =>
    ["a/**", "b"].map((to) => `request:${verb}:allowed.test/${to}`),
  ),
  ...["broker:KEY@allowed.test", "broker:KEY@apart.test", "secret:SLOT"],
  ...["setup:egress:six.test", "setup:egress:denied.test"],
];
const WIDE = {
  expectedRefusals: ["*.stats.test"],
  setup: {
    run: "mkdir deps; curl -sS http://denied.test/ >deps/got",
    allowedEgressDomains: ["six.test", "denied.test"],
    cacheKey: ["a.txt"],
    cachePaths: ["deps"],
  },
  trustEnvelope: {
    ...egressTo("*.allowed.test", "apart.test", "private.test", "10.77.0.0/24"),
    allowedRequests: [{ host: "allowed.test", methods: ["GET", "POST"], paths: ["/a/**", "/b"] }],
    brokeredSecrets: [{ name: "KEY", hosts: ["allowed.test", "apart.test"] }],
    secretSlots: ["SLOT"],
  },
};
const WORK = `c() { curl -s -o /dev/null "$@"; }
c https://sub.allowed.test/; c https://sub.allowed.test/; c http://private.test/; c https://allowed.test/a/1
c http://denied.test/; c https://denied.test/; c http://a.stats.test/; c "http://$SLOT.test/"; true`;

describeUnless(networkLack() ?? BUBBLEWRAP_LACK, "a run's connections", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork();
    return () => network.stop();
  });

  it("are recorded, and teach the narrowest template", async () => {
    const repo = runRepository({ ...box(WIDE, GRANTS), ".gitignore": "deps/\n" });
    const env = { SLOT, KEY: "plainly-fake-key", XDG_CACHE_HOME: repo.env.XDG_STATE_HOME };
    async function run(template: string, line: string) {
      const args = [template, "--ca-file", network.certificate, "--shell", "--", line];
      const { code, stderr } = await repo.run(args, env, network.onNear(repo.root));
      expect(code, stderr).toBe(0);
      const [{ id = "", connections = [] } = {}] = await repo.runs();
      return { id, connections, stderr };
    }
    async function learn(name: string, ...ids: string[]) {
      const made = await sandpact(repo.root, [
        "new",
        name,
        ...ids.flatMap((id) => ["--from-run", id]),
      ]);
      expect(made.code, made.stdout + made.stderr).toBe(0);
      const text = readFileSync(join(repo.root, "templates", name, "template.yaml"), "utf8");
      return { text, ...parse(text) };
    }

    const first = await run("box", WORK);
    expect(first.connections).toEqual([
      { host: "denied.test", port: 80, allowed: true, count: 1, setup: true },
      { host: "sub.allowed.test", port: 443, allowed: true, count: 2 },
      { host: "private.test", port: 80, allowed: true, count: 1 },
      { host: "allowed.test", port: 443, allowed: true, count: 1 },
      { host: "denied.test", port: 80, allowed: false, count: 1 },
      { host: "denied.test", port: 443, allowed: false, count: 1 },
      { host: "a.stats.test", port: 80, allowed: false, count: 1, expected: true },
      { host: `${MASKED}.test`, port: 80, allowed: false, count: 1 },
    ]);
    expect(first.stderr.match(/refused denied.test on [^:]*/g)).toEqual([
      "refused denied.test on ports 80 and 443",
    ]);
    expect(first.stderr).toContain("443: that host is open only during set-up");
    expect(first.stderr.match(/expectedRefusals|stats/g)).toEqual(["expectedRefusals"]);

    const tight = await learn("tight", first.id);
    expect(tight.setup.allowedEgressDomains).toEqual(["denied.test:80"]);
    expect(tight.trustEnvelope).toMatchObject({
      allowedEgressDomains: [`${FAR.private}:80`, "private.test:80", "sub.allowed.test:443"],
      allowedRequests: [{ host: "allowed.test", methods: ["GET"], paths: ["/a/**"] }],
      brokeredSecrets: [{ name: "KEY", hosts: ["allowed.test"] }],
      secretSlots: ["SLOT"],
    });
    expect(tight.text).toMatch(/\n# Refused.*"denied.test:443"\n(?:#.*\n)*trustEnvelope:/);
    const unapproved = await sandpact(repo.root, ["validate", "templates/tight"]);
    expect(unapproved.stdout).toMatch(/"approvedBy" has no value.*1 error/s);

    const gate = join(repo.root, "templates/tight/trust-gate-v1.md");
    const approval = 'approvedBy: "@test/security"';
    writeFileSync(gate, readFileSync(gate, "utf8").replace('approvedBy: ""', approval));
    const again = await run("tight", WORK);
    const isAllowed = ({ allowed }: { allowed: boolean }) => allowed;
    expect(again.connections.filter(isAllowed)).toEqual(first.connections.filter(isAllowed));

    // A cache hit skips its set-up.
    const idle = await run("box", "true");
    expect(idle.connections).toEqual([]);
    const closed = await learn("closed", idle.id);
    expect(closed.trustEnvelope).toMatchObject({
      allowNetworkEgress: false,
      secretSlots: ["SLOT"],
    });
    expect(closed.setup.allowedEgressDomains).toEqual(["denied.test", "six.test"]);
    const both = await learn("both", idle.id, first.id);
    expect([both.setup, both.trustEnvelope]).toEqual([tight.setup, tight.trustEnvelope]);
  });
});
