import { describe, expect, it, onTestFinished } from "vitest";
import { type Changes, egressTo, folderWith, templateFiles } from "../../test/support/files.js";
import type { Grant } from "../envelope/grant.js";
import type { RuntimeName } from "../generated/types.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import { withRuntime } from "../project/with-runtime.js";
import { RUNTIMES } from "./index.js";
import { planOf } from "./planned.js";

// No template can ask for it, so it stands for a kind that is newer than the runtimes.
const grant: Grant = { kind: "host", name: "device" };

function rowOn(runtime: RuntimeName, asked: readonly Grant[]) {
  const selected = selectTemplate(locatorFor({ cwd: folderWith() }), "local-default");
  const { template } = withRuntime(selected.template, runtime);
  const requested = asked.map((grant) => ({ grant, at: template.fields.place }));
  return planOf({ ...template, requested })?.promises.find(({ field }) => field === "capabilities");
}

it.each(Object.keys(RUNTIMES) as RuntimeName[])(
  "%s calls an unknown kind unsupported",
  (runtime) => {
    expect(rowOn(runtime, [])?.cause).toBeUndefined();
    expect(rowOn(runtime, [grant])).toMatchObject({
      status: "unsupported",
      reason: expect.stringContaining("it has no way to give host:device"),
      cause: grant,
    });
  },
);

it("leaves a kind to the runtime that handles it", () => {
  const { handles } = RUNTIMES.docker;
  Object.assign(RUNTIMES.docker, { handles: ["host"] });
  onTestFinished(() => void Object.assign(RUNTIMES.docker, { handles }));
  expect(rowOn("docker", [grant])).toEqual(rowOn("docker", []));
});

describe("a set-up", () => {
  function planned(
    runtime: RuntimeName,
    hosts: string[],
    trustEnvelope: Changes["trustEnvelope"] = {},
  ) {
    const setup = { run: "true", allowedEgressDomains: hosts };
    const cwd = folderWith(templateFiles("job", { runtime, setup, trustEnvelope }));
    const found = planOf(selectTemplate(locatorFor({ cwd }), "job").template);
    return { ...found, row: found?.promises.find(({ field }) => field === "setup") };
  }
  const [yes, partly, no] = ["enforced", "partial", "unsupported"];

  it.each<[RuntimeName, string[]]>([
    ["bubblewrap", [yes, yes, yes]],
    ["ssh", [yes, yes, yes]],
    ["docker", [yes, yes, yes]],
    ["podman", [yes, yes, yes]],
    ["e2b", [partly, partly, partly]],
    ["vercel", [partly, partly, partly]],
    ["sprites", [partly, partly, partly]],
    ["daytona", [no, no, partly]],
    ["kubernetes", [no, no, partly]],
    ["fly-machines", [no, no, no]],
    ["microsandbox", [no, no, no]],
  ])("on %s, with hosts, with only the work's, and with none, is %j", (runtime, statuses) => {
    const rows = [
      planned(runtime, ["a.test:*"]),
      planned(runtime, [], egressTo("b.test:*")),
      planned(runtime, []),
    ];
    expect(rows.map(({ row }) => row?.status)).toEqual(statuses);
  });

  it("is unsupported with a host that the provider cannot keep to, or a public port", () => {
    expect(planned("e2b", ["a.test:8443"]).row).toMatchObject({
      status: no,
      cause: { kind: "setup" },
    });
    expect(planned("vercel", [], { ingressPorts: [3000] }).row?.status).toBe(no);
  });

  it("gives its hosts to the work only by an accepted gap that the runtime needs", () => {
    const acceptedGaps = [{ field: "setup", reason: "The provider's." }];
    const hostsOn = (runtime: RuntimeName, envelope = {}) =>
      planned(runtime, ["a.test:*"], envelope).spec?.egress.length;
    expect(hostsOn("daytona")).toBe(0);
    expect(hostsOn("daytona", { acceptedGaps })).toBe(1);
    expect(hostsOn("daytona", { acceptedGaps, ...egressTo("a.test:*") })).toBe(1);
    expect(hostsOn("docker", { acceptedGaps })).toBe(0);
    const { plan, row } = planned("vercel", ["a.test"], { acceptedGaps, ingressPorts: [3000] });
    expect(row).toMatchObject({ status: no, accepted: true });
    expect(plan?.options).toMatchObject({ networkPolicy: { allow: ["a.test"] } });
    expect(plan?.options).not.toHaveProperty("setupNetworkPolicy");
  });
});
