import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { auditIn, compose, DEVCONTAINER, devcontainer, IN_DOCKER } from "./support/auditing.js";
import { sandpact } from "./support/cli.js";
import { type Files, folderWith } from "./support/files.js";

const SOCKET = { features: { "ghcr.io/devcontainers/features/docker-outside-of-docker:1": {} } };
const ROUTES = [IN_DOCKER, SOCKET, IN_DOCKER, SOCKET, SOCKET];
const NAMES = Array.from({ length: 40 }, (_, index) => `app-${String(index).padStart(2, "0")}`);
const HINT = "--verbose shows every grant and every repeat";

/** Five reach the host, and a third have a database beside them and a file that is missing. */
function projectFiles(name: string, index: number): Files {
  const path = `${name}/${DEVCONTAINER}`;
  if (index % 8 === 7)
    return devcontainer({ workspaceMount: undefined, ...ROUTES[index >> 3] }, path);
  if (index % 3 > 0) return devcontainer({ workspaceMount: undefined }, path);
  const app = {
    volumes: ["../..:/workspaces"],
    env_file: `${name}.env`,
    ports: [String(8000 + index)],
  };
  return {
    [path]: JSON.stringify({ dockerComposeFile: "compose.yaml", service: "app" }),
    ...compose({ app, db: {} }, `${name}/.devcontainer/compose.yaml`),
  };
}

const forty = (more: Files = {}) =>
  folderWith(Object.assign({}, ...NAMES.map(projectFiles), more) as Files);
const repositories = (...paths: string[]): Files =>
  Object.fromEntries(paths.map((path) => [`${path}/.git/HEAD`, ""]));
const shown = async (root: string, ...args: string[]) =>
  (await sandpact(root, ["audit", ...args])).stdout;
const placeOf = ({ file, line, column }: { file: string; line: number; column: number }) =>
  `${file}:${line}:${column}`;

describe("the report on forty dev containers", () => {
  it.each([
    ["in a folder", {}],
    ["in one repository", repositories(".")],
    ["in forty repositories", repositories(...NAMES)],
  ])("is short %s, and closes with every error", async (_, git) => {
    const root = forty(git);
    const { report } = await auditIn(root);
    const { code, stdout } = await sandpact(root, ["audit"]);
    expect(code).toBe(1);
    expect(stdout.split("\n").length).toBeLessThanOrEqual(100);

    const errors = report.findings.filter(({ severity }) => severity === "error");
    expect(errors).toHaveLength(ROUTES.length);
    const end = stdout.slice(stdout.lastIndexOf(": warning: "));
    for (const error of errors) expect(end).toContain(placeOf(error));
    expect(end.lastIndexOf("[audit-privileged]")).toBeGreaterThan(
      end.indexOf("[audit-engine-socket]"),
    );

    expect(stdout).toMatch(
      /^Grants of 52 sandboxes.*\n {2}host:privileged +2 of 52 +app-07\S+:\d+ /,
    );
    expect(stdout).toMatch(/nearly all have .*egress:\* \(52\)/);
    expect(stdout).toMatch(/not listed: .*8 ingress/);
    expect(stdout.match(/\[audit-self-writable\]/g)).toHaveLength(1);
    expect(stdout).toContain("40 findings like this");

    const unlisted = report.findings.filter((each) => !stdout.includes(placeOf(each)));
    const counted = Number(/(\d+) repeated warnings/.exec(stdout)?.[1]);
    const more = [...stdout.matchAll(/^ {4}and (\d+) more$/gm)].map(([, count]) => Number(count));
    expect(more.reduce((sum, count) => sum + count)).toBe(counted);
    expect(unlisted.length).toBeLessThanOrEqual(counted);
    expect(stdout).toContain(HINT);
  });

  it("has every grant and finding with --verbose, and every finding in the other formats", async () => {
    const root = forty();
    const { report } = await auditIn(root);
    expect((await auditIn(root, "--verbose")).report).toEqual(report);
    const verbose = await shown(root, "--verbose");
    expect(verbose).not.toContain(HINT);
    const rows = verbose.replace(/ +/g, " ");
    for (const { grant, file, line, cause } of report.sandboxes.flatMap(({ causes }) => causes))
      expect(rows).toContain(` ${grant} ${file}:${line} ${cause}`);
    expect(verbose.match(/^ {2}help: /gm)).toHaveLength(report.findings.length);

    for (const format of ["markdown", "html"]) {
      const page = await shown(root, "--format", format);
      for (const finding of report.findings) expect(page).toContain(placeOf(finding));
      expect(page.match(/Mount the repository alone/g)).toHaveLength(1);
    }
    expect(await shown(root, "--format", "markdown", "--verbose")).toContain("`cap:CHOWN`");
    expect(await shown(root, "--format", "html")).toContain("ingress:8036");
    const annotations = await shown(root, "--format", "github");
    expect(annotations.match(/^::(error|warning) /gm)).toHaveLength(report.findings.length);
  });

  it("takes findings that differ only in their own folder for repeats", async () => {
    const page = await shown(forty(repositories(".")), "--format", "markdown");
    expect(page.match(/^\| \d+ warnings \| `audit-self-writable`/gm)).toHaveLength(2);
    expect(page).not.toContain("| warning | `audit-self-writable`");
  });

  it("shows a route to the host whose rule is off", async () => {
    const off = "rules: { audit-privileged: off, audit-engine-socket: off }\n";
    const text = await shown(forty({ ...repositories("."), "sandpact.yaml": off }));
    expect(text).toMatch(/host:engine-socket +3 of 52 +app-15\S+:\d+ /);
    expect(text).toContain("0 errors");
  });
});

describe("the report on one file", () => {
  it("lists each different finding, however many there are", async () => {
    const names = Array.from({ length: 20 }, (_, index) => `KEY${index}_TOKEN`);
    const text = await shown(folderWith(compose({ app: { environment: names } })));
    for (const name of names) {
      expect(text).toMatch(new RegExp(`secret:${name} +compose.yaml:\\d+ +through environment`));
      expect(text).toContain(`can read ${name},`);
    }
    expect(text.match(/help: /g)).toHaveLength(1);
    expect(text).not.toMatch(/Left out|Image labels/);
  });

  it("gives every place of an error that many services share", async () => {
    const services = NAMES.map((name) => [name, { privileged: true }]);
    const text = await shown(folderWith(compose(Object.fromEntries(services))));
    expect(text).toContain("error: app-00 is privileged");
    for (const name of NAMES.slice(1))
      expect(text).toMatch(new RegExp(`yaml:\\d+:\\d+: ${name}\n`));
  });

  it("shows a host command, and says so when it cuts one", async () => {
    const command = `echo ${"long ".repeat(28)}end`;
    const root = folderWith(devcontainer({ initializeCommand: command }));
    expect(await shown(root)).toMatch(/initializeCommand: echo long .*…\n.*--verbose/s);
    expect(await shown(root, "--verbose")).toContain(`initializeCommand: ${command}\n`);
  });

  it("does not take an overlay that adds nothing for a closed sandbox", async () => {
    const overlay = { "compose.quiet.yaml": "services:\n  app:\n    restart: always\n" };
    expect(await shown(folderWith({ ...compose({ app: {} }), ...overlay }))).toContain(
      "compose.quiet.yaml (app, over compose.yaml)\n  adds no grant\n",
    );
  });

  it("shows what confines it", async () => {
    const root = folderWith(compose({ app: { runtime: "runsc", read_only: true } }));
    expect(await shown(root)).toMatch(/protections +.*gvisor/);
  });
});

describe("the note on files that are not read", () => {
  const names = ["0", "1", "2", "3", "4", "5", "6"];
  const scripts = Object.fromEntries(names.map((name) => [`${name}.sh`, "docker run debian\n"]));

  it("names a few as text, and --verbose lists them all", async () => {
    const root = folderWith({ ...scripts, ...devcontainer(), "0<i>.sh": "docker run a\n" });
    expect((await shown(root)).match(/\.sh:1/g)).toHaveLength(5);
    expect((await shown(root, "--verbose")).match(/\.sh:1 +docker run\n/g)).toHaveLength(8);
    expect(await shown(root, "--format", "markdown")).toMatch(/^> `Not read[^`]*0<i>\.sh[^`]*`$/m);
    expect(await shown(root, "--format", "html")).toContain("0&#60;i&#62;.sh");
  });

  it("is given when there is nothing else to audit", async () => {
    const { code, stderr } = await sandpact(folderWith(scripts), ["audit"]);
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/nothing to audit.*1\.sh:1 \(docker run/),
    ]);
  });
});

describe("audit -", () => {
  const POD =
    "apiVersion: v1\nkind: Pod\nmetadata: { name: p }\nspec:\n  hostPID: true\n  containers: [{ name: c, image: i }]\n";
  const piped = (stdin: Readable, ...args: string[]) =>
    sandpact(folderWith(devcontainer(IN_DOCKER)), ["audit", "-", ...args], {}, stdin);

  it("reads stdin and no file", async () => {
    const { code, stdout } = await piped(Readable.from([POD]));
    expect(code).toBe(1);
    expect(stdout).toMatch(/<stdin>:5:\d+: error: .*pid namespace/);
    expect(stdout).not.toContain(DEVCONTAINER);
  });

  it.each([
    ["another path", ["."], {}, "with another PATH"],
    [
      "--waive",
      ["--waive", "Known at adoption.", "--until", "2099-01-01"],
      {},
      "cannot take stdin",
    ],
    ["a terminal", [], { isTTY: true }, "is a terminal"],
  ])("refuses %s", async (_, args, traits, message) => {
    const outcome = await piped(Object.assign(Readable.from([POD]), traits), ...args);
    expect(outcome).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});
