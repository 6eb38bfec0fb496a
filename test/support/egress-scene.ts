// A program that probes one real sandbox. It runs inside the test network, as the controls must.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import type { RequestRule } from "../../src/envelope/request.js";
import { parseTarget, type Target } from "../../src/envelope/target.js";
import { runChild } from "../../src/host/child.js";
import { probeEgress } from "../../src/probe/egress/index.js";
import { probeRequests } from "../../src/probe/requests/index.js";
import { driver } from "../../src/runtimes/bubblewrap/launch.js";
import type { Sandbox } from "../../src/runtimes/driver.js";
import { planEgress } from "../../src/runtimes/e2b/egress.js";
import { type EgressShortfall, partial } from "../../src/runtimes/runtime.js";
import type { Spec } from "../../src/runtimes/spec.js";
import { planBubblewrap } from "../../src/runtimes/support/bubblewrap/plan.js";
import { localEnforcement } from "../../src/runtimes/support/local-plan.js";
import { launch } from "../../src/sandbox/launch.js";

export interface Scene {
  readonly declared?: readonly string[];
  /** What the proxy really allows, when that is not what is declared. */
  readonly actual?: readonly string[];
  readonly requests?: readonly RequestRule[];
  /** The rules that the proxy really has, when those are not the declared ones. */
  readonly actualRequests?: readonly RequestRule[];
  readonly brokered?: Spec["brokered"];
  /** In PEM, as from --ca-file. */
  readonly roots?: readonly string[];
  readonly canary?: string;
  readonly hasAcceptedGap?: boolean;
  /** Put before each command, it stands for a provider's VM with E2B's plan. By default, bubblewrap. */
  readonly vm?: readonly string[];
  /** What that VM's plan concedes, in place of E2B's. */
  readonly concedes?: readonly EgressShortfall[];
  /** Whether that VM is rather a container with a filtered network. */
  readonly isPod?: boolean;
  readonly controlEnv?: Record<string, string>;
  /** A shell command to run instead of the probes. */
  readonly command?: string;
}

const scene: Scene = JSON.parse(process.argv[2] ?? "{}");
const { signal } = new AbortController();
const labels = {
  run: randomBytes(8).toString("hex"),
  owner: "scene",
  process: "0",
  template: "scene",
};

const specAllowing = (entries: readonly string[] = [], requests = scene.requests ?? []): Spec => ({
  id: "scene",
  compute: { cpu: 2, memoryMb: 512, timeoutSeconds: 120, estimatedHourlyCost: 0 },
  egress: entries.map((entry) => parseTarget(entry) as Target),
  ...{
    requests,
    brokered: scene.brokered ?? [],
    ingressPorts: [],
    mounts: [],
    secretSlots: [],
    capabilities: [],
    tools: [],
  },
  root: false,
  env: {},
});

const vmBehind = ([program = "", ...prefix]: readonly string[]): Sandbox => ({
  id: "vm",
  labels,
  sizedBy: scene.isPod ? "cgroup" : "vm",
  hasFilteredNetwork: scene.isPod,
  ownMounts: [],
  exec: (request) => runChild(spawn(program, [...prefix, ...request.argv]), request),
  inspect: async () => ({}),
  destroy: async () => {},
});

const spec = specAllowing(scene.declared);
const actual = specAllowing(scene.actual ?? scene.declared, scene.actualRequests);
const plan = planBubblewrap(actual);
const request = { plan, spec: actual, labels, mounts: [], hidden: [], root: "/", signal };
const sandbox = scene.vm
  ? vmBehind(scene.vm)
  : await launch(driver, request, { env: process.env, roots: scene.roots });
try {
  if (scene.command) {
    const onStdout = (chunk: Uint8Array) => process.stdout.write(chunk);
    await sandbox.exec({ argv: ["sh", "-c", scene.command], onStdout, timeoutMs: 30_000 });
  } else {
    const ofVm = scene.concedes ? partial("", scene.concedes) : planEgress(spec.egress).enforcement;
    const enforcement = scene.vm ? ofVm : localEnforcement(spec).egress;
    const promises = [
      { field: "egress" as const, ...enforcement, accepted: scene.hasAcceptedGap ?? false },
    ];
    const canary = scene.canary ? new URL(scene.canary) : undefined;
    const context = { spec, promises, canary, controlEnv: scene.controlEnv, signal };
    const checks = await probeEgress(sandbox, context);
    console.log(JSON.stringify([...checks, ...(await probeRequests(sandbox, context))]));
  }
} finally {
  await sandbox.destroy();
}
