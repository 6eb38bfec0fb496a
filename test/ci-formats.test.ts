import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { bootRoot, localTemplate } from "./support/booting.js";
import { BUBBLEWRAP_LACK } from "./support/bubblewrap.js";
import { readCodeQuality, readCommands, readJunit, readSarif } from "./support/ci-readers.js";
import { sandpact } from "./support/cli.js";
import { egressTo, folderWith, templateData, templateFiles } from "./support/files.js";
import { describeUnless } from "./support/needs.js";
import { needsPosix } from "./support/posix.js";
import { PullRequest } from "./support/pull-request.js";

const WIDE = { version: "1.1.0", trustEnvelope: egressTo("one.test") };
const compose = (service: object) => stringify({ services: { app: { image: "a", ...service } } });

/** The file of each finding, as each format's reader sees it. */
const FILES_IN = {
  sarif: (text: string) =>
    readSarif(text).results.map(({ locations: [first] }) =>
      decodeURIComponent(first?.physicalLocation.artifactLocation.uri ?? ""),
    ),
  github: (text: string) => readCommands(text).map(({ file }) => file),
  gitlab: (text: string) => readCodeQuality(text).map(({ location }) => location.path),
  junit: (text: string) =>
    readJunit(text).cases.flatMap(({ file, outcome }) => (outcome === "passed" ? [] : file)),
};

/** A root in a subfolder, where a change widens a template and a compose file. */
function monorepo() {
  const registry = "my infra #1/templates";
  const repository = new PullRequest(
    templateFiles("a", {}, registry),
    templateFiles("clean", {}, registry),
  );
  repository.write(templateFiles("a", WIDE, registry), {
    "my infra #1/compose.yaml": compose({ privileged: true }),
  });
  return { repository, cwd: join(repository.root, "my infra #1") };
}

describe.each(Object.entries(FILES_IN))("--format %s", (format, filesIn) => {
  const [template, service] = ["templates/a/template.yaml", "compose.yaml"].map(
    (file) => `my infra #1/${file}`,
  );

  it.each([
    [["validate"], [template]],
    [["audit"], [service]],
    [
      ["diff", "--base", "main"],
      [service, template],
    ],
  ])("of %j fails, and names files from the top of the repository", async (args, files) => {
    const { code, stdout } = await sandpact(monorepo().cwd, [...args, "--format", format]);
    expect(code).toBe(1);
    expect([...new Set(filesIn(stdout))].sort()).toEqual(files);
  });

  it("is the same from any folder, and through a link", async () => {
    const { repository, cwd } = monorepo();
    symlinkSync(cwd, join(repository.root, "link"));
    const from = async (folder: string, path: string) =>
      filesIn((await sandpact(folder, ["validate", path, "--format", format])).stdout);
    expect(await from(repository.root, "link/templates")).toEqual([template]);
    expect(await from(join(repository.root, "link/templates/clean"), "..")).toEqual([template]);
  });

  it("leaves the exit code to the findings", async () => {
    const cwd = folderWith(templateFiles("a", { runtime: "docker", baseImage: { source: "a" } }));
    const codeWith = async (...args: string[]) =>
      (await sandpact(cwd, ["validate", "--format", format, ...args])).code;
    expect([await codeWith(), await codeWith("--max-warnings=0")]).toEqual([0, 1]);
    expect(await codeWith("absent")).toBe(2);
  });

  it("is a valid, empty report of a clean run", async () => {
    const outcome = await sandpact(folderWith(templateFiles("a")), [
      "validate",
      "--format",
      format,
    ]);
    expect([outcome.code, filesIn(outcome.stdout)]).toEqual([0, []]);
  });
});

it.each([
  [["validate"], ["templates/a/template.yaml"]],
  [["audit"], ["compose.yaml"]],
  [
    ["diff", "--base", "main"],
    ["templates/a/template.yaml", "compose.yaml"],
  ],
])("the JUnit of %j passes each clean file", async (args, files) => {
  const { root } = new PullRequest(templateFiles("a"), { "compose.yaml": compose({}) });
  const { cases } = readJunit((await sandpact(root, [...args, "--format", "junit"])).stdout);
  expect(cases).toMatchObject(files.map((file) => ({ file, outcome: "passed" })));
});

it("a fingerprint is the same in another clone, another folder and on another line", async () => {
  const printsIn = async (cwd: string) =>
    readCodeQuality((await sandpact(cwd, ["validate", "--format", "gitlab"])).stdout).map(
      ({ fingerprint }) => fingerprint,
    );
  const text = stringify(templateData("a", { trustEnvelope: egressTo("one.test", "two.test") }));
  const before = await printsIn(new PullRequest(templateFiles("a", text)).root);
  const moved = new PullRequest(templateFiles("a", `# A comment.\n\n${text}`));
  expect(new Set(before).size).toBe(2);
  expect(await printsIn(join(moved.root, "templates"))).toEqual(before);
});

describe("--output", () => {
  it("saves the format, without colour, while the terminal gets text", async () => {
    const cwd = folderWith(templateFiles("a", WIDE));
    const printed = (...args: string[]) => sandpact(cwd, ["validate", ...args]);
    for (const format of ["sarif", "json", "text"]) {
      const outcome = await printed("--color", "--format", format, "--output", "report");
      expect(outcome).toEqual(await printed("--color"));
      expect(readFileSync(join(cwd, "report"), "utf8")).toBe(
        (await printed("--format", format)).stdout,
      );
    }
  });

  it.each([
    ["absent/report", "its folder does not exist"],
    ["templates", "it is a folder"],
    ["templates/a/README.md/report", "a part of its path is not a folder"],
    ["templates/a/template.yaml", "it is a template, a gate or a config"],
    ["", "needs a file's name"],
  ])("%j exits 2 before any work", async (file, cause) => {
    if (file.includes(".md/")) needsPosix("ENOTDIR");
    const outcome = await sandpact(folderWith(templateFiles("a")), ["validate", "--output", file]);
    expect(outcome).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
  });

  it.runIf(existsSync("/dev/full"))("exits 2 on a full disk, after the text", async () => {
    const args = ["validate", "--output", "/dev/full"];
    expect(await sandpact(folderWith(templateFiles("a")), args)).toEqual({
      code: 2,
      stdout: expect.stringContaining("1 template checked"),
      stderr: 'sandpact: --output cannot write "/dev/full": there is no space left\n',
    });
  });

  it("leaves the file alone when there is no report", async () => {
    const cwd = folderWith({ report: "old" });
    expect((await sandpact(cwd, ["validate", "--output", "report"])).code).toBe(2);
    expect(readFileSync(join(cwd, "report"), "utf8")).toBe("old");
  });

  it.each([
    ["json", expect.stringContaining('"schema-invalid-value"')],
    ["yaml", ""],
  ])("replaces an old plan in %s when the template is refused", async (format, saved) => {
    const cwd = folderWith({ ...templateFiles("a", { runtime: "none" }), plan: "old" });
    const outcome = await sandpact(cwd, ["plan", "a", "--format", format, "--output", "plan"]);
    expect(outcome.code).toBe(1);
    expect(outcome.stdout + outcome.stderr).toContain("[schema-invalid-value]");
    expect(readFileSync(join(cwd, "plan"), "utf8")).toEqual(saved);
  });
});

describe("text from a file is no workflow command", () => {
  const LURE = "##[error]lure";
  const files = {
    ...templateFiles("a", { [LURE]: `\n::error::lure`, description: LURE }),
    ...templateFiles("a", { unknown: 1 }, "::error::lure"),
    "sandpact.yaml": stringify({ templates: ["templates", "::error::lure"] }),
    " ::error::lure/compose.yaml": compose({ privileged: true, volumes: [`/${LURE}:/a`] }),
  };

  it.each(
    [["validate"], ["audit"], ["diff", "--base", "main"]].flatMap((args) =>
      ["text", "markdown", "json", "sarif", "gitlab", "junit"].map((format) => ({ args, format })),
    ),
  )("in $args as $format", async ({ args, format }) => {
    const { root } = new PullRequest(templateFiles("clean")).write(files);
    const { code, stdout } = await sandpact(root, [...args, "--format", format]);
    expect([code, stdout]).toEqual([1, expect.stringContaining("lure")]);
    expect(readCommands(stdout)).toEqual([]);
  });

  it("in the error about a config", async () => {
    const cwd = folderWith({ "sandpact.yaml": stringify({ [LURE]: 1 }) });
    const { code, stderr } = await sandpact(cwd, ["validate"]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("lure")]);
    expect(readCommands(stderr)).toEqual([]);
  });

  it("and JSON still holds it whole", async () => {
    const cwd = folderWith(templateFiles("a", { description: LURE }));
    const { stdout } = await sandpact(cwd, ["show", "a", "--json"]);
    expect([JSON.parse(stdout).template.description, readCommands(stdout)]).toEqual([LURE, []]);
  });
});

describeUnless(BUBBLEWRAP_LACK, "boot --format junit", () => {
  it("has a case for each check of a real sandbox", async () => {
    const { root, run } = bootRoot(
      localTemplate("needs", { preinstalledTools: [{ name: "no-such-tool" }] }),
    );
    const outcome = await run(["boot", "needs", "--format", "junit", "--output", "boot.xml"]);
    expect(outcome).toMatchObject({ code: 1, stdout: expect.stringContaining("OBSERVED") });
    const { cases } = readJunit(readFileSync(join(root, "boot.xml"), "utf8"));
    expect(Object.fromEntries(cases.map(({ name, outcome }) => [name, outcome]))).toMatchObject({
      root: "passed",
      "tool:no-such-tool": "failure",
      boot: "failure",
    });
  });
});
