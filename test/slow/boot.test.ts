import { chmodSync, chownSync, cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type {
  BootReport,
  BootResult,
  DoctorReport,
  PlanReport,
} from "../../src/generated/types.js";
import { bootRoot, localTemplate, processesWith, slowTool, wrapped } from "../support/booting.js";
import { BUBBLEWRAP_LACK, CGROUP_LACK, ROOT_LACK } from "../support/bubblewrap.js";
import { CHECKOUT, execute, type Outcome, reportOf } from "../support/cli.js";
import { egressTo, folderWith, gateFile, templateFiles, writeFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";

const resultsOf = ({ stdout }: Outcome) => (JSON.parse(stdout) as BootReport).results;
const verdicts = ({ checks }: BootResult) =>
  Object.fromEntries(checks.map(({ check, verdict }) => [check, verdict]));
const localGate = (id: string, grants: string[]) =>
  gateFile(id, grants, { header: { runtime: "bubblewrap" } });

describeUnless(BUBBLEWRAP_LACK, "boot", () => {
  it("proves local-default with the probes that its plan lists, logs it, and leaves nothing", async () => {
    const { root, run, leftInTmp, log } = bootRoot();
    const outcome = await run(["boot", "local-default", "--json"]);
    const [result] = resultsOf(outcome);
    expect(outcome).toMatchObject({ code: 0, stderr: "" });
    expect(result).toMatchObject({
      runtime: "bubblewrap",
      verdict: "held",
      destroyed: true,
      cost: 0,
      readyMs: expect.any(Number),
    });
    const { report } = await reportOf<PlanReport>(root, ["plan", "local-default"]);
    expect(result?.checks.map(({ check, declared }) => ({ check, declared }))).toEqual(
      report.probes,
    );
    expect(JSON.parse(log())).toMatchObject({
      formatVersion: 1,
      command: "boot",
      run: result?.run,
      verdict: "held",
    });
    expect(leftInTmp()).toEqual([]);
  });

  it("puts declared beside observed, and exits 1 on a broken promise but 0 on a missing optional tool", async () => {
    const { run } = bootRoot({
      ...localTemplate("needs", { preinstalledTools: [{ name: "no-such-tool" }] }),
      ...localTemplate("likes", { preinstalledTools: [{ name: "no-such-tool", required: false }] }),
    });
    const [needs, likes] = [await run(["boot", "needs"]), await run(["boot", "likes"])];
    expect([needs.code, likes.code]).toEqual([1, 0]);
    expect(needs.stdout).toMatch(
      /CHECK +VERDICT +DECLARED +OBSERVED\n[\s\S]*tool:no-such-tool +broken/,
    );
    expect(needs.stdout).toMatch(/destroyed\)\n {2}tool:no-such-tool is broken\n$/);
    expect(likes.stdout).toMatch(
      /tool:no-such-tool +warning[\s\S]*held \(ready in \d+ ms, cost \$0, destroyed\)\n$/,
    );
  });

  it("probes and relays whatever PATH the template sets, and seeks its tools only there", async () => {
    const { run } = bootRoot({
      ...localTemplate("own-path", {
        env: { PATH: "/opt/none" },
        trustEnvelope: egressTo("*.allowed.test"),
        preinstalledTools: [{ name: "perl" }, { name: "/usr/bin/perl", version: "5" }],
      }),
      ...localGate("own-path", ["egress:*.allowed.test"]),
    });
    const [result] = resultsOf(await run(["boot", "own-path", "--json"]));
    expect(result && verdicts(result)).toMatchObject({
      secrets: "held",
      "egress:name": "held",
      "tool:perl": "broken",
      "tool:/usr/bin/perl": "held",
    });
  });

  it("says which writable mount the workload may not write to", async () => {
    const writableMounts = ["open", "shut"].map((name) => ({
      hostPath: name,
      containerPath: `/${name}`,
    }));
    const { root, run } = bootRoot({
      ...localTemplate("writes", { trustEnvelope: { allowHostMounts: true, writableMounts } }),
      ...localGate("writes", ["mount:rw:./open", "mount:rw:./shut"]),
      "open/file": "",
    });
    chmodSync(join(root, "open"), 0o777);
    mkdirSync(join(root, "shut"), { mode: 0o555 });
    const [result] = resultsOf(await run(["boot", "writes", "--json"]));
    expect(result?.checks.find(({ check }) => check === "mounts")).toMatchObject({
      verdict: "held",
      observed: expect.stringMatching(/from writing to \/shut$/),
    });
    expect(result).toMatchObject({ verdict: "held" });
    expect(result?.checks.filter(({ check }) => check.startsWith("writable:"))).toMatchObject([
      { check: "writable:/open", verdict: "held" },
      { check: "writable:/shut", verdict: "broken", optional: true },
    ]);
    const { code, stderr } = await run(["run", "writes", "--no-workspace", "--", "true"]);
    expect(code).toBe(0);
    expect(stderr).toMatch(
      /^sandpact: the workload cannot write to \/shut: .*chmod -R \S+ \.\/shut`$/m,
    );
    expect(stderr).not.toContain("/open");
  });

  it("exits 3 when the probes cannot run", async () => {
    const { run } = bootRoot();
    const outcome = await run(
      ["boot", "local-default", "--json"],
      // Its shell does nothing, and succeeds.
      wrapped(
        "bwrap",
        `[ "$1" = --args ] || exec "$REAL" "$@"; shift 2
        exec "$REAL" --args 3 --ro-bind /bin/true "/bin/$(basename "$(realpath /bin/sh)")" "$@"`,
      ),
    );
    expect(outcome.code).toBe(3);
    expect(resultsOf(outcome)[0]).toMatchObject({ verdict: "unproven", destroyed: true });
  });

  it.each([
    ["an error finding", { trustEnvelope: { capAdd: ["SYS_ADMIN"] } }, [], "capability-forbidden"],
    ["no gate", { trustEnvelope: { secretSlots: ["TOKEN"] } }, [], "gate-unapproved"],
    ["an unsupported field", { compute: { diskMb: 64 } }, [], "runtime-unsupported"],
    ["a wider --set", {}, ["--set", "compute.cpu=4"], "set-widens"],
  ])("creates nothing for a template with %s", async (_, changes, flags, rule) => {
    const { run } = bootRoot(localTemplate("job", changes));
    const outcome = await run(["boot", "job", "--json", ...flags], wrapped("bwrap", "exit 9"));
    expect(outcome.code).toBe(1);
    expect(resultsOf(outcome)).toMatchObject([
      { verdict: "refused", readyMs: null, findings: [{ rule }] },
    ]);
  });

  it("goes on past a failure under --all, shows progress, and leaves the archive alone", async () => {
    const { run, log } = bootRoot({
      ...localTemplate("a"),
      ...localTemplate("b", { baseImage: { source: "./missing" } }),
      ...templateFiles("c", "id: ["),
      ...localTemplate("d"),
      ...templateFiles("old", { runtime: "bubblewrap", status: "archived" }, "templates/archive"),
    });
    const outcome = await run(["boot", "--all", "--concurrency", "2", "--json"]);
    expect(outcome.code).toBe(2);
    expect(resultsOf(outcome).map(({ template, verdict }) => `${template} ${verdict}`)).toEqual([
      "a held",
      "b error",
      "c refused",
      "d held",
    ]);
    expect(outcome.stderr).toMatch(/\[1\/4\][\s\S]*\[4\/4\]/);
    expect(log().trim().split("\n")).toHaveLength(4);
    expect((await run(["boot", "old"])).stdout).toContain("old is archived");
  });

  // https://github.com/bytedance/deer-flow/issues/2534
  it("keeps a secret's value out of arguments, plans, logs, errors and reports", async () => {
    const { run, log } = bootRoot({
      ...localTemplate("job", { trustEnvelope: { secretSlots: ["TOKEN"] } }),
      ...localGate("job", ["secret:TOKEN"]),
    });
    const env = { TOKEN: "canary-7f3" };
    // Fails once it is past the trial, telling all that it was given.
    const telling = wrapped(
      "bwrap",
      'case "$*" in *--args*) { env; cat <&3; echo "$@"; } >&2; exit 1;; esac; exec "$REAL" "$@"',
    );
    const outcomes = [
      await run(["plan", "job"], env),
      await run(["boot", "job"], env),
      await run(["boot", "job"], { ...env, ...telling }),
    ];
    expect(outcomes.map(({ code }) => code)).toEqual([0, 0, 2]);
    expect(outcomes[2]?.stderr).toContain("--unshare-all");
    expect(JSON.stringify(outcomes) + log()).not.toContain(env.TOKEN);
  });

  it.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
    ["SIGHUP", 129],
  ] as const)("destroys the sandbox on %s", async (name, code) => {
    const seconds = `60.${code}`;
    const { start, leftInTmp } = bootRoot(
      localTemplate("slow", { preinstalledTools: [slowTool(seconds)] }),
    );
    const { ended, signal } = start(["boot", "slow", "--json"]);
    await expect.poll(() => processesWith(seconds), { timeout: 30_000 }).not.toEqual([]);
    signal(name);
    const outcome = await ended;
    expect(outcome.code).toBe(code);
    expect(resultsOf(outcome)).toMatchObject([
      { verdict: "error", error: "interrupted", destroyed: true },
    ]);
    expect([...leftInTmp(), ...processesWith(seconds)]).toEqual([]);
  });

  it("ends a sandbox at its deadline, and does not pass it", async () => {
    const { run, leftInTmp } = bootRoot(
      localTemplate("brief", {
        compute: { timeoutSeconds: 1 },
        preinstalledTools: [slowTool("61.5")],
      }),
    );
    expect((await run(["boot", "brief"])).code).not.toBe(0);
    expect([...leftInTmp(), ...processesWith("61.5")]).toEqual([]);
  });

  // https://github.com/NousResearch/hermes-agent/issues/28804
  it("ends with a killed sandpact, and reap then removes what is left but never a live run", async () => {
    const { start, run, leftInTmp } = bootRoot({
      ...localTemplate("killed", { preinstalledTools: [slowTool("62.5")] }),
      ...localTemplate("live", { preinstalledTools: [slowTool("63.5")] }),
    });
    const [killed, live] = [start(["boot", "killed"]), start(["boot", "live"])];
    await expect
      .poll(() => ["62.5", "63.5"].every((text) => processesWith(text).length > 0), {
        timeout: 30_000,
      })
      .toBe(true);
    live.signal("SIGSTOP");
    killed.signal("SIGKILL");
    await killed.ended;
    await expect.poll(() => processesWith("62.5"), { timeout: 10_000 }).toEqual([]);

    const reap = async (...flags: string[]) =>
      JSON.parse((await run(["reap", "bubblewrap", "--json", ...flags])).stdout).leftovers;
    const [listed, whileListed, removed, afterwards] = [
      await reap(),
      leftInTmp(),
      await reap("--yes"),
      leftInTmp(),
    ];
    live.signal("SIGTERM");
    live.signal("SIGCONT");
    await live.ended;
    expect(listed).toMatchObject([{ template: "killed", removed: false }]);
    expect(removed).toMatchObject([{ template: "killed", removed: true }]);
    expect([whileListed.length, afterwards.length, leftInTmp().length]).toEqual([2, 1, 0]);
  });

  describe("a mount", () => {
    const mounting = (hostPath: string, grant: string) => ({
      ...localTemplate("job", {
        trustEnvelope: {
          allowHostMounts: true,
          readOnlyMounts: [{ hostPath, containerPath: "/data" }],
        },
      }),
      ...localGate("job", [`mount:ro:${grant}`]),
    });

    it("is proven, also from a folder that only its owner may enter", async () => {
      const { root, run } = bootRoot({ ...mounting("data", "./data"), "data/file": "" });
      chmodSync(root, 0o700);
      expect(await run(["boot", "job"])).toMatchObject({
        code: 0,
        stdout: expect.stringContaining("/data"),
      });
    });

    it.each([
      ["leaves the approved path", "elsewhere", "is not approved"],
      ["leads to a forbidden one", "/etc", "exposes the host's configuration"],
      ["leads to credentials in the real home", "home/.config/gh", "exposes credentials"],
      ["leads above the real home", "home", "exposes the home folder"],
      ["leads nowhere", "nowhere", "does not exist"],
    ])("is refused when a link %s", async (_, target, cause) => {
      const { root, run } = bootRoot({
        ...mounting("data", "./data"),
        // The linter sees a link inside the root too, but not one elsewhere on the host.
        "sandpact.yaml": "rules: { mount-invalid-path: 'off' }",
        "elsewhere/file": "",
        "home/.config/gh/file": "",
      });
      symlinkSync(target, join(root, "data"));
      const outcome = await run(["boot", "job", "--json"], { HOME: join(root, "home") });
      expect(outcome.code).toBe(1);
      expect(resultsOf(outcome)).toMatchObject([
        { verdict: "refused", error: expect.stringContaining(cause) },
      ]);
    });
  });

  describe("--runtime", () => {
    it("tries a gated envelope elsewhere with no new gate, and says what gave way", async () => {
      const trustEnvelope = {
        secretSlots: ["TOKEN"],
        acceptedGaps: [{ field: "processes", reason: "The VM bounds it." }],
      };
      const { run } = bootRoot({
        ...templateFiles("job", { baseImage: { source: "base" }, trustEnvelope }),
        ...gateFile("job", ["secret:TOKEN", "gap:processes"]),
      });
      const [result] = resultsOf(await run(["boot", "job", "--runtime", "bubblewrap", "--json"]));
      expect(result).toMatchObject({ runtime: "bubblewrap", verdict: "held", findings: [] });
      expect(result?.notes.join(" ")).toMatch(
        /instead of the image base.*acceptedGaps were dropped/,
      );
    });

    it("obeys the policy", async () => {
      const { run } = bootRoot({ "sandpact.yaml": "policy: { minIsolation: vm }\n" });
      const outcome = await run(["boot", "e2b-default", "--runtime", "bubblewrap", "--json"]);
      expect(outcome.code).toBe(1);
      expect(resultsOf(outcome)).toMatchObject([
        { verdict: "refused", findings: [{ rule: "policy-runtime" }] },
      ]);
    });
  });

  it("says what a runtime lacks, in doctor and in boot", async () => {
    const { run } = bootRoot();
    const bare = { PATH: "/nowhere", E2B_API_KEY: "" };
    const { runtimes } = JSON.parse((await run(["doctor", "--json"], bare)).stdout) as DoctorReport;
    expect(runtimes.filter(({ works, lacks }) => works || lacks.length === 0)).toEqual([]);
    expect([
      (await run(["doctor", "bubblewrap"], bare)).code,
      (await run(["doctor", "bubblewrap"])).code,
    ]).toEqual([1, 0]);
    expect(await run(["boot", "local-default"], bare)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("install the bubblewrap package"),
    });
  });

  it.each([
    [[]],
    [["--all", "local-default"]],
    [["--all"]],
    [["local-default", "--canary", "canary.test"]],
    [["local-default", "--runtime", "dokcer"]],
    [["local-default", "--concurrency", "0"]],
  ])("exits 2 on the bad usage %j", async (args) => {
    expect(await bootRoot().run(["boot", ...args])).toMatchObject({ code: 2, stdout: "" });
  });
});

describeUnless(CGROUP_LACK, "boot with a cgroup", () => {
  it.each([
    [10, 3, "the probes need up to 16 processes, and maxProcesses is 10"],
    [16, 0, "the proxy refused"],
  ])("with an allowlist and %i processes, exits %i: %s", async (maxProcesses, code, said) => {
    const { run } = bootRoot({
      ...localTemplate("few", {
        compute: { maxProcesses },
        trustEnvelope: egressTo("*.allowed.test"),
      }),
      ...localGate("few", ["egress:*.allowed.test"]),
    });
    expect(await run(["boot", "few", "--json"])).toMatchObject({
      code,
      stdout: expect.stringContaining(said),
    });
  });

  it("holds the limits, as narrowed by --set", async () => {
    const flags = ["compute.memoryMb=128", "compute.cpu=0.5", "compute.maxProcesses=40"].flatMap(
      (setting) => ["--set", setting],
    );
    const [result] = resultsOf(await bootRoot().run(["boot", "local-default", "--json", ...flags]));
    expect(result && verdicts(result)).toMatchObject({
      cpu: "held",
      memory: "held",
      processes: "held",
    });
    expect(result?.checks.find(({ check }) => check === "memory")?.observed).toContain("128");
  });
});

describeUnless(ROOT_LACK, "boot as another user", () => {
  const USER = 4321;

  it("passes local-default for an ordinary user, conceding the limits", async () => {
    const [copy, home] = [folderWith(), folderWith()];
    for (const part of ["bin", "dist", "templates", "package.json"])
      cpSync(join(CHECKOUT, part), join(copy, part), { recursive: true });
    cpSync(process.execPath, join(copy, "node"));
    chmodSync(copy, 0o755);
    chownSync(home, USER, USER);
    const asUser = [
      "--reuid",
      `${USER}`,
      "--regid",
      `${USER}`,
      "--clear-groups",
      join(copy, "node"),
      join(copy, "bin/sandpact.js"),
    ];
    const outcome = await execute("setpriv", [...asUser, "boot", "local-default", "--json"], {
      cwd: home,
      env: { PATH: process.env.PATH, HOME: home },
    });
    const [result] = resultsOf(outcome);
    expect(outcome.code).toBe(0);
    expect(result && verdicts(result)).toMatchObject({
      cpu: "conceded",
      memory: "conceded",
      root: "held",
      capabilities: "held",
    });
    expect(readFileSync(join(home, ".local/state/sandpact/runs.jsonl"), "utf8")).toContain(
      result?.run,
    );
  });

  it("boots a root file system as the image, but no other folder", async () => {
    const { root, run } = bootRoot({
      ...localTemplate("image", {
        baseImage: { source: "rootfs" },
        preinstalledTools: [{ name: "only-in-image" }],
      }),
      ...localTemplate("data", { baseImage: { source: "templates" } }),
      ...localTemplate("everything", { baseImage: { source: "/" } }),
    });
    mkdirSync(join(root, "rootfs/bin"), { recursive: true });
    cpSync("/bin/busybox", join(root, "rootfs/bin/busybox"), { dereference: true });
    writeFiles(root, { "rootfs/etc/passwd": "" });
    const applets = (await execute("/bin/busybox", ["--list"])).stdout
      .trim()
      .split("\n")
      .filter((name) => name !== "busybox");
    for (const name of applets) symlinkSync("busybox", join(root, "rootfs/bin", name));
    writeFiles(root, { "rootfs/bin/only-in-image": "#!/bin/sh\n" });
    chmodSync(join(root, "rootfs/bin/only-in-image"), 0o755);
    const results = resultsOf(await run(["boot", "image", "data", "everything", "--json"]));
    expect(results.map(({ verdict }) => verdict)).toEqual(["held", "error", "refused"]);
  });
});
