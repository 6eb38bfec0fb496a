import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import type { ImportReport } from "../src/generated/types.js";
import { reportOf, sandpact } from "./support/cli.js";
import { type Files, folderWith, templateFiles, writeFiles } from "./support/files.js";
import { validated } from "./support/findings.js";

const CONFIG = ".devcontainer/devcontainer.json";
const devcontainer = (config: object) => ({
  [CONFIG]: JSON.stringify({ image: "agent:1", ...config }, null, 2),
});
const POD =
  "apiVersion: v1\nkind: Pod\nmetadata: {name: agent}\nspec:\n  containers: [{image: 'hub.test:5000/a:1'}]\n";
const policy = (egress: string) =>
  `---\napiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nspec: {podSelector: {}, egress: ${egress}}\n`;

async function imported(files: Files, ...args: string[]) {
  const cwd = folderWith(files);
  const [file = ""] = Object.keys(files);
  const { code, report } = await reportOf<ImportReport>(cwd, [
    "import",
    file,
    "--id",
    "new",
    ...args,
  ]);
  const text = (name: string) => readFileSync(join(cwd, "templates/new", name), "utf8");
  const approve = () =>
    writeFiles(cwd, {
      "templates/new/trust-gate-v1.md": text("trust-gate-v1.md").replace(
        'approvedBy: ""',
        'approvedBy: "@test/security"',
      ),
    });
  return { cwd, code, report, text, approve, template: parse(text("template.yaml")) };
}

describe("import", () => {
  test.each<[string, Files, string[]]>([
    ["a plain dev container", devcontainer({}), ["egress:*", "mount:rw:.", "root", "cap:CHOWN"]],
    [
      "a tight dev container",
      devcontainer({
        containerUser: "agent",
        runArgs: ["--cap-drop=ALL", "--cap-add=KILL", "--memory=8g", "-p", "8080:80"],
        mounts: ["type=bind,source=/srv/data,target=/data,readonly"],
        containerEnv: { GH_TOKEN: "$" + "{localEnv:GH_TOKEN}" },
      }),
      ["cap:KILL", "ingress:80", "mount:ro:/srv/data", "secret:GH_TOKEN"],
    ],
    [
      "a compose service",
      { "compose.yaml": "services:\n  a: {image: a, volumes: [./src:/src], ports: ['80:80']}\n" },
      ["mount:rw:./src"],
    ],
    ["fly.toml", { "fly.toml": "[http_service]\ninternal_port = 1\n" }, ["ingress:1"]],
    ["e2b.toml", { "e2b.toml": 'template_id = "abc"\n' }, ["egress:*"]],
    [
      "a pod",
      { "pod.yaml": POD + policy("[{to: [{ipBlock: {cidr: 192.0.2.0/24}}]}]") },
      ["egress:192.0.2.0/24:*"],
    ],
  ])("%s validates once its gate is filled in", async (_, files, grants) => {
    const { cwd, code, report, approve } = await imported(files);
    expect([code, report.leftOver]).toEqual([0, []]);
    expect(report.grants).toEqual(expect.arrayContaining(grants));
    expect((await validated(cwd)).findings.map(({ rule }) => rule)).toContain("gate-invalid");
    approve();
    expect((await validated(cwd)).findings.filter(({ severity }) => severity === "error")).toEqual(
      [],
    );
  });

  test("points at the original, and marks each default", async () => {
    const { report, template, text } = await imported(devcontainer({ runArgs: ["--cpus=4"] }));
    expect(template).toMatchObject({ devcontainerJson: `../../${CONFIG}`, compute: { cpu: 4 } });
    expect(report.defaults).not.toContain("compute.cpu");
    expect(text("template.yaml").match(/# default:/g)).toHaveLength(report.defaults.length);
    expect(text("README.md")).toContain("compute.memoryMb");
  });

  test("names what is left over, which is exactly what then drifts", async () => {
    const mounts = ["type=bind,source=/etc,target=/host"];
    const { cwd, code, report, approve } = await imported(
      devcontainer({
        privileged: true,
        capAdd: ["SYS_ADMIN"],
        mounts,
        features: { "hub.test/a/b:1": {} },
      }),
    );
    const left = report.leftOver.map(({ grant }) => grant).sort();
    expect(code).toBe(1);
    expect(left).toEqual([
      "cap:SYS_ADMIN",
      "host:privileged",
      "mount:rw:/etc",
      expect.stringMatching(/^unresolved:/),
    ]);
    approve();
    const errors = (await validated(cwd)).findings.filter(({ severity }) => severity === "error");
    expect(errors.map(({ rule, subject }) => `${rule} ${subject}`).sort()).toEqual(
      left.map((grant) => `devcontainer-drift ${grant}`),
    );
  });

  test("does not widen a grant in order to state it", async () => {
    const { report, template } = await imported({
      "pod.yaml": POD + policy("[{ports: [{port: 443}]}]"),
    });
    expect(report.leftOver).toMatchObject([{ grant: "egress:*:443", file: "pod.yaml", line: 9 }]);
    expect(template.trustEnvelope.allowNetworkEgress).toBe(false);
    expect(template.baseImage).toEqual({ source: "hub.test:5000/a", tag: "1" });
  });

  // https://github.com/livrasand/gitGost/pull/69
  test("a fly.toml with two memory sizes gives the one that wins, and a warning", async () => {
    const { code, report, template } = await imported({
      "fly.toml": '[[vm]]\nmemory_mb = 512\nmemory = "2gb"\n',
    });
    expect([code, template.compute.memoryMb]).toEqual([0, 512]);
    expect(report.findings).toMatchObject([
      { rule: "audit-conflict", severity: "warning", line: 2 },
    ]);
  });

  test("writes no secret's value", async () => {
    const { report, text } = await imported({ "fly.toml": '[env]\nAPI_TOKEN = "plainly-fake"\n' });
    expect(report.grants).toContain("secret:API_TOKEN");
    expect(["template.yaml", "README.md", "trust-gate-v1.md"].map(text).join()).not.toContain(
      "plainly",
    );
  });

  test("names the template after the chosen pod", async () => {
    const cwd = folderWith({ "pods.yaml": `${POD}---\n${POD.replace("agent", "web.one")}` });
    const { code, stdout } = await sandpact(cwd, ["import", "pods.yaml", "--sandbox", "web.one"]);
    expect([code, readdirSync(join(cwd, "templates"))]).toEqual([0, ["web-one"]]);
    expect(stdout).toContain("Wrote templates/web-one");
  });

  test.each([
    [["pods.yaml"], 2, /several sandboxes; --sandbox takes Pod\/agent or Pod\/web/],
    [["pods.yaml", "--sandbox", "db"], 2, /no sandbox "db"/],
    [["e2b.toml", "--id", "../out"], 2, /cannot be an id/],
    [["e2b.toml", "--id", "old"], 2, /already exists/],
    [["absent.toml"], 2, /does not exist/],
    [["-"], 2, /does not read stdin/],
    [["notes.yaml"], 2, /defines no sandbox/],
    [["fly.toml"], 1, /invalid TOML/],
    [["fly.big.toml"], 1, /at most 4096/],
  ])("%j fails and writes nothing", async (args, exit, message) => {
    const cwd = folderWith({
      "pods.yaml": `${POD}---\n${POD.replace("agent", "web")}`,
      "e2b.toml": 'id = "a"',
      "fly.toml": "app = a",
      "fly.big.toml": "vm.cpus = 5000",
      "notes.yaml": "a: 1",
      "templates/old/template.yaml": "mine",
    });
    const { code, stdout, stderr } = await sandpact(cwd, ["import", ...args]);
    expect([code, stdout + stderr]).toEqual([exit, expect.stringMatching(message)]);
    expect(readdirSync(join(cwd, "templates"), { recursive: true })).toHaveLength(2);
    expect(readFileSync(join(cwd, "templates/old/template.yaml"), "utf8")).toBe("mine");
  });
});

describe("import drops nothing in silence", () => {
  const leftIn = ({ leftOver }: ImportReport) => leftOver.map(({ grant }) => grant).sort();
  const omittedIn = ({ notCarried = [] }: ImportReport) =>
    notCarried.map(({ setting }) => setting).sort();
  const settings = (...names: string[]) => names.map((name) => `unresolved:${name}`).sort();
  const service = (a: object) => ({
    "compose.yaml": stringify({ services: { a, db: { image: "db" } } }),
  });
  const pod = (spec: object, more = "") => ({
    "pod.yaml":
      stringify({
        apiVersion: "v1",
        kind: "Pod",
        metadata: { name: "a", labels: { app: "a" } },
        spec,
      }) + more,
  });
  const cilium = (spec: object) =>
    `---\n${stringify({ apiVersion: "cilium.io/v2", kind: "CiliumNetworkPolicy", spec: { endpointSelector: {}, ...spec } })}`;
  const BY_NAME = { toFQDNs: [{ matchName: "allowed.test" }] };
  const errorsIn = async (cwd: string) =>
    (await validated(cwd)).findings.filter(({ severity }) => severity === "error");

  test("names all that a service loses, and boots no other image for a build", async () => {
    const { cwd, code, report, template, text, approve } = await imported(
      {
        ...service({
          build: ".",
          runtime: "runsc",
          command: "serve --token plainly-fake",
          environment: ["MODE=plainly-fake", "GH_TOKEN", "LANG"],
          depends_on: ["db"],
          volumes: ["./src:/src", "data:/data"],
          ulimits: { nofile: 64 },
          dns: ["192.0.2.1"],
          restart: "always",
        }),
        Dockerfile: "FROM a\n",
      },
      "--sandbox",
      "a",
    );
    expect([code, leftIn(report), report.ignored]).toEqual([
      1,
      settings("runtime", "ulimits", "dns"),
      ["restart"],
    ]);
    expect(omittedIn(report)).toEqual(["command", "depends_on", "environment", "volumes"]);
    expect(template.baseImage).toEqual({ dockerfile: "Dockerfile" });
    expect(text("README.md")).toMatch(/runsc.*it sets MODE and LANG;/s);
    expect(JSON.stringify(report) + text("README.md") + text("template.yaml")).not.toContain(
      "plainly",
    );
    approve();
    expect(await errorsIn(cwd)).toEqual([]);
  });

  test("names extra hosts, also where one of them is a grant", async () => {
    const named = { image: "a:1", extra_hosts: ["gateway.test:host-gateway", "db.test:192.0.2.1"] };
    const { report } = await imported(service(named), "--sandbox", "a");
    expect(omittedIn(report)).toEqual(["extra_hosts"]);
  });

  test("leaves nothing over where the plan keeps each protection and limit", async () => {
    const locked = {
      image: "a:1",
      read_only: true,
      security_opt: ["no-new-privileges:true"],
      command: ["sleep", "infinity"],
      tmpfs: "/tmp",
      deploy: { resources: { limits: { cpus: 1, pids: 9 } } },
    };
    const { cwd, code, report } = await imported(service(locked), "--sandbox", "a");
    expect([code, report.leftOver, report.ignored]).toEqual([0, [], ["command"]]);
    const { stdout } = await sandpact(cwd, ["plan", "new", "--json"]);
    for (const flag of ["--read-only", "no-new-privileges", "--pids-limit=9", "--cpus=1"])
      expect(stdout).toContain(flag);
  });

  test("names a harmless setting, and still exits 0", async () => {
    const plain = {
      image: "a:1",
      command: "serve",
      environment: { MODE: "a" },
      volumes: ["data:/data"],
      platform: "linux/amd64",
    };
    const { cwd, code, report } = await imported(service(plain), "--sandbox", "a");
    expect([code, report.leftOver]).toEqual([0, []]);
    expect(omittedIn(report)).toEqual(["command", "environment", "platform", "volumes"]);
    const { stdout } = await sandpact(cwd, ["import", "compose.yaml", "--sandbox", "a"]);
    expect(stdout).toMatch(/Not carried.*command +compose\.yaml:4 /s);
  });

  const resource = (apiVersion: string, kind: string, spec: object) =>
    `---\n${stringify({ apiVersion, kind, metadata: { name: "b" }, spec })}`;
  const policy = (spec: object) =>
    resource("networking.k8s.io/v1", "NetworkPolicy", { podSelector: {}, ...spec });
  const FROM_ONE = { ingress: [{ from: [{ ipBlock: { cidr: "192.0.2.0/24" } }] }] };
  const BALANCER = { type: "LoadBalancer", selector: { app: "a" }, ports: [{ port: 80 }] };

  test.each<[string, string, string[]]>([
    ["a policy's peers", policy(FROM_ONE), ["from"]],
    ["a policy that admits nobody", policy({ policyTypes: ["Ingress"] }), ["ingress"]],
    ["Cilium's peers", cilium({ ingress: [{ fromCIDR: ["192.0.2.0/24"] }] }), ["fromCIDR"]],
    [
      "a load balancer's ranges",
      resource("v1", "Service", { ...BALANCER, loadBalancerSourceRanges: ["192.0.2.0/24"] }),
      ["loadBalancerSourceRanges"],
    ],
    ["none, where a second policy admits all", policy({}) + policy({ ingress: [{}] }), []],
    [
      "none for another pod's",
      policy({ ...FROM_ONE, podSelector: { matchLabels: { app: "b" } } }),
      [],
    ],
  ])("names a limit on who may connect: %s", async (_, more, names) => {
    const containers = [{ image: "a:1", ports: [{ containerPort: 80, hostPort: 80 }] }];
    const { code, report } = await imported(pod({ containers }, more));
    expect([code, leftIn(report)]).toEqual([names.length, settings(...names)]);
  });

  test("carries a runtime class and a Cilium allowlist", async () => {
    const { cwd, code, template, approve } = await imported(
      pod(
        { runtimeClassName: "gvisor", containers: [{ image: "a:1" }] },
        cilium({ egress: [BY_NAME] }),
      ),
    );
    expect([code, template.runtimeOptions]).toEqual([0, { runtimeClass: "gvisor", cilium: true }]);
    approve();
    expect(await errorsIn(cwd)).toEqual([]);
  });

  test("names all that a pod and its policy lose", async () => {
    const main = {
      image: "a:1",
      args: ["serve"],
      env: [{ name: "MODE", value: "a" }],
      resources: { limits: { cpu: 1 } },
      securityContext: { seccompProfile: { type: "Localhost", localhostProfile: "tight.json" } },
    };
    const spec = {
      hostUsers: false,
      containers: [main, { name: "proxy", image: "b" }],
      volumes: [{ name: "cache", emptyDir: {} }],
    };
    const toPorts = [{ ports: [{ port: "80" }], rules: { http: [{ method: "GET" }] } }];
    const egressDeny = [{ toCIDR: ["192.0.2.1/32"] }];
    const { report } = await imported(
      pod(spec, cilium({ egress: [{ ...BY_NAME, toPorts }], egressDeny })),
    );
    expect(leftIn(report).filter((name) => name.startsWith("unresolved:"))).toEqual(
      settings(
        "resources.limits.cpu",
        "securityContext.seccompProfile",
        "hostUsers",
        "http",
        "egressDeny",
      ),
    );
    expect(omittedIn(report)).toEqual(["args", "containers", "env", "volumes"]);
  });

  test.each<[Files, string[]]>([
    [{ "fly.toml": '[env]\nA = "b"\n[mounts]\nsource = "c"', Dockerfile: "FROM a" }, ["build"]],
    [{ "e2b.toml": 'dockerfile = "box.Dockerfile"' }, ["build"]],
    [{ "compose.yaml": "services: {a: {image: $IMAGE}}" }, ["image"]],
  ])("%j has no image to name", async (files, names) => {
    const { report, template } = await imported(files);
    expect(leftIn(report)).toEqual(expect.arrayContaining(settings(...names)));
    expect(template.baseImage).toEqual({ source: "localhost/new" });
  });

  test("shows the way from a firewall inside to an allowlist", async () => {
    const { cwd, report, template, text } = await imported({
      ...devcontainer({
        capAdd: ["NET_ADMIN"],
        containerEnv: { CODEX_ALLOWED_DOMAINS: "a.test b.test" },
        postStartCommand: "sudo fence.sh",
      }),
      ".devcontainer/fence.sh": [
        "# for name in old.test; do",
        'for name in \\\r\n  "c.test" \\\r\n  d.test; do ipset add ok "$name"; done',
        "MORE=(\n  e.test # why.test\n)",
        "BLOCKED_HOSTS=(bad.test)",
        "iptables -A OUTPUT -d f.test -j ACCEPT",
        "curl https://refused.test && exit 1",
      ].join("\n"),
    });
    expect(report.firewall?.hosts.map(({ host }) => host)).toEqual(
      [..."abcdef"].map((name) => `${name}.test`),
    );
    expect(text("template.yaml")).toContain("#   - c.test # named in .devcontainer/fence.sh");
    expect(template.trustEnvelope.allowedEgressDomains).toBeUndefined();
    const { stdout } = await sandpact(cwd, ["import", CONFIG, "--id", "b"]);
    expect(stdout).toContain("Delete the folder of the imported template, b,");
    const [, command = ""] = /sandpact (new .*--agent codex.*)/.exec(stdout) ?? [];
    expect((await sandpact(cwd, command.split(" "))).code).toBe(0);
    expect((await imported(devcontainer({}))).report.firewall).toBeUndefined();
  });
});

describe("drift", () => {
  const CLOSED = {
    containerUser: "agent",
    workspaceMount: "",
    runArgs: ["--cap-drop=ALL", "--network=none"],
  };
  const drift = async (
    config: object,
    devcontainerJson: unknown = `../../${CONFIG}`,
    more: Files = {},
  ) => {
    const files = {
      ...templateFiles("a", { runtime: "devcontainer", devcontainerJson }),
      ...devcontainer(config),
    };
    const { findings } = await validated(folderWith({ ...files, ...more }));
    return findings.filter(({ rule }) => rule === "devcontainer-drift");
  };

  test("points at both files, with the default capabilities in one finding", async () => {
    const findings = await drift({ ...CLOSED, runArgs: ["--network=none"] });
    expect(findings).toMatchObject([
      { file: CONFIG, related: [{ file: "templates/a/template.yaml" }] },
    ]);
    expect(findings[0]?.subject?.split(", ")).toHaveLength(14);
  });

  test("compares only the limits that the file sets", async () => {
    const sized = (size: string) =>
      drift({ ...CLOSED, runArgs: [...CLOSED.runArgs, `--memory=${size}`] });
    expect(await sized("512m")).toEqual([]);
    expect(await sized("1g")).toMatchObject([{ subject: "limit:memoryMb" }]);
  });

  test("follows compose, to the sidecars too", async () => {
    const services =
      "services:\n  a: {image: a, user: agent, cap_drop: [ALL], network_mode: none, pid: host}\n  db: {image: b, user: db, cap_drop: [ALL], network_mode: none, ipc: host}\n";
    const config = { image: undefined, dockerComposeFile: "compose.yaml", service: "a" };
    const withCompose = (text: string) =>
      drift(config, undefined, { ".devcontainer/compose.yaml": text });
    expect(await withCompose(services)).toMatchObject([
      { subject: "host:pid", file: ".devcontainer/compose.yaml" },
      { subject: "host:ipc", message: expect.stringContaining("to the sidecar db") },
    ]);
    expect(await withCompose("services: [")).toContainEqual(
      expect.objectContaining({ message: expect.stringMatching(/invalid YAML/) }),
    );
  });

  test("reads the file that a template names, whatever it is called or holds", async () => {
    const findings = await drift(CLOSED, "box.json", {
      "templates/a/box.json": '{ "appPort": "80:80" }',
    });
    expect(findings.map(({ subject }) => subject)).toContain("ingress:80");
  });

  const sandforge = join(import.meta.dirname, "../../shared/inputs/sandforge");
  test.skipIf(!existsSync(sandforge))("reports Sandforge's unenforced allowlist", async () => {
    const { findings } = await validated(sandforge);
    expect(findings.find(({ subject }) => subject === "egress:*")?.message).toMatch(
      /nothing enforces/,
    );
  });
});
