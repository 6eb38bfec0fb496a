import { describe, expect, test } from "vitest";
import type { CompareReport, PlanReport, RuntimeName } from "../../src/generated/types.js";
import { policyLimit } from "../../src/lint/rules/policy-limit.js";
import { locatorFor, selectTemplate } from "../../src/project/select.js";
import { RUNTIMES } from "../../src/runtimes/index.js";
import { planOf } from "../../src/runtimes/planned.js";
import { reportOf, sandpact } from "../support/cli.js";
import { egressTo, folderWith } from "../support/files.js";
import { validated } from "../support/findings.js";
import { findingsFor, rootWith } from "../support/judge.js";

const NAMES = Object.keys(RUNTIMES) as RuntimeName[];
const limiting = (limits: object) => ({ config: { policy: { limits } } });
const subjectsOf = (findings: readonly { rule: string; subject?: string | null }[], id: string) =>
  findings.filter(({ rule }) => rule === id).map(({ subject }) => subject?.replace("limit:", ""));

describe("a policy's ceiling", () => {
  const ROOMY = { cpu: 99, memoryMb: 1e6, timeoutSeconds: 1e6, diskMb: 1e6, maxProcesses: 1e6 };
  const compute = { diskMb: 1024, maxProcesses: 64 };
  const NOT_KEPT: Record<RuntimeName, string[]> = {
    e2b: ["diskMb", "maxProcesses"],
    bubblewrap: ["diskMb"],
    docker: [],
    podman: [],
    devcontainer: [],
    ssh: ["cpu", "diskMb", "maxProcesses", "memoryMb"],
    daytona: ["maxProcesses"],
    "fly-machines": ["maxProcesses"],
    sprites: ["maxProcesses", "memoryMb", "timeoutSeconds"],
    microsandbox: ["maxProcesses"],
    vercel: ["diskMb", "maxProcesses"],
    kubernetes: ["maxProcesses"],
  };

  test.each(NAMES)(
    "on %s is missed by each limit that is not kept, gap or not",
    async (runtime) => {
      const gaps = ["cpu", "memory", "timeout", "disk", "processes"];
      const acceptedGaps = gaps.map((field) => ({ field, reason: "Accepted." }));
      for (const trustEnvelope of [{}, { acceptedGaps }]) {
        const findings = await findingsFor({ runtime, compute, trustEnvelope }, limiting(ROOMY));
        expect(subjectsOf(findings, "policy-limit").sort()).toEqual(NOT_KEPT[runtime]);
      }
    },
  );

  test("quotes the plan's reason", async () => {
    expect(await findingsFor({ runtime: "ssh" }, limiting({ cpu: 4 }))).toMatchObject([
      { rule: "policy-limit", help: expect.stringContaining("no cgroup") },
    ]);
  });

  test("on lifetime is missed on Fly by a workload that is root, and can stop the timer", async () => {
    const changes = { runtime: "fly-machines", trustEnvelope: { allowRoot: true } };
    const findings = await findingsFor(changes, limiting({ timeoutSeconds: 600 }));
    expect(subjectsOf(findings, "policy-limit")).toEqual(["timeoutSeconds"]);
  });

  test("on price is missed by a price that is not known", () => {
    const cwd = rootWith({}, limiting({ hourlyCost: 100 }));
    const { template, project } = selectTemplate(locatorFor({ cwd }), "subject");
    const known = planOf(template);
    if (!known) throw new Error("the template has no plan");
    const faultsAt = (hourly: number | null) => {
      const planned = { ...known, plan: { ...known.plan, price: { hourly, source: "a test" } } };
      return [...(policyLimit.template?.(template, { project, planned, today: "" }) ?? [])];
    };
    expect(faultsAt(100)).toEqual([]);
    expect(faultsAt(null)).toMatchObject([
      { message: expect.stringContaining("unknown list price") },
    ]);
  });
});

describe("E2B's base", () => {
  const compute = { cpu: 1, memoryMb: 128 };

  test.each([undefined, { source: "base" }, { source: "base", tag: "v2" }, { source: "base:v2" }])(
    "as the image %j has one size and one price",
    async (baseImage) => {
      const ceilings = limiting({ ...compute, hourlyCost: 0.06 });
      const findings = await findingsFor({ baseImage, compute }, ceilings);
      const unlimited = await findingsFor({ baseImage, compute });
      expect(subjectsOf(unlimited, "runtime-limit")).toEqual(["cpu", "memoryMb"]);
      expect(subjectsOf(findings, "policy-limit").sort()).toEqual([
        "cpu",
        "hourlyCost",
        "memoryMb",
      ]);
    },
  );

  test.each(["acme-small", "basement"])("does not bind the template %s", async (source) => {
    const ceilings = limiting({ ...compute, hourlyCost: 0.06 });
    expect(await findingsFor({ baseImage: { source }, compute }, ceilings)).toEqual([]);
  });

  test("cannot be made smaller by --set", async () => {
    const args = ["plan", "e2b-default", "--set", "compute.cpu=1"];
    const { code, stdout, stderr } = await sandpact(folderWith(), args);
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("cpu must be 2")]);
  });

  test("takes a template from another runtime, at its own size and price", async () => {
    const cwd = rootWith({ runtime: "docker", compute });
    const { report } = await reportOf<PlanReport>(cwd, ["plan", "subject", "--runtime", "e2b"]);
    expect(report).toMatchObject({ approved: true, cost: { hourly: 0.1089 } });
  });

  test.each([
    [["new", "a", "--from", "vercel-default", "--runtime", "e2b"], {}],
    [["new", "a"], { "sandpact.yaml": "policy: { minIsolation: container, limits: { cpu: 1 } }" }],
    [["import", "e2b.toml", "--id", "a"], { "e2b.toml": 'dockerfile = "e2b.Dockerfile"\n' }],
  ])("leaves %j a valid template", async (args, files) => {
    const cwd = folderWith(files);
    await sandpact(cwd, args);
    const { findings } = await validated(cwd, "templates/a");
    // What the original grants still waits for its gate.
    expect(
      findings.filter(({ rule, severity }) => severity === "error" && rule !== "gate-invalid"),
    ).toEqual([]);
  });
});

describe("on every runtime", () => {
  async function plansOf(changes: object) {
    const cwd = rootWith({ runtime: "docker", ...changes });
    const { report } = await reportOf<CompareReport>(cwd, ["plan", "subject", "--compare"]);
    expect(report.runtimes).toHaveLength(NAMES.length);
    return report.runtimes;
  }

  test.each([
    {},
    { compute: { cpu: 6, diskMb: 1024, maxProcesses: 64 } },
    { trustEnvelope: { allowRoot: true, secretSlots: ["TOKEN"], ingressPorts: [8080] } },
    { trustEnvelope: egressTo() },
    { trustEnvelope: egressTo("a.test", "*.b.test") },
    { trustEnvelope: egressTo("203.0.113.7:*") },
  ])("no row for %j is both enforced and unverified", async (changes) => {
    const doubtful = (await plansOf(changes)).flatMap(({ runtime, enforcement }) =>
      enforcement
        .filter(({ status }) => status === "enforced")
        .filter(({ reason }) =>
          /unverified|untested|not (?:been )?(?:verified|known)/i.test(reason),
        )
        .map(({ field }) => `${runtime} ${field}`),
    );
    expect(doubtful).toEqual([]);
  });

  test("open egress is enforced or a gap, and never partial", async () => {
    const egress = (await plansOf({ trustEnvelope: egressTo() })).map(
      ({ runtime, enforcement }) => ({
        runtime,
        status: enforcement.find(({ field }) => field === "egress")?.status,
      }),
    );
    const short = egress.filter(({ status }) => status !== "enforced");
    expect(short).toEqual(
      ["devcontainer", "daytona", "fly-machines", "vercel"].map((runtime) => ({
        runtime,
        status: "unsupported",
      })),
    );
  });
});
