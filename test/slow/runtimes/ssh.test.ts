import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { parseTarget, type Target } from "../../../src/envelope/target.js";
import type { BootReport } from "../../../src/generated/types.js";
import { Client } from "../../../src/runtimes/ssh/client.js";
import { remoteFolder } from "../../../src/runtimes/ssh/connection.js";
import { driver } from "../../../src/runtimes/ssh/launch.js";
import { bootRoot, processesWith, slowTool, wrapped } from "../../support/booting.js";
import { ROOT_LACK } from "../../support/bubblewrap.js";
import { capture, createSandbox, runtimeContract } from "../../support/contract.js";
import { type Changes, templateFiles } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { SSHD_LACK, startSshd } from "../../support/sshd.js";

const BOOT = ["boot", "box", "--json", "--canary", "http://127.0.0.1:1"];
const project = (changes: Changes = {}) =>
  bootRoot(templateFiles("box", { runtime: "ssh", ...changes }));
const resultOf = (stdout: string) => (JSON.parse(stdout) as BootReport).results[0];
const uniqueSeconds = () => `600.${randomBytes(4).readUInt32BE()}`;
const eventually = (check: () => void) => vi.waitFor(check, 20_000);

it.each([
  ["host", "SANDPACT_SSH_HOST", "-oProxyCommand=false"],
  ["host", "SANDPACT_SSH_HOST", "a.test b"],
  ["user", "SANDPACT_SSH_USER", "-F"],
  ["port", "SANDPACT_SSH_PORT", "22 -A"],
  ["identityFile", "SANDPACT_SSH_IDENTITY_FILE", "/keys/%h"],
  ["knownHostsFile", "SANDPACT_SSH_KNOWN_HOSTS_FILE", '/a" "/b'],
  ["knownHostsFile", "SANDPACT_SSH_KNOWN_HOSTS_FILE", "known_hosts"],
])("refuses a bad %s, as an option and as %s: %s", async (option, variable, value) => {
  const { lacks } = await driver.diagnose({ env: { [variable]: value } });
  expect(lacks.join()).toContain(`${variable} is not a valid ${option}: give a`);
  const outcome = await project({ runtimeOptions: { [option]: value } }).run(["validate"]);
  expect(outcome).toMatchObject({ code: 1, stdout: expect.stringContaining(option) });
});

it.each(["SANDPACT_SSH_IDENTITY_FILE", "SANDPACT_SSH_KNOWN_HOSTS_FILE"])(
  "says that %s names no file",
  async (variable) => {
    const { lacks } = await driver.diagnose({ env: { [variable]: "/nonexistent/file" } });
    expect(lacks.join()).toContain(`${variable} names no file: correct it`);
  },
);

it.each([
  ["far@a.test: Permission denied (publickey).", "ssh-add"],
  ["ssh: Could not resolve hostname box: Name or service not known", "not an alias"],
  ["bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "user namespaces"],
  ["bwrap: setting up uid map: Permission denied", "user namespaces"],
])("keeps the complaint %s, and adds its cure", (complaint, cure) => {
  const settings = { program: "ssh", flags: [], host: "a.test", destination: "a.test", env: {} };
  const { message } = new Client(settings).failure("start a sandbox", complaint);
  expect(message).toContain(complaint);
  expect(message).toContain(cure);
});

describeUnless(SSHD_LACK, "ssh", () => {
  let sshd: Awaited<ReturnType<typeof startSshd>>;
  beforeAll(async () => {
    sshd = await startSshd();
    return sshd.stop;
  });
  const subject = (more: NodeJS.ProcessEnv = {}) => ({
    runtime: "ssh" as const,
    driver,
    machine: { env: { PATH: process.env.PATH, ...sshd.env, ...more } },
  });

  runtimeContract(subject);

  it("logs in once, and tells a command's 255 from its own", async () => {
    const before = sshd.logins();
    const sandbox = await createSandbox(subject());
    expect((await capture(sandbox, ["sh", "-c", "exit 255"])).exitCode).toBe(255);
    expect((await capture(sandbox, ["cat", "/proc/1/environ"])).stdout).toBe("");
    await capture(sandbox, ["sh", "-c", "mkdir -p /tmp/a/b; chmod 0 /tmp/a /tmp"]);
    await sandbox.destroy();
    expect(existsSync(remoteFolder(sandbox.labels))).toBe(false);
    expect(sshd.logins() - before).toBe(1);
  });

  it("puts a value in no argument on either side", async () => {
    const sandbox = await createSandbox(subject());
    const [value, stop] = [`fake-%s-${uniqueSeconds()}`, new AbortController()];
    let showing: string[] | undefined;
    const onStdout = () => {
      showing = [value, "\\146\\141\\153\\145"].flatMap((text) => processesWith(text, ["cmdline"]));
      stop.abort();
    };
    await capture(sandbox, ["sh", "-c", "echo; sleep 60"], {
      env: { SLOT: value },
      onStdout,
      signal: stop.signal,
    });
    expect(showing).toEqual([]);
  });

  it("reaches only the allowed host, through the proxy on this side and no forwarding", async () => {
    const site = createServer((_, response) => response.end("hello")).listen(0, "127.0.0.1");
    onTestFinished(() => void site.close());
    await once(site, "listening");
    const allowed = `127.0.0.1:${(site.address() as AddressInfo).port}`;
    const egress = [parseTarget(allowed) as Target];
    const strict = await startSshd(["DisableForwarding yes"]);
    onTestFinished(strict.stop);
    const sandbox = await createSandbox(subject(strict.env), { egress });
    const get = (host: string, direct = "") =>
      capture(sandbox, ["curl", "-s", "--noproxy", direct, `http://${host}/`]);
    expect((await get(allowed)).stdout).toBe("hello");
    expect((await get(allowed, "*")).exitCode).toBe(7);
    expect((await get("other.test")).stdout).toContain("does not allow");
    expect(sandbox.proxy?.refusals()).toMatchObject([{ host: "other.test" }]);
  });

  it("ends its processes at the deadline, and keeps its files", async () => {
    const compute = { cpu: 1, memoryMb: 64, timeoutSeconds: 5, estimatedHourlyCost: 0 };
    const sandbox = await createSandbox(subject(), { compute });
    expect(await capture(sandbox, ["sleep", "60"])).toMatchObject({ exitCode: 137 });
    expect(existsSync(`${remoteFolder(sandbox.labels)}/home`)).toBe(true);
    await expect(capture(sandbox, ["true"])).rejects.toThrow(/has ended/);
  });

  it.each([
    ["empty", /host key is not known/],
    ["changed", /host key has changed/],
  ] as const)("does not log in when the known-hosts file is %s", async (name, error) => {
    const [before, root] = [sshd.logins(), project()];
    const { code, stdout } = await root.run(BOOT, {
      ...sshd.env,
      SANDPACT_SSH_KNOWN_HOSTS_FILE: sshd.knownHosts[name],
    });
    expect(resultOf(stdout)).toMatchObject({
      error: expect.stringMatching(error),
      destroyed: true,
    });
    expect([code, sshd.logins(), root.leftInTmp()]).toEqual([2, before, []]);
  });

  it("does not let a repository vouch for a host", async () => {
    const runtimeOptions = { knownHostsFile: "~/known" };
    const root = bootRoot({
      ...templateFiles("box", { runtime: "ssh", runtimeOptions }),
      known: readFileSync(sshd.env.SANDPACT_SSH_KNOWN_HOSTS_FILE, "utf8"),
    });
    const { stdout } = await root.run(BOOT, { ...sshd.env, HOME: root.root });
    expect(resultOf(stdout)).toMatchObject({
      verdict: "refused",
      error: expect.stringContaining("not trusted to identify a host"),
    });
  });

  describeUnless(ROOT_LACK, "as root", () => {
    it("refuses to run there", async () => {
      await expect(createSandbox(subject({ SANDPACT_SSH_USER: "root" }))).rejects.toThrow(
        /is root there/,
      );
    });
  });

  it("boots the built-in template, conceding only its limits", async () => {
    const root = bootRoot();
    const { code, stdout } = await root.run(BOOT.with(1, "ssh-default"), sshd.env);
    const doubts = resultOf(stdout)?.checks.filter(({ verdict }) => verdict !== "held");
    expect(doubts?.map(({ check, verdict }) => `${check} ${verdict}`).sort()).toEqual([
      "cpu conceded",
      "memory conceded",
    ]);
    expect([code, root.leftInTmp()]).toEqual([0, []]);
  });

  it.each(["sandpact", "the connection"])(
    "dies when %s is killed, and leaves nothing after reap",
    async (victim) => {
      const seconds = uniqueSeconds();
      const root = project({ preinstalledTools: [slowTool(seconds)] });
      const pidFile = join(root.root, "master");
      const noting = wrapped(
        "ssh",
        `case " $* " in *" -M "*) echo $$ >${pidFile} ;; esac; exec "$REAL" "$@"`,
      );
      const booting = root.start(BOOT, { ...sshd.env, ...noting });
      await eventually(() => expect(processesWith(`sleep\0${seconds}`)).not.toEqual([]));
      const run = root.leftInTmp()[0]?.replace("sandpact-run-", "") ?? "";
      if (victim === "sandpact") booting.signal("SIGKILL");
      else process.kill(Number(readFileSync(pidFile, "utf8")), "SIGKILL");
      expect((await booting.ended).code).toBe(victim === "sandpact" ? 137 : 2);
      await eventually(() =>
        expect([...processesWith(seconds), ...processesWith(run)]).toEqual([]),
      );
      expect((await root.run(["reap", "ssh", "--yes"], sshd.env)).code).toBe(0);
      expect(root.leftInTmp()).toEqual([]);
      expect(existsSync(`/tmp/sandpact-ssh-${run}`)).toBe(false);
    },
  );
});
