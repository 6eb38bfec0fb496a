import { isIP } from "node:net";
import { text } from "node:stream/consumers";
import { SpritesClient } from "@fly/sprites";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { WebSocket } from "ws";
import { ConnectionLost } from "../../../src/runtimes/driver.js";
import { driver } from "../../../src/runtimes/sprites/launch.js";
import { planSprites } from "../../../src/runtimes/sprites/plan.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { allowsName, startSprites } from "../../stand-ins/sprites.js";
import { abandonBoot, cloudBooter, cloudStarter, targets } from "../../support/cloud-boot.js";
import {
  capture,
  closedSpec,
  createSandbox,
  expectKilledWithInputUnread,
  runtimeContract,
  withVariables,
} from "../../support/contract.js";
import { egressTo, gateFile, templateFiles } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { networkLack } from "../../support/network.js";
import { planAllowsNoMore } from "../../support/plan-property.js";

const setUp = cloudStarter("sprites", driver, startSprites);

describe("the plan", () => {
  planAllowsNoMore(planSprites, ({ create, networkPolicy }) => ({
    allows: (host) => allowsName(networkPolicy.rules, isIP(host) ? undefined : host),
    mounts: [],
    secrets: Object.keys(create.environment ?? {}),
  }));

  it.each([
    [[], "enforced", "deny *"],
    [["*"], "enforced", "allow *"],
    [["*:443"], "unsupported", "allow *"],
    [["a.test:*"], "enforced", "allow a.test, deny *"],
    [["*.a.test:*"], "enforced", "allow *.a.test, deny a.test, deny *"],
    [["*.a.test:*", "a.test:*"], "enforced", "allow *.a.test, allow a.test, deny *"],
    [["a.test"], "unsupported", "allow a.test, deny *"],
    [["198.51.100.7:*"], "unsupported", "deny *"],
  ])("finds %j %s, with the rules %s", (entries, status, rules) => {
    const { options, enforcement } = planSprites(closedSpec({ egress: targets(...entries) }));
    expect(
      options.networkPolicy.rules.map(({ action, domain }) => `${action} ${domain}`).join(", "),
    ).toBe(rules);
    expect(enforcement.egress.status).toBe(status);
  });

  it("has no lifetime, and shows the size that is granted", () => {
    const compute = { ...closedSpec().compute, diskMb: 1024 };
    const { timeout, cpu, disk } = planSprites(closedSpec({ compute })).enforcement;
    expect(disk.reason).toContain("1024 MiB asked, 102400 MiB granted");
    expect(timeout.status).toBe("unsupported");
    expect(cpu.reason).toContain("2 vCPU asked, 8 vCPU granted");
  });
});

describe("a sprite", () => {
  it.each([
    ["setRules", 400, /network rules.*not for you/],
    ["setRules", 500, /network rules.*not for you/],
    ["setMemory", 400, /memory limit.*not for you/],
    ["setPrivileges", 400, /new privileges.*not for you/],
  ] as const)("is destroyed unused when %s answers %d", async (route, status, reason) => {
    const cloud = await setUp();
    cloud.inject(route, { answer: { status, json: "not for you" } });
    await expect(createSandbox(cloud.subject)).rejects.toThrow(reason);
    expect([cloud.created.length, cloud.calls(route).length]).toEqual([1, 1]);
    expect([cloud.running(), cloud.calls("exec")]).toEqual([[], []]);
  });

  it("is destroyed when its rules do not read back", async () => {
    const cloud = await setUp({ rules: "forgotten" });
    await expect(createSandbox(cloud.subject)).rejects.toThrow("not those that were sent");
    expect(cloud.running()).toEqual([]);
  });

  it("is made once, and restricted, though the provider is busy", async () => {
    const cloud = await setUp();
    cloud.inject("create", { answer: { status: 503 }, takesEffect: true });
    cloud.inject("setRules", { answer: { status: 503 } });
    await createSandbox(cloud.subject);
    expect(cloud.running().map(({ order }) => order.rules)).toEqual([
      [{ domain: "*", action: "deny" }],
    ]);
  });

  it.each([
    [false, { noNewPrivileges: true }],
    [true, undefined],
  ])("with root %s, has the privileges %j", async (root, policy) => {
    const cloud = await setUp();
    await createSandbox(cloud.subject, { root });
    expect(cloud.created[0]?.order.privileges).toEqual(policy);
  });

  it("is found though a list has no labels", async () => {
    const { subject } = await setUp({ listsNoLabels: true });
    const { id, labels } = await createSandbox(subject);
    expect(await driver.list(labels, subject.machine)).toEqual([{ id, labels }]);
  });

  it.each([
    [{ SPRITES_TOKEN: "" }, "SPRITES_TOKEN is not set"],
    [{ SPRITES_TOKEN: "fake-other" }, "it refused SPRITES_TOKEN"],
    [{ SPRITES_API_URL: "nowhere" }, "SPRITES_API_URL is not an http"],
    [{ SANDPACT_REQUEST_TIMEOUT_MS: "200" }, "no answer came in time"],
  ])("is not made with %j", async (change, reason) => {
    const cloud = await setUp();
    if ("SANDPACT_REQUEST_TIMEOUT_MS" in change) cloud.inject("create", { answer: "silence" });
    await expect(createSandbox(withVariables(cloud.subject, change))).rejects.toThrow(reason);
    expect(cloud.created).toEqual([]);
  });

  it("is reaped after its boot is killed", async () => {
    const cloud = await setUp();
    const reap = await abandonBoot(cloud, "sprites-default", "sprites");
    expect(cloud.running()).toHaveLength(1);
    expect((await reap()).code).toBe(0);
    expect(cloud.running()).toEqual([]);
  });
});

describeUnless(guestLack(), "commands on sprites", () => {
  let cloud: Awaited<ReturnType<typeof setUp>>;
  beforeEach(async () => {
    cloud = await setUp();
  });
  runtimeContract(() => cloud.subject, ["lifetime"]);

  it("puts no secret or argument in a URL, and reads output of many frames", async () => {
    const argv = ["sh", "-c", 'echo "$SLOT"; seq 20000'];
    const { stdout } = await capture(await createSandbox(cloud.subject), argv, {
      env: { SLOT: "fakesecret" },
    });
    expect(stdout.split("\n")).toEqual([
      "fakesecret",
      ...Array.from({ length: 20000 }, (_, n) => `${n + 1}`),
      "",
    ]);
    expect(
      cloud
        .calls()
        .map(({ url }) => url.href)
        .join(),
    ).not.toMatch(/fakesecret|seq/);
  });

  it("speaks to the socket that the SDK's own exec does", async () => {
    vi.stubGlobal("WebSocket", WebSocket);
    onTestFinished(() => void vi.unstubAllGlobals());
    const sandbox = await createSandbox(cloud.subject);
    await capture(sandbox, ["true"]);
    const sprite = new SpritesClient(cloud.env.SPRITES_TOKEN, { baseURL: cloud.url }).sprite(
      sandbox.id,
    );
    const command = sprite.spawn("sh", ["-c", "cat; echo oops >&2; exit 3"]);
    command.on("spawn", () => command.stdin.end("text"));
    expect(await Promise.all([text(command.stdout), text(command.stderr), command.wait()])).toEqual(
      ["text", "oops\n", 3],
    );
    const [ours, theirs] = cloud
      .calls("exec")
      .map(({ url, headers }) => [
        url.pathname,
        new Set(url.searchParams.keys()),
        headers.authorization,
      ]);
    expect(ours).toEqual(theirs);
  });

  it("kills a command that reads none of its input", async () => {
    await expectKilledWithInputUnread(await createSandbox(cloud.subject));
  });

  it("connects again when the provider is busy, and tells a lost connection from an end", async () => {
    const sandbox = await createSandbox(cloud.subject);
    cloud.inject("exec", { answer: { status: 503 } });
    const losing = capture(sandbox, ["sh", "-c", "echo ready; sleep 60"], {
      onStdout: cloud.dropConnections,
    });
    await expect(losing).rejects.toThrow(ConnectionLost);
    cloud.inject("exec", { answer: { status: 401 } });
    await expect(capture(sandbox, ["true"])).rejects.toThrow("it refused SPRITES_TOKEN");
  });
});

describeUnless(guestLack() ?? networkLack(), "boot on sprites", () => {
  const boot = cloudBooter();

  it("proves sprites-default, and concedes its lifetime", async () => {
    const { code, checks, verdicts } = await boot(await setUp(), "sprites-default");
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(verdicts).toMatchObject({
      timeout: "conceded",
      memory: "held",
      "egress:address": "held",
    });
  });

  it("concedes the memory limit where no cgroup shows it", async () => {
    const result = await boot(await setUp({ ignoresMemory: true }), "sprites-default");
    expect(result).toMatchObject({ code: 0, verdicts: { memory: "conceded" } });
  });

  it("boots and runs with one allowed host, and nothing unproven", async () => {
    const acceptedGaps = [{ field: "timeout", reason: "It has none." }];
    const trustEnvelope = { ...egressTo("apart.test:*"), acceptedGaps };
    const files = {
      ...templateFiles("job", { runtime: "sprites", trustEnvelope }),
      ...gateFile("job", ["egress:apart.test:*", "gap:timeout"], {
        header: { runtime: "sprites" },
      }),
    };
    const { code, checks } = await boot(await setUp(), "job", files);
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(await boot.run(await setUp(), "job", files, "curl -sk https://apart.test")).toEqual({
      code: 0,
      stdout: "ok\n",
      stderr: expect.not.stringContaining("unproven"),
    });
  });

  it("finds that a provider ignores the rules", async () => {
    const result = await boot(await setUp({ rules: "ignored" }), "sprites-default");
    expect(result).toMatchObject({ code: 1, verdicts: { "egress:address": "broken" } });
  });
});
