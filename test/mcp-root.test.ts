import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import type { ListReport } from "../src/generated/types.js";
import { TOOLS } from "../src/mcp/tools.js";
import { confinedTo } from "../src/project/confine.js";
import { reportOf, sandpact } from "./support/cli.js";
import { type Files, folderWith, templateFiles, writeFiles } from "./support/files.js";
import { connect } from "./support/mcp.js";
import { PullRequest } from "./support/pull-request.js";

/** It stands in every file outside the root, wherever a report would show it. */
const MARK = "marzipan";
const DEVCONTAINER = JSON.stringify({
  image: "x",
  mounts: [`source=/${MARK},target=/m,type=bind`],
});

const OUTSIDE = {
  ...templateFiles("parent", { description: MARK, [MARK]: 1 }, "outside"),
  "outside/config.yaml": `${MARK}: 1`,
  "outside/dev/devcontainer.json": DEVCONTAINER,
  "outside/compose.yaml": `services: { web: { image: x, volumes: ["/${MARK}:/m"] } }`,
};

/** One repository, in which the command line may follow any link. Only `root/` is served. */
function scene(files: Files = {}, links: Readonly<Record<string, string>> = {}) {
  const repository = new PullRequest(OUTSIDE, templateFiles("closed", {}, "root/templates"));
  const root = join(repository.root, "root");
  for (const [name, text] of Object.entries(files)) repository.write({ [`root/${name}`]: text });
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    symlinkSync(target, join(root, name));
  }
  return { repository, root };
}

/** A tool's report or its failure, as the server would get it. */
async function callIn(cwd: string, name: string, input: object = {}) {
  const tool = TOOLS.find(({ listing }) => listing.name === name);
  if (!tool) throw new Error(`no tool ${name}`);
  return tool.call(input, { cwd, confined: true }).catch(({ message, findings }) => ({
    passed: false,
    report: { message, findings },
  }));
}

describe("the server's root", () => {
  it("is all that an argument can name, with the built-in templates", async () => {
    const { repository, root } = scene({}, { link: "../outside" });
    const { call } = await connect({ cwd: root });
    const outside = join(repository.root, "outside");
    for (const [name, input] of [
      ["validate", { paths: ["../outside"] }],
      ["validate", { paths: [outside] }],
      ["validate", { paths: ["{..,x}/outside/*"] }],
      ["validate", { paths: ["link/*"] }],
      ["list", { paths: ["link"] }],
      ["audit", { paths: ["link/compose.yaml"] }],
      ["show", { template: "templates/../../outside/parent" }],
      ["plan", { template: "link/parent" }],
      ["diff", { old: "closed", new: join(outside, "parent") }],
      ["diff", { base: `--output=${join(root, "written")}` }],
    ] as const) {
      const answer = await call(name, input);
      expect(answer, JSON.stringify(input)).toMatchObject({ isError: true });
      expect(answer.text).not.toContain(MARK);
    }
    expect(existsSync(join(root, "written"))).toBe(false);
    expect((await call("audit", { paths: [".."] })).text).toContain('".." is outside the project');

    const { templates } = (await call("list")).report as unknown as ListReport;
    const builtIn = templates.find(({ id }) => id === "e2b-github");
    expect(await call("plan", { template: builtIn?.file })).toMatchObject({
      report: { approved: true },
    });
  });

  const devcontainer = (changes = {}) =>
    templateFiles("dev", { runtime: "devcontainer", ...changes });
  it.each<[string, string, Files, Record<string, string>]>([
    ["a linked template", "validate", {}, { "templates/parent": "../../outside/parent" }],
    [
      "a linked file",
      "validate",
      {},
      { "templates/parent/template.yaml": "../../../outside/parent/template.yaml" },
    ],
    ["a linked config", "validate", {}, { "sandpact.yaml": "../outside/config.yaml" }],
    [
      "a listed registry",
      "validate",
      { "sandpact.yaml": "templates: [more]" },
      { more: "../outside" },
    ],
    [
      "a parent",
      "validate",
      templateFiles("child", { extends: "parent" }),
      { "templates/parent": "../../outside/parent" },
    ],
    [
      "devcontainerJson",
      "validate",
      devcontainer({ devcontainerJson: "../../link/devcontainer.json" }),
      { link: "../outside/dev" },
    ],
    ["a linked dev container", "audit", {}, { ".devcontainer": "../outside/dev" }],
    ["a compose include", "audit", { "compose.yaml": "include: [../outside/compose.yaml]" }, {}],
    [
      "a compose parent",
      "audit",
      { "compose.yaml": "services: { a: { extends: { file: link/compose.yaml, service: web } } }" },
      { link: "../outside" },
    ],
  ])("is not left through %s, which fails the check", async (_, name, files, links) => {
    const { root } = scene(files, links);
    const unconfined = await sandpact(root, [name, "--json"]);
    expect(unconfined.stdout + unconfined.stderr).toContain(MARK);
    const { passed, report } = await callIn(root, name);
    expect(JSON.stringify(report)).not.toContain(MARK);
    expect(passed).toBe(false);
  });

  it("bounds the base commit too", async () => {
    const { repository, root } = scene({}, { "templates/parent": "../../outside/parent" });
    repository.commit().git("branch", "--force", "main");
    repository.remove("outside").remove("root/templates/parent");
    repository.write({ "root/compose.yaml": "services: { web: { image: x, privileged: true } }" });
    expect((await sandpact(root, ["diff", "--base", "main"])).stdout).toContain(MARK);
    const { report } = await callIn(root, "diff", { base: "main" });
    expect(JSON.stringify(report)).not.toContain(MARK);
    expect(JSON.stringify(report)).toContain("host:privileged");
  });

  it("never hides a policy above it, on the disk or in the base commit", async () => {
    const { repository, root } = scene();
    const refused = {
      passed: false,
      report: { message: expect.stringContaining("../sandpact.yaml") },
    };
    repository.write({ "sandpact.yaml": "policy: { runtimes: [docker] }" });
    expect(await callIn(root, "validate")).toMatchObject(refused);
    repository.commit().git("branch", "--force", "main");
    repository.remove("sandpact.yaml");
    expect(await callIn(root, "diff", { base: "main" })).toMatchObject(refused);
  });

  it("ignores what git ignores in a linked worktree, whose index is elsewhere", async () => {
    const compose = "services: { web: { image: x, privileged: true } }";
    const repository = new PullRequest({ "tracked/compose.yaml": compose });
    repository.write({ ".gitignore": "*/" }).commit();
    const root = join(folderWith(), "linked");
    repository.git("worktree", "add", "--detach", root);
    writeFiles(root, { "ignored/compose.yaml": compose });
    const { report } = await callIn(root, "audit");
    expect(report).toMatchObject({ sandboxes: [{ file: "tracked/compose.yaml" }] });
    expect(report).toEqual((await reportOf(root, ["audit"])).report);
  });

  it("is kept by the tree, whoever asks", () => {
    const { repository, root } = scene({}, { link: "../outside", inner: "templates" });
    const tree = confinedTo(root);
    const paths = ["outside/config.yaml", "root/link/config.yaml", "root/link/gone", ".git/config"];
    for (const path of paths.map((each) => join(repository.root, each))) {
      expect(tree.kind(path)).toBeUndefined();
      expect(() => tree.read(path, 1000)).toThrow("outside the project");
      expect(() => tree.list(dirname(path))).toThrow("outside the project");
    }
    expect(tree.read(join(root, "inner/closed/README.md"), 1000)).toEqual(
      Buffer.from("# closed\n"),
    );
  });
});
