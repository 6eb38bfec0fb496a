import { describe, expect, it } from "vitest";
import { auditIn, compose, DEVCONTAINER, devcontainer } from "./support/auditing.js";
import { sandpact } from "./support/cli.js";
import { folderWith } from "./support/files.js";

const opening = (more: object = {}) => ({
  [DEVCONTAINER]: JSON.stringify({ dockerComposeFile: "../compose.yaml", service: "app", ...more }),
});
const PRIVILEGED = { privileged: true };

describe("a file that another names", () => {
  it.each([
    ["a service left out of runServices", opening({ runServices: ["app"] })],
    ["a service that starts", opening()],
    ["a file given as a Dockerfile", devcontainer({ build: { dockerfile: "../compose.yaml" } })],
    [
      "a service beside one that is extended",
      compose({ b: { extends: { file: "../compose.yaml", service: "app" } } }, "b/compose.yaml"),
    ],
  ])("has its route to the host reported once: %s", async (_, other) => {
    const { found } = await auditIn(
      folderWith({ ...compose({ app: {}, db: PRIVILEGED }), ...other }),
    );
    expect(found.filter((each) => each.startsWith("error"))).toEqual(["error audit-privileged"]);
  });
});

it("a mount that the dev container replaces is still there for compose", async () => {
  const root = folderWith({
    ...compose({ app: { volumes: ["/var/run/docker.sock:/s"] } }),
    ...opening({ mounts: ["type=bind,src=/data,dst=/s"] }),
  });
  expect((await auditIn(root)).files).toEqual([DEVCONTAINER, "compose.yaml"]);
});

describe("a mount of what the host runs", () => {
  it.each([
    ["~/.bashrc:/x", 1],
    ["/home/me/.gitconfig:/x", 1],
    ["/usr/local/bin:/x", 1],
    ["~/.gitconfig:/x:ro", 0],
    ["~/.bash_history:/x", 0],
    ["/library:/x", 0],
  ])("%s exits %i", async (volume, code) => {
    expect((await auditIn(folderWith(compose({ app: { volumes: [volume] } })))).code).toBe(code);
  });
});

describe("an excerpt", () => {
  const VALUE = "plainly-fake-1";
  const variable = (inside: string) => `\${${inside}${VALUE}}`;
  it.each([
    { containerEnv: { A: variable("localEnv:GH_TOKEN:") } },
    { containerEnv: { DB_PASSWORD: variable("localEnv:A:") } },
    { postStartCommand: `echo ${variable("DB_PASSWORD:-")}` },
    { initializeCommand: `login --token ${VALUE}` },
    { initializeCommand: ["login", "--api-key", VALUE] },
  ])("hides the secret in %j", async (own) => {
    const root = folderWith({ [DEVCONTAINER]: JSON.stringify({ ...own, ...PRIVILEGED }) });
    for (const format of ["text", "json", "html"]) {
      const { stdout } = await sandpact(root, ["audit", "--format", format]);
      expect(stdout).toContain("•");
      expect(stdout).not.toContain(VALUE);
    }
  });
});

it("import leaves over a sidecar's route to the host", async () => {
  const root = folderWith({ ...compose({ app: {}, db: PRIVILEGED }), ...opening() });
  const { code, stdout } = await sandpact(root, ["import", DEVCONTAINER, "--id", "a"]);
  expect(stdout).toMatch(/host:privileged .* to the sidecar db/);
  expect(code).toBe(1);
});
