import { isIP } from "node:net";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { ConnectionLost } from "../../../src/runtimes/driver.js";
import { driver } from "../../../src/runtimes/vercel/launch.js";
import { planVercel } from "../../../src/runtimes/vercel/plan.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { admits, startVercel } from "../../stand-ins/vercel.js";
import { handle, rulesFor } from "../../stand-ins/vercel-rules.js";
import { abandonBoot, cloudBooter, cloudStarter, targets } from "../../support/cloud-boot.js";
import {
  capture,
  closedSpec,
  createSandbox,
  expectKilledWithInputUnread,
  runtimeContract,
  sized,
  withVariables,
} from "../../support/contract.js";
import { egressTo, gateFile, templateFiles } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { networkLack } from "../../support/network.js";
import { planAllowsNoMore } from "../../support/plan-property.js";
import { discloses } from "../../support/work-runtimes.js";

const SIXTEEN_PORTS = { ingressPorts: Array.from({ length: 16 }, (_, n) => 3000 + n) };

const setUp = cloudStarter("vercel", driver, startVercel);

describe("the plan", () => {
  planAllowsNoMore(planVercel, ({ networkPolicy, env }) => ({
    allows: (host, port) =>
      admits(networkPolicy, {
        address: host,
        name: !isIP(host) && port === 443 ? host : undefined,
      }),
    mounts: [],
    secrets: Object.keys(env),
    passes: (host, method, url) =>
      "headers" in handle(rulesFor(networkPolicy, host), { method, url, headersDistinct: {} }),
  }));

  it.each([
    [[], "enforced", "deny-all"],
    [["a.test"], "partial", { allow: ["a.test"] }],
    [["*.a.test", "a.test"], "partial", { allow: ["*.a.test", "a.test"] }],
    [["198.51.100.7:*"], "partial", { subnets: { allow: ["198.51.100.7/32"] } }],
    [["*.a.test"], "unsupported", { allow: ["*.a.test"] }],
    [["a.test:22"], "unsupported", { allow: ["a.test"] }],
    [["198.51.100.0/24"], "unsupported", { subnets: { allow: ["198.51.100.0/24"] } }],
    [["10.0.0.0/8:*"], "unsupported", "deny-all"],
    [["*"], "unsupported", "allow-all"],
    [["*:443"], "unsupported", "allow-all"],
  ])("finds %j %s, with the policy %j", (entries, status, policy) => {
    const { options, enforcement } = planVercel(closedSpec({ egress: targets(...entries) }));
    expect([enforcement.egress.status, options.networkPolicy]).toEqual([status, policy]);
  });

  it.each([
    [0.5, 512, 1],
    [2, 512, 2],
    [1, 2049, 2],
    [3, 512, 4],
    [1, 9000, 6],
  ])("gives %d vCPU and %d MiB as %d vCPU with their memory", (cpu, memoryMb, vcpus) => {
    const { options, limits, enforcement } = planVercel(closedSpec(sized({ cpu, memoryMb })));
    expect([options.resources, limits]).toEqual([
      { vcpus },
      { cpu: vcpus, memoryMb: vcpus * 2048 },
    ]);
    expect(enforcement.memory.reason).toContain(
      `${memoryMb} MiB asked, ${vcpus * 2048} MiB granted`,
    );
  });

  it("lets a tag replace the one in an image's name", () => {
    const image = { source: "vercel/sandbox/node:22", tag: "24" };
    expect(planVercel(closedSpec({ image })).options.image).toBe("vercel/sandbox/node:24");
  });

  it("refuses too many ports, and cuts none", () => {
    const { options, enforcement } = planVercel(closedSpec(SIXTEEN_PORTS));
    expect([enforcement.ingress.status, options.ports.length]).toEqual(["unsupported", 16]);
  });
});

describe("a sandbox", () => {
  it("keeps no disk, is never resumed, and is deleted with its snapshots", async () => {
    const cloud = await setUp();
    const sandbox = await createSandbox(cloud.subject);
    expect(cloud.created[0]?.order).toMatchObject({ name: sandbox.id, persistent: false });
    await cloud.created[0]?.end();
    await expect(capture(sandbox, ["true"])).rejects.toThrow("Sandbox has stopped");
    expect(await driver.list(sandbox.labels, cloud.subject.machine)).toHaveLength(1);
    await sandbox.destroy();
    expect(cloud.calls("get").map(({ url }) => url.searchParams.get("resume"))).toEqual(["false"]);
    expect(cloud.calls("delete")[0]?.url.search).toContain("deleteOrphanSnapshots=true");
    expect(cloud.kept.size).toBe(0);
  });

  it.each([
    [sized({ cpu: 8 }), "vcpus must be"],
    [sized({ timeoutSeconds: 3600 }), "at most 45m"],
    [SIXTEEN_PORTS, "at most 15 ports"],
  ])("fails with Vercel's reason, and no second try, for %j", async (changes, reason) => {
    const cloud = await setUp();
    await expect(createSandbox(cloud.subject, changes)).rejects.toThrow(reason);
    expect(cloud.calls("create")).toHaveLength(1);
  });

  it("has no twin when the SDK repeats a create that took effect", async () => {
    const cloud = await setUp();
    cloud.inject("create", { answer: { status: 500 }, takesEffect: true });
    await expect(createSandbox(cloud.subject)).rejects.toThrow("the name is taken");
    expect(cloud.created).toHaveLength(1);
  });

  it.each([
    [{ VERCEL_TOKEN: "" }, "VERCEL_TOKEN is not set"],
    [{ VERCEL_TEAM_ID: "" }, "VERCEL_TEAM_ID is not set"],
    [{ VERCEL_PROJECT_ID: " " }, "VERCEL_PROJECT_ID is not set"],
    [{ VERCEL_TOKEN: "fake.oidc.token" }, "holds an OIDC token"],
  ])("is not asked for with %j", async (change, reason) => {
    const cloud = await setUp();
    await expect(createSandbox(withVariables(cloud.subject, change))).rejects.toThrow(reason);
    expect(cloud.calls()).toEqual([]);
  });

  it("is reaped after its boot is killed", async () => {
    const cloud = await setUp();
    const reap = await abandonBoot(cloud, "vercel-default", "vercel");
    expect(cloud.kept.size).toBe(1);
    expect((await reap()).code).toBe(0);
    expect(cloud.kept.size).toBe(0);
  });
});

describeUnless(guestLack(), "commands on vercel", () => {
  let cloud: Awaited<ReturnType<typeof setUp>>;
  beforeEach(async () => {
    cloud = await setUp();
  });
  runtimeContract(() => cloud.subject);

  it("runs as root when that is granted, and leaves nothing of it in the history or on disk", async () => {
    const sandbox = await createSandbox(cloud.subject, { root: true });
    const argv = ["sh", "-c", 'echo "$(id -u) $SLOT"; echo "$1" >&2', "sh", "private words"];
    expect(await capture(sandbox, argv, { env: { SLOT: "fake secret" } })).toMatchObject({
      stdout: "0 fake secret\n",
      stderr: "private words\n",
    });
    expect(
      ["fake secret", "private words"].filter((text) => discloses(cloud.records(), text)),
    ).toEqual([]);
    await vi.waitFor(
      async () => expect(`${await cloud.created[0]?.output("root", "ls", "-A", "/tmp")}`).toBe(""),
      20_000,
    );
  });

  it("gives input once though an answer is lost, and kills a command that reads none", async () => {
    const sandbox = await createSandbox(cloud.subject);
    cloud.inject("stdin", {}, {}, { answer: "drop", takesEffect: true });
    expect((await capture(sandbox, ["cat"], { stdin: "once\n" })).stdout).toBe("once\n");
    await expectKilledWithInputUnread(sandbox);
  });

  it("tells a lost connection from a command's end", async () => {
    const sandbox = await createSandbox(cloud.subject);
    cloud.inject("read", ...Array(3).fill({ answer: "drop" }));
    await expect(capture(sandbox, ["echo", "lost"])).rejects.toThrow(ConnectionLost);
    expect((await capture(sandbox, ["sh", "-c", "kill -9 $PPID; sleep 60"])).exitCode).toBe(137);
  });

  it("fails, and cuts no output short, when that cannot be written", async () => {
    const sandbox = await createSandbox(cloud.subject);
    const script = "cd /tmp/.sandpact-*; ln -s /dev/full 1.1; seq 2000000";
    await expect(capture(sandbox, ["sh", "-c", script])).rejects.toThrow("is the disk full?");
  });
});

describeUnless(guestLack() ?? networkLack(), "boot on vercel", () => {
  const boot = cloudBooter();
  const ALLOWING = {
    ...templateFiles("job", { runtime: "vercel", trustEnvelope: egressTo("allowed.test") }),
    ...gateFile("job", ["egress:allowed.test"], { header: { runtime: "vercel" } }),
  };

  it("calls request rules broken where the host is open and they are not applied", async () => {
    const allowedRequests = [{ host: "allowed.test", methods: ["GET"], paths: ["/a"] }];
    const trustEnvelope = { ...egressTo(), allowedRequests };
    const ruled = {
      ...templateFiles("job", { runtime: "vercel", trustEnvelope }),
      ...gateFile("job", ["request:GET:allowed.test/a"], { header: { runtime: "vercel" } }),
    };
    // With no far host it decrypts nothing.
    const { code, verdicts } = await boot(await startVercel(), "job", ruled);
    expect([code, verdicts.requests, verdicts["egress:name"]]).toEqual([1, "broken", "held"]);
  });

  it("proves vercel-default", async () => {
    const { code, checks, verdicts } = await boot(await setUp(), "vercel-default");
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(verdicts).toMatchObject({ timeout: "held", memory: "held", "egress:address": "held" });
  });

  it("proves an allowlist, and concedes the size that it rounded", async () => {
    const { code, checks, verdicts } = await boot(await setUp(), "job", ALLOWING);
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(verdicts).toMatchObject({ memory: "conceded", "egress:allow:allowed.test": "held" });
  });

  it("runs behind an allowlist with nothing unproven, and is broken when another port is open", async () => {
    const line = "curl -sk https://allowed.test";
    const honest = await boot.run(await setUp(), "job", ALLOWING, line);
    expect(honest).toEqual({
      code: 0,
      stdout: "ok\n",
      stderr: expect.not.stringContaining("unproven"),
    });
    const leaking = await setUp({ opensOtherPorts: true });
    expect(await boot(leaking, "job", ALLOWING)).toMatchObject({
      code: 1,
      verdicts: { "egress:port": "broken" },
    });
  });

  it("finds that a provider ignores the policy", async () => {
    const result = await boot(await setUp({ ignoresNetwork: true }), "vercel-default");
    expect(result).toMatchObject({ code: 1, verdicts: { "egress:address": "broken" } });
  });
});
