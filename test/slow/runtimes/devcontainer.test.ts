import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { defaultsKept } from "../../../src/envelope/capabilities.js";
import { parseHostPath } from "../../../src/envelope/host-path.js";
import type { BootReport, Finding, PlanReport } from "../../../src/generated/types.js";
import { driver } from "../../../src/runtimes/devcontainer/launch.js";
import type { ResolvedMount } from "../../../src/runtimes/driver.js";
import type { Spec } from "../../../src/runtimes/spec.js";
import { runFolder } from "../../../src/runtimes/support/run-folder.js";
import { launch } from "../../../src/sandbox/launch.js";
import { bootRoot } from "../../support/booting.js";
import { CHECKOUT, execute, reportOf } from "../../support/cli.js";
import { capture, closedSpec, requestFor, runtimeContract } from "../../support/contract.js";
import {
  COMPOSE_LACK,
  DEVCONTAINER_LACK,
  docker,
  feature,
  labelledImage,
  offlineCli,
  unique,
} from "../../support/devcontainer.js";
import { IMAGES } from "../../support/engines.js";
import {
  type Changes,
  egressTo,
  type Files,
  folderWith,
  gateFile,
  templateFiles,
} from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";

vi.setConfig({ testTimeout: 180_000, hookTimeout: 60_000 });

const HERE = `\${localWorkspaceFolder}`;
const FILE = ".devcontainer/devcontainer.json";
const EVENTUALLY = { timeout: 90_000, interval: 500 };
// The CLI needs an /etc/passwd to run as root, and the busybox image has none.
const image = IMAGES.debian;
const BUILT_IN = JSON.parse(
  readFileSync(join(CHECKOUT, "templates/devcontainer-default/devcontainer.json"), "utf8"),
);

describe("the plan", () => {
  const planOf = async (changes: Changes) => {
    const root = folderWith(templateFiles("t", { runtime: "docker", ...changes }));
    return (await reportOf<PlanReport>(root, ["plan", "t", "--runtime=devcontainer"])).report;
  };
  const mounted = (containerPath: string) => ({
    allowHostMounts: true,
    readOnlyMounts: [{ hostPath: "src", containerPath }],
  });

  it.each<[string, object, string[]]>([
    ["a closed envelope", {}, []],
    ["open egress and a port", { ...egressTo(), ingressPorts: [80] }, ["egress"]],
    ["an allowlist", egressTo("a.test"), ["egress"]],
    ["a port with no network", { ingressPorts: [80] }, ["ingress"]],
    ["a path that would add a mount option", mounted("/a,readonly=false"), ["mounts"]],
  ])("names what the format cannot keep of %s", async (_, trustEnvelope, fields) => {
    const { enforcement } = await planOf({ trustEnvelope });
    expect(
      enforcement.flatMap(({ field, status }) => (status === "unsupported" ? field : [])),
    ).toEqual(fields);
  });

  it("is a file that audits as the envelope, and reads no other variable of the host", async () => {
    const { options, grants } = await planOf({
      env: { PLAIN: "x", READ: `\${localEnv:OTHER}` },
      trustEnvelope: {
        ...egressTo(),
        ...mounted("/src"),
        secretSlots: ["GH_TOKEN"],
        capAdd: ["KILL"],
        ingressPorts: [80],
      },
    });
    expect(JSON.stringify(options)).not.toContain("OTHER");
    const root = folderWith({ [FILE]: JSON.stringify(options) });
    const { report } = await reportOf<{ sandboxes: { grants: string[] }[] }>(root, ["audit"]);
    expect(report.sandboxes.map((sandbox) => sandbox.grants)).toEqual([grants]);
  });
});

it.each([
  ["an open network", [], "devcontainer-drift"],
  ["no network", ["--network=none"], "runtime-unsupported"],
])("gives an allowlist one finding when the file has %s", async (_, network, rule) => {
  const root = folderWith({
    ...templateFiles("t", { runtime: "devcontainer", trustEnvelope: egressTo("a.test") }),
    ...gateFile("t", ["egress:a.test"], { header: { runtime: "devcontainer" } }),
    "templates/t/devcontainer.json": JSON.stringify({
      ...BUILT_IN,
      runArgs: [...network, "--cap-drop=ALL", "--cpus=1", "--memory=512m"],
    }),
  });
  const { findings } = (await reportOf<{ findings: Finding[] }>(root, ["validate"])).report;
  expect(findings.map((finding) => finding.rule)).toEqual([rule]);
});

it("says how to install the CLI when it is missing", async () => {
  const install = folderWith();
  for (const name of ["bin", "dist", "package.json"])
    cpSync(join(CHECKOUT, name), join(install, name), { recursive: true });
  const { stdout } = await execute(process.execPath, ["bin/sandpact.js", "doctor", "--json"], {
    cwd: install,
    env: { PATH: install },
  });
  expect(stdout).toContain("npm install --global @devcontainers/cli");
});

/** A root with a config, and the means to start it. */
function project(
  config: object,
  files: Files = {},
  spec: Partial<Spec> = {},
  mounts: ResolvedMount[] = [],
) {
  const root = folderWith({ [FILE]: JSON.stringify(config), ...files });
  const { PATH, program } = offlineCli();
  const machine = { env: { ...process.env, PATH, GH_TOKEN: "real", OTHER: "real" } };
  const labels = { run: unique(), owner: unique(), process: "0", template: "devcontainer" };
  const stop = new AbortController();
  const { signal } = stop;
  const request = requestFor("devcontainer", closedSpec(spec), { labels, mounts, root, signal });
  onTestFinished(() => driver.destroy({ id: "", labels }, machine));
  return {
    root,
    labels,
    stop,
    create: (file = FILE) =>
      launch(driver, { ...request, devcontainerFile: join(root, file) }, machine),
    left: () => driver.list(labels, machine),
    calls: () => (existsSync(`${program}.calls`) ? readFileSync(`${program}.calls`, "utf8") : ""),
  };
}

const booted = async (files: Files, ...args: string[]) => {
  const { run, leftInTmp } = bootRoot(files);
  const { stdout, code } = await run(["boot", ...args, "--json"], { PATH: offlineCli().PATH });
  const [result] = (JSON.parse(stdout) as BootReport).results;
  expect([result?.destroyed, leftInTmp()]).toEqual([true, []]);
  const faults = result?.checks.flatMap(({ check, verdict }) =>
    verdict === "held" ? [] : `${check} ${verdict}`,
  );
  return { code, verdict: result?.verdict, faults, error: result?.error };
};
const HELD = { code: 0, verdict: "held", faults: [] };

describeUnless(DEVCONTAINER_LACK, "devcontainer", () => {
  describe("contract", () =>
    runtimeContract(() => ({
      runtime: "devcontainer",
      driver,
      machine: { env: { ...process.env, PATH: offlineCli().PATH } },
      spec: { image: { source: image } },
    })));

  it("starts the file on a copy, with dummies for slots and nothing else of the host", async () => {
    const { root, create, labels } = project(
      {
        image,
        containerEnv: { A: `\${localEnv:GH_TOKEN}`, B: `\${localEnv:OTHER}` },
        remoteEnv: { C: `\${containerEnv:A}!` },
        postCreateCommand: "echo made >made; echo changed >kept",
      },
      { kept: "original", ".gitignore": ".env\n", ".env": "X=1" },
      { secretSlots: ["GH_TOKEN"] },
    );
    execFileSync("git", ["init", "--quiet", root]);
    symlinkSync("kept", join(root, "near"));
    symlinkSync(join(root, "kept"), join(root, "far"));
    const sandbox = await create();
    const { stdout } = await capture(sandbox, ["sh", "-c", 'echo "$A|$B|$C" $(ls -A) $(cat near)']);
    expect(stdout).toBe(
      "sandpact-dummy-GH_TOKEN||sandpact-dummy-GH_TOKEN! .devcontainer .git .gitignore kept made near changed\n",
    );
    await sandbox.destroy();
    expect([readFileSync(join(root, "kept"), "utf8"), existsSync(join(root, "made"))]).toEqual([
      "original",
      false,
    ]);
    expect(existsSync(runFolder(labels.run))).toBe(false);
  });

  it.each<[string, object, Files?]>([
    [
      "host:privileged",
      { features: { "./local": {} } },
      feature(".devcontainer/local", { privileged: true }),
    ],
    ["host:command", { initializeCommand: "true" }],
    ["host:network", { runArgs: ["--net=host"] }],
    ["unresolved:--new-flag", { runArgs: ["--new-flag"] }],
    ["mount:rw:.. is outside", { mounts: [`type=bind,src=${HERE}/..,dst=/up`] }],
    ['the volume "history"', { mounts: ["source=history,target=/h"] }],
  ])("refuses %s before anything runs", async (reason, config, files = {}) => {
    const { create, calls, left } = project({ image, ...config }, files);
    await expect(create()).rejects.toMatchObject({
      code: "refused",
      message: expect.stringContaining(reason),
    });
    expect([calls(), await left()]).toEqual(["", []]);
  });

  it("opens a nested config on its own folder, inside the whole repository", async () => {
    const file = "sub/.devcontainer/other-devcontainer.json";
    const { root, create } = project({}, { [file]: JSON.stringify({ image }) });
    execFileSync("git", ["init", "--quiet", root]);
    const { stdout } = await capture(await create(file), ["pwd"]);
    expect(stdout).toBe(`/workspaces/${basename(root)}/sub\n`);
  });

  it("mounts a host folder only in the approved mode, and not through a link", async () => {
    const realPath = folderWith({ file: "text" });
    symlinkSync(folderWith(), join(realPath, "link"));
    const approved = [
      { path: parseHostPath(realPath), realPath, guestPath: "/m", mode: "ro" } as ResolvedMount,
    ];
    const mounting = (rest: string) =>
      project(
        { image, mounts: [`type=bind,dst=/m,src=${realPath}${rest}`] },
        {},
        {},
        approved,
      ).create();
    for (const rest of ["", "/link,readonly"])
      await expect(mounting(rest)).rejects.toThrow("is outside");
    const sandbox = await mounting(",readonly");
    expect((await capture(sandbox, ["cat", "/m/file"])).stdout).toBe("text");
  });

  it("refuses what the image's labels add, before a container exists", async () => {
    const { create, calls } = project({ image: labelledImage(image, { privileged: true }) });
    await expect(create()).rejects.toThrow(/host:privileged.*image's labels/);
    expect(calls()).toBe("read-configuration\n");
  });

  it("tells why a start failed, and removes its container and the image that it built", async () => {
    const mark = `test=${unique()}`;
    const { create, left } = project(
      { build: { dockerfile: "Dockerfile" }, postCreateCommand: "echo no $((6 * 7)) here; exit 3" },
      { ".devcontainer/Dockerfile": `FROM ${image}\nLABEL ${mark}\n` },
    );
    await expect(create()).rejects.toThrow(/devcontainer up failed: .*no 42 here/);
    expect([await left(), docker("images", "-q", `--filter=label=${mark}`)]).toEqual([[], ""]);
  });

  it("gives up a start on request", async () => {
    const { create, left, stop, labels } = project({ image, postCreateCommand: "sleep 600" });
    const failed = expect(create()).rejects.toThrow("aborted");
    await vi.waitFor(
      () => expect(docker("ps", "-q", `--filter=label=sandpact.run=${labels.run}`)).not.toBe(""),
      EVENTUALLY,
    );
    stop.abort();
    await failed;
    expect(await left()).toEqual([]);
  });

  const ownFile = (changes: object) => ({
    ...templateFiles("t", {
      runtime: "devcontainer",
      compute: { cpu: 1, memoryMb: 1024, timeoutSeconds: 120 },
    }),
    "templates/t/devcontainer.json": JSON.stringify({
      ...BUILT_IN,
      image,
      ...changes,
    }),
  });

  it("boots devcontainer-default as held", async () => {
    docker("tag", image, BUILT_IN.image);
    onTestFinished(() => void docker("rmi", BUILT_IN.image));
    expect(await booted({}, "devcontainer-default")).toEqual(HELD);
  });

  it("boots the planned file for a template of another runtime", async () => {
    const trustEnvelope = {
      allowHostMounts: true,
      readOnlyMounts: [{ hostPath: "src", containerPath: "/src" }],
      secretSlots: ["GH_TOKEN"],
    };
    const files = {
      ...templateFiles("t", { runtime: "docker", baseImage: { source: image }, trustEnvelope }),
      ...gateFile("t", ["mount:ro:./src", "secret:GH_TOKEN"], { header: { runtime: "docker" } }),
      "templates/t/devcontainer.json": "not this one",
      "src/file": "",
    };
    expect(await booted(files, "t", "--runtime=devcontainer")).toEqual(HELD);
  });

  it("finds a capability that only the image's labels add", async () => {
    const files = ownFile({ image: labelledImage(image, { capAdd: ["KILL"] }) });
    expect(await booted(files, "t")).toEqual({
      code: 1,
      verdict: "broken",
      faults: ["capabilities broken"],
    });
  });

  it("ends at its deadline after sandpact is killed, and reap removes the rest", async () => {
    const name = `test=${unique()}`;
    const { start, run, tmp } = bootRoot({
      ...ownFile({
        runArgs: [...BUILT_IN.runArgs, `--label=${name}`],
        postCreateCommand: "sleep 600",
      }),
    });
    const containers = (...flags: string[]) =>
      docker("ps", "-q", ...flags, `--filter=label=${name}`);
    const { signal, ended } = start(["boot", "t", "--set=compute.timeoutSeconds=10"], {
      PATH: offlineCli().PATH,
    });
    await vi.waitFor(() => expect(containers()).not.toBe(""), EVENTUALLY);
    signal("SIGKILL");
    await ended;
    await vi.waitFor(() => expect(containers()).toBe(""), EVENTUALLY);
    await run(["reap", "--yes"]);
    expect([containers("--all"), readdirSync(tmp)]).toEqual(["", []]);
  });
});

describeUnless(COMPOSE_LACK, "devcontainer with compose", () => {
  const composed = (sidecar: object) => {
    const app = { image, network_mode: "none", command: "sleep 300" };
    const compose = {
      services: { app, db: { ...app, volumes: ["data:/data"], ...sidecar } },
      volumes: { data: {} },
    };
    return project(
      { dockerComposeFile: "compose.yaml", service: "app", workspaceFolder: "/" },
      { ".devcontainer/compose.yaml": JSON.stringify(compose) },
    );
  };

  it("removes a sidecar and its volume", async () => {
    const { create, labels } = composed({});
    const filter = `--filter=label=com.docker.compose.project=sandpact-${labels.run}`;
    const counts = () =>
      [docker("ps", "-aq", filter), docker("volume", "ls", "-q", filter)].map(
        (rows) => rows.split("\n").filter(Boolean).length,
      );
    const sandbox = await create();
    expect([counts(), (await sandbox.inspect()).lifetimeSeconds]).toEqual([[2, 1], 120]);
    await sandbox.destroy();
    expect(counts()).toEqual([0, 0]);
  });

  it("holds the dev container to its own share of an envelope that also serves a database", async () => {
    const idle = { image, network_mode: "none", command: "sleep 300", cpus: 1, mem_limit: "512m" };
    const hardened = { read_only: true, cap_drop: ["ALL"], security_opt: ["no-new-privileges"] };
    const db = { ...idle, volumes: ["../../seed:/seed:ro"], environment: ["DB_PASSWORD"] };
    const trustEnvelope = {
      allowRoot: true,
      capDrop: [],
      secretSlots: ["DB_PASSWORD"],
      allowHostMounts: true,
      readOnlyMounts: ["seed"],
    };
    const grants = ["root", "secret:DB_PASSWORD", "mount:ro:./seed"].concat(
      defaultsKept([]).map((name) => `cap:${name}`),
    );
    const bootWith = (appImage: string) => {
      const app = { ...idle, ...hardened, image: appImage, user: "nobody", tmpfs: ["/tmp:exec"] };
      const files = {
        ...templateFiles("t", { runtime: "devcontainer", trustEnvelope }),
        ...gateFile("t", grants, { header: { runtime: "devcontainer" } }),
        "templates/t/devcontainer.json": JSON.stringify({
          dockerComposeFile: "compose.yaml",
          service: "app",
          workspaceFolder: "/",
          updateRemoteUserUID: false,
        }),
        "templates/t/compose.yaml": JSON.stringify({ services: { app, db } }),
        "seed/rows.sql": "",
      };
      return booted(files, "t");
    };
    expect(await bootWith(image)).toEqual(HELD);
    expect(await bootWith(labelledImage(image, { remoteUser: "root" }))).toMatchObject({
      faults: ["root broken"],
    });
  });

  it("refuses a sidecar's route to the host", async () => {
    await expect(composed({ pid: "host" }).create()).rejects.toThrow(/host:pid.*compose\.yaml:1/);
  });
});
