// Each machine is this one, seen from a private mount namespace. test/vm/ has those with systemd.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import type { BootReport } from "../../../src/generated/types.js";
import { isVersion1 } from "../../../src/runtimes/support/cgroup.js";
import { bootRoot, localTemplate } from "../../support/booting.js";
import { CGROUP_LACK, ROOT_LACK } from "../../support/bubblewrap.js";
import { BIN, execute } from "../../support/cli.js";
import { describeUnless } from "../../support/needs.js";

/** Runs sandpact after `setUp`, which may mount `./bwrap`: one that only fails, in these words. */
function machineWith(setUp: string, complaint = "") {
  const { root, env } = bootRoot({
    ...localTemplate("small", { compute: { maxProcesses: 32 } }),
    ...localTemplate("any-processes"),
    bwrap: `#!/bin/sh\necho 'bwrap: ${complaint}' >&2; exit 1\n`,
  });
  chmodSync(join(root, "bwrap"), 0o755);
  const shell = ["sh", "-ec", `${setUp}\nexec "$@"`, "sh", process.execPath, BIN];
  return (...args: string[]) =>
    execute("unshare", ["--mount", ...shell, ...args], { cwd: root, env });
}

const FAILING_BWRAP = 'mount --bind bwrap "$(command -v bwrap)"';
const RESTRICTED = `mount -t tmpfs none /proc/sys/kernel
  echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns`;

describeUnless(ROOT_LACK, "bubblewrap on a machine where it cannot start", () => {
  it("gives AppArmor's cure in doctor, boot and run", async () => {
    const complaint = "loopback: Failed RTM_NEWADDR: Operation not permitted";
    const sandpact = machineWith(`${FAILING_BWRAP}; ${RESTRICTED}`, complaint);
    const cure = expect.stringMatching(
      /RTM_NEWADDR.*AppArmor.*`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`/,
    );
    expect(await sandpact("doctor", "bubblewrap")).toMatchObject({ code: 1, stdout: cure });
    expect(await sandpact("boot", "small")).toMatchObject({ code: 2, stderr: cure });
    expect(await sandpact("run", "small", "--", "true")).toMatchObject({ code: 125, stderr: cure });
  });

  it("gives the distribution's command for a bwrap that is too old", async () => {
    const fedora = "echo ID=fedora >os-release; mount --bind os-release /etc/os-release";
    const sandpact = machineWith(`${FAILING_BWRAP}; ${fedora}`, "Unknown option --clearenv");
    expect((await sandpact("doctor", "bubblewrap")).stdout).toMatch(
      /too old to know --clearenv.*`sudo dnf upgrade bubblewrap`/,
    );
  });
});

describeUnless(ROOT_LACK ?? CGROUP_LACK, "bubblewrap without some controllers", () => {
  const readOnly = (folder: string) => `mount -o remount,bind,ro /sys/fs/cgroup/${folder}`;
  async function boot(sandpact: ReturnType<typeof machineWith>, template: string) {
    const { results } = JSON.parse(
      (await sandpact("boot", template, "--json")).stdout,
    ) as BootReport;
    const verdicts = results[0]?.checks.map(({ check, verdict }) => [check, verdict]);
    return { ...Object.fromEntries(verdicts ?? []), notes: results[0]?.notes };
  }

  it.runIf(isVersion1())("keeps the limits that it can, and names the other", async () => {
    const sandpact = machineWith(readOnly("pids"));
    const note = expect.stringContaining("he process limit does not bind");
    expect(await boot(sandpact, "small")).toMatchObject({
      ...{ cpu: "held", memory: "held", processes: "conceded" },
      notes: [note],
    });
    expect(await sandpact("doctor", "bubblewrap")).toMatchObject({ code: 0, stdout: note });
    expect(await sandpact("run", "small", "--", "true")).toMatchObject({ code: 0, stderr: note });
    expect(await boot(sandpact, "any-processes")).toMatchObject({ memory: "held", notes: [] });
  });

  it("concedes and names all three where there is no cgroup", async () => {
    expect(await boot(machineWith("mount -t tmpfs none /sys/fs/cgroup"), "small")).toMatchObject({
      ...{ cpu: "conceded", memory: "conceded", processes: "conceded" },
      notes: [expect.stringContaining("CPU, memory and process limits do not bind")],
    });
  });
});
