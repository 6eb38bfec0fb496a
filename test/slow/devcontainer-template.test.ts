import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { CompareReport, PlanReport } from "../../src/generated/types.js";
import { CHECKOUT, reportOf, sandpact } from "../support/cli.js";
import {
  type Changes,
  egressTo,
  type Files,
  folderWith,
  gateFile,
  templateFiles,
  writeFiles,
} from "../support/files.js";
import { validated } from "../support/findings.js";
import { PullRequest } from "../support/pull-request.js";

const FILE = "templates/d/devcontainer.json";
const FLAGS = [
  ...["--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"],
  ...["--cpus=1", "--memory=512m", "--pids-limit=64"],
];
const CLOSED = { image: "app:1", containerUser: "nobody", workspaceMount: "", runArgs: FLAGS };
const SERVICE = {
  ...{ image: "app:1", user: "nobody", cap_drop: ["ALL"], networks: ["in"], read_only: true },
  ...{ security_opt: ["no-new-privileges"], cpus: 1, mem_limit: "512m", pids_limit: 64 },
};

const template = ({ compute, ...changes }: Changes = {}, grants?: string[]): Files => ({
  ...templateFiles("d", {
    runtime: "devcontainer",
    compute: { maxProcesses: 64, ...compute },
    ...changes,
  }),
  ...(grants && gateFile("d", grants, { header: { runtime: "devcontainer" } })),
});
const without = (flag: string, ...added: string[]) => ({
  runArgs: [...FLAGS.filter((each) => !each.startsWith(flag)), ...added],
});
const file = (changes: object = {}, path = FILE): Files => ({
  [path]: JSON.stringify({ ...CLOSED, ...changes }),
});
const composed = (changes: Record<string, object>): Files => ({
  [FILE]: JSON.stringify({ dockerComposeFile: "compose.yaml", service: "app" }),
  "templates/d/compose.yaml": JSON.stringify({
    networks: { in: { internal: true }, out: {} },
    services: Object.fromEntries(
      Object.entries({ app: {}, ...changes }).map(([name, own]) => [name, { ...SERVICE, ...own }]),
    ),
  }),
});
const accepting = (field: string) => ({ acceptedGaps: [{ field, reason: "The test needs it." }] });
const rootWith = (...files: Files[]) => folderWith(Object.assign({}, ...files));

async function planIn(root: string, ...args: string[]) {
  const { code, report } = await reportOf<PlanReport>(root, ["plan", "d", ...args]);
  const shortfalls = report.enforcement.flatMap(({ field, status }) =>
    status === "enforced" || field === "timeout" ? [] : `${field} ${status}`,
  );
  return { code, shortfalls, ...report };
}

async function errorsIn(root: string) {
  const { findings } = await validated(root);
  return findings.flatMap(({ severity, rule, subject }) =>
    severity === "error" ? `${rule} ${subject}` : [],
  );
}

describe("the plan of a template's own file", () => {
  it("shows that file, and a generated one on a move", async () => {
    const root = rootWith(template(), file({ image: "other:2" }));
    const { code, options, shortfalls, enforcement } = await planIn(root);
    expect([code, options, shortfalls]).toEqual([0, { ...CLOSED, image: "other:2" }, []]);
    expect(enforcement.find(({ field }) => field === "image")?.reason).toContain("other:2");
    const { report } = await reportOf<CompareReport>(root, ["plan", "d", "--compare"]);
    expect(report.runtimes.find((each) => each.runtime === "devcontainer")?.options).toEqual(
      options,
    );

    const moved = rootWith(template({ runtime: "docker" }), file(without("--memory")));
    expect(await planIn(moved, "--runtime=devcontainer")).toMatchObject({
      options: { image: "debian:stable-slim" },
      shortfalls: [],
    });
  });

  it("masks a secret that the file holds", async () => {
    const value = "plainly-fake-1";
    const settings = {
      ...without("-e", "-e", `API_TOKEN=${value}`),
      containerEnv: { DB_PASSWORD: value },
      postCreateCommand: ["login", "--api-key", value],
      remoteEnv: { A: `\${localEnv:OTHER}`, B: "kept" },
      postStartCommand: `login --token ${value}`,
    };
    const { stdout } = await sandpact(rootWith(template(), file(settings)), ["plan", "d"]);
    expect(stdout).toMatch(/DB_PASSWORD.*localEnv:OTHER.*"kept"/s);
    expect(stdout).not.toContain(value);
  });

  const port = { trustEnvelope: { ingressPorts: [80] } };
  it.each<[string, Files, string[], Changes?]>([
    ["no memory limit", file(without("--memory")), ["memory unsupported"]],
    ["a limit of zero", file(without("--cpus", "--cpus=0")), ["cpu unsupported"]],
    [
      "a limit that a later flag lifts",
      file(without("-e", "--pids-limit=-1")),
      ["processes unsupported"],
    ],
    [
      "only a wish for memory",
      file({ ...without("--memory"), hostRequirements: { memory: "512mb" } }),
      ["memory unsupported"],
    ],
    [
      "a service with no limit",
      composed({ app: { mem_limit: undefined } }),
      ["memory unsupported"],
    ],
    ["a sidecar with no limit", composed({ db: { cpus: undefined } }), ["cpu partial"]],
    ["a larger sidecar", composed({ db: { mem_limit: "8g" } }), ["memory partial"]],
    ["a disk size", file(), ["disk unsupported"], { compute: { diskMb: 100 } }],
    ["a way to gain root", file(without("--security-opt")), ["root partial"]],
    ["another image", file(), ["image unsupported"], { baseImage: { source: "app", tag: "2" } }],
    [
      "the image, pinned",
      file({ image: `app:1@sha256:${"a".repeat(64)}` }),
      [],
      { baseImage: { source: "app:1" } },
    ],
    [
      "open egress",
      file(without("--network")),
      ["egress unsupported"],
      { trustEnvelope: egressTo() },
    ],
    [
      "a sidecar's open egress",
      composed({ proxy: { networks: ["out"] } }),
      ["egress unsupported"],
      { trustEnvelope: egressTo() },
    ],
    ["a loopback port", file({ appPort: 80 }), [], port],
    ["a public port", file({ appPort: "80:80" }), ["ingress partial"], port],
    [
      "a mount that is left out",
      file(),
      ["mounts partial"],
      { trustEnvelope: { allowHostMounts: true, readOnlyMounts: ["src"] } },
    ],
  ])("tells of %s", async (_, files, shortfalls, changes = {}) => {
    expect((await planIn(rootWith(template(changes), files))).shortfalls).toEqual(shortfalls);
  });

  it("does not call a waived grant enforced", async () => {
    const waiver = {
      rule: "devcontainer-drift",
      file: FILE,
      subject: "root",
      reason: "The test needs it.",
    };
    const config = { "sandpact.yaml": JSON.stringify({ waivers: [waiver] }) };
    const root = rootWith(template(), file({ containerUser: "root" }), config);
    expect(await planIn(root)).toMatchObject({ code: 0, shortfalls: ["root partial"] });
  });

  it.each<[string, Files]>([
    [
      "the dev container",
      {
        ...template({ trustEnvelope: accepting("memory") }, ["gap:memory"]),
        ...file(without("--memory")),
      },
    ],
    ["a sidecar", { ...template(), ...composed({ db: { mem_limit: undefined } }) }],
  ])("passes with no limit on %s, unless a policy bounds it", async (_, files) => {
    expect(await errorsIn(rootWith(files))).toEqual([]);
    const policy = { "sandpact.yaml": "policy: { limits: { memoryMb: 1024 } }" };
    expect(await errorsIn(rootWith(files, policy))).toEqual(["policy-limit limit:memoryMb"]);
  });

  it.each([
    "compute.memoryMb=256",
    "trustEnvelope.allowNetworkEgress=false",
    "trustEnvelope.allowedEgressDomains=[a.test]",
  ])("refuses --set %s, which the file would not follow", async (setting) => {
    const trustEnvelope = { ...egressTo(), ...accepting("egress") };
    const root = rootWith(
      template({ trustEnvelope }, ["egress:*", "gap:egress"]),
      file(without("--network")),
    );
    expect((await planIn(root, "--set=compute.timeoutSeconds=10")).code).toBe(0);
    const { code, stdout, stderr } = await sandpact(root, ["plan", "d", `--set=${setting}`]);
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("devcontainer-drift")]);
  });
});

describe("a weaker file at the same version", () => {
  const child = templateFiles(
    "child",
    "id: child\nversion: 1.0.0\ndescription: A child.\nextends: d\n",
  );
  const childsGate = gateFile("child", ["root", "ingress:80"], {
    header: { runtime: "devcontainer" },
  });
  const stale = async (change: PullRequest) => {
    const { findings } = (await change.diff()).report;
    return findings.flatMap(({ rule, file }) =>
      rule === "version-not-raised" ? file.split("/")[1] : [],
    );
  };
  const inline = (changes: object) => template({ devcontainerJson: { ...CLOSED, ...changes } });
  const port = template({ trustEnvelope: { ingressPorts: [80] } }, ["ingress:80"]);
  const root = template({ trustEnvelope: { allowRoot: true } }, ["root"]);

  it.each<[string, Files, Files]>([
    ["a lost limit", file(), file(without("--pids-limit"))],
    ["a higher limit, within the template's", file(), file(without("--cpus", "--cpus=2"))],
    ["a writable root", file(), file(without("--read-only"))],
    ["new privileges", file(), file(without("--security-opt"))],
    ["the loss of gVisor", file(without("-e", "--runtime=runsc")), file()],
    ["a weaker service", composed({}), composed({ app: { read_only: false } })],
    ["a weaker sidecar", composed({ db: {} }), composed({ db: { mem_limit: undefined } })],
    ["a move to compose", file(), composed({ app: { security_opt: [] } })],
    [
      "a move to another file",
      file(),
      {
        ...template({ devcontainerJson: "../../box.json" }),
        ...file(without("--read-only"), "box.json"),
      },
    ],
    ["a weaker inline copy", { ...file(), ...inline({}) }, inline(without("--memory"))],
    ["a port made public", { ...port, ...file({ appPort: 80 }) }, file({ appPort: "80:80" })],
    [
      "a sidecar's root",
      { ...root, ...composed({ db: { user: "0" } }) },
      composed({ app: { user: "0" }, db: { user: "0" } }),
    ],
  ])("fails for %s, in a child too", async (_, before, after) => {
    const change = new PullRequest(template(), child, childsGate, before);
    expect((await change.diff()).errors).toEqual([]);
    expect((await stale(change.write(after))).sort()).toEqual(["child", "d"]);
  });

  it("fails when a child leaves a built-in's file for its own", async () => {
    const builtIn = readFileSync(
      join(CHECKOUT, "templates/devcontainer-default/devcontainer.json"),
      "utf8",
    );
    const change = new PullRequest(
      templateFiles(
        "d",
        "id: d\nversion: 1.0.0\ndescription: A child.\nextends: devcontainer-default\n",
      ),
    );
    expect((await change.write({ [FILE]: builtIn }).diff()).errors).toEqual([]);
    expect(await stale(change.write({ [FILE]: builtIn.replace('"--read-only",', "") }))).toEqual([
      "d",
    ]);
  });

  it("passes with a higher version, and a stricter file needs none", async () => {
    const weaker = file(without("--read-only"));
    const raised = new PullRequest(template(), file()).write(
      template({ version: "1.1.0" }),
      weaker,
    );
    expect(await raised.diff()).toMatchObject({
      code: 0,
      widened: ["d protection:read-only-root"],
    });
    expect((await new PullRequest(template(), weaker).write(file()).diff()).code).toBe(0);
  });
});

describe("what a template boots", () => {
  const built = (from: string) => ({
    ...file({ image: undefined, build: { dockerfile: "../../images/agent" } }),
    "images/agent": `FROM ${from}\nUSER nobody\n`,
  });
  const named = (image: string) => ({
    ...template({ devcontainerJson: "../../box.json" }),
    ...file({ image }, "box.json"),
  });

  it.each<[string, Files, Files, RegExp]>([
    ["its image", file(), file({ image: "other:1" }), /other:1/],
    ["the image in a file of any name", named("app:1"), named("other:1"), /other:1/],
    ["a sidecar's image", composed({ db: {} }), composed({ db: { image: "other:1" } }), /other:1/],
    ["a build in place of the image", file(), built("app:1"), /dockerfile/],
    ["its Dockerfile", built("app:1"), built("other:1"), /images\/agent/],
  ])("is listed when %s changes", async (_, before, after, pattern) => {
    const { report } = await new PullRequest(template(), before).write(after).diff();
    const own = report.changed.filter((change) => change.template === "d");
    expect(JSON.stringify(own)).toMatch(pattern);
  });
});

describe("a sidecar", () => {
  it.each<[string, object, object, string[]?]>([
    [
      "egress:*",
      { networks: ["in", "out"] },
      { ...egressTo(), ...accepting("egress") },
      ["gap:egress"],
    ],
    ["secret:DEPLOY_TOKEN", { environment: ["DEPLOY_TOKEN"] }, { secretSlots: ["DEPLOY_TOKEN"] }],
    [
      "mount:ro:./src",
      { volumes: ["../../src:/w:ro"] },
      { allowHostMounts: true, readOnlyMounts: ["src"] },
    ],
    ["ingress:5432", { ports: ["127.0.0.1:5432:5432"] }, { ingressPorts: [5432] }],
    ["cap:CHOWN", { cap_add: ["CHOWN"] }, { capAdd: ["CHOWN"] }],
    ["root", { user: undefined }, { allowRoot: true }],
  ])("needs %s stated and approved", async (grant, db, trustEnvelope, more = []) => {
    const change = new PullRequest(template(), composed({})).write(composed({ db }));
    expect(await errorsIn(change.root)).toEqual([`devcontainer-drift ${grant}`]);
    expect(await change.diff()).toMatchObject({
      errors: ["devcontainer-drift"],
      report: { widened: [{ template: "d", sandbox: "db", grant, approved: false }] },
    });
    const stated = { version: "1.1.0", trustEnvelope };
    expect((await change.write(template(stated)).diff()).errors).toContain("gate-unapproved");
    expect((await change.write(template(stated, [grant, ...more])).diff()).errors).toEqual([]);
  });

  it("needs nothing when it is closed", async () => {
    const change = new PullRequest(template(), composed({})).write(composed({ db: {} }));
    expect(await change.diff()).toMatchObject({ code: 0, widened: [] });
  });

  it("is imported with its dev container, whose probes stay as strict", async () => {
    const db = {
      user: undefined,
      cap_drop: undefined,
      environment: ["DB_PASSWORD"],
      volumes: ["./seed:/seed"],
    };
    const original = Object.entries(composed({ db })).map(([path, text]) => [
      path.replace("templates/d", ".devcontainer"),
      text,
    ]);
    const root = folderWith(Object.fromEntries(original));
    expect(
      (await sandpact(root, ["import", ".devcontainer/devcontainer.json", "--id=d"])).code,
    ).toBe(0);
    const gate = "templates/d/trust-gate-v1.md";
    const draft = readFileSync(join(root, gate), "utf8");
    writeFiles(root, { [gate]: draft.replace('approvedBy: ""', 'approvedBy: "@test/security"') });
    const { code, grants, probes } = await planIn(root);
    expect([code, grants]).toEqual([
      0,
      expect.arrayContaining(["root", "cap:CHOWN", "secret:DB_PASSWORD"]),
    ]);
    expect(
      Object.fromEntries(probes.map(({ check, declared }) => [check, declared])),
    ).toMatchObject({
      capabilities: "none",
      secrets: "none",
      mounts: "no host path",
      root: "not root, and no way to root",
    });
  });
});
