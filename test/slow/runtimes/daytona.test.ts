import { createHash, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { driver } from "../../../src/runtimes/daytona/launch.js";
import { planDaytona } from "../../../src/runtimes/daytona/plan.js";
import { admits, KEY, startDaytona } from "../../stand-ins/daytona.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { BIN, execute } from "../../support/cli.js";
import { abandonBoot, cloudBooter, cloudStarter, targets } from "../../support/cloud-boot.js";
import {
  capture,
  closedSpec,
  createSandbox,
  requestFor,
  runtimeContract,
  type Subject,
  sized,
  withVariables,
} from "../../support/contract.js";
import { egressTo, type Files, folderWith, templateFiles } from "../../support/files.js";
import { LACKS_BUSYBOX } from "../../support/loose-sandbox.js";
import { describeUnless } from "../../support/needs.js";
import { networkLack, startNetwork } from "../../support/network.js";
import { planAllowsNoMore } from "../../support/plan-property.js";
import { box, runRepository } from "../../support/running.js";

const manyNames = (count: number) => Array.from({ length: count }, (_, n) => `h${n}.test:*`);

const acceptedGaps = ["capabilities", "root"].map((field) => ({ field, reason: "Daytona's." }));
const ONE_HOST = box(
  {
    runtime: "daytona",
    trustEnvelope: { ...egressTo("allowed.test:*"), secretSlots: ["TOKEN"], acceptedGaps },
  },
  ["egress:allowed.test:*", "secret:TOKEN", "gap:capabilities", "gap:root", "root"],
);

const setUp = cloudStarter("daytona", driver, startDaytona);

describe("the plan", () => {
  planAllowsNoMore(planDaytona, (options) => ({
    allows: (host) => admits(options, { address: host, name: host }),
    mounts: (options.volumes ?? []).map(({ volumeId }) => ({ hostPath: volumeId, writable: true })),
    secrets: [options.env ?? {}, ...(options.secrets ?? [])].flatMap(Object.keys),
  }));

  it.each([
    [[], "enforced", "tier 3", { networkBlockAll: true }],
    [["a.test:*"], "partial", "DNS", { domainAllowList: "a.test" }],
    [["a.test:*", "*.a.test:*"], "partial", "DNS", { domainAllowList: "a.test,*.a.test" }],
    [["198.51.100.7:*"], "enforced", "tier 3", { networkAllowList: "198.51.100.7/32" }],
    [["a.test"], "unsupported", "cannot filter ports", { domainAllowList: "a.test" }],
    [["*.a.test:*"], "unsupported", "also match a.test", {}],
    [["a.test:*", "198.51.100.0/24:*"], "unsupported", "together", {}],
    [["[2001:db8::1]:*"], "unsupported", "only IPv4", { networkBlockAll: true }],
    [["*"], "unsupported", "private addresses", { networkBlockAll: false }],
    [["*:443"], "unsupported", "every port", { networkBlockAll: false }],
  ])("for %j is %s: %s", (entries, status, reason, network) => {
    const { options, enforcement } = planDaytona(closedSpec({ egress: targets(...entries) }));
    expect(enforcement.egress).toMatchObject({ status, reason: expect.stringContaining(reason) });
    expect(options).toMatchObject(network);
    expect([options.domainAllowList, options.networkAllowList]).not.toContain("");
  });

  it("starts none of the image's own programs, since the rules come later", () => {
    const { buildInfo } = planDaytona(closedSpec({ image: { source: "app", tag: "1" } })).options;
    expect(buildInfo?.dockerfileContent).toMatch(/^FROM app:1\nENTRYPOINT \["sleep"/);
  });

  // https://github.com/daytonaio/daytona/pull/2266
  it("refuses a list over the limit, and does not cut it", () => {
    const plan = (count: number) =>
      planDaytona(closedSpec({ egress: targets(...manyNames(count)) }));
    expect(plan(10).enforcement.egress.status).toBe("partial");
    expect(plan(11).enforcement.egress.status).toBe("unsupported");
    expect(plan(11).options.domainAllowList?.split(",")).toHaveLength(11);
  });

  it("shows a size as asked and as granted, and prices what is granted", () => {
    const { options, enforcement, price } = planDaytona(
      closedSpec(sized({ cpu: 0.5, memoryMb: 1500, diskMb: 6144 })),
    );
    expect(options).toMatchObject({ cpu: 1, memory: 2, disk: 6 });
    expect(enforcement.memory.reason).toContain("1500 MiB asked, 2048 MiB granted");
    expect([enforcement.cpu.status, enforcement.disk.status]).toEqual(["partial", "enforced"]);
    expect(price.hourly).toBe(0.082908);
  });

  // https://github.com/NousResearch/hermes-agent/issues/28804
  it("never rounds a lifetime to none, and leaves the deadline with Daytona", () => {
    const { options, enforcement } = planDaytona(closedSpec(sized({ timeoutSeconds: 20 })));
    expect(options).toMatchObject({ ttlMinutes: 1, autoDeleteInterval: 0 });
    expect(enforcement.timeout.reason).toContain("20 s asked, 60 s granted");
  });

  // https://github.com/NousResearch/hermes-agent/issues/28804
  it("rejects a lifetime of 0", async () => {
    const cwd = folderWith(
      templateFiles("job", { runtime: "daytona", compute: { timeoutSeconds: 0 } }),
    );
    const { code, stdout } = await execute(process.execPath, [BIN, "validate"], { cwd });
    expect([code, stdout]).toEqual([1, expect.stringContaining("timeoutSeconds")]);
  });
});

describe("a create", () => {
  // https://github.com/daytonaio/daytona/issues/5163
  it("fails with Daytona's reason when the allowlist is rejected, and is not retried without it", async () => {
    const cloud = await setUp({ isLowTier: true });
    await expect(createSandbox(cloud.subject, { egress: targets("a.test:*") })).rejects.toThrow(
      "400: Network access is restricted and cannot be overridden at the sandbox level",
    );
    expect([cloud.calls("create").length, cloud.created]).toEqual([1, []]);
  });

  it.each([
    [[], { networkBlockAll: true }],
    [["a.test:*"], { domainAllowList: "a.test" }],
    [["*"], undefined],
  ])("for %j returns only once the rules %j are in force", async (entries, rules) => {
    const cloud = await setUp();
    await createSandbox(cloud.subject, { egress: targets(...entries) });
    expect([[...cloud.installed.values()][0], cloud.calls("exec")]).toEqual([rules, []]);
  });

  it("runs no command, and leaves no sandbox, when the rules cannot be confirmed", async () => {
    const cloud = await setUp({ isLowTier: true });
    const cwd = folderWith();
    const boot = [BIN, "boot", "daytona-default", "--canary", cloud.url];
    const env = { ...cloud.env, XDG_STATE_HOME: cwd };
    const { code, stderr } = await execute(process.execPath, boot, { cwd, env });
    expect([code, stderr]).toEqual([2, expect.stringMatching(/close.*raise it to tier 3/)]);
    expect([cloud.created.length, cloud.running(), cloud.calls("exec")]).toEqual([1, [], []]);
  });

  it("builds nothing for tier 1 or 2, where Daytona tells the tier and rules are needed", async () => {
    const cloud = await setUp({ isLowTier: true, showsOrganization: true });
    await expect(createSandbox(cloud.subject)).rejects.toThrow("raise it to tier 3");
    expect(cloud.calls("create")).toEqual([]);
    await createSandbox(cloud.subject, { egress: targets("*") });
    await createSandbox((await setUp({ showsOrganization: true })).subject);
  });

  it.each([
    [{ networkBlockAll: false }, "it did not keep networkBlockAll"],
    [{ state: "build_failed", errorReason: "no such image" }, "build_failed: no such image"],
  ])("fails when the record says %j", async (record, reason) => {
    await expect(createSandbox((await setUp({ record })).subject)).rejects.toThrow(reason);
  });

  it("gives up on a silent server, and does not ask again", async () => {
    const { env, inject, calls } = await setUp();
    inject("create", { answer: "silence" });
    const machine = { env: { ...env, SANDPACT_REQUEST_TIMEOUT_MS: "1000" } };
    await expect(createSandbox({ runtime: "daytona", driver, machine })).rejects.toThrow(
      "no answer came in time",
    );
    expect(calls("create")).toHaveLength(1);
  });

  it("leaves one sandbox when a gateway fails after it took effect", async () => {
    const cloud = await setUp();
    cloud.inject("create", { answer: { status: 502 }, takesEffect: true });
    const { id } = await createSandbox(cloud.subject);
    expect([cloud.created.length, cloud.running().map((box) => box.id)]).toEqual([2, [id]]);
  });

  it.each([
    [{ DAYTONA_API_KEY: "" }, "DAYTONA_API_KEY is not set"],
    [
      { DAYTONA_API_KEY: `${KEY}x` },
      "refused DAYTONA_API_KEY (401: Invalid credentials: Bearer •••)",
    ],
    [{ DAYTONA_API_URL: "ftp://a.test" }, "DAYTONA_API_URL is not an http"],
    [{ DAYTONA_API_URL: "http://127.0.0.1:1" }, "the connection failed"],
  ])("with %j says %s", async (changes, reason) => {
    const { subject } = await setUp();
    await expect(createSandbox(withVariables(subject, changes))).rejects.toThrow(reason);
  });
});

describe("a destroy", () => {
  it("returns only once Daytona has forgotten the sandbox", async () => {
    const cloud = await setUp();
    await (await createSandbox(cloud.subject)).destroy();
    expect([...cloud.forgotten]).toEqual(cloud.created);
  });

  it("fails when Daytona takes the request and keeps the sandbox", async () => {
    const { env } = await setUp({ neverDestroys: true });
    const machine = { env: { ...env, SANDPACT_REQUEST_TIMEOUT_MS: "2000" } };
    const sandbox = await driver.create(requestFor("daytona", closedSpec()) as never, machine);
    await expect(sandbox.destroy()).rejects.toThrow("the state is still destroying");
  });
});

// https://github.com/benchflow-ai/benchflow/pull/663
it("reaps what a killed runner left, and nothing that lacks our label", async () => {
  const cloud = await setUp();
  const other = await createSandbox(cloud.subject);
  const reap = await abandonBoot(cloud, "daytona-default", "daytona");
  expect(cloud.running().map(({ order }) => order.ttlMinutes)).toEqual([2, 5]);
  expect(await reap()).toMatchObject({ code: 0 });
  expect(cloud.running().map(({ id }) => id)).toEqual([other.id]);
  expect(cloud.calls("list").at(-1)?.url.searchParams.get("labels")).toContain("sandpact.owner");
});

describeUnless(guestLack() ?? LACKS_BUSYBOX, "commands on daytona", () => {
  let subject: Subject;
  beforeEach(async () => {
    ({ subject } = await setUp());
  });
  runtimeContract(() => subject);

  it("carries input and output that take many requests", async () => {
    const stdin = randomBytes(200_000).toString("hex");
    const script = "tee /tmp/copy; echo a >/dev/stderr; echo b >/dev/stderr; cat /tmp/copy";
    const result = await capture(await createSandbox(subject), ["sh", "-c", script], { stdin });
    expect([result.stdout === stdin + stdin, result.stderr]).toEqual([true, "a\nb\n"]);
  });

  it("uploads a large input in a few requests, and once though an answer is lost", async () => {
    const cloud = await setUp();
    const sandbox = await createSandbox(cloud.subject);
    const bytes = randomBytes(10 * 2 ** 20);
    cloud.inject("upload", { answer: "drop", takesEffect: true });
    cloud.inject("exec", {}, { answer: "drop", takesEffect: true });
    const { stdout } = await capture(sandbox, ["sha256sum"], { stdin: Readable.from([bytes]) });
    expect(stdout).toContain(createHash("sha256").update(bytes).digest("hex"));
    expect(cloud.calls("upload")).toHaveLength(3);
  });

  it("stops sending input that the command does not read", async () => {
    const cloud = await setUp();
    const stdin = new Readable({ read: () => void stdin.push(Buffer.alloc(2 ** 20)) });
    const result = await capture(await createSandbox(cloud.subject), ["sleep", "3"], { stdin });
    expect(result.exitCode).toBe(0);
    expect(cloud.calls("upload").length).toBeLessThan(3);
  });

  it("puts a secret in no command line and no file", async () => {
    const script =
      'printf %s "$SLOT" | grep -lsFf - /proc/*/cmdline /tmp/.sandpact-*/[!i]*[!e]; echo "${#SLOT}"';
    const env = { SLOT: "plainly-fake" };
    const result = await capture(await createSandbox(subject), ["sh", "-c", script], { env });
    expect(result.stdout).toBe("12\n");
  });
});

describeUnless(guestLack() ?? LACKS_BUSYBOX ?? networkLack(), "boot on daytona", () => {
  const boot = cloudBooter();

  it("proves daytona-default, and concedes its gaps", async () => {
    const cloud = await setUp();
    const { code, checks, verdicts } = await boot(cloud, "daytona-default");
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(verdicts).toMatchObject({
      cpu: "held",
      memory: "held",
      timeout: "held",
      mounts: "held",
      capabilities: "conceded",
      root: "conceded",
      "egress:address": "held",
    });
    expect(cloud.running()).toEqual([]);
  });

  it("proves a template that allows one HTTPS host", async () => {
    const { code, checks, verdicts } = await boot(await setUp(), "box", ONE_HOST);
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(verdicts).toMatchObject({
      "egress:allow:allowed.test:*": "held",
      "egress:name": "held",
    });
  });

  it("takes no other mount for one of Sysbox's", async () => {
    const moreMounts = ["/ /mnt/bucket rw - fuse s3 rw", "/home /proc/sys/host rw - ext4 disk rw"];
    const { code, checks } = await boot(await setUp({ moreMounts }), "daytona-default");
    expect([code, checks.find(({ check }) => check === "mounts")?.observed]).toEqual([
      1,
      "/mnt/bucket (rw) is not declared and /proc/sys/host (rw) is not declared",
    ]);
  });

  it("finds that a provider ignores the rules", async () => {
    const result = await boot(await setUp({ ignoresNetwork: true }), "box", ONE_HOST);
    expect(result).toMatchObject({ code: 1, verdicts: { "egress:address": "broken" } });
  });
});

describeUnless(guestLack() ?? LACKS_BUSYBOX ?? networkLack(), "run on daytona", () => {
  async function repositoryWith(files: Files) {
    const [cloud, network] = [await setUp(), await startNetwork()];
    onTestFinished(() => network.stop());
    const repo = runRepository({ ...ONE_HOST, ...files });
    const start = (line: string, env = {}) =>
      repo.start(
        ["box", "--canary", "https://canary.test", "--shell", "--", line],
        { ...cloud.env, ...env },
        [...network.onNear(repo.root), ...cloud.bridge],
      );
    return { ...repo, cloud, start };
  }

  it("gives an exact patch, and leaves no secret, input or file with Daytona", async () => {
    const [secret, input, content] = ["plainly-fake", "typed-in", "in-the-repository"];
    const files = { "large.txt": `${content}\n`.repeat(50_000) };
    const repo = await repositoryWith(files);
    const edit = "head -c 1500000 /dev/urandom >blob; sha256sum <blob";
    const line = `sleep 100 & cat; echo "$TOKEN"; tail -n 1 large.txt; ${edit}; exit 3`;
    const { child, ended } = repo.start(line, { TOKEN: secret });
    child.stdin.end(`${input}\n`);
    const { code, stdout, stderr } = await ended;
    expect(code, stderr).toBe(3);

    const [{ id = "" } = {}] = await repo.runs();
    expect(await repo.sandpact(["review", "apply", id])).toMatchObject({ code: 0 });
    const sum = createHash("sha256").update(readFileSync(join(repo.root, "blob")));
    expect(stdout).toBe([input, secret, content, `${sum.digest("hex")}  -\n`].join("\n"));

    const { logs, forgotten, created } = repo.cloud;
    expect(logs.join()).toContain("/files/bulk-upload");
    expect(logs.join()).not.toMatch(RegExp(`${secret}|${input}|${content}`));
    expect(logs.join()).not.toMatch(/[\w+=]{100}/);
    expect([...forgotten]).toEqual(created);
  }, 120_000);
});
