import { describe, expect, it } from "vitest";
import { compose, DEVCONTAINER, devcontainer, IN_DOCKER } from "./support/auditing.js";
import { sandpact } from "./support/cli.js";
import { templateFiles } from "./support/files.js";
import { PullRequest } from "./support/pull-request.js";

const POLICY = { "sandpact.yaml": 'policy: { grants: ["egress:*", "cap:*", root] }\n' };
const app = (service: object) => compose({ app: service });

describe("diff --base over files that have no template", () => {
  it.each([
    [
      "an audit error",
      {},
      { privileged: true },
      ["null host:privileged unapproved"],
      ["audit-privileged"],
    ],
    [
      "a harmless grant",
      {},
      { ports: ["8080:80"] },
      [expect.stringMatching(/^null ingress:\d+$/)],
      [],
    ],
    ["a grant with a warning", {}, { devices: ["/dev/fuse"] }, ["null host:device"], []],
    ["an old error", { privileged: true }, { privileged: true, tty: true }, [], []],
    ["a narrower mount", { volumes: ["~:/h"] }, { volumes: ["~/.ssh:/h:ro"] }, [], []],
    ["a dropped limit", { mem_limit: "1g" }, {}, ["null limit:memoryMb"], []],
  ])("judges %s", async (_, before, after, widened, errors) => {
    const result = await new PullRequest(app(before)).write(app(after)).diff();
    expect(result).toMatchObject({ widened, errors, code: errors.length > 0 ? 1 : 0 });
  });

  it("judges by the base's policy and waivers, and not by the change's", async () => {
    const loosened = { "sandpact.yaml": "rules: { audit-policy: off }\n" };
    const change = new PullRequest(POLICY, app({})).write(
      loosened,
      app({ volumes: ["/data:/d:ro"] }),
    );
    expect(await change.diff()).toMatchObject({ code: 1, errors: ["audit-policy"] });

    const waiver = "waivers: [{ rule: audit-privileged, file: compose.yaml, reason: Agreed. }]\n";
    const agreed = new PullRequest({ "sandpact.yaml": waiver }, app({})).write(
      app({ privileged: true }),
    );
    expect(await agreed.diff()).toMatchObject({ code: 0, widened: ["null host:privileged"] });
  });

  it("gives one service no credit for another's grant", async () => {
    const change = new PullRequest(compose({ db: { privileged: true }, app: {} }));
    const { code, report } = await change
      .write(compose({ db: {}, app: { privileged: true } }))
      .diff();
    expect({ code, ...report }).toMatchObject({
      code: 1,
      widened: [{ template: null, file: "compose.yaml", sandbox: "app" }],
      narrowed: [{ sandbox: "db", grant: "host:privileged" }],
    });
  });

  it("sees a new file that is tracked though ignored, from a subfolder too, and a deleted one", async () => {
    const change = new PullRequest(app({ pid: "host" }), { "sub/a.txt": "" }).remove(
      "compose.yaml",
    );
    change
      .write(devcontainer(IN_DOCKER), { ".gitignore": ".devcontainer\n" })
      .git("add", "--force", DEVCONTAINER);
    const { errors, narrowed } = await change.diff({ from: "sub" });
    expect(errors).toEqual(["audit-privileged"]);
    expect(narrowed).toContain("null host:pid");
  });

  it("fails a file that the change breaks, and passes one that it leaves broken", async () => {
    const change = new PullRequest(devcontainer(IN_DOCKER)).write({ [DEVCONTAINER]: "{ nope" });
    expect(await change.diff()).toMatchObject({ errors: ["audit-unreadable"], narrowed: [] });
    const broken = new PullRequest({ [DEVCONTAINER]: "{ nope" });
    expect((await broken.diff()).code).toBe(0);
    expect((await broken.write({ [DEVCONTAINER]: "{ nope, more" }).diff()).code).toBe(1);
  });

  it("names the file and the service in text", async () => {
    const { root } = new PullRequest(app({})).write(app({ privileged: true }));
    const { stdout } = await sandpact(root, ["diff", "--base", "main"]);
    expect(stdout).toMatch(/compose.yaml \(app\) +\+ host:privileged +NOT ALLOWED/);
    expect(stdout).toContain("1 sandbox checked");
  });
});

describe("diff over a devcontainer template", () => {
  const FILE = "templates/dev/devcontainer.json";

  it("judges a sidecar by the template, and not by the audit rules", async () => {
    const withSidecar = (db: object) => compose({ app: {}, db }, "templates/dev/compose.yaml");
    const change = new PullRequest(
      templateFiles("dev", { runtime: "devcontainer" }),
      withSidecar({}),
      {
        [FILE]: '{ "dockerComposeFile": "compose.yaml", "service": "app" }',
      },
    );
    const { widened, errors } = await change.write(withSidecar({ privileged: true })).diff();
    expect(widened).toEqual(["dev host:privileged unapproved"]);
    expect(errors).toContain("devcontainer-drift");
    expect(errors).not.toContain("audit-privileged");
  });

  it("reports a file that the change breaks once", async () => {
    const template = templateFiles("dev", { runtime: "devcontainer" });
    const change = new PullRequest(template, devcontainer({}, FILE)).write({ [FILE]: "{ nope" });
    const { report } = await change.diff();
    const inFile = report.findings.filter(({ file }) => file === FILE);
    expect(inFile.map(({ rule }) => rule)).toEqual(["devcontainer-missing"]);
  });

  it("sees a change to its file, once, as the template's", async () => {
    const closed = {
      runArgs: ["--network=none", "--cap-drop=ALL", "--cpus=2", "--memory=512m", "--user=1000"],
    };
    const change = new PullRequest(
      templateFiles("dev", { runtime: "devcontainer", baseImage: { source: "debian", tag: "12" } }),
      devcontainer(closed, FILE),
    );
    expect((await change.diff()).widened).toEqual([]);
    const { code, report } = await change
      .write(devcontainer({ ...closed, privileged: true }, FILE))
      .diff();
    expect(code).toBe(1);
    expect(report.widened.filter(({ grant }) => grant.startsWith("host:"))).toMatchObject([
      { template: "dev", file: FILE, grant: "host:privileged", approved: false },
    ]);
  });
});
