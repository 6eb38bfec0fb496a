import fc from "fast-check";
import { beforeEach, describe, expect, it } from "vitest";
import { driver } from "../../../src/runtimes/fly-machines/launch.js";
import { planFly } from "../../../src/runtimes/fly-machines/plan.js";
import { allowsPort, isValidSize, KEY, startFly } from "../../stand-ins/fly-machines.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { BIN, execute, sandpact } from "../../support/cli.js";
import { abandonBoot, cloudBooter, cloudStarter, targets } from "../../support/cloud-boot.js";
import {
  capture,
  closedSpec,
  createSandbox,
  runtimeContract,
  withVariables,
} from "../../support/contract.js";
import { egressTo, folderWith, gateFile, templateFiles } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { networkLack } from "../../support/network.js";
import { planAllowsNoMore } from "../../support/plan-property.js";

const sized = (cpu: number, memoryMb: number) =>
  planFly(closedSpec({ compute: { ...closedSpec().compute, cpu, memoryMb } }));

const setUp = cloudStarter("fly-machines", driver, startFly);

describe("the plan", () => {
  planAllowsNoMore(planFly, ({ networkPolicy, machine: { config } }) => ({
    allows: (_, port) => allowsPort(networkPolicy.rules, port),
    mounts: [],
    secrets: config.processes[0]?.ignore_app_secrets ? Object.keys(config.env) : ["APP_SECRET"],
  }));

  it.each([
    [[], "9/udp"],
    [["a.test", "b.test:22"], "22/tcp, 80/tcp, 443/tcp, 53/udp"],
    [["198.51.100.7:443"], "443/tcp"],
    [["a.test:*"], undefined],
  ])("narrows %j to the ports %s, and claims nothing for it", (entries, open) => {
    const { options, enforcement } = planFly(closedSpec({ egress: targets(...entries) }));
    const rule = options.networkPolicy.rules.find(({ direction }) => direction === "egress");
    expect(rule?.ports.map(({ port, protocol }) => `${port}/${protocol}`).join(", ")).toBe(open);
    expect(enforcement.egress.status).toBe("unsupported");
    expect(enforcement.egress.reason).toContain(`is open on ${open ?? "every port"}`);
  });

  it("gives a size that Fly has, and never less than was asked", () => {
    const sizes = [fc.integer({ min: 1, max: 32 }), fc.integer({ min: 1, max: 16384 })] as const;
    const property = fc.property(...sizes, (quarters, memoryMb) => {
      const { guest } = sized(quarters / 4, memoryMb).options.machine.config;
      return isValidSize(guest) && guest.cpus >= quarters / 4 && guest.memory_mb >= memoryMb;
    });
    fc.assert(property, { seed: 6 });
    expect(sized(1, 3000).limits).toEqual({ cpu: 2, memoryMb: 3072 });
    expect(sized(3, 512).enforcement.memory.reason).toContain("512 MiB asked, 1024 MiB granted");
  });
});

describe("a machine", () => {
  it("starts under its own policy, which is removed after it", async () => {
    const cloud = await setUp();
    const [first] = [await createSandbox(cloud.subject), await createSandbox(cloud.subject)];
    const bound = cloud.created.map(({ order }) => order.policies.map(({ id }) => id));
    expect(bound).toEqual([["p1"], ["p2"]]);
    cloud.inject("delete", { answer: { status: 500 } });
    await expect(first.destroy()).rejects.toThrow("could not destroy the machine");
    expect([...cloud.policies.keys()]).toEqual(["p1", "p2"]);
    await first.destroy();
    expect([...cloud.policies.keys()]).toEqual(["p2"]);
  });

  // https://github.com/daytonaio/daytona/issues/5163
  it("is not created when its policy is rejected", async () => {
    const cloud = await setUp();
    cloud.inject("postPolicy", { answer: { status: 403, json: { error: "not on this plan" } } });
    await expect(createSandbox(cloud.subject)).rejects.toThrow("403: not on this plan");
    expect([cloud.calls("postPolicy").length, cloud.calls("create")]).toEqual([1, []]);
  });

  it("is not used when it would inherit the app's secrets", async () => {
    const cloud = await setUp({ config: { processes: [] } });
    await expect(createSandbox(cloud.subject)).rejects.toThrow("did not keep ignore_app_secrets");
  });

  it("hides a secret that Fly's error repeats", async () => {
    const cloud = await setUp();
    const sandbox = await createSandbox(cloud.subject);
    const refusal = { answer: { status: 400, json: { error: "bad stdin: SLOT=plainly-fake" } } };
    cloud.inject("exec", refusal, refusal);
    await expect(capture(sandbox, ["true"], { env: { SLOT: "plainly-fake" } })).rejects.toThrow(
      /SLOT=•••$/,
    );
  });

  it("has no deadline to report when it would restart", async () => {
    const cloud = await setUp({ config: { restart: { policy: "always" } } });
    expect(await (await createSandbox(cloud.subject)).inspect()).toEqual({ cpu: 2, memoryMb: 512 });
  });

  it("exists once, with one policy, after a rate limit and failed gateways", async () => {
    const cloud = await setUp();
    const lost = { answer: { status: 502 }, takesEffect: true };
    cloud.inject("postPolicy", lost);
    cloud.inject("create", { answer: { status: 429, headers: { "retry-after": "0" } } }, lost);
    const { id } = await createSandbox(
      withVariables(cloud.subject, { FLY_API_TOKEN: `FlyV1 ${KEY}` }),
    );
    expect([cloud.running().map((vm) => vm.id), cloud.policies.size]).toEqual([[id], 1]);
  });

  it.each([
    [{ FLY_API_TOKEN: "" }, {}, "FLY_API_TOKEN is not set"],
    [{ FLY_API_TOKEN: "wrong" }, {}, "refused FLY_API_TOKEN (401: invalid token: Bearer •••)"],
    [{ FLY_APP: "../x" }, {}, "neither runtimeOptions.app nor FLY_APP"],
    [{}, { app: "another" }, "404: app not found"],
  ])("with %j and %j says %s", async (changes, options, reason) => {
    const subject = withVariables((await setUp()).subject, changes);
    await expect(createSandbox(subject, { options })).rejects.toThrow(reason);
  });

  // https://github.com/benchflow-ai/benchflow/pull/663
  it.each(["runs", "has ended by itself"])(
    "of a killed runner is reaped when it %s",
    async (state) => {
      const cloud = await setUp();
      const other = await createSandbox(cloud.subject);
      const reap = await abandonBoot(cloud, "fly-machines-default", "fly-machines");
      if (state !== "runs") await cloud.created[1]?.end();
      expect(await reap()).toMatchObject({ code: 0 });
      expect(cloud.running().map(({ id }) => id)).toEqual([other.id]);
      expect([...cloud.policies.keys()]).toEqual(["p1"]);
    },
  );
});

describe("an app that only a template names", () => {
  const files = templateFiles("ungated", {
    extends: "fly-machines-default",
    runtime: "fly-machines",
    runtimeOptions: { app: "jobs" },
  });

  it("is enough for doctor", async () => {
    const env = { ...(await setUp()).env, FLY_APP: "" };
    const doctor = (cwd: string) => sandpact(cwd, ["doctor", "fly-machines"], env);
    expect((await doctor(folderWith(files))).code).toBe(0);
    expect((await doctor(folderWith())).code).toBe(1);
  });

  it("is reaped, though the template has lost its approval", async () => {
    const cloud = await setUp();
    await abandonBoot(cloud, "fly-machines-default", "fly-machines");
    const env = { ...cloud.env, FLY_APP: "" };
    const { code } = await sandpact(folderWith(files), ["reap", "fly-machines", "--yes"], env);
    expect([code, cloud.running()]).toEqual([0, []]);
  });
});

describeUnless(guestLack(), "commands on fly-machines", () => {
  let cloud: Awaited<ReturnType<typeof setUp>>;
  beforeEach(async () => {
    cloud = await setUp();
  });
  runtimeContract(() => cloud.subject);

  it.each([
    [false, "65534"],
    [true, "0"],
  ])("with root %s run as uid %s, with only their own secret", async (root, uid) => {
    const sandbox = await createSandbox(cloud.subject, { root });
    const argv = ["sh", "-c", 'echo "$(id -u) $SLOT [$APP_SECRET]"'];
    const { stdout } = await capture(sandbox, argv, { env: { SLOT: "plainly-fake" } });
    expect(stdout).toBe(`${uid} plainly-fake []\n`);
    const sent = cloud
      .calls()
      .map(({ url, body }) => [url, { ...JSON.parse(`${body}` || "{}"), stdin: "" }]);
    expect(JSON.stringify(sent)).not.toContain("plainly-fake");
  });
});

describeUnless(guestLack() ?? networkLack(), "boot on fly-machines", () => {
  const boot = cloudBooter();

  it("proves the default template, and concedes its gaps", async () => {
    const cloud = await setUp();
    const { code, checks, verdicts } = await boot(cloud, "fly-machines-default");
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(verdicts).toMatchObject({ cpu: "held", root: "held", "egress:address": "conceded" });
    expect([cloud.running(), cloud.policies.size]).toEqual([[], 0]);
  });

  it("passes a template that allows one HTTPS host, and claims no closed port", async () => {
    const runtime = "fly-machines";
    const acceptedGaps = ["egress", "ingress"].map((field) => ({ field, reason: "Fly's." }));
    const trustEnvelope = { ...egressTo("allowed.test"), acceptedGaps };
    const grants = ["egress:allowed.test", "egress:*", "gap:egress", "gap:ingress"];
    const { code, checks, verdicts } = await boot(await setUp(), "web", {
      ...templateFiles("web", { runtime, trustEnvelope }),
      ...gateFile("web", grants, { header: { runtime } }),
    });
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(verdicts).toMatchObject({
      "egress:allow:allowed.test": "held",
      "egress:port": "conceded",
    });
  });

  it("says so when Fly ignores an exec's stdin, and leaves no machine", async () => {
    const cloud = await setUp({ ignoresStdin: true });
    const cwd = folderWith();
    const args = [BIN, "boot", "fly-machines-default", "--canary", cloud.url];
    const env = { ...cloud.env, XDG_STATE_HOME: cwd };
    const { code, stderr } = await execute(process.execPath, args, { cwd, env });
    expect([code, stderr]).toEqual([2, expect.stringContaining("ignored the `stdin` field")]);
    expect(cloud.running()).toEqual([]);
  });
});
