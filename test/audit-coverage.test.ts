import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { auditIn, compose } from "./support/auditing.js";
import { type Files, folderWith } from "./support/files.js";

const audited = (files: Files) => auditIn(folderWith({ ".git/HEAD": "", ...files }));

describe("audit misses no sandbox", () => {
  it("knows a compose file by its content", async () => {
    const { files, found } = await audited({
      ...compose({ app: { privileged: true } }, "sandbox/base.yml"),
      "docs/policy.yml": "services: [search, mail]\n",
    });
    expect(files).toEqual(["sandbox/base.yml"]);
    expect(found).toContain("error audit-privileged");
  });

  it.each<[string, object, object, boolean]>([
    ["an unsafe sysctl", { sysctls: [{ name: "kernel.msgmax", value: "1" }] }, {}, true],
    ["a safe sysctl", { sysctls: [{ name: "net.ipv4.tcp_syncookies", value: "1" }] }, {}, false],
    ["another SELinux type", { seLinuxOptions: { type: "unconfined_t" } }, {}, true],
    ["the usual SELinux type", { seLinuxOptions: { type: "container_t" } }, {}, false],
    ["a probe of another host", {}, { host: "other.test" }, true],
  ])("follows Pod Security's baseline on %s", async (_, securityContext, probe, isShown) => {
    const containers = [{ image: "a:1", livenessProbe: { httpGet: { port: 80, ...probe } } }];
    const spec = { automountServiceAccountToken: false, securityContext, containers };
    const pod = stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec });
    const { grants } = await audited({ "pod.yaml": pod });
    expect(grants.some((grant) => !/^(?:cap:|root$|egress:\*$)/.test(grant))).toBe(isShown);
  });

  it("names in one note the files that it does not read", async () => {
    const { report } = await audited({
      ...compose({ app: {} }),
      "agent.py": "import e2b\nbox = Sandbox.create()\n",
      "start.sh": "# docker run is next\ndocker run --privileged a\n",
      "sbxenv.yaml": "agent: claude\n",
      "help.sh": 'echo "try docker run a"\n',
      "README.md": "docker run a\n",
    });
    const [note = "", ...others] = report.notes.filter((each) => each.startsWith("Not read"));
    expect(others).toEqual([]);
    expect(note.match(/\S+:\d+ \(.*?\)/g)?.sort()).toEqual([
      "agent.py:2 (Sandbox.create)",
      "sbxenv.yaml:1 (a Docker Sandboxes environment)",
      "start.sh:2 (docker run)",
    ]);
  });
});

describe("audit raises no false alarm", () => {
  it.each([
    ["~/.claude/CLAUDE.md:/m:ro", false],
    ["~/.claude/commands:/m:ro", false],
    ["~/datasets:/m", false],
    ["~/.claude/commands:/m", true],
    ["~/.claude/.credentials.json:/m:ro", true],
    ["~/.claude:/m:ro", true],
    ["~/.minikube:/m", true],
    ["~/.openhands:/m", true],
  ])("the mount %s is an error: %s", async (volume, isError) => {
    const { found } = await audited(compose({ app: { volumes: [volume] } }));
    expect(found.includes("error audit-mount")).toBe(isError);
  });

  it("takes a cookie or a password for a secret, and no switch or number", async () => {
    const environment = ["SITE_COOKIE", "DB_PW", "USE_IAM_AUTH", "API_KEY_HASH_ROUNDS"];
    const { grants } = await audited(compose({ app: { environment } }));
    expect(grants.filter((grant) => grant.startsWith("secret:")).sort()).toEqual([
      "secret:DB_PW",
      "secret:SITE_COOKIE",
    ]);
  });

  it("lets a waiver's glob hide the files that it matches, and no other", async () => {
    const waiver = {
      rule: "audit-privileged",
      file: "examples/*/compose.yaml",
      reason: "Known at adoption.",
    };
    const privileged = (folder: string) =>
      compose({ app: { privileged: true } }, `${folder}/compose.yaml`);
    const { report } = await audited({
      ...privileged("examples/a"),
      ...privileged("examples/b"),
      ...privileged("deploy"),
      "sandpact.yaml": stringify({ waivers: [waiver] }),
    });
    expect(report.findings.map(({ file }) => file)).toEqual(["deploy/compose.yaml"]);
  });
});
