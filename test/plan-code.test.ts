import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { describe, expect, it } from "vitest";
import { prepare } from "../src/project/prepare.js";
import { locatorFor, selectTemplate } from "../src/project/select.js";
import { driver } from "../src/runtimes/e2b/launch.js";
import { launch } from "../src/sandbox/launch.js";
import { startE2b } from "./stand-ins/e2b/index.js";
import { CHECKOUT, execute, sandpact } from "./support/cli.js";
import { requestFor } from "./support/contract.js";
import { type Changes, egressTo, folderWith } from "./support/files.js";
import { rootWith, type Setting } from "./support/judge.js";
import { describeWithPython, runPython, toJavaScript } from "./support/plan-code.js";

const LANGUAGES = ["python", "typescript"];
const TOKEN = { DEPLOY_TOKEN: "plainly-fake-value" };

const CASES = {
  closed: [{}, {}],
  open: [{ trustEnvelope: egressTo() }, { approve: ["egress:*"] }],
  full: [
    {
      baseImage: { source: "tools", tag: "v2" },
      compute: { timeoutSeconds: 90 },
      env: { camelCase: 'a "b" \\\n', "dotted.name": "é😀" },
      setup: { run: "true", allowedEgressDomains: ["packages.test"] },
      trustEnvelope: { ...egressTo("api.test"), allowRoot: true, secretSlots: ["DEPLOY_TOKEN"] },
    },
    { approve: ["egress:api.test", "setup:egress:packages.test", "root", "secret:DEPLOY_TOKEN"] },
  ],
} satisfies Record<string, [Changes, Setting]>;
const NAMES = Object.keys(CASES) as (keyof typeof CASES)[];

const rootOf = (name: keyof typeof CASES) => rootWith(CASES[name][0], CASES[name][1]);
const planIn = (root: string, format: string, ...more: string[]) =>
  sandpact(root, ["plan", "subject", "--format", format, ...more], TOKEN);

async function codeIn(root: string, format: string): Promise<string> {
  const { code, stdout, stderr } = await planIn(root, format);
  expect(code, stderr).toBe(0);
  return stdout;
}

/** An application that has the pinned SDK. */
function applicationWith(files: Record<string, string>): string {
  const folder = folderWith(files);
  symlinkSync(join(CHECKOUT, "node_modules"), join(folder, "node_modules"), "junction");
  return folder;
}

describe("typescript", () => {
  async function run(root: string, env: NodeJS.ProcessEnv) {
    const code = `${await codeIn(root, "typescript")}console.log(JSON.stringify(commandOptions));`;
    const cwd = applicationWith({ "plan.mjs": toJavaScript(code, ts.ModuleKind.ES2022) });
    return execute(process.execPath, ["plan.mjs"], { cwd, env });
  }

  it("type-checks against the SDK", { timeout: 120_000 }, async () => {
    const files: Record<string, string> = {};
    for (const name of NAMES) {
      const code = await codeIn(rootOf(name), "typescript");
      files[`${name}.mts`] = `${code}await sandbox.commands.run("id", commandOptions);`;
    }
    files["control.mts"] = files["closed.mts"]?.replace("denyOut", "deniedOut") ?? "";
    const folder = applicationWith(files);
    const program = ts.createProgram(
      Object.keys(files).map((name) => join(folder, name)),
      {
        ...{ strict: true, noUnusedLocals: true, skipLibCheck: true, types: ["node"] },
        ...{ module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2022 },
      },
    );
    const faulty = ts.getPreEmitDiagnostics(program).map(({ file }) => file?.fileName);
    expect(faulty).toEqual([expect.stringContaining("control.mts")]);
  });

  it.each(NAMES)("sends the driver's own create request: %s", async (name) => {
    const e2b = await startE2b({ templates: { "tools:v2": { cpuCount: 2, memoryMB: 512 } } });
    const cwd = rootOf(name);
    const { code, stdout, stderr } = await run(cwd, { ...e2b.env, ...TOKEN, E2B_DEBUG: "true" });
    expect([code, stderr]).toEqual([0, ""]);
    expect(JSON.parse(stdout)).toEqual(
      name === "full" ? { user: "root", envs: TOKEN } : { user: "user" },
    );

    const { spec, plan } = await prepare(selectTemplate(locatorFor({ cwd }), "subject"), {});
    await launch(driver, requestFor("e2b", spec, { plan }), { env: e2b.env });
    const [ours, drivers, ...more] = e2b.calls().map(({ body }) => JSON.parse(body.toString()));
    // With the driver's other labels, `reap` would take the application's sandbox for a leftover.
    expect(ours).toEqual({ ...drivers, metadata: { "sandpact.template": "subject" } });
    expect(more).toEqual([]);
  });

  it("creates nothing when a secret has no value", async () => {
    const e2b = await startE2b();
    const { code, stderr } = await run(rootOf("full"), { ...e2b.env, DEPLOY_TOKEN: "" });
    expect([code, stderr]).toEqual([1, expect.stringContaining("no value for DEPLOY_TOKEN")]);
    expect(e2b.calls()).toEqual([]);
  });
});

describeWithPython("python", () => {
  // Each name and unit is that of the Python SDK 2.45.1 (e2b-dev/E2B at b802997): `Sandbox.create`,
  // `ApiParams`, `SandboxNetworkOpts`, `SandboxLifecycle` and `Commands.run`. It ignores other names.
  const CLOSED = {
    template: "base",
    timeout: expect.any(Number),
    allow_internet_access: false,
    network: { deny_out: ["0.0.0.0/0"], allow_public_traffic: false },
    lifecycle: { on_timeout: "kill", auto_resume: false },
    envs: {},
    metadata: { "sandpact.template": "subject" },
    debug: false,
  };

  it("has the SDK's names, and counts in seconds", async () => {
    const codes = await Promise.all(NAMES.map((name) => codeIn(rootOf(name), "python")));
    const online = { ...CLOSED, allow_internet_access: true };
    expect(runPython(codes, TOKEN)).toEqual([
      { create: CLOSED, command: { user: "user" } },
      {
        create: { ...online, network: { allow_public_traffic: false } },
        command: { user: "user" },
      },
      {
        create: {
          ...online,
          template: "tools:v2",
          timeout: 90,
          network: { ...CLOSED.network, allow_out: ["api.test"] },
          envs: CASES.full[0].env,
        },
        command: { user: "root", envs: TOKEN },
      },
    ]);
  });

  it("stops when a secret has no value", async () => {
    const code = await codeIn(rootOf("full"), "python");
    expect(() => runPython([code], { DEPLOY_TOKEN: "" })).toThrow("no value for DEPLOY_TOKEN");
  });
});

describe.each(LANGUAGES)("--format %s", (format) => {
  it("says what the call alone does not keep, and shows no secret", async () => {
    const code = await codeIn(rootOf("full"), format);
    for (const caveat of ["DNS stays open", "E2B logs", "Set-up is not run", "ingress is partial"])
      expect(code).toContain(` - ${caveat}`);
    expect(code).not.toContain(TOKEN.DEPLOY_TOKEN);
    expect(await codeIn(rootOf("closed"), format)).not.toMatch(/DNS|E2B logs|Set-up|required/);
  });

  it("says that request rules are given up, where that gap is approved", async () => {
    const trustEnvelope = {
      ...egressTo(),
      allowedRequests: [{ host: "git.test", methods: ["GET"] }],
      acceptedGaps: [{ field: "requests", reason: "The host is our own." }],
    };
    const approve = ["egress:git.test:443", "gap:requests"];
    expect(await codeIn(rootWith({ trustEnvelope }, { approve }), format)).toContain(
      " - requests is unsupported",
    );
  });

  it("writes nothing for grants that were approved on another runtime", async () => {
    const changes = { runtime: "docker", trustEnvelope: egressTo("api.test") };
    const root = rootWith(changes, { approve: ["egress:api.test"] });
    expect(await planIn(root, format, "--runtime", "e2b")).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("does not approve egress:api.test on e2b"),
    });
  });

  it("says that a built-in gate is only an example", async () => {
    const outcome = await sandpact(folderWith(), ["plan", "e2b-github", "--format", format]);
    for (const text of [outcome.stdout, outcome.stderr])
      expect(text).toContain("`sandpact run` would refuse this");
  });

  it("reads a waived secret of env from the environment", async () => {
    const config = { rules: { "secret-in-env": "off" } };
    const env = { DB_PASSWORD: "plainly-fake-9fK2mQ7xL4" };
    const code = await codeIn(rootWith({ env }, { config }), format);
    expect(code).toContain('required("DB_PASSWORD")');
    expect(code).not.toContain(env.DB_PASSWORD);
  });

  it.each<[string, Changes]>([
    ["gate-unapproved", { trustEnvelope: egressTo("api.test") }],
    ["capability-forbidden", { trustEnvelope: { capAdd: ["SYS_ADMIN"] } }],
  ])("prints and saves nothing with %s", async (rule, changes) => {
    const root = rootWith(changes);
    const stderr = expect.stringContaining(rule);
    expect(await planIn(root, format)).toEqual({ code: 1, stdout: "", stderr });
    await planIn(root, format, "--output", "saved");
    expect(readFileSync(join(root, "saved"), "utf8")).toBe("");
  });

  it("refuses what it cannot write", async () => {
    const brokeredSecrets = [{ name: "MODEL_KEY", hosts: ["api.test"] }];
    const approve = ["egress:api.test", "broker:MODEL_KEY@api.test"];
    const root = rootWith(
      { trustEnvelope: { ...egressTo("api.test"), brokeredSecrets } },
      { approve },
    );
    const usage = (text: string) => ({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(text),
    });
    expect(await planIn(root, format)).toEqual(usage("has brokeredSecrets"));
    expect(await planIn(root, format, "--compare")).toEqual(usage(`has no ${format} format`));
    expect(await sandpact(root, ["plan", "docker-default", "--format", format])).toEqual(
      usage("only for e2b"),
    );
  });
});

it("leads the text with the verdict and the grants, and ends it with the options", async () => {
  const text = await codeIn(rootOf("open"), "text");
  expect(text).toMatch(
    /^subject on e2b .*\n✓ approved.*\n[\s\S]*?Grants\n {2}egress:\*\n\nEnforcement/,
  );
  const { options } = JSON.parse(await codeIn(rootOf("open"), "json"));
  expect(JSON.parse(text.split("Create options")[1] ?? "")).toEqual(options);
  const refused = await planIn(rootWith(CASES.open[0]), "text");
  expect(refused.stdout).toMatch(/^.*\n✗ not approved\n[\s\S]*gate-unapproved[\s\S]*\nGrants\n/);
});
