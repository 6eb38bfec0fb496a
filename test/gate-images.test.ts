import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { GateReport } from "../src/generated/types.js";
import { reportOf, sandpact } from "./support/cli.js";
import { type Files, folderWith, gateFile, templateFiles } from "./support/files.js";
import { PullRequest } from "./support/pull-request.js";
import { rulesIn } from "./support/validated.js";

const CONFIG = { "sandpact.yaml": "gates: { images: true }\n" };
const on = (source: string) => templateFiles("agent", { baseImage: { source } });
const naming = (image?: string, id = "agent") => gateFile(id, [], { header: { image } });

test.each([
  ["the image that its gate names", [on("one"), naming("one")], []],
  ["another image", [on("two"), naming("one")], ["gate-image"]],
  ["an image, and a gate that names none", [on("one"), naming()], ["gate-image"]],
  ["an image, no grants and no gate", [on("one")], ["gate-image"]],
  ["the default image and no gate", [templateFiles("agent")], []],
  ["the default image, and a gate that names none", [templateFiles("agent"), naming()], []],
  [
    "the default image in place of the approved one",
    [templateFiles("agent"), naming("one")],
    ["gate-image"],
  ],
])("a template with %s", async (_, files, rules) => {
  expect(await rulesIn(CONFIG, ...files)).toEqual(rules);
  expect(await rulesIn(...files)).toEqual([]);
});

test("a dev container's image must be in the template too", async () => {
  const file = { "templates/agent/devcontainer.json": '{ "image": "one" }' };
  const agent = (more: object) => templateFiles("agent", { runtime: "devcontainer", ...more });
  const gate = gateFile("agent", ["gap:image"], {
    header: { runtime: "devcontainer", image: "one" },
  });
  const baseImage = { source: "one" };
  const acceptedGaps = [{ field: "image", reason: "The file decides which image boots." }];
  expect(await rulesIn(CONFIG, file, agent({}))).toContain("gate-image");
  expect(await rulesIn(CONFIG, file, gate, agent({ baseImage }))).not.toContain("gate-image");
  expect(
    await rulesIn(CONFIG, file, gate, agent({ baseImage, trustEnvelope: { acceptedGaps } })),
  ).toContain("gate-image");
});

describe("a dev container whose gate names the image one:1", () => {
  const PIN = `one:1@sha256:${"a".repeat(64)}`;
  const composed = (more: string) => ({
    "templates/agent/devcontainer.json": '{ "dockerComposeFile": "compose.yaml", "service": "a" }',
    "templates/agent/compose.yaml": `services: { a: { image: "one:1" }, ${more} }`,
  });
  const single = (more: object) => ({
    "templates/agent/devcontainer.json": JSON.stringify({ image: "one:1", ...more }),
  });
  const rulesWith = (files: Files, source = "one:1") =>
    rulesIn(
      CONFIG,
      files,
      templateFiles("agent", { runtime: "devcontainer", baseImage: { source } }),
      gateFile("agent", [], { header: { runtime: "devcontainer", image: source } }),
    );

  test.each([
    ["a digest of its own choice", single({ image: PIN })],
    ["a feature", single({ features: { "ghcr.io/devcontainers/features/node:1": {} } })],
    ["a mounted image", single({ runArgs: ["--mount=type=image,source=two,target=/usr"] })],
    ["a sidecar of another image", composed("b: { image: two }")],
    ["a sidecar that it builds", composed('b: { image: "one:1", build: . }')],
  ])("cannot bring %s", async (_, files) => {
    expect(await rulesWith(files)).toContain("gate-image");
  });

  test("may boot that image twice, and a digest that the gate names too", async () => {
    expect(await rulesWith(composed('b: { image: "one:1" }'))).not.toContain("gate-image");
    expect(await rulesWith(single({ image: PIN, features: {} }), PIN)).not.toContain("gate-image");
  });
});

test("a gate for a Dockerfile's digest approves no image that is named like it", async () => {
  const tag = "a".repeat(64);
  const agent = templateFiles("agent", { baseImage: { source: "sha256", tag } });
  expect(await rulesIn(CONFIG, agent, naming(`sha256:${tag}`))).toEqual(["gate-image"]);
});

test("another image is not planned as approved or run, and --set cannot choose one", async () => {
  const { root } = new PullRequest(CONFIG, on("two"), naming("one"));
  expect((await reportOf(root, ["plan", "agent"])).report).toMatchObject({ approved: false });
  const run = await sandpact(root, ["run", "agent", "--", "true"]);
  expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining("[gate-image]") });
  expect((await sandpact(root, ["plan", "agent", "--set", "baseImage.source=one"])).code).toBe(2);
});

test("a file in a parent's build context needs each child's next gate, under the base's config", async () => {
  const change = new PullRequest(
    CONFIG,
    templateFiles("agent", { baseImage: { dockerfile: "Dockerfile" } }),
    templateFiles("child", { extends: "agent" }),
    { "templates/agent/Dockerfile": "FROM scratch\nCOPY tool /\n", "templates/agent/tool": "one" },
  );
  const approve = async (id: string) => {
    const { file, image } = (await reportOf<GateReport>(change.root, ["gate", id])).report;
    const draft = readFileSync(join(change.root, file), "utf8");
    expect(draft).toContain(`image: ${image}\n`);
    change.write({ [file]: draft.replace('""', "ann") });
  };
  await approve("agent");
  await approve("child");
  change.merge().write({ "templates/agent/tool": "two", "sandpact.yaml": "{}\n" });
  expect((await change.diff()).errors).toEqual(["gate-image", "gate-image"]);
  change.write(CONFIG);
  await approve("agent");
  expect((await change.diff()).errors).toEqual(["gate-image"]);
  await approve("child");
  expect((await change.diff()).code).toBe(0);
});

test("no gate is drafted for an image that cannot be told", async () => {
  const root = folderWith({
    ...CONFIG,
    ...templateFiles("agent", { baseImage: { dockerfile: "Absent" } }),
  });
  expect(await sandpact(root, ["gate", "agent"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Absent"),
  });
});

test("import and new draft a gate for an image alone", async () => {
  const service = "{ image: one, network_mode: none, cap_drop: [ALL], user: '1000' }";
  const root = folderWith({ ...CONFIG, "compose.yaml": `services: { app: ${service} }\n` });
  await sandpact(root, ["import", "compose.yaml", "--id", "app"]);
  expect((await sandpact(root, ["new", "copy", "--from", "app"])).code).toBe(0);
  for (const id of ["app", "copy"])
    expect(readFileSync(join(root, `templates/${id}/trust-gate-v1.md`), "utf8")).toMatch(
      /^image: /m,
    );
});
