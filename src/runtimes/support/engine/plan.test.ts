import { describe, expect, it } from "vitest";
import { closedSpec } from "../../../../test/support/contract.js";
import { planning as docker } from "../../docker/plan.js";
import { planning as podman } from "../../podman/plan.js";
import { ACCEPTS, planContainer, sleepSeconds } from "./plan.js";

const digest = `sha256:${"a".repeat(64)}`;

it.each([
  [undefined, "debian:stable-slim"],
  [{ source: "node" }, "node"],
  [{ source: "node:20", tag: "22" }, "node:22"],
  [{ source: "images.test:5000/a", tag: "1" }, "images.test:5000/a:1"],
  [{ source: "node", tag: "22", digest }, `node@${digest}`],
  [{ source: `node:20@${digest}`, tag: "22" }, `node@${digest}`],
])("names the image %j as %s", (image, name) => {
  expect(planContainer(closedSpec({ image }), docker).options.image).toBe(name);
});

it.each([
  ["cpu", 0.009, 0.01],
  ["memoryMb", 5, 6],
] as const)("refuses a %s of %d, and accepts %d", (limit, low, least) => {
  expect([low, least].map((value) => ACCEPTS?.[limit]?.test(value))).toEqual([false, true]);
});

describe.each([
  ["docker", docker, ["disk", "timeout"]],
  ["podman", podman, ["disk"]],
])("%s", (_, engine, notEnforced) => {
  it("is closed, and says what it does not enforce", () => {
    const { options, enforcement, price } = planContainer(closedSpec(), engine);
    expect(options.flags).toEqual(
      expect.arrayContaining([
        "--network=none",
        "--cap-drop=ALL",
        "--read-only",
        "--memory-swap=512m",
      ]),
    );
    expect(options.flags.join(" ")).not.toMatch(/--cap-add|--pids-limit/);
    const rows = Object.entries(enforcement).filter(([, { status }]) => status !== "enforced");
    expect(rows.map(([field]) => field)).toEqual(notEnforced);
    expect(price.hourly).toBe(0);
  });

  it("rounds a CPU count to what the engine can parse", () => {
    const compute = { ...closedSpec().compute, cpu: 1 / 3 };
    expect(planContainer(closedSpec({ compute }), engine).options.flags).toContain(
      "--cpus=0.33333",
    );
  });

  it("keeps the template's variables from PID 1, whose PATH finds its sleep", () => {
    const { options } = planContainer(closedSpec({ env: { PATH: "/planted" } }), engine);
    expect(JSON.stringify(options)).not.toContain("/planted");
    expect(sleepSeconds(options.command)).toBe(120);
    expect(sleepSeconds(["-c", "sleep infinity", "120"])).toBeUndefined();
  });
});
