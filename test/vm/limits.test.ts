import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { shellWord } from "../../src/finding/words.js";
import type { BootReport, DoctorReport } from "../../src/generated/types.js";
import { templateFiles } from "../support/files.js";
import { bootGuest, type Guest } from "./guest.js";

const compute = { cpu: 0.5, memoryMb: 64, maxProcesses: 32, timeoutSeconds: 800 };
const IMAGE = "localhost/busybox:1";
const FILES = {
  ...templateFiles("bubblewrap", { runtime: "bubblewrap", compute }),
  ...templateFiles("podman", { runtime: "podman", compute, baseImage: { source: IMAGE } }),
  // It runs into each limit in turn.
  "overrun.sh": `echo kept >work
    throttled() { sed -n 's/^nr_throttled //p' /sys/fs/cgroup/cpu.stat; }
    before=$(throttled)
    timeout 5 sh -c 'while :; do :; done'
    [ "$(throttled)" -gt "$before" ] && echo throttled
    sh -c 'for i in $(seq 60); do sleep 600 & echo forked $i; done' >/tmp/forks
    while read -r line; do last=$line; done </tmp/forks
    echo "$last"
    kill -9 -1
    exec dd if=/dev/zero of=/dev/null bs=200M count=1`,
};
const ALL_HELD = { cpu: "held", memory: "held", processes: "held" };

let guest: Guest;
type Caller = Guest["sh"];

const inHome = (script: string) => shellWord(`cd ~/project && ${script}`);
const overSsh =
  (user: string): Caller =>
  (script) =>
    guest.sh(`ssh -n -q -o StrictHostKeyChecking=no ${user}@127.0.0.1 ${inHome(script)}`);
const dev = overSsh("dev");
const undelegated = overSsh("undelegated");
const inUserScope: Caller = (script) =>
  dev(`systemd-run -q --user --scope sh -c ${inHome(script)}`);
const inService =
  (user: string): Caller =>
  (script) =>
    guest.sh(`systemd-run -q --wait --pipe --uid=${user} sh -c ${inHome(script)}`);

async function must(caller: Caller, script: string): Promise<string> {
  const { code, stdout, stderr } = await caller(script);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

async function doctor(caller: Caller, runtime = "bubblewrap") {
  const { stdout } = await caller(`sandpact doctor ${runtime} --json`);
  const [{ lacks, caveats } = expect.unreachable()] = (JSON.parse(stdout) as DoctorReport).runtimes;
  return [...lacks, ...caveats];
}

async function boot(caller: Caller, template = "bubblewrap") {
  const report: BootReport = JSON.parse(await must(caller, `sandpact boot ${template} --json`));
  const [{ checks, notes } = expect.unreachable()] = report.results;
  const limits = checks.filter(({ check }) => check in ALL_HELD);
  return { ...Object.fromEntries(limits.map(({ check, verdict }) => [check, verdict])), notes };
}

/** Types the first command that a message gives. */
const obey = (message = "") => must(guest.sh, `sudo() { "$@"; }; ${/`(.*?)`/.exec(message)?.[1]}`);

const logOut = (user: string) =>
  guest.sh(`loginctl terminate-user ${user}; while loginctl show-user ${user}; do sleep 1; done`);

const leftovers = () =>
  must(guest.sh, "find /sys/fs/cgroup /tmp -name 'sandpact-*' -prune; ps -o args= -C bwrap,cat; :");
const expectNoLeftovers = () => expect.poll(leftovers, { timeout: 60_000 }).toBe("");

async function expectLimitsToBind(caller: Caller, template: string, flags = "") {
  const script = `sandpact run ${template} ${flags} -- sh -c "$(cat overrun.sh)"`;
  const { code, stdout, stderr } = await caller(script);
  expect({ code, stdout }, stderr).toEqual({
    code: 137,
    stdout: expect.stringMatching(/^throttled\nforked (2\d|3[01])\n$/),
  });
  for (const limit of ["memoryMb", "maxProcesses"])
    expect(stderr, stderr).toContain(`raise compute.${limit}`);
  expect(stderr).not.toContain("not bind");
}

beforeAll(async () => {
  guest = await bootGuest();
  const writes = Object.entries(FILES).map(
    ([name, text]) => `printf %s ${shellWord(String(text))} | install -Dm644 /dev/stdin ${name}`,
  );
  await must(
    guest.sh,
    `set -e; mkdir /root/project; cd /root/project; ${writes.join("; ")}
    git init -q; git add .; git -c user.name=test -c user.email=test@vm.test commit -qm Start
    for user in dev undelegated; do cp -r . /home/$user/project; chown -R $user: /home/$user; done`,
  );
});

afterAll(() => guest?.stop());

describe("rootless Podman", () => {
  beforeAll(() => must(dev, `podman import -q /opt/busybox.tar ${IMAGE}`).then(() => {}));

  it("holds every limit for a user over SSH", async () => {
    expect(await boot(dev, "podman")).toMatchObject(ALL_HELD);
  });

  it("stops a workload at each limit, and names them", () =>
    expectLimitsToBind(dev, "podman", "--no-workspace"));
});

describe("bubblewrap", () => {
  // These come first: a delegated scope leaves `cpu` on in its slice, which would hide its lack.
  it.each([
    ["root in a service", inService("root")],
    ["a user in a plain scope", inUserScope],
    ["a user over SSH", dev],
  ])("holds every limit for %s", async (_, caller) => {
    expect(await doctor(caller)).toEqual([]);
    expect(await boot(caller)).toEqual({ ...ALL_HELD, notes: [] });
    await expectNoLeftovers();
  });

  it("stops a user's workload at each limit, names them, and saves its work", async () => {
    await expectLimitsToBind(dev, "bubblewrap");
    expect(await must(dev, "cat .sandpact/runs/*/*.patch")).toContain("+kept");
    await expectNoLeftovers();
  });

  it("keeps its limits from the workload, whose user owns their files", async () => {
    const script = `mkdir /tmp/c; unshare -UrCm sh -c 'mount -t cgroup2 none /tmp/c && echo mounted
      echo max >/tmp/c/memory.max; mkdir /tmp/c/child'; cat /sys/fs/cgroup/memory.max`;
    const run = `sandpact run bubblewrap --no-workspace --shell -- ${shellWord(script)}`;
    expect(await must(dev, run)).toBe(`mounted\n${64 * 2 ** 20}\n`);
    await expectNoLeftovers();
  });

  it("keeps its limits over a reload of systemd, and leaves nothing after SIGKILL and reap", async () => {
    const said = await must(
      dev,
      `mkfifo /tmp/started
      sandpact run bubblewrap --shell -- 'echo abandoned >work; echo; sleep 600' >/tmp/started &
      read -r _ </tmp/started; systemctl --user daemon-reload
      (cd "$(find /sys/fs/cgroup -name 'sandpact-*.scope')"/sandpact-* && cat cpu.max memory.max pids.max)
      kill -9 $!; wait; sandpact reap --yes bubblewrap >&2 && cat .sandpact/runs/*/*.patch`,
    );
    expect(said).toContain(`50000 100000\n${64 * 2 ** 20}\n32\n`);
    expect(said).toContain("+abandoned");
    await expectNoLeftovers();
  });

  it("names every limit for a user who has no session, and its cure works", async () => {
    const caller = inService("dev");
    await logOut("dev");
    const [caveat] = await doctor(caller);
    expect(caveat).toMatch(/^the CPU, memory and process limits do not bind.*enable-linger/);
    expect(await boot(caller)).toEqual({
      ...{ cpu: "conceded", memory: "conceded", processes: "conceded" },
      notes: [expect.stringContaining("enable-linger")],
    });
    await obey(caveat);
    await must(guest.sh, "until systemctl is-active user@$(id -u dev); do sleep 1; done");
    expect(await boot(caller)).toEqual({ ...ALL_HELD, notes: [] });
  });

  it("keeps the other limits when cpu is not delegated, names that one, and its cure works", async () => {
    const [caveat = ""] = await doctor(undelegated);
    expect(caveat).toMatch(/^the CPU limit does not bind.*Delegate=cpu memory pids/);
    expect(await boot(undelegated)).toEqual({
      ...{ ...ALL_HELD, cpu: "conceded" },
      notes: [expect.stringContaining(caveat.slice(1))],
    });
    expect(
      await undelegated(
        "sandpact run bubblewrap --no-workspace -- dd if=/dev/zero bs=200M count=1",
      ),
    ).toMatchObject({ code: 137, stderr: expect.stringContaining(caveat) });
    await obey(caveat);
    await logOut("undelegated");
    expect(await boot(undelegated)).toEqual({ ...ALL_HELD, notes: [] });
  });

  it.each(["kernel.unprivileged_userns_clone", "user.max_user_namespaces"])(
    "names %s when it is 0, and its cure works",
    async (name) => {
      await must(guest.sh, `sysctl -w ${name}=0`);
      const { code, stderr } = await dev("sandpact boot bubblewrap");
      await obey(stderr);
      expect([code, stderr]).toEqual([2, expect.stringContaining(`${name} is 0`)]);
      expect(await doctor(dev)).toEqual([]);
    },
  );
});
